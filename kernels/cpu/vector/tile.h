// The register-tiled product behind both the linear layers and attention.
#pragma once

#include "kernels/cpu/vector/factor.h"

enum {
    PANEL = 64, // columns that lie together in a packed matrix or a page
    TILE_ROWS = 6,
    TILE_VECTORS = VECTOR_REGISTERS / 8, // as many sums as there are registers for
    STRIP = TILE_VECTORS * LANES,
    CACHE_LINE = 64,
};

// c [rows][columns] = a [rows][steps * PAIR] times b [steps][columns][PAIR]. Strides count
// elements. Each sum is taken in the order of the steps whatever the tile's shape, so that a row's
// result does not depend on the rows beside it.
typedef struct {
    float *c;
    const Operand *a;
    const void *b; // operands, or int8
    size_t c_stride, a_stride, b_stride;
    int steps;
} MicroTile;

// Settings that are constant at each call, so that each use compiles to its own loop.
typedef struct {
    bool int8;       // b is int8
    bool bytes;      // the lanes of a and b each hold QUAD bytes, and those of c an int32
    bool shorts;     // those of a hold DUO shorts, b has DUO int8 for each, and c holds int32
    bool factors;    // a and b are as factor.h lays them out
    bool unscaled_b; // but b's first step is to be left out
    bool accumulate; // add to c
    bool a_packed;   // a lies as b does, [steps][rows][PAIR], and its stride is a step's
} TileOptions;

INLINE VecF splat_a(MicroTile p, size_t row, size_t step, TileOptions options)
{
    size_t row_stride = options.a_packed ? PAIR : p.a_stride;
    size_t step_stride = options.a_packed ? p.a_stride : PAIR;
    return operands_splat(p.a + row * row_stride + step * step_stride);
}

// Makes floats of the integer sums of block floating point.
INLINE VecF scaled_sum(VecF sum, MicroTile p, size_t row, size_t column, TileOptions options)
{
    sum = __builtin_convertvector((Mask)sum, VecF);
    if (!options.unscaled_b)
        sum *= vec_load((const float *)p.b + column);
    VecF before = options.accumulate ? vec_load(p.c + row * p.c_stride + column) : (VecF){0};
    return vec_dot(before, sum, splat_a(p, row, 0, options));
}

INLINE void multiply_tile(MicroTile p, int column, const int rows, const int vectors,
                          TileOptions options)
{
    const bool scaled = BLOCK_FLOAT && options.factors;
    VecF sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < rows * vectors; i++)
    {
        const float *c = p.c + i / vectors * p.c_stride + column + (size_t)(i % vectors) * LANES;
        sums[i] = options.accumulate && !scaled ? vec_load(c) : (VecF){0};
    }
    for (size_t step = scaled; step < (size_t)p.steps; step++) {
        VecF b[TILE_ROWS * TILE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++)
        {
            size_t at = step * p.b_stride + (size_t)(column + v * LANES) * PAIR;
            b[v] = options.shorts ? shorts_widen((const int8_t *)p.b + at * DUO)
                   : options.int8 ? operands_widen((const int8_t *)p.b + at)
                                  : vec_load((const Operand *)p.b + at);
        }
        UNROLL for (int r = 0; r < rows; r++)
        {
            VecF a = splat_a(p, r, step, options);
            UNROLL for (int v = 0; v < vectors; v++)
            {
                VecF *sum = &sums[r * vectors + v];
                *sum = options.shorts || scaled ? shorts_dot(*sum, a, b[v])
                       : options.bytes          ? bytes_dot(*sum, a, b[v])
                                                : vec_dot(*sum, a, b[v]);
            }
        }
    }
    if (scaled) // keeps the compiler from loading scales early, into the sums' registers
        __asm__("" ::: "memory");
    UNROLL for (int i = 0; i < rows * vectors; i++)
    {
        size_t row = i / vectors, at = column + (size_t)(i % vectors) * LANES;
        vec_store(p.c + row * p.c_stride + at,
                  scaled ? scaled_sum(sums[i], p, row, at, options) : sums[i]);
    }
}

INLINE void multiply_rows(MicroTile p, const int rows, const int columns, TileOptions options)
{
    // Few rows take wider tiles, to keep enough independent sums in flight.
    const int widest = rows == 1 ? 8 : rows == 2 ? 4 : TILE_VECTORS;
    const int vectors = widest < columns / LANES ? widest : columns / LANES;
    for (int column = 0; column < columns; column += vectors * LANES)
        multiply_tile(p, column, rows, vectors, options);
}

INLINE void multiply_any_rows(MicroTile p, int rows, const int columns, TileOptions options)
{
    switch (rows) {
    case 1:
        return multiply_rows(p, 1, columns, options);
    case 2:
        return multiply_rows(p, 2, columns, options);
    case 3:
        return multiply_rows(p, 3, columns, options);
    case 4:
        return multiply_rows(p, 4, columns, options);
    case 5:
        return multiply_rows(p, 5, columns, options);
    default:
        return multiply_rows(p, TILE_ROWS, columns, options);
    }
}

// Its loop needs every register, which compilers fail to give it within a larger function.
static __attribute__((noinline, unused)) void
multiply_block_floats(MicroTile p, int rows, int columns, TileOptions options)
{
    options =
        (TileOptions){.factors = true, options.unscaled_b, options.accumulate, options.a_packed};
    for (int column = 0; column < columns; column += STRIP) {
        multiply_any_rows(p, rows, STRIP, options);
        p.c += STRIP;
        p.b = (const Operand *)p.b + STRIP;
    }
}

// For up to TILE_ROWS rows, and STRIP or PANEL columns.
INLINE void multiply(MicroTile p, int rows, const int columns, TileOptions options)
{
    if (BLOCK_FLOAT && options.factors)
        multiply_block_floats(p, rows, columns, options);
    else
        multiply_any_rows(p, rows, columns, options);
}
