// Scalar conversions between the formats of weights and operands, on the host.
#pragma once

#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float float_from_bf16(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

// Rounds to nearest, ties to even.
static inline uint16_t bf16_from_float(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float float_from_f16(uint16_t bits)
{
    int magnitude = bits & 0x7fff;
    float size = magnitude < 0x400    ? (float)magnitude * 0x1p-24F
                 : magnitude < 0x7c00 ? float_from_bits((uint32_t)(magnitude + (112 << 10)) << 13)
                                      : NAN;
    return bits >> 15 ? -size : size;
}

// Rounds to nearest, ties to even. The value must be within the format's range.
static inline uint16_t f16_from_float(float value)
{
    enum { FRACTION_BITS = 10, LEAST_EXPONENT = -14, SIGN = 0x8000 };
    int exponent = ilogbf(fmaxf(fabsf(value), ldexpf(1, LEAST_EXPONENT)));
    long steps = lrintf(ldexpf(fabsf(value), FRACTION_BITS - exponent)); // with the leading one
    return (uint16_t)((signbit(value) ? SIGN : 0) + ((exponent - LEAST_EXPONENT) << FRACTION_BITS) +
                      steps);
}

static inline float number_at(const void *data, Format format, size_t index)
{
    switch (format) {
    case FORMAT_F32:
        return ((const float *)data)[index];
    case FORMAT_F16:
        return float_from_f16(((const uint16_t *)data)[index]);
    case FORMAT_BF16:
        return float_from_bf16(((const uint16_t *)data)[index]);
    default:
        return ((const int8_t *)data)[index];
    }
}

// The largest of the values' sizes, or NaN if any is. Sizes are in the order of their bits, and
// integers vectorise.
static inline float largest_size(const float *values, size_t count)
{
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        most = (bits & INT32_MAX) > most ? bits & INT32_MAX : most;
    }
    return float_from_bits(most);
}

// Stores an operand, float32 or bf16.
static inline void operand_put(void *data, Format format, size_t index, float value)
{
    if (format == FORMAT_F32)
        ((float *)data)[index] = value;
    else
        ((uint16_t *)data)[index] = bf16_from_float(value);
}
