// The arithmetic that inference and training share.
#pragma once

#include "kernels/cpu/vector/simd.h"

static const float GELU_LINEAR = 0.7978845608F, GELU_CUBIC = 0.7978845608F * 0.044715F;

// GELU(x) is x over this.
INLINE VecF gelu_divisor(VecF x)
{
    VecF inner = x * (GELU_LINEAR + GELU_CUBIC * x * x);
    return 1 + vec_exp2(inner * (-2 * LOG2_E), ROUGH);
}

INLINE VecF gelu(VecF x)
{
    return x / gelu_divisor(x);
}

INLINE float inverse_rms(const float *x, int size, float epsilon)
{
    VecF squares = {0};
    for (int i = 0; i < size; i += LANES)
        squares += vec_load(x + i) * vec_load(x + i);
    return 1 / sqrtf(vec_total(squares) / (float)size + epsilon);
}

// `gain` may be NULL.
INLINE void rope_head(Operand *out, const float *in, const float *gain, const float *cos_sin,
                      float scale, int size)
{
    int half = size / 2;
    for (int i = 0; i < half; i += LANES) {
        VecF a = vec_load(in + i) * scale * (gain ? vec_load(gain + i) : vec_splat(1));
        VecF b =
            vec_load(in + half + i) * scale * (gain ? vec_load(gain + half + i) : vec_splat(1));
        VecF cosine = vec_load(cos_sin + i);
        VecF sine = vec_load(cos_sin + half + i);
        operands_store(out + i, a * cosine - b * sine);
        operands_store(out + half + i, a * sine + b * cosine);
    }
}

static inline float largest(const float *logits, int size)
{
    VecF top = vec_load(logits);
    for (int i = LANES; i < size; i += LANES)
        top = vec_max(top, vec_load(logits + i));
    return vec_largest(top);
}

INLINE VecF vec_exp(VecF x)
{
    return vec_exp2(x * LOG2_E, false);
}
