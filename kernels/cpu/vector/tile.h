// The register-tiled product behind both the linear layers and attention.
#pragma once

#include "kernels/cpu/vector/simd.h"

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
    bool accumulate; // add to c
    bool a_packed;   // a lies as b does, [steps][rows][PAIR], and its stride is a step's
} TileOptions;

INLINE void multiply_tile(MicroTile p, int column, const int rows, const int vectors,
                          TileOptions options)
{
    VecF sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < rows * vectors; i++)
    {
        const float *c = p.c + i / vectors * p.c_stride + column + (size_t)(i % vectors) * LANES;
        sums[i] = options.accumulate ? vec_load(c) : (VecF){0};
    }
    for (size_t step = 0; step < (size_t)p.steps; step++) {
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
            size_t along = options.a_packed ? step : (size_t)r,
                   within = options.a_packed ? (size_t)r : step;
            VecF a = operands_splat(p.a + along * p.a_stride + within * PAIR);
            UNROLL for (int v = 0; v < vectors; v++)
            {
                VecF *sum = &sums[r * vectors + v];
                *sum = options.shorts  ? shorts_dot(*sum, a, b[v])
                       : options.bytes ? bytes_dot(*sum, a, b[v])
                                       : vec_dot(*sum, a, b[v]);
            }
        }
    }
    UNROLL for (int i = 0; i < rows * vectors; i++)
    {
        vec_store(p.c + i / vectors * p.c_stride + column + (size_t)(i % vectors) * LANES, sums[i]);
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

// For up to TILE_ROWS rows, and STRIP or PANEL columns.
INLINE void multiply(MicroTile p, int rows, const int columns, TileOptions options)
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
