// Normalises and turns queries and keys, into the cache or for training, and takes their gradients
// back. The grid's second axis is the part.
//
// A few neighbouring lanes share a head. Each holds a run from both its halves, and so whole pairs.
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/page.cuh"

constexpr int BACKWARD_ROUNDS = 8; // heads for each lane, which then adds to the gains only once

template <int SIZE> constexpr int HEAD_LANES = SIZE / 2 / CHUNK;
template <int SIZE> constexpr int BLOCK_HEADS = ITEM_THREADS / HEAD_LANES<SIZE>;

template <int SIZE> struct Pairs {
    Run<> halves[2];

    DEVICE int start_of(int half)
    {
        return half * SIZE / 2 + threadIdx.x % HEAD_LANES<SIZE> * CHUNK;
    }

    template <typename Number> DEVICE Pairs load(const Number *head)
    {
        return {{load_run(head + start_of(0)), load_run(head + start_of(1))}};
    }

    template <typename Number> __device__ void store(Number *head) const
    {
        store_run(head + start_of(0), halves[0]);
        store_run(head + start_of(1), halves[1]);
    }

    __device__ float &operator[](int i)
    {
        return halves[i / CHUNK].at[i % CHUNK];
    }

    // Over the whole head.
    __device__ float mean_product(const Pairs &other) const
    {
        float own = dot(halves[0], other.halves[0]) + dot(halves[1], other.halves[1]);
        return reduce_lanes<Sum, HEAD_LANES<SIZE>>(own) / SIZE;
    }

    // A `way` of -1 turns back.
    __device__ void turn(const float *cosines_and_sines, float way)
    {
        Pairs by = load(cosines_and_sines);
        float scale = blockIdx.y == QUERY ? (float)M_LOG2E * rsqrtf(SIZE) : 1;
        FOR_RUN (i, CHUNK) {
            float cosine = by[i] * scale, sine = by[i + CHUNK] * scale * way;
            float a = halves[0].at[i], b = halves[1].at[i];
            halves[0].at[i] = a * cosine - b * sine;
            halves[1].at[i] = a * sine + b * cosine;
        }
    }
};

// Lanes past the last head go through its motions again, since all must take part in reductions.
struct HeadPlace {
    int row, head;
    size_t start; // in [rows][PARTS][heads][SIZE]
    bool real;
};

template <int SIZE> DEVICE HeadPlace find_head(int round, int rows, int heads)
{
    int index = round * BLOCK_HEADS<SIZE> + threadIdx.x / HEAD_LANES<SIZE>;
    int row = min(index / heads, rows - 1), head = index % heads;
    return {row, head, (((size_t)row * PARTS + blockIdx.y) * heads + head) * SIZE,
            index < rows * heads};
}

template <int SIZE, typename Number>
DEVICE Pairs<SIZE> rotated(const Number *head, const float *gains, const float *turn, float epsilon)
{
    auto x = Pairs<SIZE>::load(head);
    if (blockIdx.y == VALUE)
        return x;
    auto gain = Pairs<SIZE>::load(gains + blockIdx.y * SIZE);
    float factor = rsqrtf(x.mean_product(x) + epsilon);
    FOR_RUN (i, 2 * CHUNK)
        x[i] *= factor * gain[i];
    x.turn(turn, 1);
    return x;
}

static Launch for_heads(const char *name, int rows, int heads, int size, int parts, int rounds)
{
    size_t lanes = (size_t)rows * heads * (size / 2 / CHUNK);
    return {name, dim3(blocks_for(lanes, ITEM_THREADS * rounds), parts), ITEM_THREADS};
}

template <int SIZE>
static __global__ void rotate_to_cache(uint16_t *queries, const float *qkv, const Place *places,
                                       const float *gains, const float *turns, float epsilon,
                                       int rows, Heads heads)
{
    HeadPlace at = find_head<SIZE>(blockIdx.x, rows, heads.heads);
    Place place = places[at.row];
    auto x = rotated<SIZE>(qkv + at.start, gains, turns + (size_t)place.turn * SIZE, epsilon);
    if (!at.real)
        return;
    if (blockIdx.y == QUERY)
        return x.store(queries + ((size_t)at.row * heads.heads + at.head) * SIZE);
    uint4 *tile =
        head_in_page<SIZE>(place.page, heads, at.head) + (blockIdx.y == VALUE) * HALF_CHUNKS<SIZE>;
    FOR_RUN (half, 2)
        store_run((uint16_t *)(tile + chunk_at<PAGE_TOKENS>(place.slot, x.start_of(half) / CHUNK)),
                  x.halves[half]);
}

void gpu_rotate(void *queries, const float *qkv, const Place *places, const float *gains,
                const float *turns, float epsilon, int rows, Heads heads)
{
    launch(for_heads("rotate", rows, heads.heads, heads.head_size, PARTS, 1),
           heads.head_size == 64 ? rotate_to_cache<64> : rotate_to_cache<128>, (uint16_t *)queries,
           qkv, places, gains, turns, epsilon, rows, heads);
}

template <int SIZE>
static __global__ void rotate_heads(uint16_t *out, const uint16_t *qkv, Rotation r)
{
    HeadPlace at = find_head<SIZE>(blockIdx.x, r.rows, r.heads);
    const float *turn = r.turns + (size_t)r.places[at.row] * SIZE;
    auto x = rotated<SIZE>(qkv + at.start, r.gains, turn, r.epsilon);
    if (at.real)
        x.store(out + at.start);
}

void train_rotate(void *out, const void *qkv, const Rotation *r)
{
    launch(for_heads("rotate", r->rows, r->heads, r->head_size, PARTS, 1),
           r->head_size == 64 ? rotate_heads<64> : rotate_heads<128>, (uint16_t *)out,
           (const uint16_t *)qkv, *r);
}

template <int SIZE>
DEVICE void unrotate_head(uint16_t *gradient, Pairs<SIZE> &d_gain, const uint16_t *qkv,
                          const Rotation &r, HeadPlace at)
{
    auto x = Pairs<SIZE>::load(qkv + at.start),
         gain = Pairs<SIZE>::load(r.gains + blockIdx.y * SIZE);
    auto d = at.real ? Pairs<SIZE>::load(gradient + at.start) : Pairs<SIZE>{};
    d.turn(r.turns + (size_t)r.places[at.row] * SIZE, -1);
    float factor = rsqrtf(x.mean_product(x) + r.epsilon);
    FOR_RUN (i, 2 * CHUNK) {
        x[i] *= factor;
        d_gain[i] += d[i] * x[i];
        d[i] *= gain[i];
    }
    float along = d.mean_product(x);
    FOR_RUN (i, 2 * CHUNK)
        d[i] = (d[i] - x[i] * along) * factor;
    if (at.real)
        d.store(gradient + at.start);
}

template <int SIZE>
static __global__ void unrotate_heads(uint16_t *gradient, float *d_gains, const uint16_t *qkv,
                                      Rotation r)
{
    Pairs<SIZE> d_gain = {};
#pragma unroll 1
    for (int round = 0; round < BACKWARD_ROUNDS; round++)
        unrotate_head(gradient, d_gain, qkv, r,
                      find_head<SIZE>(blockIdx.x * BACKWARD_ROUNDS + round, r.rows, r.heads));
    float *shares = (float *)dynamic_shared(); // [BLOCK_HEADS][SIZE]
    d_gain.store(shares + threadIdx.x / HEAD_LANES<SIZE> * SIZE);
    __syncthreads();
    if (threadIdx.x >= SIZE)
        return;
    float sum = 0;
    for (int head = 0; head < BLOCK_HEADS<SIZE>; head++)
        sum += shares[head * SIZE + threadIdx.x];
    atomicAdd(d_gains + blockIdx.y * SIZE + threadIdx.x, sum);
}

void train_rotate_backward(void *gradient, float *d_gains, const void *qkv, const Rotation *r)
{
    Launch how =
        for_heads("rotate_backward", r->rows, r->heads, r->head_size, VALUE, BACKWARD_ROUNDS);
    how.shared_bytes = ITEM_THREADS * sizeof(Pairs<64>);
    launch(how, r->head_size == 64 ? unrotate_heads<64> : unrotate_heads<128>, (uint16_t *)gradient,
           d_gains, (const uint16_t *)qkv, *r);
}
