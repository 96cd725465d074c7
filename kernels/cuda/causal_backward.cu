// The gradients of causal attention, in two kernels: one holds queries and the other keys. That
// computes the scores twice, but no sum leaves the registers before it is whole, so there are no
// atomics and the result is the same every time.
#include "kernels/cuda/causal.cuh"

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

template <typename By>
void causal_backward(void *d_qkv, const void *d_out, const void *out, const float *log_sums,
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

template decltype(train_attend_backward) causal_backward<ByWarps<64>>;
template decltype(train_attend_backward) causal_backward<ByWarps<128>>;
