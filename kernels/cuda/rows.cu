// Embedding, gathering and normalising, and their gradients. A block takes a row.
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/runs.cuh"

#include <algorithm>

constexpr int THREADS = 128, BAND_ROWS = 16;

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
    await_kernel_ahead();
    for (size_t i = threadIdx.x; i < chunks; i += THREADS)
        out[blockIdx.x * chunks + i] = source[i];
}

void gpu_gather(void *out, const void *in, const int32_t *index, int rows, size_t bytes)
{
    launch({"gather", dim3(rows), THREADS, 0, is_brief(rows)}, gather_row, (uint4 *)out,
           (const uint4 *)in, index, bytes / sizeof(uint4));
}

static __global__ void norm_row(uint2 *out, const float4 *in, const float4 *gain, float epsilon,
                                int quads)
{
    await_kernel_ahead();
    size_t start = (size_t)blockIdx.x * quads;
    float squares = 0;
    for (int i = threadIdx.x; i < quads; i += THREADS) {
        float4 x = in[start + i];
        squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
    }
    float factor = rsqrtf(reduce_block<Sum>(squares) / (4 * quads) + epsilon);
    for (int i = threadIdx.x; i < quads; i += THREADS) {
        float4 x = in[start + i], g = gain[i];
        out[start + i] = {round_to_bf16_pair(x.x * factor * g.x, x.y * factor * g.y),
                          round_to_bf16_pair(x.z * factor * g.z, x.w * factor * g.w)};
    }
}

void gpu_norm(void *out, const float *in, const float *gain, float epsilon, int rows, int width)
{
    launch({"norm", dim3(rows), THREADS, 0, is_brief(rows)}, norm_row, (uint2 *)out,
           (const float4 *)in, (const float4 *)gain, epsilon, width / 4);
}

static __global__ void scatter_row(float *d_table, const float *d_out, const int32_t *index,
                                   int terms, int width)
{
    size_t row = blockIdx.x;
    for (int i = threadIdx.x; i < width; i += THREADS) {
        float gradient = d_out[row * width + i];
        for (int j = 0; j < terms; j++)
            if (int term = index[row * terms + j]; term >= 0)
                atomicAdd(d_table + (size_t)term * width + i, gradient);
    }
}

void train_embed_backward(float *d_table, const float *d_out, const int32_t *index, int rows,
                          int terms, int width)
{
    launch({"embed_backward", dim3(rows), THREADS}, scatter_row, d_table, d_out, index, terms,
           width);
}

// Each thread keeps to its own columns, of `d_gain` too.
DEVICE void unnorm_row(float *d_in, float *d_gain, uint16_t *gradient, const float *in,
                       const float *gain, float epsilon, int width)
{
    float squares = 0, along = 0;
    for (int at = threadIdx.x * CHUNK; at < width; at += blockDim.x * CHUNK) {
        Run<> x = load_run(in + at), d = load_run(gradient + at), g = load_run(gain + at);
        squares += dot(x, x);
        FOR_RUN (i, CHUNK)
            along += d.at[i] * g.at[i] * x.at[i];
    }
    float factor = rsqrtf(reduce_block<Sum>(squares) / width + epsilon);
    along = reduce_block<Sum>(along) * factor / width;
    for (int at = threadIdx.x * CHUNK; at < width; at += blockDim.x * CHUNK) {
        Run<> x = load_run(in + at), d = load_run(gradient + at), g = load_run(gain + at);
        Run<> total = load_run(d_in + at), d_g = load_run(d_gain + at);
        FOR_RUN (i, CHUNK) {
            d_g.at[i] += d.at[i] * x.at[i] * factor;
            total.at[i] += (d.at[i] * g.at[i] - x.at[i] * factor * along) * factor;
        }
        store_run(d_in + at, total);
        store_run(gradient + at, total);
        store_run(d_gain + at, d_g);
    }
}

// A block takes a band of rows, and sums their share of `d_gain` in shared memory.
static __global__ void unnorm_band(float *d_in, float *d_gain, uint16_t *gradient, const float *in,
                                   const float *gain, float epsilon, int rows, int width)
{
    float *share = (float *)dynamic_shared();
    for (int at = threadIdx.x * CHUNK; at < width; at += blockDim.x * CHUNK)
        store_run(share + at, Run<>{});
    int first = blockIdx.x * BAND_ROWS;
    for (int row = first; row < min(first + BAND_ROWS, rows); row++) {
        size_t start = (size_t)row * width;
        unnorm_row(d_in + start, share, gradient + start, in + start, gain, epsilon, width);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        atomicAdd(d_gain + i, share[i]);
}

void train_norm_backward(float *d_in, float *d_gain, void *gradient, const float *in,
                         const float *gain, float epsilon, int rows, int width)
{
    int threads = std::min(threads_for(width / CHUNK), ITEM_THREADS);
    launch({"norm_backward", dim3(blocks_for(rows, BAND_ROWS)), threads, width * sizeof(float)},
           unnorm_band, d_in, d_gain, (uint16_t *)gradient, in, gain, epsilon, rows, width);
}
