// The vector type and the few primitives that differ between instruction sets. Every source in
// this folder is compiled once for each set, with one ISA_ macro defined; with none it builds for
// any processor. TUNED(name) gives a symbol the set's suffix.
#pragma once

#include "kernels/number.h"

#if defined(ISA_avx512bf16) || defined(ISA_avx512)
#define VECTOR_BYTES 64
#elif defined(ISA_avx2) || defined(ISA_avx2int)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if VECTOR_BYTES > 16
#include <immintrin.h>
#elif defined(ISA_neon)
#include <arm_neon.h>
#endif

#if VECTOR_BYTES == 64 || defined(ISA_neon)
enum { VECTOR_REGISTERS = 32 };
#else
enum { VECTOR_REGISTERS = 16 };
#endif

// AVX2 multiplies 16-bit integers at twice the rate of floats, so it has a second set that does so
// wherever it can; see factor.h.
#ifdef ISA_avx2int
#define BLOCK_FLOAT 1
#else
#define BLOCK_FLOAT 0
#endif

#ifndef ISA
#define ISA portable
#endif
#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define TUNED(name) JOIN(name, ISA)

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")

typedef float VecF __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t Mask __attribute__((vector_size(VECTOR_BYTES)));
typedef VecF UnalignedVecF __attribute__((aligned(1), may_alias));

enum { LANES = VECTOR_BYTES / sizeof(float) };

static const float LOG2_E = 1.44269504F;

INLINE VecF vec_load(const void *from)
{
    return *(const UnalignedVecF *)from;
}

INLINE void vec_store(void *to, VecF v)
{
    *(UnalignedVecF *)to = v;
}

INLINE VecF vec_splat(float x)
{
    return x - (VecF){0};
}

INLINE VecF vec_select(Mask where, VecF yes, VecF no)
{
    return (VecF)((where & (Mask)yes) | (~where & (Mask)no));
}

// 0, 1, 2, ...
INLINE VecF vec_lanes(void)
{
    static const float COUNTING[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_load(COUNTING);
}

// 2^f for f in [0, 1): to float32's precision, or to 1e-4 where the result takes 16 bits.
INLINE VecF exp2_fraction(VecF f, bool rough)
{
    if (rough)
        return 1 + f * (0.695116806F + f * (0.227644908F + f * 0.0770671175F));
    VecF high = 0.00967545187F + f * (0.00124678433F + f * 0.000216129267F);
    return 1 + f * (0.693147044F + f * (0.240229306F + f * (0.0554852805F + f * high)));
}

#if VECTOR_BYTES == 64
#include "kernels/cpu/vector/simd_avx512.h"
#else
#include "kernels/cpu/vector/simd_narrow.h"
#endif

// A product's operands lie PAIR to a 32-bit lane, next to each other along the summed axis.
#ifdef ISA_avx512bf16
typedef uint16_t Operand;
#define OPERAND_FORMAT FORMAT_BF16

INLINE VecF vec_dot(VecF sum, VecF a, VecF b)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

INLINE void operands_store(Operand *to, VecF v)
{
    _mm256_storeu_si256((__m256i *)to, (__m256i)_mm512_cvtneps_pbh(v));
}

INLINE VecF operands_load(const Operand *from)
{
    __m512i wide = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
    return (VecF)_mm512_slli_epi32(wide, 16);
}

// LANES operands from each of PAIR rows, interleaved.
INLINE VecF operands_pair(const Operand *from, size_t stride)
{
    __m512i first = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
    return (VecF)(first | (__m512i)operands_load(from + stride));
}

// Stores to every PAIR-th place of an aligned row, starting at its place `phase`.
INLINE void operands_interleave(Operand *row, int phase, VecF v)
{
    __m512i wide = _mm512_cvtepu16_epi32((__m256i)_mm512_cvtneps_pbh(v));
    _mm512_mask_storeu_epi16(row, 0x55555555U << phase, _mm512_slli_epi32(wide, 16 * phase));
}

// A vector of operands from int8 weights, which bf16 holds exactly.
INLINE VecF operands_widen(const int8_t *from)
{
    return (VecF)_mm512_cvtne2ps_pbh(vec_from_i8(from + LANES), vec_from_i8(from));
}
#else
typedef float Operand;
#define OPERAND_FORMAT FORMAT_F32

INLINE VecF vec_dot(VecF sum, VecF a, VecF b)
{
#if BLOCK_FLOAT // a compiler would fuse these in some shapes of tile, and not in others
    return _mm256_fmadd_ps(a, b, sum);
#else
    return sum + a * b;
#endif
}

INLINE void operands_store(Operand *to, VecF v)
{
    vec_store(to, v);
}

INLINE VecF operands_load(const Operand *from)
{
    return vec_load(from);
}

INLINE VecF operands_pair(const Operand *from, size_t stride)
{
    (void)stride;
    return vec_load(from);
}

INLINE void operands_interleave(Operand *row, int phase, VecF v)
{
    vec_store(row + phase, v);
}

INLINE VecF operands_widen(const int8_t *from)
{
    return vec_from_i8(from);
}
#endif

enum { PAIR = sizeof(int32_t) / sizeof(Operand), ROUGH = PAIR == 2 };

// Whether this set has a table that multiplies bytes, for processors with VNNI or Arm's dot
// product. The second takes only signed bytes, so there the levels 0 to 255 are stored less 128.
#ifdef ISA_neon
#define HAS_INTEGERS 1
enum { BYTE_OFFSET = -INT8_MIN };
#else
#define HAS_INTEGERS (VECTOR_BYTES == 64 || BLOCK_FLOAT)
enum { BYTE_OFFSET = 0 };
#endif

enum { QUAD = sizeof(int32_t) }; // the bytes in a lane

// Lanes are here int32. Each is raised by the products of four levels and four signed bytes. On
// x86 it is assembly, so that the rest of this set's code needs no VNNI.
INLINE VecF bytes_dot(VecF sum, VecF levels, VecF signed_bytes)
{
#if VECTOR_BYTES == 64
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(levels), "v"(signed_bytes));
#elif VECTOR_BYTES == 32
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(levels), "x"(signed_bytes));
#elif defined(ISA_neon)
    sum = (VecF)vdotq_s32((int32x4_t)sum, (int8x16_t)signed_bytes, (int8x16_t)levels);
#else
    (void)levels, (void)signed_bytes;
#endif
    return sum;
}

enum { DUO = sizeof(int32_t) / sizeof(int16_t) }; // the shorts in a lane

// Lanes are here int32. Each is raised by the products of two shorts and two others. It is assembly
// since compilers reorder integer sums, and then run out of registers.
INLINE VecF shorts_dot(VecF sum, VecF a, VecF b)
{
#if BLOCK_FLOAT
    VecF product;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sum), "=&x"(product)
            : "x"(a), "x"(b));
#else
    (void)a, (void)b;
#endif
    return sum;
}

INLINE VecF shorts_widen(const int8_t *from)
{
#if BLOCK_FLOAT
    return (VecF)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
#else
    return vec_from_i8(from);
#endif
}

INLINE VecF operands_splat(const Operand *from)
{
    int32_t lane = 0;
    memcpy(&lane, from, sizeof lane);
    return (VecF)(lane + (Mask){0});
}
