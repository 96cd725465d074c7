// The primitives of simd.h for AVX2, for NEON, and for the 128-bit vectors that every processor
// has.
#pragma once

#if VECTOR_BYTES == 32
INLINE VecF vec_max(VecF a, VecF b)
{
    return _mm256_max_ps(a, b);
}

INLINE VecF vec_min(VecF a, VecF b)
{
    return _mm256_min_ps(a, b);
}

INLINE bool vec_any_above(VecF a, VecF b)
{
    return _mm256_movemask_ps((VecF)(a > b));
}

INLINE VecF vec_from_i8(const int8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from)));
}

INLINE VecF vec_zip(VecF a, VecF b, int half)
{
    VecF low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
}
#elif defined(ISA_neon)
INLINE VecF vec_max(VecF a, VecF b)
{
    return vmaxq_f32(a, b);
}

INLINE VecF vec_min(VecF a, VecF b)
{
    return vminq_f32(a, b);
}

INLINE bool vec_any_above(VecF a, VecF b)
{
    return vmaxvq_u32(vcgtq_f32(a, b));
}

INLINE VecF vec_from_i8(const int8_t *from)
{
    int32_t bytes = 0;
    memcpy(&bytes, from, sizeof bytes);
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)vdup_n_s32(bytes)))));
}

INLINE VecF vec_zip(VecF a, VecF b, int half)
{
    return half ? vzip2q_f32(a, b) : vzip1q_f32(a, b);
}
#else
INLINE VecF vec_max(VecF a, VecF b)
{
    return vec_select(a > b, a, b);
}

INLINE VecF vec_min(VecF a, VecF b)
{
    return vec_select(a < b, a, b);
}

INLINE bool vec_any_above(VecF a, VecF b)
{
    Mask above = a > b;
    return above[0] | above[1] | above[2] | above[3];
}

INLINE VecF vec_from_i8(const int8_t *from)
{
    return (VecF){from[0], from[1], from[2], from[3]};
}

INLINE VecF vec_zip(VecF a, VecF b, int half)
{
    return half ? (VecF){a[2], b[2], a[3], b[3]} : (VecF){a[0], b[0], a[1], b[1]};
}
#endif

INLINE VecF vec_sqrt(VecF v)
{
    for (int i = 0; i < LANES; i++)
        v[i] = sqrtf(v[i]);
    return v;
}

INLINE float vec_total(VecF v)
{
#if VECTOR_BYTES == 32
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
#else
    return v[0] + v[1] + v[2] + v[3];
#endif
}

INLINE float vec_largest(VecF v)
{
    float largest = v[0];
    for (int i = 1; i < LANES; i++)
        largest = v[i] > largest ? v[i] : largest;
    return largest;
}

// Builds the power of two in the exponent's bits; the lowest of them gives exactly zero.
INLINE VecF vec_exp2(VecF x, bool rough)
{
    enum { BIAS = 127, MANTISSA_BITS = 23 };
    x = vec_min(vec_splat(BIAS), vec_max(vec_splat(-BIAS), x));
    Mask exponent = __builtin_convertvector(x + (float)BIAS, Mask);
    VecF fraction = x - __builtin_convertvector(exponent - BIAS, VecF);
    return exp2_fraction(fraction, rough) * (VecF)(exponent << MANTISSA_BITS);
}
