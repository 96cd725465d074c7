// The factors of attention's and training's products. In most sets they are operands as they are.
// With BLOCK_FLOAT, the numbers that one sum takes from a factor are rounded to shorts that share a
// scale. They then lie as one lane with the scale, and after it DUO shorts to a lane.
#pragma once

#include "kernels/cpu/vector/simd.h"

enum { STEP_DEPTH = BLOCK_FLOAT ? DUO : PAIR }; // how many numbers lie in a lane

// The lanes that `depth` numbers take.
static inline int steps_of(int depth)
{
    return BLOCK_FLOAT + (depth + STEP_DEPTH - 1) / STEP_DEPTH;
}

#if BLOCK_FLOAT
// Shorts are scaled to this Euclidean length. So each fits 16 bits, and by the Cauchy-Schwarz
// inequality a sum of their products fits 32.
static const float SHORTS_LENGTH = 32000;
// Added to a squared length, it keeps scales and their products above the denormal numbers.
static const float LEAST_SQUARES = 0x1p-92F;

INLINE __m256i rounded(const float *from, VecF density)
{
    return _mm256_cvtps_epi32(vec_load(from) * density);
}

INLINE void round_row(Operand *to, const Operand *from, int size, float least_scale)
{
    enum { QUARTERS_IN_ORDER = 0xD8 };
    VecF even = vec_splat(LEAST_SQUARES / LANES), odd = even;
    UNROLL for (int i = 0; i < size; i += DUO * LANES)
    {
        even += vec_load(from + i) * vec_load(from + i);
        odd += vec_load(from + i + LANES) * vec_load(from + i + LANES);
    }
    float scale = sqrtf(vec_total(even + odd)) * (1 / SHORTS_LENGTH);
    if (scale < least_scale)
        scale = least_scale;
    VecF density = vec_splat(1 / scale);
    UNROLL for (int i = 0; i < size; i += DUO * LANES)
    {
        __m256i shorts =
            _mm256_packs_epi32(rounded(from + i, density), rounded(from + i + LANES, density));
        vec_store(to + 1 + i / DUO, (VecF)_mm256_permute4x64_epi64(shorts, QUARTERS_IN_ORDER));
    }
    to[0] = scale;
}

// `size` is a multiple of DUO * LANES. `to` may be `from`.
INLINE void factor_row(Operand *to, const Operand *from, int size)
{
    round_row(to, from, size, 0);
}

// Rounds DUO * LANES columns, which touch in `from`. That has room for a row after the last.
INLINE void factor_columns(Operand *to, size_t stride, float *from, size_t depth)
{
    enum { WIDTH = DUO * LANES, ODD_SHORTS = 0xAA, SHORT_BITS = 16 };
    memset(from + depth * WIDTH, 0, sizeof(float) * WIDTH);
    VecF squares[DUO * DUO], density[DUO];
    for (int v = 0; v < DUO * DUO; v++)
        squares[v] = vec_splat(LEAST_SQUARES);
    for (const float *pair = from; pair < from + depth * WIDTH; pair += (size_t)DUO * WIDTH)
        UNROLL for (size_t v = 0; v < (size_t)DUO * DUO; v++) squares[v] +=
            vec_load(pair + v * LANES) * vec_load(pair + v * LANES);
    UNROLL for (size_t v = 0; v < DUO; v++)
    {
        VecF scale = vec_sqrt(squares[v] + squares[DUO + v]) * (1 / SHORTS_LENGTH);
        vec_store(to + v * LANES, scale);
        density[v] = 1 / scale;
    }
    for (size_t k = 0; k < depth; k += DUO) {
        UNROLL for (size_t v = 0; v < DUO; v++)
        {
            const float *first = from + k * WIDTH + v * LANES;
            __m256i second = _mm256_slli_epi32(rounded(first + WIDTH, density[v]), SHORT_BITS);
            vec_store(to + (1 + k / DUO) * stride + v * LANES,
                      (VecF)_mm256_blend_epi16(rounded(first, density[v]), second, ODD_SHORTS));
        }
    }
}
#else
INLINE void factor_row(Operand *to, const Operand *from, int size)
{
    if (to != from)
        memcpy(to, from, sizeof(Operand) * size);
}
#endif
