// Attention of isolated rows, for training. A block takes one head of one fan, and a warp one row
// at a time. Prefixes are mostly a few tokens, so nothing is tiled.
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/vector.cuh"

constexpr int WARPS = 8, MOST_SHARE = 128 / WARP;

// A lane's share of a head: every WARP-th number, and zeros past the head's end.
using Share = FloatVec<MOST_SHARE>;

struct FanHead {
    const uint16_t *qkv, *d_out;
    uint16_t *out, *d_qkv;
    float *log_sums;
    Fans all;

    __device__ size_t head_at(size_t row) const
    {
        return row * all.heads + blockIdx.y;
    }

    // Of an array whose rows have `parts` parts.
    __device__ Share load(const uint16_t *array, size_t row, int part = 0, int parts = 1) const
    {
        const uint16_t *from = array + head_at(row * parts + part) * all.head_size;
        Share share = {};
        FOR_UNROLLED (i, MOST_SHARE)
            if (int at = i * WARP + threadIdx.x % WARP; at < all.head_size)
                share.at[i] = bf16_to_float(from[at]);
        return share;
    }

    __device__ void store(uint16_t *array, size_t row, const Share &share) const
    {
        FOR_UNROLLED (i, MOST_SHARE)
            if (int at = i * WARP + threadIdx.x % WARP; at < all.head_size)
                array[head_at(row) * all.head_size + at] = round_to_bf16(share.at[i]);
    }

    __device__ Share part(int row, int which) const
    {
        return load(qkv, row, which, PARTS);
    }
};

DEVICE float head_dot(const Share &a, const Share &b)
{
    float sum = 0;
    FOR_UNROLLED (i, MOST_SHARE)
        sum += a.at[i] * b.at[i];
    return reduce_lanes<Sum>(sum);
}

DEVICE void axpby(Share &sum, float keep, const Share &term, float scale)
{
    FOR_UNROLLED (i, MOST_SHARE)
        sum.at[i] = sum.at[i] * keep + term.at[i] * scale;
}

static __global__ void fans_forward(FanHead head)
{
    Fan fan = head.all.fans[blockIdx.x];
    for (int row = fan.first + threadIdx.x / WARP; row < fan.first + fan.rows; row += WARPS) {
        Share query = head.part(row, QUERY), sum = head.part(row, VALUE);
        float peak = head_dot(query, head.part(row, KEY)), mass = 1;
        for (int seen = fan.prefix; seen < fan.prefix + fan.prefix_rows; seen++) {
            float score = head_dot(query, head.part(seen, KEY)), top = fmaxf(peak, score);
            float keep = exp2f(peak - top), weight = exp2f(score - top);
            axpby(sum, keep, head.part(seen, VALUE), weight);
            mass = mass * keep + weight;
            peak = top;
        }
        axpby(sum, 1 / mass, sum, 0);
        head.store(head.out, row, sum);
        if (threadIdx.x % WARP == 0)
            head.log_sums[head.head_at(row)] = peak + log2f(mass);
    }
}

// Adds what one row's attention to another gives to the first's query and the second's key and
// value.
DEVICE void add_gradients(const FanHead &head, int row, int seen, Share (&sums)[PARTS])
{
    Share query = head.part(row, QUERY), key = head.part(seen, KEY);
    Share d_out = head.load(head.d_out, row), away = head.part(seen, VALUE);
    axpby(away, 1, head.load(head.out, row), -1);
    float share = exp2f(head_dot(query, key) - head.log_sums[head.head_at(row)]);
    float d_score = (float)M_LN2 * share * head_dot(d_out, away);
    axpby(sums[QUERY], 1, key, d_score);
    axpby(sums[KEY], 1, query, d_score);
    axpby(sums[VALUE], 1, d_out, share);
}

// Each pair of rows is visited twice, once for each, so that no two warps add to one sum.
static __global__ void fans_backward(FanHead head)
{
    Fan fan = head.all.fans[blockIdx.x];
    int warp = threadIdx.x / WARP, prefix_end = fan.prefix + fan.prefix_rows;
    for (int row = fan.first + warp; row < fan.first + fan.rows; row += WARPS) {
        Share sums[PARTS] = {};
        for (int seen = fan.prefix; seen < prefix_end; seen++)
            add_gradients(head, row, seen, sums);
        sums[KEY] = sums[VALUE] = {};
        add_gradients(head, row, row, sums);
        FOR_UNROLLED (part, PARTS)
            head.store(head.d_qkv, (size_t)row * PARTS + part, sums[part]);
    }
    for (int seen = fan.prefix + warp; seen < prefix_end; seen += WARPS) {
        Share sums[PARTS] = {
            {}, head.load(head.d_qkv, seen, KEY, PARTS), head.load(head.d_qkv, seen, VALUE, PARTS)};
        for (int row = fan.first; row < fan.first + fan.rows; row++)
            add_gradients(head, row, seen, sums);
        head.store(head.d_qkv, (size_t)seen * PARTS + KEY, sums[KEY]);
        head.store(head.d_qkv, (size_t)seen * PARTS + VALUE, sums[VALUE]);
    }
}

void train_attend_fans(void *out, float *log_sums, const void *qkv, const Fans *fans)
{
    launch({"attend_fans", dim3(fans->count, fans->heads), WARPS * WARP}, fans_forward,
           FanHead{(const uint16_t *)qkv, nullptr, (uint16_t *)out, nullptr, log_sums, *fans});
}

void train_attend_fans_backward(void *d_qkv, const void *d_out, const void *out,
                                const float *log_sums, const void *qkv, const Fans *fans)
{
    launch({"attend_fans_backward", dim3(fans->count, fans->heads), WARPS * WARP}, fans_backward,
           FanHead{(const uint16_t *)qkv, (const uint16_t *)d_out, (uint16_t *)out,
                   (uint16_t *)d_qkv, (float *)log_sums, *fans});
}
