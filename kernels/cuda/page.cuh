// The order of numbers in a page of the cache.
//
// A head's keys, and then its values, are [PAGE_TOKENS][head size], in chunks of 16 bytes. Each
// slot's chunks are permuted by the slot's number, so that after a plain copy to shared memory the
// same chunk of 8 neighbouring slots lies in 8 different groups of banks.
#pragma once

#include "kernels/cuda/primitives.cuh"
#include "kernels/kernels.h"

constexpr int CHUNK = 8; // bf16 numbers

// The chunks in one head's keys, or its values.
template <int SIZE> constexpr int HALF_CHUNKS = PAGE_TOKENS *SIZE / CHUNK;

template <int SIZE> DEVICE uint4 *head_in_page(const void *page, Heads heads, int head)
{
    return (uint4 *)page + (size_t)(heads.layer * heads.heads + head) * 2 * HALF_CHUNKS<SIZE>;
}

template <int SIZE> DEVICE int chunk_at(int slot, int chunk)
{
    return slot * (SIZE / CHUNK) + (chunk ^ (slot & 7));
}
