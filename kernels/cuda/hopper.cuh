// What training's attention on Hopper shares between forward and backward. A block has two groups
// that each hold half of a share's rows, and a third that serves them.
#pragma once

#include "kernels/cuda/causal.cuh"
#include "kernels/cuda/ring.cuh"

#include <algorithm>

static_assert(OWN_ROWS == HOLDING_GROUPS * GROUP_ROWS);

// OWN_ROWS rows of one head of one sequence.
struct Share {
    int sequence, head;
    int start, length; // of the sequence
    int first;         // of its own rows, within the sequence
};

// The order of the shares. One head follows another, so that its rows stay in the cache, but the
// last few are mixed with their largest shares first, so that all multiprocessors end together.
struct Shares {
    Sequences sequences;
    int tiles, count, mixed;

    explicit Shares(const Sequences &s)
        : sequences(s), tiles(blocks_for(s.longest, OWN_ROWS)), count(s.count * s.heads * tiles),
          mixed(std::min<int>(blocks_for(3 * gpu.multiprocessors, tiles), s.count * s.heads))
    {
    }

    // A sequence shorter than the longest has shares whose `first` lies beyond its end.
    __device__ Share at(int index, bool from_end) const
    {
        int late = index - (count - mixed * tiles), heads = sequences.heads;
        int strand = late < 0 ? index / tiles : count / tiles - mixed + late % mixed;
        int rank = late < 0 ? index % tiles : late / mixed;
        const int32_t *starts = sequences.starts + strand / heads;
        return {strand / heads, strand % heads, starts[0], starts[1] - starts[0],
                (from_end ? tiles - 1 - rank : rank) * OWN_ROWS};
    }
};

static inline Boxes boxes_of(const void *array, const Sequences &s, int parts)
{
    return boxes_of(array, s.rows, (size_t)parts * s.heads * s.head_size);
}

// From row `first` of the share's sequence on, and that part of its head.
template <int ROWS, int SIZE>
DEVICE void fetch_rows(Tile<ROWS, SIZE> &tile, const Boxes &boxes, const Share &share, int heads,
                       int part, int first, Signal *signal)
{
    tile.fetch(boxes, share.start + first, (part * heads + share.head) * SIZE, signal);
}

template <int SIZE>
void hopper_forward(void *out, float *log_sums, const void *qkv, const Sequences *s);
template <int SIZE>
void hopper_backward(void *d_qkv, const void *d_out, const void *out, const float *log_sums,
                     const void *qkv, const Sequences *s);
