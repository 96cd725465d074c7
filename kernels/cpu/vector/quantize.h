// Quantizes rows of operands to bytes or to shorts, for products with int8 weights.
#pragma once

#include "kernels/cpu/vector/simd.h"

#include <float.h>

// An integer stands for least + step * integer.
typedef struct {
    float least, step;
} RowScale;

// 256 even levels between the row's least and greatest.
INLINE RowScale quantize_to_bytes(uint8_t *out, const Operand *in, int size)
{
    typedef uint8_t Bytes __attribute__((vector_size(LANES)));
    VecF high = operands_load(in), negated_low = -high;
    for (int i = LANES; i < size; i += LANES) {
        high = vec_max(high, operands_load(in + i));
        negated_low = vec_max(negated_low, -operands_load(in + i));
    }
    float least = -vec_largest(negated_low), span = vec_largest(high) - least;
    float density = span > UINT8_MAX * FLT_MIN ? UINT8_MAX / span : 0;
    for (int i = 0; i < size; i += LANES) {
        Mask levels =
            __builtin_convertvector((operands_load(in + i) - least) * density + 0.5F, Mask);
        Bytes bytes = __builtin_convertvector(levels - BYTE_OFFSET, Bytes);
        memcpy(out + i, &bytes, sizeof bytes);
    }
    float step = span / UINT8_MAX;
    return (RowScale){BYTE_OFFSET ? least + step * BYTE_OFFSET : least, step};
}

// Levels about zero, as many as cannot overflow a sum of int32. The step is a power of two, so
// scaling rounds nothing. A row that is not finite gets a step of NaN.
INLINE RowScale quantize_to_shorts(int16_t *out, const Operand *in, int size)
{
    typedef int16_t Shorts __attribute__((vector_size(LANES * sizeof *out)));
    static const float ROUNDER = 0x1.8p23F; // a float that this is added to has no fraction
    VecF high = {0}, poison = {0};
    for (int i = 0; i < size; i += LANES) {
        VecF numbers = operands_load(in + i);
        high = vec_max(high, vec_max(numbers, -numbers));
        poison += numbers * 0;
    }
    int room = INT32_MAX / -INT8_MIN / size, exponent = 0;
    frexpf(fmaxf(vec_largest(high) / (float)(room < INT16_MAX ? room : INT16_MAX), FLT_MIN),
           &exponent);
    float step = ldexpf(1, exponent), density = 1 / step;
    for (int i = 0; i < size; i += LANES) {
        // The integer is then in the float's low bits.
        VecF levels = operands_load(in + i) * density + ROUNDER;
        Shorts shorts = __builtin_convertvector((Mask)levels, Shorts);
        memcpy(out + i, &shorts, sizeof shorts);
    }
    return (RowScale){0, step + vec_total(poison)};
}
