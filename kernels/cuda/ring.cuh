// What Hopper's kernels are made of: tiles that the copy engine brings, rings that pass them from
// one role to another, and a group's products with them.
//
// A product only starts its work. Its sums may be used, and its weights changed, after
// `await_products<N>`, which waits for all but the last N that were started.
#pragma once

#include "kernels/cuda/tiles.cuh"

constexpr int GROUP_WARPS = 4, GROUP_THREADS = GROUP_WARPS * WARP, GROUP_ROWS = 64;
constexpr int HOLDING_GROUPS = 2, HOLDING_WARPS = HOLDING_GROUPS * GROUP_WARPS;
constexpr int HOPPER_THREADS = (HOLDING_GROUPS + 1) * GROUP_THREADS;
constexpr int FETCHING_REGISTERS = 40; // for a third group that does nothing else

// [ROWS][COLUMNS] of bf16, in the order of chunk_at.
template <int ROWS, int COLUMNS> struct alignas(1024) Tile {
    uint4 chunks[ROWS * COLUMNS / CHUNK];

    __device__ void fetch(const Boxes &boxes, int first_row, int first_column, Signal *signal)
    {
        FOR_RUN (panel, COLUMNS / BOX_SIDE)
            FOR_RUN (box, ROWS / BOX_SIDE)
                fetch_box(chunks + chunk_at<ROWS>(box * BOX_SIDE, panel * PANEL_CHUNKS), boxes,
                          first_row + box * BOX_SIDE, first_column + panel * BOX_SIDE, signal);
    }

    // This lane's address for the 16 by 16 numbers of its warp's rows from column 16 `depth` on.
    __device__ uint4 *square(int depth)
    {
        int lane = threadIdx.x % WARP;
        return chunks +
               chunk_at<ROWS>(threadIdx.x / WARP * WARP_ROWS + lane % 16, 2 * depth + lane / 16);
    }

    // From a row that is a multiple of 8 and a column that is a multiple of 16 on.
    __device__ uint64_t from(int row, int column) const
    {
        return describe_panels<ROWS>(chunks) + (column / BOX_SIDE * ROWS + row) * PANEL_CHUNKS +
               column % BOX_SIDE / CHUNK;
    }
};

// Slots that are filled and emptied in turns. Each side counts the turns for itself, from 0.
template <typename Slot, int SLOTS> struct Ring {
    Slot slots[SLOTS];
    Signal filled[SLOTS], emptied[SLOTS];

    __device__ void open(int filling_warps, int emptying_warps)
    {
        FOR_RUN (slot, SLOTS) {
            open_signal(&filled[slot], filling_warps);
            open_signal(&emptied[slot], emptying_warps);
        }
    }

    __device__ Slot &await_room(unsigned turn)
    {
        await_signal(&emptied[turn % SLOTS], turn / SLOTS - 1);
        return slots[turn % SLOTS];
    }

    __device__ Signal *filling(unsigned turn)
    {
        return &filled[turn % SLOTS];
    }

    __device__ Slot &await_filled(unsigned turn)
    {
        await_signal(filling(turn), turn / SLOTS);
        return slots[turn % SLOTS];
    }

    __device__ void release(unsigned turn)
    {
        give_signal(&emptied[turn % SLOTS]);
    }
};

// Two groups take turns with it, the first group first, so that one's products run beside the
// other's arithmetic. Each counts its own rounds.
struct Baton {
    Signal offered[2];

    __device__ void open()
    {
        for (Signal &signal : offered)
            open_signal(&signal, GROUP_WARPS);
    }

    __device__ void take(int group, unsigned round)
    {
        await_signal(&offered[group], round + group - 1);
    }

    __device__ void pass(int group)
    {
        give_signal(&offered[1 - group]);
    }
};

static inline Boxes boxes_of(const void *matrix, size_t rows, size_t columns)
{
    Boxes boxes = {};
    if (!describe_boxes(&boxes, matrix, rows, columns))
        gpu_fail("preparing a copy on the GPU", "the driver would not describe the array");
    return boxes;
}

// Gives the first two groups, which hold the sums, all registers but those that the third keeps.
// Shared memory is opened by one thread, before either starts.
template <int SERVING_REGISTERS, typename Open, typename Serve, typename Hold>
DEVICE void play_roles(Open open, Serve serve, Hold hold)
{
    constexpr int ALL_REGISTERS = 504; // of one thread from each group
    if (!HAS_GROUPS)
        return;
    if (threadIdx.x == 0) {
        open();
        publish_to_groups();
    }
    __syncthreads();
    if (int group = warp_uniform(threadIdx.x / GROUP_THREADS); group == HOLDING_GROUPS) {
        keep_registers<SERVING_REGISTERS>();
        serve(warp_uniform(threadIdx.x / WARP) == HOLDING_WARPS); // true in its first warp
    } else {
        take_registers<(ALL_REGISTERS - SERVING_REGISTERS) / HOLDING_GROUPS>();
        hold(group);
    }
}

template <typename Number, int FRAGMENTS> DEVICE void pin_all(Number (&fragments)[FRAGMENTS][4])
{
    FOR_RUN (i, 4 * FRAGMENTS)
        pin(fragments[i / 4][i % 4]);
}

// Sets `sums` to the sum, over DEPTHS runs of 16, of `a(run)` times `b(run)`.
template <int DEPTHS, bool DOWN, int FRAGMENTS, typename A, typename B>
DEVICE void start_product(float (&sums)[FRAGMENTS][4], A a, B b)
{
    begin_group_products();
    FOR_RUN (run, DEPTHS)
        if (run)
            multiply_in_group<true, DOWN>(sums, a(run), b(run));
        else
            multiply_in_group<false, DOWN>(sums, a(run), b(run));
    commit_group_products();
}

// Adds the tile's rows, weighted.
template <int ROWS, int COLUMNS>
DEVICE void start_adding(float (&sums)[COLUMNS / 8][4], uint32_t (&weights)[ROWS / 16][4],
                         const Tile<ROWS, COLUMNS> &tile)
{
    pin_all(sums);
    pin_all(weights);
    begin_group_products();
    FOR_RUN (run, ROWS / 16)
        multiply_in_group<true, true>(sums, weights[run], tile.from(16 * run, 0));
    commit_group_products();
}

template <int LATER, typename... Sums> DEVICE void await_products(Sums &...sums)
{
    await_group_products<LATER>();
    (pin_all(sums), ...);
}
