// The order of numbers in a page of the cache. A head's keys, and then its values, are each a tile
// of PAGE_TOKENS rows, so that a plain copy takes them to shared memory.
#pragma once

#include "kernels/cuda/tiles.cuh"

// The chunks in one head's keys, or its values.
template <int SIZE> constexpr int HALF_CHUNKS = PAGE_TOKENS *SIZE / CHUNK;

template <int SIZE> DEVICE uint4 *head_in_page(const void *page, Heads heads, int head)
{
    return (uint4 *)page + (size_t)(heads.layer * heads.heads + head) * 2 * HALF_CHUNKS<SIZE>;
}
