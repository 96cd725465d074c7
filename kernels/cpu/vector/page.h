// One head's part of a page of the cache: its keys, [steps][PAGE_TOKENS][PAIR], then its values,
// [steps][head_size][PAIR]. Each is the right-hand side of a product as it lies.
//
// Tokens come one by one, so with BLOCK_FLOAT values are scaled by token and not by column. Their
// first step holds those scales, and attention folds them into its weights. No short passes
// MOST_VALUE, so a column is at most twice SHORTS_LENGTH long, and its sums still fit 32 bits.
#pragma once

#include "kernels/cpu/vector/factor.h"
#include "kernels/cpu/vector/tuned.h"

enum { MOST_VALUE = 8000 };
_Static_assert(PAGE_TOKENS <= 8 * 8, "a column of values is at most 8 * MOST_VALUE long");

static inline Operand *page_keys(const void *page, Heads heads, int head)
{
    size_t before = (size_t)heads.layer * heads.heads + head;
    return (Operand *)page + before * 2 * PAGE_TOKENS * heads.head_size;
}

static inline Operand *page_values(const Operand *keys, size_t size)
{
    return (Operand *)keys + PAGE_TOKENS * size;
}

// Overwrites `key`.
INLINE void put_key(Operand *keys, size_t slot, Operand *key, const int size)
{
    factor_row(key, key, size);
    for (size_t step = 0; step < (size_t)steps_of(size); step++)
        memcpy(keys + (step * PAGE_TOKENS + slot) * PAIR, key + step * PAIR, sizeof(float));
}

// Writes no other token's bytes, since another thread may have that token.
INLINE void put_value(Operand *values, int slot, const float *value, const int size)
{
    int phase = slot % STEP_DEPTH;
    Operand *step = values + (size_t)steps_of(slot - phase) * size * PAIR;
#if BLOCK_FLOAT
    Operand row[MOST_HEAD_SIZE];
    VecF top = {0};
    for (size_t i = 0; i < (size_t)size; i += LANES)
        top = vec_max(top, vec_max(vec_load(value + i), -vec_load(value + i)));
    round_row(row, value, size, vec_largest(top) * (1.0F / MOST_VALUE));
    values[slot] = row[0];
    for (size_t i = 0; i < (size_t)size; i++)
        memcpy((int16_t *)(step + i) + phase, (int16_t *)(row + 1) + i, sizeof(int16_t));
#else
    for (size_t i = 0; i < (size_t)size; i += LANES)
        operands_interleave(step + i * PAIR, phase, vec_load(value + i));
#endif
}
