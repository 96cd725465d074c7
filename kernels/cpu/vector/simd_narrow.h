// The primitives of simd.h for AVX2, and for the 128-bit vectors that every processor has.
#pragma once

#if VECTOR_BYTES == 32
INLINE Vec vec_max(Vec a, Vec b)
{
    return _mm256_max_ps(a, b);
}

INLINE bool vec_any_above(Vec a, Vec b)
{
    return _mm256_movemask_ps((Vec)(a > b));
}

INLINE Vec vec_from_i8(const int8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from)));
}

INLINE Vec vec_zip(Vec a, Vec b, int half)
{
    Vec low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
}
#else
INLINE Vec vec_max(Vec a, Vec b)
{
    return vec_select(a > b, a, b);
}

INLINE bool vec_any_above(Vec a, Vec b)
{
    Mask above = a > b;
    return above[0] | above[1] | above[2] | above[3];
}

INLINE Vec vec_from_i8(const int8_t *from)
{
    return (Vec){from[0], from[1], from[2], from[3]};
}

INLINE Vec vec_zip(Vec a, Vec b, int half)
{
    return half ? (Vec){a[2], b[2], a[3], b[3]} : (Vec){a[0], b[0], a[1], b[1]};
}
#endif

INLINE Vec vec_sqrt(Vec v)
{
    for (int i = 0; i < LANES; i++)
        v[i] = sqrtf(v[i]);
    return v;
}

INLINE float vec_total(Vec v)
{
    float total = 0;
    for (int i = 0; i < LANES; i++)
        total += v[i];
    return total;
}

INLINE float vec_largest(Vec v)
{
    float largest = v[0];
    for (int i = 1; i < LANES; i++)
        largest = v[i] > largest ? v[i] : largest;
    return largest;
}

// Builds the power of two in the exponent's bits; the lowest of them gives exactly zero.
INLINE Vec vec_exp2(Vec x, bool rough)
{
    enum { BIAS = 127, MANTISSA_BITS = 23 };
    x = -vec_max(vec_splat(-BIAS), -vec_max(vec_splat(-BIAS), x));
    Mask exponent = __builtin_convertvector(x + (float)BIAS, Mask);
    Vec fraction = x - __builtin_convertvector(exponent - BIAS, Vec);
    return exp2_fraction(fraction, rough) * (Vec)(exponent << MANTISSA_BITS);
}
