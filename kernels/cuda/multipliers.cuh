// The two ways in which training's attention multiplies. In both, a block holds tiles of OWN_ROWS
// rows and meets tiles of STEP rows, and the results lie in the lanes alike.
//
// `score` sets a warp's dot products of its own rows with the step's, and `add` adds the step's
// rows, weighted. Either may only start the work. Its sums may be used, and its weights changed,
// after `await<N>`, which waits for all but the last N that were started.
#pragma once

#include "kernels/cuda/tiles.cuh"

constexpr int GROUP_CAPABILITY = 9, GROUP_SIDE = 64;
constexpr int OWN_ROWS = 128, OWN_THREADS = OWN_ROWS / WARP_ROWS * WARP;

// mma.sync, on any GPU.
template <int HEAD_SIZE> struct ByWarps {
    // The larger heads take short steps, to fit the 99 KiB of shared memory that some GPUs have.
    static constexpr int SIZE = HEAD_SIZE, STEP = SIZE == 64 ? 64 : 32;
    static constexpr int QUERY_BLOCKS = 1; // going backward, that fit a multiprocessor's registers
    static constexpr bool BUILT = true;

    DEVICE void publish_copies()
    {
    }

    DEVICE void score(float (&scores)[STEP / 8][4], const uint4 *own, const uint4 *step)
    {
        int lane = threadIdx.x % WARP, row = threadIdx.x / WARP * WARP_ROWS + lane % 16;
        FOR_RUN (i, STEP / 2)
            scores[i / 4][i % 4] = 0;
        FOR_RUN (depth, SIZE / 16) {
            uint32_t a[4];
            load_tiles(a, own + chunk_at<OWN_ROWS>(row, 2 * depth + lane / 16));
            add_scores(scores, a, step, depth);
        }
    }

    DEVICE void add(float (&sums)[SIZE / 8][4], uint32_t (&weights)[STEP / 16][4],
                    const uint4 *step)
    {
        add_rows(sums, weights, step);
    }

    template <int LATER, typename... Sums> DEVICE void await(Sums &...)
    {
    }
};

// wgmma, on Hopper, where mma.sync reaches only part of the tensor cores' rate. Four warps work as
// a group, and each instruction covers one panel's width.
template <int HEAD_SIZE> struct ByGroups {
    static constexpr int SIZE = HEAD_SIZE, STEP = GROUP_SIDE, QUERY_BLOCKS = SIZE == 64 ? 2 : 1;
    static constexpr bool BUILT = HAS_GROUP_PRODUCTS;

    // Where a chunk of a row that is a multiple of 8 would lie without the swizzle.
    template <int ROWS> DEVICE uint64_t advance(uint64_t descriptor, int row, int chunk)
    {
        return descriptor + chunk_at<ROWS>(row, chunk);
    }

    template <typename Number, int FRAGMENTS> DEVICE void pin_all(Number (&fragments)[FRAGMENTS][4])
    {
        FOR_RUN (i, 4 * FRAGMENTS)
            pin(fragments[i / 4][i % 4]);
    }

    DEVICE void publish_copies()
    {
        publish_to_groups();
    }

    DEVICE void score(float (&scores)[STEP / 8][4], const uint4 *own, const uint4 *step)
    {
        int group = warp_uniform(threadIdx.x / (GROUP_SIDE / WARP_ROWS * WARP));
        uint64_t a = describe_panel(own + group * GROUP_SIDE * PANEL_CHUNKS),
                 b = describe_panel(step);
        begin_group_products();
        set_group_product(scores, a, b);
#pragma unroll
        for (int chunk = 2; chunk < SIZE / CHUNK; chunk += 2)
            add_group_product(scores, advance<OWN_ROWS>(a, 0, chunk), advance<STEP>(b, 0, chunk));
        commit_group_products();
    }

    DEVICE void add(float (&sums)[SIZE / 8][4], uint32_t (&weights)[STEP / 16][4],
                    const uint4 *step)
    {
        uint64_t b = describe_panel(step);
        pin_all(sums);
        pin_all(weights);
        begin_group_products();
        FOR_RUN (depth, STEP / 16)
            FOR_RUN (panel, SIZE / GROUP_SIDE)
                add_group_rows(sums + panel * PANEL_CHUNKS, weights[depth],
                               advance<STEP>(b, 16 * depth, panel * PANEL_CHUNKS));
        commit_group_products();
    }

    template <int LATER, typename... Sums> DEVICE void await(Sums &...sums)
    {
        await_group_products<LATER>();
        (pin_all(sums), ...);
    }
};
