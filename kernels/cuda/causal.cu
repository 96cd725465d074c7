// Causal flash attention for training, forward and backward.
//
// A block holds OWN_ROWS rows of one head of one sequence and walks through the rows that they
// meet, copying the next step's while it works on this one's. Backward takes two kernels, one that
// holds queries and one that holds keys. That computes the scores twice, but no sum leaves the
// registers before it is whole, so there are no atomics and the result is the same every time.
#include "kernels/cuda/check.cuh"
#include "kernels/cuda/multipliers.cuh"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What the queries' kernel leaves for the keys', for a block's rows. Past the end of a sequence the
// sum is infinite, so that those rows weigh nothing.
template <int ROWS> struct Notes {
    float log_sums[ROWS];
    float expected[ROWS]; // d_out . out: the mean, under the weights, of d_out . value
};

// Rows of one head, of which those past the sequence's end are stood in for by its last.
struct Rows {
    const uint16_t *first;
    int stride, count;

    __device__ uint16_t *at(int row) const
    {
        return (uint16_t *)first + (size_t)min(row, count - 1) * stride;
    }
};

// The grid is heads by tiles by sequences, which keeps one sequence in the cache at a time.
template <int SIZE> struct Block {
    int start, length, heads;
    int first; // of its own rows, within the sequence

    __device__ Block(const Sequences &s, int tile)
        : start(s.starts[blockIdx.z]), length(s.starts[blockIdx.z + 1] - start), heads(s.heads),
          first(tile * OWN_ROWS)
    {
    }

    // Within [rows][parts][heads][SIZE].
    __device__ Rows rows(const uint16_t *array, int part = 0, int parts = 1) const
    {
        return {array + (((size_t)start * parts + part) * heads + blockIdx.x) * SIZE,
                parts * heads * SIZE, length};
    }

    __device__ size_t log_sum_at(const Sequences &s, int row) const
    {
        return (size_t)blockIdx.x * s.rows + start + row;
    }

    // A sequence has at most one tile more than the multiples of OWN_ROWS that it passes.
    __device__ size_t notes_at(int row) const
    {
        return (size_t)(start / OWN_ROWS + blockIdx.z + row / OWN_ROWS) * heads + blockIdx.x;
    }
};

// The last queries have the most to do, so they start first.
DEVICE int tile_from_end()
{
    return gridDim.y - 1 - blockIdx.y;
}

template <int SIZE, int ROWS> DEVICE void copy_tile(uint4 *tile, Rows rows, int first)
{
    constexpr int CHUNKS = SIZE / CHUNK, ROWS_AT_ONCE = OWN_THREADS / CHUNKS;
    int row = threadIdx.x / CHUNKS, chunk = threadIdx.x % CHUNKS;
    FOR_RUN (i, ROWS / ROWS_AT_ONCE)
        copy_async(tile + chunk_at<ROWS>(row, chunk) + i * ROWS_AT_ONCE * PANEL_CHUNKS,
                   (const uint4 *)rows.at(first + i * ROWS_AT_ONCE + row) + chunk);
}

// Every tile is a multiple of the 1024 bytes on which wgmma's swizzle repeats.
template <typename By, int OWN_TILES> struct Shared {
    uint4 own[OWN_TILES][OWN_ROWS * By::SIZE / CHUNK];
    uint4 steps[2][2][By::STEP * By::SIZE / CHUNK];
    Notes<By::STEP> notes[2];

    DEVICE Shared &get()
    {
        return *(Shared *)dynamic_shared();
    }

    __device__ void copy_step(int stage, Rows a, Rows b, int first)
    {
        copy_tile<By::SIZE, By::STEP>(steps[stage][0], a, first);
        copy_tile<By::SIZE, By::STEP>(steps[stage][1], b, first);
    }

    // After it, this step's rows have landed, and every warp has left the step before.
    DEVICE void begin_step()
    {
        await_copies();
        By::publish_copies();
        __syncthreads();
    }
};

// `gap` is how far the block's first query lies beyond the step's first key.
template <int FRAGMENTS> DEVICE void hide_later_keys(float (&scores)[FRAGMENTS][4], int gap)
{
    if (gap < 8 * FRAGMENTS)
        mask(scores, {0, gap + lane_row(0) + 1}, {0, gap + lane_row(1) + 1});
}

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

// Two blocks on a multiprocessor let one's softmax run beside the other's products.
template <typename By>
static __global__ __launch_bounds__(OWN_THREADS,
                                    2) void attend_queries(uint16_t *out, float *log_sums,
                                                           const uint16_t *qkv, Sequences s)
{
    Block<By::SIZE> block(s, tile_from_end());
    if (!By::BUILT || block.first >= block.length)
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

template <int SIZE>
DEVICE void store_gradient(uint16_t *d_qkv, int part, const Block<SIZE> &block,
                           const float (&sums)[SIZE / 8][4])
{
    FOR_RUN (half, 2)
        if (int row = block.first + lane_row(half); row < block.length)
            store_half(block.rows(d_qkv, part, PARTS).at(row), sums, half,
                       part == VALUE ? 1 : (float)M_LN2);
}

// Gives the notes on this lane's two rows, and leaves them in `notes`.
template <int SIZE>
DEVICE Notes<2> take_notes(Notes<OWN_ROWS> &notes, const Block<SIZE> &block, Rows d_out, Rows out,
                           const float *log_sums)
{
    Notes<2> own;
    FOR_RUN (half, 2) {
        int row = block.first + lane_row(half);
        float expected = 0;
        FOR_RUN (i, SIZE / CHUNK / 4) {
            int at = (4 * i + threadIdx.x % 4) * CHUNK;
            expected += dot(load_run(d_out.at(row) + at), load_run(out.at(row) + at));
        }
        own.expected[half] = reduce_lanes<Sum, 4>(expected);
        own.log_sums[half] = row < block.length ? log_sums[row] : INFINITY;
        if (threadIdx.x % 4 == 0) {
            notes.expected[lane_row(half)] = own.expected[half];
            notes.log_sums[lane_row(half)] = own.log_sums[half];
        }
    }
    return own;
}

template <typename By, typename Prefetch>
DEVICE void step_queries(float (&d_queries)[By::SIZE / 8][4], const Notes<2> &notes, int stage,
                         int gap, Prefetch prefetch)
{
    auto &shared = Shared<By, 2>::get();
    float weights[By::STEP / 8][4], d_scores[By::STEP / 8][4];
    uint32_t rounded[By::STEP / 16][4];
    By::score(weights, shared.own[0], shared.steps[stage][0]);
    By::score(d_scores, shared.own[1], shared.steps[stage][1]);
    prefetch();
    By::template await<1>(weights);
    hide_later_keys(weights, gap);
    FOR_RUN (f, By::STEP / 8)
        FOR_RUN (i, 4)
            weights[f][i] = quick_exp2(weights[f][i] - notes.log_sums[i / 2]);
    By::template await<0>(d_scores);
    FOR_RUN (f, By::STEP / 8)
        FOR_RUN (i, 4)
            d_scores[f][i] = weights[f][i] * (d_scores[f][i] - notes.expected[i / 2]);
    round_weights(rounded, d_scores);
    By::add(d_queries, rounded, shared.steps[stage][0]);
    By::template await<0>(d_queries);
}

template <typename By>
static __global__ __launch_bounds__(OWN_THREADS, By::QUERY_BLOCKS) void unattend_queries(
    uint16_t *d_qkv, Notes<OWN_ROWS> *notes, const uint16_t *d_out, const uint16_t *out,
    const float *log_sums, const uint16_t *qkv, Sequences s)
{
    Block<By::SIZE> block(s, tile_from_end());
    if (!By::BUILT || block.first >= block.length)
        return;
    auto &shared = Shared<By, 2>::get();
    Rows keys = block.rows(qkv, KEY, PARTS), values = block.rows(qkv, VALUE, PARTS);
    copy_tile<By::SIZE, OWN_ROWS>(shared.own[0], block.rows(qkv, QUERY, PARTS), block.first);
    copy_tile<By::SIZE, OWN_ROWS>(shared.own[1], block.rows(d_out), block.first);
    shared.copy_step(0, keys, values, 0);
    Notes<2> own = take_notes(notes[block.notes_at(block.first)], block, block.rows(d_out),
                              block.rows(out), log_sums + block.log_sum_at(s, 0));
    float d_queries[By::SIZE / 8][4] = {};
    int end = min(block.first + OWN_ROWS, block.length);
    for (int first = 0, stage = 0; first < end; first += By::STEP, stage ^= 1) {
        shared.begin_step();
        step_queries<By>(d_queries, own, stage, block.first - first, [&] {
            if (first + By::STEP < end)
                shared.copy_step(stage ^ 1, keys, values, first + By::STEP);
        });
    }
    store_gradient(d_qkv, QUERY, block, d_queries);
}

template <int STEP> DEVICE void copy_notes(Notes<STEP> &to, const Notes<OWN_ROWS> &from, int first)
{
    if (int at = 4 * threadIdx.x; at < STEP) {
        copy_async((uint4 *)(to.log_sums + at), (const uint4 *)(from.log_sums + first + at));
        copy_async((uint4 *)(to.expected + at), (const uint4 *)(from.expected + first + at));
    }
}

// Here rows are keys and columns are queries. `gap` is how far the step's first query lies beyond
// the block's first key.
template <typename By, typename Prefetch>
DEVICE void step_keys(float (&d_keys)[By::SIZE / 8][4], float (&d_values)[By::SIZE / 8][4],
                      int stage, int gap, Prefetch prefetch)
{
    auto &shared = Shared<By, 2>::get();
    const auto &notes = shared.notes[stage];
    float weights[By::STEP / 8][4], d_scores[By::STEP / 8][4];
    uint32_t rounded_weights[By::STEP / 16][4], rounded_scores[By::STEP / 16][4];
    By::score(weights, shared.own[0], shared.steps[stage][0]);
    By::score(d_scores, shared.own[1], shared.steps[stage][1]);
    prefetch();
    By::template await<1>(weights);
    if (gap < OWN_ROWS)
        mask(weights, {lane_row(0) - gap, By::STEP}, {lane_row(1) - gap, By::STEP});
    FOR_RUN (f, By::STEP / 8)
        FOR_RUN (i, 4)
            weights[f][i] = quick_exp2(weights[f][i] - notes.log_sums[lane_column(f) + i % 2]);
    round_weights(rounded_weights, weights);
    By::add(d_values, rounded_weights, shared.steps[stage][1]);
    By::template await<1>(d_scores);
    FOR_RUN (f, By::STEP / 8)
        FOR_RUN (i, 4)
            d_scores[f][i] =
                weights[f][i] * (d_scores[f][i] - notes.expected[lane_column(f) + i % 2]);
    round_weights(rounded_scores, d_scores);
    By::add(d_keys, rounded_scores, shared.steps[stage][0]);
    By::template await<0>(d_keys, d_values);
}

template <typename By>
static __global__
__launch_bounds__(OWN_THREADS, 1) void unattend_keys(uint16_t *d_qkv, const Notes<OWN_ROWS> *notes,
                                                     const uint16_t *d_out, const uint16_t *qkv,
                                                     Sequences s)
{
    Block<By::SIZE> block(s, blockIdx.y);
    if (!By::BUILT || block.first >= block.length)
        return;
    auto &shared = Shared<By, 2>::get();
    auto copy_step = [&](int stage, int first) {
        shared.copy_step(stage, block.rows(qkv, QUERY, PARTS), block.rows(d_out), first);
        copy_notes(shared.notes[stage], notes[block.notes_at(first)], first % OWN_ROWS);
    };
    copy_tile<By::SIZE, OWN_ROWS>(shared.own[0], block.rows(qkv, KEY, PARTS), block.first);
    copy_tile<By::SIZE, OWN_ROWS>(shared.own[1], block.rows(qkv, VALUE, PARTS), block.first);
    copy_step(0, block.first);
    float d_keys[By::SIZE / 8][4] = {}, d_values[By::SIZE / 8][4] = {};
    for (int first = block.first, stage = 0; first < block.length; first += By::STEP, stage ^= 1) {
        shared.begin_step();
        step_keys<By>(d_keys, d_values, stage, first - block.first, [&] {
            if (first + By::STEP < block.length)
                copy_step(stage ^ 1, first + By::STEP);
        });
    }
    store_gradient(d_qkv, KEY, block, d_keys);
    store_gradient(d_qkv, VALUE, block, d_values);
}

template <typename Memory> static Launch for_tiles(const char *name, const Sequences &s)
{
    return {name, dim3(s.heads, blocks_for(s.longest, OWN_ROWS), s.count), OWN_THREADS,
            sizeof(Memory)};
}

template <typename By>
static void forward(void *out, float *log_sums, const void *qkv, const Sequences *s)
{
    launch(for_tiles<Shared<By, 1>>("attend", *s), attend_queries<By>, (uint16_t *)out, log_sums,
           (const uint16_t *)qkv, *s);
}

template <typename By>
static void backward(void *d_qkv, const void *d_out, const void *out, const float *log_sums,
                     const void *qkv, const Sequences *s)
{
    size_t tiles = (size_t)(s->rows / OWN_ROWS + s->count) * s->heads;
    auto *notes = (Notes<OWN_ROWS> *)gpu_needed_scratch(tiles * sizeof(Notes<OWN_ROWS>));
    Launch how = for_tiles<Shared<By, 2>>("attend_backward", *s);
    launch(how, unattend_queries<By>, (uint16_t *)d_qkv, notes, (const uint16_t *)d_out,
           (const uint16_t *)out, log_sums, (const uint16_t *)qkv, *s);
    launch(how, unattend_keys<By>, (uint16_t *)d_qkv, notes, (const uint16_t *)d_out,
           (const uint16_t *)qkv, *s);
}

// Nothing is trusted before it has given a known answer.
template <int SIZE> static Causal choose()
{
    const Causal by_warps = {forward<ByWarps<SIZE>>, backward<ByWarps<SIZE>>};
    const Causal by_groups = {forward<ByGroups<SIZE>>, backward<ByGroups<SIZE>>};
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
