// The operations that take a token at a time: the norms, and RoPE.
#include "kernels/cpu/plain.h"
#include "kernels/cpu/vector/formulas.h"
#include "kernels/cpu/vector/page.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

enum { TASK_ROWS = 32 };

typedef struct {
    Normed normed; // whose factors may be NULL
    const float *in;
} Norm;

static void norm_rows(void *context, int index, int thread)
{
    (void)thread;
    const Normed job = ((Norm *)context)->normed;
    for (int r = index * TASK_ROWS; r < least((index + 1) * TASK_ROWS, job.rows); r++) {
        const float *in = ((Norm *)context)->in + (size_t)r * job.width;
        Operand *out = (Operand *)job.out + (size_t)r * job.width;
        float factor = inverse_rms(in, job.width, job.epsilon);
        for (int i = 0; i < job.width; i += LANES)
            operands_store(out + i, vec_load(in + i) * factor * vec_load(job.gain + i));
        if (job.factors)
            job.factors[r] = factor;
    }
}

void TUNED(train_norm)(const Normed *normed, const float *in)
{
    pool_run(parts_of(normed->rows, TASK_ROWS), norm_rows, &(Norm){*normed, in});
}

void TUNED(norm)(void *out, const float *in, const float *gain, float epsilon, int rows, int width)
{
    TUNED(train_norm)(&(Normed){out, NULL, gain, epsilon, rows, width}, in);
}

typedef struct {
    void *out;
    Format format;
    const float *in;
    LayerNorm norm;
    int rows;
} LayerNormJob;

static void layer_norm_rows(void *context, int index, int thread)
{
    (void)thread;
    const LayerNormJob job = *(LayerNormJob *)context;
    size_t width = job.norm.width;
    for (int r = index * TASK_ROWS; r < least((index + 1) * TASK_ROWS, job.rows); r++) {
        const float *in = job.in + r * width;
        VecF sum = {0}, squares = {0};
        for (size_t i = 0; i < width; i += LANES)
            sum += vec_load(in + i);
        float mean = vec_total(sum) / (float)width;
        for (size_t i = 0; i < width; i += LANES)
            squares += (vec_load(in + i) - mean) * (vec_load(in + i) - mean);
        float factor = 1 / sqrtf(vec_total(squares) / (float)width + job.norm.epsilon);
        for (size_t i = 0; i < width; i += LANES)
            numbers_store(job.out, job.format, r * width + i, LANES,
                          (vec_load(in + i) - mean) * factor * vec_load(job.norm.gain + i) +
                              vec_load(job.norm.bias + i));
    }
}

void TUNED(layer_norm)(void *out, Format format, const float *in, const LayerNorm *norm, int rows)
{
    if (norm->width % LANES)
        return plain_layer_norm(out, format, in, norm, rows);
    pool_run(parts_of(rows, TASK_ROWS), layer_norm_rows,
             &(LayerNormJob){out, format, in, *norm, rows});
}

typedef struct {
    Operand *queries;
    const float *qkv;
    const Place *places;
    const float *gains, *rope_table;
    float epsilon;
    int rows;
    Heads heads;
} RopeJob;

INLINE void rope_to_cache(const RopeJob *job, int row, int head, const int size)
{
    Place place = job->places[row];
    size_t width = (size_t)job->heads.heads * size;
    size_t at = row * width + (size_t)head * size;
    const float *q = job->qkv + row * width * 2 + at;
    const float *k = q + width;
    const float *v = k + width;
    const float *cos_sin = job->rope_table + (size_t)place.rope_row * size;
    const float *gains = job->gains;
    float query_scale = gains ? inverse_rms(q, size, job->epsilon) : 1;
    float key_scale = gains ? inverse_rms(k, size, job->epsilon) : 1;
    rope_head(job->queries + at, q, gains, cos_sin, query_scale * (LOG2_E / sqrtf((float)size)),
              size);

    Operand key[MOST_HEAD_SIZE];
    rope_head(key, k, gains ? gains + size : NULL, cos_sin, key_scale, size);
    Operand *keys = page_keys(place.page, job->heads, head);
    put_key(keys, place.slot, key, size);
    put_value(page_values(keys, size), place.slot, v, size);
}

static void rope_rows(void *context, int index, int thread)
{
    (void)thread;
    const RopeJob job = *(RopeJob *)context;
    for (int head = 0; head < job.heads.heads; head++) {
        for (int r = index * TASK_ROWS; r < least((index + 1) * TASK_ROWS, job.rows); r++) {
            if (job.heads.head_size == MOST_HEAD_SIZE)
                rope_to_cache(&job, r, head, MOST_HEAD_SIZE);
            else
                rope_to_cache(&job, r, head, MOST_HEAD_SIZE / 2);
        }
    }
}

void TUNED(rope)(void *queries, const float *qkv, const Place *places, const float *gains,
                 const float *rope_table, float epsilon, int rows, Heads heads)
{
    RopeJob job = {queries, qkv, places, gains, rope_table, epsilon, rows, heads};
    pool_run(parts_of(rows, TASK_ROWS), rope_rows, &job);
}
