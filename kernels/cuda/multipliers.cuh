// The two ways in which training's attention multiplies. In both, a block holds tiles of OWN_ROWS
// rows and meets tiles of STEP rows, and the results lie in the lanes alike.
//
// `score` sets a warp's dot products of its own rows with the step's, and `add` adds the step's
// rows, weighted. Either may only start the work. Its sums may be used, and its weights changed,
// after `await<N>`, which waits for all but the last N that were started.
#pragma once

#include "kernels/cuda/tiles.cuh"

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
