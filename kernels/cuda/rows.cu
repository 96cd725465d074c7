// Embedding, gathering and normalising. A block takes a row.
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduce.cuh"

constexpr int THREADS = 128;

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

static __global__ void gather_row(uint4 *__restrict__ out, const uint4 *in, const int32_t *index,
                                  size_t chunks)
{
    const uint4 *source = in + index[blockIdx.x] * chunks;
    for (size_t i = threadIdx.x; i < chunks; i += THREADS)
        out[blockIdx.x * chunks + i] = source[i];
}

void gpu_gather(void *out, const void *in, const int32_t *index, int rows, size_t bytes)
{
    launch({"gather", dim3(rows), THREADS}, gather_row, (uint4 *)out, (const uint4 *)in, index,
           bytes / sizeof(uint4));
}

static __global__ void norm_row(uint2 *__restrict__ out, const float4 *in, const float4 *gain,
                                float epsilon, int quads)
{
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
    launch({"norm", dim3(rows), THREADS}, norm_row, (uint2 *)out, (const float4 *)in,
           (const float4 *)gain, epsilon, width / 4);
}
