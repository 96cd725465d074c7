// What the two halves of the plain reference share.
#pragma once

#include "kernels/train.h"

extern const Kernels KERNELS_PLAIN;
extern const Training TRAINING_PLAIN;

float plain_dot(const float *a, const float *b, int count);
float plain_gelu(float x);
void plain_layer_norm(void *out, Format format, const float *in, const LayerNorm *norm, int rows);
void plain_norm(void *out, const float *in, const float *gain, float epsilon, int rows, int width);
// Rotates a head's pairs by [2][size / 2] cosines and sines, and scales them.
void plain_rope(float *head, const float *cos_sin, int size, double factor);
double plain_log_sum_exp(const float *logits, int vocabulary);
