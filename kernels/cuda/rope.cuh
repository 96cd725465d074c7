// One head of one token in registers, for RoPE. A few neighbouring lanes share it. Each holds the
// same chunk of both halves of the head, and so holds whole pairs to rotate.
#pragma once

#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/page.cuh"

template <int SIZE> constexpr int HEAD_LANES = SIZE / 2 / CHUNK;

template <int SIZE> struct HeadVec {
    FloatVec<> halves[2];

    DEVICE int start_of(int half)
    {
        return half * SIZE / 2 + threadIdx.x % HEAD_LANES<SIZE> * CHUNK;
    }

    template <typename Number> DEVICE HeadVec load(const Number *head)
    {
        return {{load_vec(head + start_of(0)), load_vec(head + start_of(1))}};
    }

    template <typename Number> __device__ void store(Number *head) const
    {
        store_vec(head + start_of(0), halves[0]);
        store_vec(head + start_of(1), halves[1]);
    }

    __device__ float &operator[](int i)
    {
        return halves[i / CHUNK].at[i % CHUNK];
    }

    // Over the whole head.
    __device__ float mean_product(const HeadVec &other) const
    {
        float own = dot(halves[0], other.halves[0]) + dot(halves[1], other.halves[1]);
        return reduce_lanes<Sum, HEAD_LANES<SIZE>>(own) / SIZE;
    }

    // Queries carry the softmax's scale, which is applied along with RoPE.
    DEVICE float scale_of(int part)
    {
        return part == QUERY ? (float)M_LOG2E * rsqrtf(SIZE) : 1;
    }

    // A `direction` of -1 gives the inverse rotation.
    __device__ void rotate(float scale, const float *cosines_and_sines, float direction)
    {
        HeadVec by = load(cosines_and_sines);
        FOR_UNROLLED (i, CHUNK) {
            float cosine = by[i] * scale, sine = by[i + CHUNK] * scale * direction;
            float a = halves[0].at[i], b = halves[1].at[i];
            halves[0].at[i] = a * cosine - b * sine;
            halves[1].at[i] = a * sine + b * cosine;
        }
    }

    // Applies the norm and RoPE to a query or a key, and gives the norm's factor. `gains` is
    // [2][SIZE], or null for no norm.
    __device__ float rope(int part, const float *gains, const float *cosines_and_sines,
                          float epsilon)
    {
        if (part == VALUE)
            return 1;
        float factor = 1;
        if (gains) {
            HeadVec gain = load(gains + part * SIZE);
            factor = rsqrtf(mean_product(*this) + epsilon);
            FOR_UNROLLED (i, 2 * CHUNK)
                (*this)[i] *= factor * gain[i];
        }
        rotate(scale_of(part), cosines_and_sines, 1);
        return factor;
    }

    // A query goes to its row, and a key or a value to its place in the cache.
    __device__ void store_qkv(const QkvArgs &to, int row, Place place, int part, int head) const
    {
        if (part == QUERY)
            return store((uint16_t *)to.queries + ((size_t)row * to.heads.heads + head) * SIZE);
        uint4 *tile =
            head_in_page<SIZE>(place.page, to.heads, head) + (part == VALUE) * HALF_CHUNKS<SIZE>;
        FOR_UNROLLED (half, 2)
            store_vec(
                (uint16_t *)(tile + chunk_at<PAGE_TOKENS>(place.slot, start_of(half) / CHUNK)),
                halves[half]);
    }
};
