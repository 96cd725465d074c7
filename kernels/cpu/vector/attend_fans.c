// Attention of isolated rows, for training. A task is one head of one fan. Prefixes are mostly a
// few tokens, which would not fill a tile, so each row takes its keys one at a time.
#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

enum { QUERY, KEY, VALUE, PARTS };

typedef struct {
    const Operand *qkv, *d_out;
    Operand *out, *d_qkv;
    float *log_sums;
    Fans fans;
    float *scratch;
    size_t scratch_floats; // for each thread
    // Of the task at hand
    Fan fan;
    int head;
} FanJob;

static FanJob task_of(const FanJob *all, int task, int thread)
{
    FanJob job = *all;
    job.fan = job.fans.fans[task / job.fans.heads];
    job.head = task % job.fans.heads;
    job.scratch += thread * job.scratch_floats;
    return job;
}

INLINE size_t part_at(const FanJob *job, size_t row, int part)
{
    return ((row * PARTS + part) * job->fans.heads + job->head) * job->fans.head_size;
}

// The prefix's rows, and last the row itself.
INLINE int seen_by(const FanJob *job, int row, int index)
{
    return index < job->fan.prefix_rows ? job->fan.prefix + index : row;
}

INLINE float dot(const Operand *a, const Operand *b, int size)
{
    VecF sum = {0};
    for (int i = 0; i < size; i += LANES)
        sum += operands_load(a + i) * operands_load(b + i);
    return vec_total(sum);
}

INLINE void add_scaled(float *sums, const Operand *from, float scale, int size)
{
    for (int i = 0; i < size; i += LANES)
        vec_store(sums + i, vec_load(sums + i) + operands_load(from + i) * scale);
}

// Stores the sums, and clears them for the next row.
INLINE void flush(Operand *to, float *sums, int size)
{
    for (int i = 0; i < size; i += LANES) {
        operands_store(to + i, vec_load(sums + i));
        vec_store(sums + i, (VecF){0});
    }
}

INLINE float score(const FanJob *job, int row, int seen)
{
    return dot(job->qkv + part_at(job, row, QUERY), job->qkv + part_at(job, seen, KEY),
               job->fans.head_size);
}

static void forward_task(void *context, int task, int thread)
{
    const FanJob job = task_of(context, task, thread);
    int size = job.fans.head_size, keys = job.fan.prefix_rows + 1;
    float sums[MOST_HEAD_SIZE] = {0}, *weights = job.scratch;
    for (int row = job.fan.first; row < job.fan.first + job.fan.rows; row++) {
        float peak = -INFINITY, mass = 0;
        for (int i = 0; i < keys; i++) {
            weights[i] = score(&job, row, seen_by(&job, row, i));
            peak = weights[i] > peak ? weights[i] : peak;
        }
        for (int i = 0; i < keys; i++)
            mass += weights[i] = exp2f(weights[i] - peak);
        for (int i = 0; i < keys; i++)
            add_scaled(sums, job.qkv + part_at(&job, seen_by(&job, row, i), VALUE),
                       weights[i] / mass, size);
        size_t at = (size_t)row * job.fans.heads + job.head;
        flush(job.out + at * size, sums, size);
        job.log_sums[at] = peak + log2f(mass);
    }
}

// `d_seen` sums the gradients of each key and value that the row sees: [keys][2][size].
static void backward_row(const FanJob *job, int row, float *d_seen)
{
    int size = job->fans.head_size;
    size_t at = (size_t)row * job->fans.heads + job->head;
    const Operand *d_out = job->d_out + at * size, *qkv = job->qkv;
    float d_query[MOST_HEAD_SIZE] = {0}, delta = dot(d_out, job->out + at * size, size);
    for (int i = 0; i <= job->fan.prefix_rows; i++, d_seen += (size_t)2 * size) {
        int seen = seen_by(job, row, i);
        float share = exp2f(score(job, row, seen) - job->log_sums[at]);
        float d_share = dot(d_out, qkv + part_at(job, seen, VALUE), size);
        float d_score = (float)M_LN2 * share * (d_share - delta);
        add_scaled(d_query, qkv + part_at(job, seen, KEY), d_score, size);
        add_scaled(d_seen, qkv + part_at(job, row, QUERY), d_score, size);
        add_scaled(d_seen + size, d_out, share, size);
    }
    flush(job->d_qkv + part_at(job, row, QUERY), d_query, size);
    flush(job->d_qkv + part_at(job, row, KEY), d_seen - (size_t)2 * size, size);
    flush(job->d_qkv + part_at(job, row, VALUE), d_seen - size, size);
}

static void backward_task(void *context, int task, int thread)
{
    const FanJob job = task_of(context, task, thread);
    int size = job.fans.head_size;
    float *d_seen = memset(job.scratch, 0, sizeof(float) * 2 * size * (job.fan.prefix_rows + 1));
    for (int row = job.fan.first; row < job.fan.first + job.fan.rows; row++)
        backward_row(&job, row, d_seen);
    for (int row = job.fan.prefix; row < job.fan.prefix + job.fan.prefix_rows; row++) {
        for (int part = KEY; part <= VALUE; part++, d_seen += size) {
            Operand *to = job.d_qkv + part_at(&job, row, part);
            add_scaled(d_seen, to, 1, size);
            flush(to, d_seen, size);
        }
    }
}

static void run_heads(FanJob job, PoolTask task)
{
    int longest = 0;
    for (const Fan *fan = job.fans.fans; fan < job.fans.fans + job.fans.count; fan++)
        longest = fan->prefix_rows > longest ? fan->prefix_rows : longest;
    job.scratch_floats = (size_t)2 * job.fans.head_size * (longest + 1);
    job.scratch = (float *)host_scratch(sizeof(float) * job.scratch_floats);
    if (job.scratch)
        pool_run(job.fans.count * job.fans.heads, task, &job);
}

void TUNED(train_attend_fans)(void *out, float *log_sums, const void *qkv, const Fans *fans)
{
    run_heads((FanJob){.qkv = qkv, .out = out, .log_sums = log_sums, *fans}, forward_task);
}

void TUNED(train_attend_fans_backward)(void *d_qkv, const void *d_out, const void *out,
                                       const float *log_sums, const void *qkv, const Fans *fans)
{
    run_heads((FanJob){qkv, d_out, (Operand *)out, d_qkv, (float *)log_sums, *fans}, backward_task);
}
