// Embedding, gathering and normalising, and their gradients.
#include "kernels/cuda/norm.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/vector.cuh"

#include <algorithm>

constexpr int THREADS = 128, BAND_ROWS = 16, ROWS_AT_ONCE = 4;

static __global__ void embed_row(float *__restrict__ out, const float *table, const int32_t *index,
                                 int terms, int width)
{
    size_t row = blockIdx.x;
    for (int i = threadIdx.x; i < width; i += THREADS) {
        float sum = 0;
        for (int j = 0; j < terms; j++) {
            int term = index[row * terms + j];
            sum += term < 0 ? 0 : table[(size_t)term * width + i];
        }
        out[row * width + i] = sum;
    }
}

void gpu_embed(float *out, const float *table, const int32_t *index, int rows, int terms, int width)
{
    launch({"embed", dim3(rows), THREADS}, embed_row, out, table, index, terms, width);
}

static __global__ void gather_row(uint4 *out, const uint4 *in, const int32_t *index, size_t chunks)
{
    const uint4 *source = in + index[blockIdx.x] * chunks;
    grid_dependency_wait();
    for (size_t i = threadIdx.x; i < chunks; i += THREADS)
        out[blockIdx.x * chunks + i] = source[i];
}

void gpu_gather(void *out, const void *in, const int32_t *index, int rows, size_t bytes)
{
    launch({"gather", dim3(rows), THREADS, 0, wants_dependent_launch(rows)}, gather_row,
           (uint4 *)out, (const uint4 *)in, index, bytes / sizeof(uint4));
}

static __global__ void norm_row(uint2 *out, float *factors, const float4 *in, const float4 *gain,
                                float epsilon, int quads)
{
    grid_dependency_wait();
    size_t start = (size_t)blockIdx.x * quads;
    float squares = 0;
    for (int i = threadIdx.x; i < quads; i += THREADS) {
        float4 x = in[start + i];
        squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
    }
    float factor = rsqrtf(reduce_block<Sum>(squares) / (4 * quads) + epsilon);
    if (factors && threadIdx.x == 0)
        factors[blockIdx.x] = factor;
    for (int i = threadIdx.x; i < quads; i += THREADS) {
        float4 x = in[start + i], g = gain[i];
        out[start + i] = {round_to_bf16_pair(x.x * factor * g.x, x.y * factor * g.y),
                          round_to_bf16_pair(x.z * factor * g.z, x.w * factor * g.w)};
    }
}

void train_norm(const Normed *n, const float *in)
{
    int quads = n->width / 4;
    launch({"norm", dim3(n->rows), THREADS, 0, wants_dependent_launch(n->rows)}, norm_row,
           (uint2 *)n->out, n->factors, (const float4 *)in, (const float4 *)n->gain, n->epsilon,
           quads);
}

void gpu_norm(void *out, const float *in, const float *gain, float epsilon, int rows, int width)
{
    Normed normed = {out, nullptr, gain, epsilon, rows, width};
    train_norm(&normed, in);
}

template <typename Number>
static __global__ void standardise_row(Number *out, const float *in, LayerNorm norm)
{
    size_t start = (size_t)blockIdx.x * norm.width;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < norm.width; i += THREADS)
        sum += in[start + i];
    float mean = reduce_block<Sum>(sum) / norm.width;
    for (int i = threadIdx.x; i < norm.width; i += THREADS)
        squares += (in[start + i] - mean) * (in[start + i] - mean);
    float factor = rsqrtf(reduce_block<Sum>(squares) / norm.width + norm.epsilon);
    for (int i = threadIdx.x; i < norm.width; i += THREADS)
        store_vec(out + start + i,
                  FloatVec<1>{(in[start + i] - mean) * factor * norm.gain[i] + norm.bias[i]});
}

void gpu_layer_norm(void *out, Format format, const float *in, const LayerNorm *norm, int rows)
{
    Launch how = {"layer_norm", dim3(rows), THREADS};
    if (format == FORMAT_F32)
        launch(how, standardise_row<float>, (float *)out, in, *norm);
    else
        launch(how, standardise_row<uint16_t>, (uint16_t *)out, in, *norm);
}

// Neighbouring rows often share a term, such as their time, so a block takes a band of them and
// adds each run of one term only once. The grid's second axis is the term.
static __global__ void scatter_band(float *d_table, const uint16_t *d_out, const int32_t *index,
                                    int rows, int width)
{
    size_t first = (size_t)blockIdx.x * BAND_ROWS, end = min(first + BAND_ROWS, (size_t)rows);
    for (int i = threadIdx.x; i < width; i += THREADS) {
        float sum = 0;
        for (size_t row = first; row < end; row++) {
            const int32_t *term = index + row * gridDim.y + blockIdx.y;
            sum += bf16_to_float(d_out[row * width + i]);
            if (row + 1 < end && term[gridDim.y] == *term)
                continue;
            if (*term >= 0)
                atomicAdd(d_table + (size_t)*term * width + i, sum);
            sum = 0;
        }
    }
}

void train_embed_backward(float *d_table, const void *d_out, const int32_t *index, int rows,
                          int terms, int width)
{
    launch({"embed_backward", dim3(blocks_for(rows, BAND_ROWS), terms), THREADS}, scatter_band,
           d_table, (const uint16_t *)d_out, index, rows, width);
}

// The mean of d_out times out, for each of a few rows.
DEVICE FloatVec<ROWS_AT_ONCE> mean_products(const uint16_t *d_out, const Normed &n, int first)
{
    FloatVec<ROWS_AT_ONCE> sums = {};
    for (int at = threadIdx.x * CHUNK; at < n.width; at += blockDim.x * CHUNK)
        FOR_UNROLLED (r, ROWS_AT_ONCE) {
            size_t start = (size_t)min(first + r, n.rows - 1) * n.width + at;
            sums.at[r] += dot(load_vec(d_out + start), load_vec((uint16_t *)n.out + start));
        }
    FOR_UNROLLED (r, ROWS_AT_ONCE)
        sums.at[r] = reduce_block<Sum>(sums.at[r]) / n.width;
    return sums;
}

// Each thread keeps one run of columns, with its share of `d_gain`, through many rows. The grid's
// second axis covers rows wider than a block.
static __global__ __launch_bounds__(ITEM_THREADS,
                                    3) void norm_backward_rows(uint16_t *d_in, float *d_gain,
                                                               const uint16_t *d_out, Normed n)
{
    int own = (blockIdx.y * blockDim.x + threadIdx.x) * CHUNK, at = min(own, n.width - CHUNK);
    FloatVec<> gain = load_vec(n.gain + at), share = {};
    for (int first = blockIdx.x * ROWS_AT_ONCE; first < n.rows; first += gridDim.x * ROWS_AT_ONCE) {
        uint4 before[ROWS_AT_ONCE];
        FOR_UNROLLED (r, ROWS_AT_ONCE)
            before[r] = *(uint4 *)(d_in + (size_t)min(first + r, n.rows - 1) * n.width + at);
        FloatVec<ROWS_AT_ONCE> along = mean_products(d_out, n, first);
        FOR_UNROLLED (r, ROWS_AT_ONCE)
            if (size_t start = (size_t)(first + r) * n.width + at;
                first + r < n.rows && own == at) {
                NormGradient norm_gradient = {n.factors[first + r], along.at[r], sqrtf(n.width)};
                FloatVec<> d = load_vec(d_out + start), out = load_vec((uint16_t *)n.out + start);
                FloatVec<> total = unpack_chunk(before[r]);
                FOR_UNROLLED (i, CHUNK)
                    total.at[i] += norm_gradient(share.at[i], d.at[i], out.at[i], gain.at[i]);
                store_vec(d_in + start, total);
            }
    }
    FOR_UNROLLED (i, CHUNK)
        if (own == at)
            atomicAdd(d_gain + at + i, share.at[i]);
}

void train_norm_backward(void *d_in, float *d_gain, const void *d_out, const Normed *n)
{
    constexpr int MULTIPROCESSOR_THREADS = 3 * ITEM_THREADS;
    int threads = std::min(threads_for(n->width / CHUNK), ITEM_THREADS);
    unsigned across = blocks_for(n->width / CHUNK, threads);
    unsigned most = blocks_for(gpu.multiprocessors * MULTIPROCESSOR_THREADS / threads, across);
    launch(
        {"norm_backward", dim3(std::min(blocks_for(n->rows, ROWS_AT_ONCE), most), across), threads},
        norm_backward_rows, (uint16_t *)d_in, d_gain, (const uint16_t *)d_out, *n);
}
