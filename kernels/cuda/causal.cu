// Causal flash attention for training: the forward pass, and the choice of a way to multiply.
#include "kernels/cuda/check.cuh"
#include "kernels/cuda/hopper.cuh"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

template <typename By>
DEVICE void sum_values(Running<By::SIZE> &running, const Block<By::SIZE> &block,
                       const uint16_t *qkv)
{
    auto &shared = Shared<By, 1>::get();
    Rows keys = block.rows(qkv, KEY, PARTS), values = block.rows(qkv, VALUE, PARTS);
    copy_tile<By::SIZE, OWN_ROWS>(shared.own[0], block.rows(qkv, QUERY, PARTS), block.first);
    shared.copy_step(0, keys, values, 0);
    int end = min(block.first + OWN_ROWS, block.length);
    for (int first = 0, stage = 0; first < end; first += By::STEP, stage ^= 1) {
        float scores[By::STEP / 8][4];
        uint32_t weights[By::STEP / 16][4];
        shared.begin_step();
        By::score(scores, shared.own[0], shared.steps[stage][0]);
        if (first + By::STEP < end)
            shared.copy_step(stage ^ 1, keys, values, first + By::STEP);
        By::template await<0>(scores);
        hide_later_keys(scores, block.first - first);
        weigh(running, scores, 0);
        weigh(running, scores, 1);
        round_weights(weights, scores);
        By::add(running.sums, weights, shared.steps[stage][1]);
        By::template await<0>(running.sums);
    }
}

// Whether hopper_forward's weights for these rows were well within the range of floats.
template <int SIZE>
DEVICE bool is_in_range(const Block<SIZE> &block, const float *log_sums, const Sequences &s)
{
    constexpr float SAFE_POWER = 100;
    int row = min(block.first + (int)threadIdx.x % OWN_ROWS, block.length - 1);
    return __syncthreads_and(fabsf(log_sums[block.log_sum_at(s, row)]) < SAFE_POWER);
}

// Two blocks on a multiprocessor let one's softmax run beside the other's products.
template <typename By>
static __global__ __launch_bounds__(OWN_THREADS,
                                    2) void attend_queries(uint16_t *out, float *log_sums,
                                                           const uint16_t *qkv, Sequences s, bool mending)
{
    Block<By::SIZE> block(s, tile_from_end());
    if (block.first >= block.length || (mending && is_in_range(block, log_sums, s)))
        return;
    Running<By::SIZE> running;
    sum_values<By>(running, block, qkv);
    FOR_RUN (half, 2) {
        float mass = reduce_lanes<Sum, 4>(running.mass[half]);
        if (int row = block.first + lane_row(half); row < block.length) {
            store_half(block.rows(out).at(row), running.sums, half, 1 / mass);
            if (threadIdx.x % 4 == 0)
                log_sums[block.log_sum_at(s, row)] = running.peak[half] + log2f(mass);
        }
    }
}

template <typename By, bool HOPPER>
static void forward(void *out, float *log_sums, const void *qkv, const Sequences *s)
{
    if (HOPPER)
        hopper_forward<By::SIZE>(out, log_sums, qkv, s);
    launch(for_tiles<Shared<By, 1>>("attend", *s), attend_queries<By>, (uint16_t *)out, log_sums,
           (const uint16_t *)qkv, *s, HOPPER);
}

// Nothing is trusted before it has given a known answer.
template <int SIZE> static Causal choose()
{
    const Causal by_warps = {forward<ByWarps<SIZE>, false>, causal_backward<ByWarps<SIZE>>};
    const Causal by_groups = {forward<ByWarps<SIZE>, true>, hopper_backward<SIZE>};
    const char *setting = getenv("PSI_CUDA_WGMMA");
    if (gpu.capability == GROUP_CAPABILITY && !(setting && !strcmp(setting, "0"))) {
        if (causal_is_right(by_groups, SIZE) || gpu_failure())
            return by_groups;
        fputs("psi: warning: attention by wgmma failed its check or was not built for sm_90a; "
              "using mma.sync, which is slower\n",
              stderr);
    }
    if (!causal_is_right(by_warps, SIZE))
        gpu_fail(CHECKING, "training's attention gave a wrong answer");
    return by_warps;
}

template <int SIZE> static Causal chosen()
{
    static const Causal causal = choose<SIZE>();
    return causal;
}

void train_attend(void *out, float *log_sums, const void *qkv, const Sequences *s)
{
    (s->head_size == 64 ? chosen<64>() : chosen<128>()).forward(out, log_sums, qkv, s);
}

void train_attend_backward(void *d_qkv, const void *d_out, const void *out, const float *log_sums,
                           const void *qkv, const Sequences *s)
{
    (s->head_size == 64 ? chosen<64>() : chosen<128>())
        .backward(d_qkv, d_out, out, log_sums, qkv, s);
}
