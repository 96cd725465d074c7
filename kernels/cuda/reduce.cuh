// Reductions over lanes and blocks. Every thread must take part. All get the same bits from
// reduce_lanes and reduce_block, so a branch on their result is uniform.
#pragma once

#include "kernels/cuda/primitives.cuh"

#include <float.h>
#include <math.h>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Whole warps, enough for that many items.
static inline int threads_for(int items)
{
    return (items + WARP - 1) / WARP * WARP;
}

struct Sum {
    static constexpr float NOTHING = 0;
    DEVICE float join(float a, float b)
    {
        return a + b;
    }
};

struct Max {
    static constexpr float NOTHING = -FLT_MAX;
    DEVICE float join(float a, float b)
    {
        return fmaxf(a, b);
    }
};

// Over each aligned group of LANES lanes.
template <typename Reduction, int LANES = WARP> DEVICE float reduce_lanes(float value)
{
#pragma unroll
    for (int distance = LANES / 2; distance; distance /= 2)
        value = Reduction::join(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// Takes each warp's value from its first lane, and reduces those of the first `warps` warps.
template <typename Reduction> DEVICE float reduce_warps(float value, unsigned warps)
{
    __shared__ float of_warps[WARP];
    __syncthreads(); // until the last reduction has been read
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    float result = Reduction::NOTHING;
    for (unsigned warp = 0; warp < warps; warp++)
        result = Reduction::join(result, of_warps[warp]);
    return result;
}

template <typename Reduction> DEVICE float reduce_block(float value)
{
    return reduce_warps<Reduction>(reduce_lanes<Reduction>(value), blockDim.x / WARP);
}

// The sum over the threads before this one.
DEVICE float sum_before(float value)
{
    float before = 0;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        float other = __shfl_xor_sync(ALL_LANES, value, distance);
        before += threadIdx.x & distance ? other : 0;
        value += other;
    }
    return before + reduce_warps<Sum>(value, threadIdx.x / WARP);
}
