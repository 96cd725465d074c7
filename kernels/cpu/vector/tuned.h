// The operations that this folder builds for each instruction set; kernels.h describes them.
#pragma once

#include "kernels/cpu/vector/simd.h"

enum { MOST_HEAD_SIZE = 128 };

Matrix *TUNED(pack)(const Weights *weights, int input_bytes); // as in Matrix
void TUNED(unpack)(Matrix *matrix);
void TUNED(linear)(void *out, const void *in, const Matrix *matrix, int rows, Epilogue epilogue);
void TUNED(norm)(void *out, const float *in, const float *gain, float epsilon, int rows, int width);
void TUNED(layer_norm)(void *out, Format format, const float *in, const LayerNorm *norm, int rows);
void TUNED(rope)(void *queries, const float *qkv, const Place *places, const float *gains,
                 const float *rope_table, float epsilon, int rows, Heads heads);
void TUNED(attend)(void *out, const void *queries, const QueryBlock *blocks, int block_count,
                   const Visit *visits, Heads heads);
void TUNED(summarise)(Summary *out, const float *logits, const float *uniforms, const float *values,
                      Sampling sampling, int rows, int vocabulary);
void TUNED(kl_divergence)(float *out, const float *p, const float *q, int rows, int vocabulary);

static inline int least(int a, int b)
{
    return a < b ? a : b;
}

static inline int parts_of(int count, int size)
{
    return (count + size - 1) / size;
}
