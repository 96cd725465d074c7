// What the two halves of the plain twin share.
#pragma once

#include "kernels/train.h"

extern const Kernels KERNELS_PLAIN;
extern const Training TRAINING_PLAIN;

float plain_dot(const float *a, const float *b, int count);
float plain_gelu(float x);
void plain_norm(void *out, const float *in, const float *gain, float epsilon, int rows, int width);
// Turns a head's pairs by [2][size / 2] cosines and sines, and scales them.
void plain_turn(float *head, const float *turn, int size, double factor);
double plain_log_sum_exp(const float *logits, int vocabulary);
