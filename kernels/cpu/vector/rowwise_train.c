// The training operations that take a token at a time: the norm, the rotation and the loss.
#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/formulas.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

enum { LEAST_SHARE = 32, MOST_SHARES = 64, RUN = 64 };

// Does one row, and adds its part of the gains' gradient to `d_gains`.
typedef void RowStep(const void *arguments, size_t row, float *d_gains);

typedef struct {
    RowStep *step;
    const void *arguments;
    int rows, share, gains;
    float *sums; // [shares][gains]
} Job;

static void run_share(void *context, int task, int thread)
{
    (void)thread;
    const Job *job = context;
    float *sums = memset(job->sums + (size_t)task * job->gains, 0, job->gains * sizeof *sums);
    for (int r = task * job->share; r < least((task + 1) * job->share, job->rows); r++)
        job->step(job->arguments, r, sums);
}

// The shares depend on the number of rows alone, and their sums are added in order.
static void each_row(RowStep *step, const void *arguments, int rows, float *d_gains, int gains)
{
    int share = LEAST_SHARE * (rows / (LEAST_SHARE * MOST_SHARES) + 1);
    size_t bytes = sizeof(float) * parts_of(MOST_SHARES, pool_threads()) * (gains + LANES);
    Job job = {step, arguments, rows, share, gains, (float *)host_scratch(bytes)};
    if (!job.sums)
        return;
    pool_run(parts_of(rows, share), run_share, &job);
    for (size_t task = 0; task < (size_t)parts_of(rows, share); task++)
        for (int i = 0; i < gains; i++)
            d_gains[i] += job.sums[task * gains + i];
}

INLINE void raise_by(float *sums, Vec v)
{
    vec_store(sums, vec_load(sums) + v);
}

typedef struct {
    float *d_in;
    Operand *gradient;
    const float *in, *gain;
    float epsilon;
    int width;
} Norm;

static void norm_backward(const void *arguments, size_t row, float *d_gain)
{
    const Norm job = *(const Norm *)arguments;
    const float *in = job.in + row * job.width;
    float *d_in = job.d_in + row * job.width;
    Operand *gradient = job.gradient + row * job.width;
    float scale = inverse_rms(in, job.width, job.epsilon);
    Vec sum = {0};
    for (int i = 0; i < job.width; i += LANES) {
        Vec part = operands_load(gradient + i) * vec_load(in + i) * scale;
        raise_by(d_gain + i, part);
        sum += part * vec_load(job.gain + i);
    }
    float along = vec_total(sum) / (float)job.width * scale;
    for (int i = 0; i < job.width; i += LANES) {
        Vec d_unit = operands_load(gradient + i) * vec_load(job.gain + i);
        raise_by(d_in + i, (d_unit - vec_load(in + i) * along) * scale);
        operands_store(gradient + i, vec_load(d_in + i));
    }
}

void TUNED(train_norm_backward)(float *d_in, float *d_gain, void *gradient, const float *in,
                                const float *gain, float epsilon, int rows, int width)
{
    each_row(norm_backward, &(Norm){d_in, gradient, in, gain, epsilon, width}, rows, d_gain, width);
}

typedef struct {
    Operand *out; // or the gradient
    const Operand *qkv;
    Rotation rotation;
    bool backward;
} Turning;

// One query or key.
typedef struct {
    const float *in, *gain, *turn;
    float scale;  // that normalises it
    float factor; // applied after the turn
} Head;

INLINE void turn_head_backward(Operand *gradient, float *d_gain, Head head, const int size)
{
    float d_normed[MOST_HEAD_SIZE];
    int half = size / 2;
    for (int i = 0; i < half; i += LANES) {
        Vec a = operands_load(gradient + i) * head.factor;
        Vec b = operands_load(gradient + half + i) * head.factor;
        Vec cosine = vec_load(head.turn + i), sine = vec_load(head.turn + half + i);
        vec_store(d_normed + i, a * cosine + b * sine);
        vec_store(d_normed + half + i, b * cosine - a * sine);
    }
    Vec sum = {0};
    for (int i = 0; i < size; i += LANES) {
        Vec part = vec_load(d_normed + i) * vec_load(head.in + i) * head.scale;
        raise_by(d_gain + i, part);
        sum += part * vec_load(head.gain + i);
    }
    float along = vec_total(sum) / (float)size * head.scale;
    for (int i = 0; i < size; i += LANES) {
        Vec d_unit = vec_load(d_normed + i) * vec_load(head.gain + i);
        operands_store(gradient + i, (d_unit - vec_load(head.in + i) * along) * head.scale);
    }
}

INLINE void turn_heads(const Turning job, size_t row, float *d_gains, const int size)
{
    const Rotation r = job.rotation;
    size_t width = (size_t)r.heads * size, at = row * 3 * width;
    float in[MOST_HEAD_SIZE];
    for (int h = 0; h < 2 * r.heads; h++, at += size) {
        for (int i = 0; i < size; i += LANES)
            vec_store(in + i, operands_load(job.qkv + at + i));
        int gains = h < r.heads ? 0 : size;
        Head head = {in, r.gains + gains, r.turns + (size_t)r.places[row] * size,
                     inverse_rms(in, size, r.epsilon), gains ? 1 : LOG2_E / sqrtf((float)size)};
        if (job.backward)
            turn_head_backward(job.out + at, d_gains + gains, head, size);
        else
            turn_head(job.out + at, in, head.gain, head.turn, head.scale * head.factor, size);
    }
    if (!job.backward)
        memcpy(job.out + at, job.qkv + at, width * sizeof(Operand));
}

static void turn_row(const void *arguments, size_t row, float *d_gains)
{
    const Turning *job = arguments;
    if (job->rotation.head_size == MOST_HEAD_SIZE)
        turn_heads(*job, row, d_gains, MOST_HEAD_SIZE);
    else
        turn_heads(*job, row, d_gains, MOST_HEAD_SIZE / 2);
}

void TUNED(train_rotate)(void *out, const void *qkv, const Rotation *rotation)
{
    each_row(turn_row, &(Turning){out, qkv, *rotation, false}, rotation->rows, NULL, 0);
}

void TUNED(train_rotate_backward)(void *gradient, float *d_gains, const void *qkv,
                                  const Rotation *rotation)
{
    each_row(turn_row, &(Turning){gradient, qkv, *rotation, true}, rotation->rows, d_gains,
             2 * rotation->head_size);
}

typedef struct {
    float *losses, *logits;
    const int32_t *targets;
    const float *weights;
    int vocabulary;
} Loss;

// Turns logits into masses, of which the top's is 1, and returns their sum.
static double exponentiate(float *logits, float top, int vocabulary)
{
    double total = 0;
    for (int run = 0; run < vocabulary; run += RUN) {
        Vec sum = {0};
        for (int i = run; i < run + RUN; i += LANES) {
            Vec mass = vec_exp(vec_load(logits + i) - top);
            vec_store(logits + i, mass);
            sum += mass;
        }
        total += vec_total(sum);
    }
    return total;
}

static void cross_entropy(const void *arguments, size_t row, float *no_gains)
{
    (void)no_gains;
    const Loss job = *(const Loss *)arguments;
    float *logits = job.logits + row * job.vocabulary, *target = logits + job.targets[row];
    float top = largest(logits, job.vocabulary), below_top = top - *target;
    double total = exponentiate(logits, top, job.vocabulary);
    job.losses[row] = below_top + log(total);
    *target -= total;
    float scale = job.weights[row] / total;
    for (int i = 0; i < job.vocabulary; i += LANES)
        operands_store((Operand *)logits + i, vec_load(logits + i) * scale);
}

void TUNED(train_cross_entropy)(float *losses, float *logits, const int32_t *targets,
                                const float *weights, int rows, int vocabulary)
{
    each_row(cross_entropy, &(Loss){losses, logits, targets, weights, vocabulary}, rows, NULL, 0);
}
