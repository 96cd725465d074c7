// Normalises and turns queries and keys, and files keys and values in the cache.
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/page.cuh"
#include "kernels/cuda/reduce.cuh"

enum { QUERY, KEY, VALUE, PARTS };

// Each lane holds SIZE / WARP numbers of a head, WARP apart, and so both halves of its pairs.
template <int SIZE>
DEVICE void norm_and_turn(float (&x)[SIZE / WARP], const float *gain, const float *turn,
                          float epsilon, float factor)
{
    constexpr int PAIRS = SIZE / WARP / 2, HALF = SIZE / 2;
    float squares = 0;
#pragma unroll
    for (float number : x)
        squares += number * number;
    factor *= rsqrtf(reduce_lanes<Sum>(squares) / SIZE + epsilon);
#pragma unroll
    for (int j = 0; j < PAIRS; j++) {
        int i = j * WARP + threadIdx.x % WARP;
        float a = x[j] * factor * gain[i], b = x[j + PAIRS] * factor * gain[i + HALF];
        float cosine = turn[i], sine = turn[i + HALF];
        x[j] = a * cosine - b * sine;
        x[j + PAIRS] = a * sine + b * cosine;
    }
}

// A block takes one head of one row, with a warp for each part.
template <int SIZE>
static __global__ void rotate_head(uint16_t *queries, const float *qkv, const Place *places,
                                   const float *gains, const float *turns, float epsilon,
                                   Heads heads)
{
    size_t row = blockIdx.x;
    int head = blockIdx.y, part = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    Place place = places[row];
    float x[SIZE / WARP];
#pragma unroll
    for (int j = 0; j < SIZE / WARP; j++)
        x[j] = qkv[((row * PARTS + part) * heads.heads + head) * SIZE + j * WARP + lane];
    if (part != VALUE)
        norm_and_turn<SIZE>(x, gains + part * SIZE, turns + (size_t)place.turn * SIZE, epsilon,
                            part == QUERY ? (float)M_LOG2E * rsqrtf(SIZE) : 1);

    uint4 *half = head_in_page<SIZE>(place.page, heads, head) + (part == VALUE) * HALF_CHUNKS<SIZE>;
#pragma unroll
    for (int j = 0; j < SIZE / WARP; j++) {
        int i = j * WARP + lane;
        uint16_t *to = part == QUERY
                           ? queries + (row * heads.heads + head) * SIZE + i
                           : (uint16_t *)(half + chunk_at<SIZE>(place.slot, i / CHUNK)) + i % CHUNK;
        *to = round_to_bf16(x[j]);
    }
}

void gpu_rotate(void *queries, const float *qkv, const Place *places, const float *gains,
                const float *turns, float epsilon, int rows, Heads heads)
{
    launch({"rotate", dim3(rows, heads.heads), PARTS * WARP},
           heads.head_size == 64 ? rotate_head<64> : rotate_head<128>, (uint16_t *)queries, qkv,
           places, gains, turns, epsilon, heads);
}
