// Attention, a page and a few queries at a time, with a running softmax.
#pragma once

#include "kernels/cpu/vector/page.h"
#include "kernels/cpu/vector/tile.h"

#include <stdalign.h>

_Static_assert((int)PAGE_TOKENS == (int)PANEL, "a page's keys are one panel");

enum { ROUGH_WEIGHTS = ROUGH || BLOCK_FLOAT };

// Weights are taken against a reference score that moves only when a score passes it by this many
// powers of two. That spares nearly all horizontal maxima and rescaling, and loses nothing.
static const float HEADROOM = 24;
static const float NO_SCORE_YET = -1e20F;
static const float MASKED = -1e30F;

// The softmax so far of a block's queries, for one head.
typedef struct {
    alignas(CACHE_LINE) float sums[BLOCK_QUERIES * MOST_HEAD_SIZE];
    Operand queries[BLOCK_QUERIES * MOST_HEAD_SIZE];
    VecF mass[BLOCK_QUERIES];
    float reference[BLOCK_QUERIES];
} OnlineSoftmax;

static inline void raise_reference(OnlineSoftmax *softmax, int row, float reference, int size)
{
    VecF factor = vec_exp2(vec_splat(softmax->reference[row] - reference), false);
    softmax->reference[row] = reference;
    softmax->mass[row] *= factor;
    for (int i = row * size; i < (row + 1) * size; i += LANES)
        vec_store(softmax->sums + i, vec_load(softmax->sums + i) * factor);
}

static inline void mask_outside(float *scores, int low, int high)
{
    for (int i = 0; i < PAGE_TOKENS; i += LANES) {
        VecF slot = vec_lanes() + (float)i;
        Mask seen = (slot >= (float)low) & (slot < (float)high);
        vec_store(scores + i, vec_select(seen, vec_load(scores + i), vec_splat(MASKED)));
    }
}

INLINE void weigh(Operand *weights, const float *scores, const Operand *values,
                  OnlineSoftmax *softmax, int row, int size)
{
    VecF top = vec_load(scores);
    UNROLL for (int i = LANES; i < PAGE_TOKENS; i += LANES)
    {
        top = vec_max(top, vec_load(scores + i));
    }
    if (vec_any_above(top, vec_splat(softmax->reference[row] + HEADROOM)))
        raise_reference(softmax, row, vec_largest(top), size);
    float reference = softmax->reference[row];
    VecF mass = softmax->mass[row];
    UNROLL for (int i = 0; i < PAGE_TOKENS; i += LANES)
    {
        VecF weight = vec_exp2(vec_load(scores + i) - reference, ROUGH_WEIGHTS);
        mass += weight;
        operands_store(weights + i, BLOCK_FLOAT ? weight * vec_load(values + i) : weight);
    }
    softmax->mass[row] = mass;
}

// Queries `row` to `row + rows` of the block, which are the visit's from `i` on.
INLINE void visit_tile(OnlineSoftmax *softmax, const Visit *visit, const Operand *keys, int i,
                       int row, int rows, const int size)
{
    int low = visit->low + i * visit->low_step;
    int high = visit->high + i * visit->high_step;
    int last_low = low + (rows - 1) * visit->low_step;
    int begin = low < 0 ? 0 : low - low % PAIR;
    int end = least(PAGE_TOKENS, high + (rows - 1) * visit->high_step);
    if (begin >= end)
        return;
    if (BLOCK_FLOAT)
        begin = 0; // where the weights' scale lies

    alignas(CACHE_LINE) float scores[TILE_ROWS][PAGE_TOKENS];
    alignas(CACHE_LINE) Operand weights[TILE_ROWS][PAGE_TOKENS];
    size_t at = (size_t)row * size;
    multiply((MicroTile){scores[0], softmax->queries + at, keys, PAGE_TOKENS, size,
                         (size_t)PAGE_TOKENS * PAIR, steps_of(size)},
             rows, PANEL, (TileOptions){.factors = true});
    for (int r = 0; (last_low > 0 || high < PAGE_TOKENS) && r < rows; r++)
        mask_outside(scores[r], low + r * visit->low_step, high + r * visit->high_step);
    const Operand *values = page_values(keys, size) + (size_t)begin * size;
    for (int r = 0; r < rows; r++)
        weigh(weights[r], scores[r], values, softmax, row + r, size);
    for (int r = 0; r < rows; r++)
        factor_row(weights[r], weights[r], PAGE_TOKENS);
    for (size_t column = 0; column < (size_t)size; column += PANEL)
        multiply(
            (MicroTile){softmax->sums + at + column, weights[0] + begin, values + column * PAIR,
                        size, PAGE_TOKENS, (size_t)size * PAIR, steps_of(end - begin)},
            rows, PANEL, (TileOptions){.factors = true, .unscaled_b = true, .accumulate = true});
}

INLINE void softmax_start(OnlineSoftmax *softmax, const Operand *queries, size_t stride, int count,
                          const int size)
{
    memset(softmax->sums, 0, sizeof(float) * count * size);
    for (size_t r = 0; r < (size_t)count; r++) {
        factor_row(softmax->queries + r * size, queries + r * stride, size);
        softmax->mass[r] = (VecF){0};
        softmax->reference[r] = NO_SCORE_YET;
    }
}

// The visit's first query is the block's `row`.
INLINE void softmax_visit(OnlineSoftmax *softmax, const Visit *visit, const Operand *keys, int row,
                          const int size)
{
    for (int i = 0; i < visit->count; i += TILE_ROWS)
        visit_tile(softmax, visit, keys, i, row + i, least(TILE_ROWS, visit->count - i), size);
}

INLINE void softmax_finish(const OnlineSoftmax *softmax, Operand *out, size_t stride, int count,
                           const int size)
{
    for (size_t r = 0; r < (size_t)count; r++) {
        float scale = 1 / vec_total(softmax->mass[r]);
        for (int i = 0; i < size; i += LANES)
            operands_store(out + r * stride + i, vec_load(softmax->sums + r * size + i) * scale);
    }
}
