// The plain float32 reference of every operation: what the other tables are tested against, and
// what runs where none of them can.
#include "kernels/cpu/plain.h"

#include "kernels/cpu/host.h"
#include "kernels/number.h"
#include "kernels/pool.h"

#include <stdlib.h>

enum { PARTIAL_SUMS = 16, TASK_OUTPUTS = 32, MOST_HEAD_SIZE = 128 };

struct Matrix {
    Weights weights;
    float elements[]; // [outputs][inputs], before scaling
};

// Partial sums let the compiler use vectors without reordering anything.
float plain_dot(const float *a, const float *b, int count)
{
    float sums[PARTIAL_SUMS] = {0};
    int i = 0;
    for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS)
#pragma GCC unroll PARTIAL_SUMS
        for (int j = 0; j < PARTIAL_SUMS; j++)
            sums[j] += a[i + j] * b[i + j];
    double total = 0;
    for (; i < count; i++)
        total += a[i] * b[i];
    for (int j = 0; j < PARTIAL_SUMS; j++)
        total += sums[j];
    return total;
}

void plain_norm(void *out, const float *in, const float *gain, float epsilon, int rows, int width)
{
    float *row = out;
    for (int r = 0; r < rows; r++, in += width, row += width) {
        double factor = 1 / sqrt((double)plain_dot(in, in, width) / width + epsilon);
        for (int i = 0; i < width; i++)
            row[i] = in[i] * factor * gain[i];
    }
}

void plain_layer_norm(void *out, Format format, const float *in, const LayerNorm *norm, int rows)
{
    (void)format;
    float *row = out;
    for (int r = 0, width = norm->width; r < rows; r++, in += width, row += width) {
        double sum = 0;
        for (int i = 0; i < width; i++)
            sum += in[i];
        for (int i = 0; i < width; i++)
            row[i] = in[i] - sum / width;
        plain_norm(row, row, norm->gain, norm->epsilon, 1, width);
        for (int i = 0; i < width; i++)
            row[i] += norm->bias[i];
    }
}

static Matrix *pack(const Weights *weights)
{
    size_t count = (size_t)weights->outputs * weights->inputs;
    Matrix *matrix = malloc(sizeof *matrix + count * sizeof(float));
    if (!matrix)
        return NULL;
    matrix->weights = *weights;
    for (size_t i = 0; i < count; i++)
        matrix->elements[i] = number_at(weights->data, weights->format, i);
    return matrix;
}

static void unpack(Matrix *matrix)
{
    free(matrix);
}

typedef struct {
    float *out;
    const float *in;
    const Matrix *matrix;
    int rows;
    Epilogue epilogue;
} LinearJob;

// 0.5 x (1 + tanh(u)) is x / (1 + exp(-2 u)), which does not cancel where x is negative.
float plain_gelu(float x)
{
    return x / (1 + exp(-2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

static void multiply_outputs(void *context, int task, int thread)
{
    (void)thread;
    const LinearJob *p = context;
    const Weights *w = &p->matrix->weights;
    for (size_t r = 0; r < (size_t)p->rows; r++) {
        float *out = p->out + r * w->outputs;
        for (int o = task * TASK_OUTPUTS; o < (task + 1) * TASK_OUTPUTS && o < w->outputs; o++) {
            const float *row = p->matrix->elements + (size_t)o * w->inputs;
            float y = plain_dot(p->in + r * w->inputs, row, w->inputs);
            y = y * (w->scale ? w->scale[o] : 1) + (w->bias ? w->bias[o] : 0);
            y = p->epilogue == EPILOGUE_GELU   ? plain_gelu(y)
                : p->epilogue >= EPILOGUE_SILU ? y / (1 + expf(-y))
                                               : y;
            out[o] =
                p->epilogue == EPILOGUE_ADD || p->epilogue == EPILOGUE_ADD_SILU ? out[o] + y : y;
        }
    }
}

static void linear(void *out, const void *in, const Matrix *matrix, int rows, Epilogue epilogue)
{
    LinearJob product = {out, in, matrix, rows, epilogue};
    int tasks = (matrix->weights.outputs + TASK_OUTPUTS - 1) / TASK_OUTPUTS;
    pool_run(tasks, multiply_outputs, &product);
}

// A head's keys in a page, [PAGE_TOKENS][head_size]. Its values follow.
static float *page_keys(const void *page, Heads heads, int head)
{
    return (float *)page +
           (size_t)(heads.layer * heads.heads + head) * 2 * PAGE_TOKENS * heads.head_size;
}

void plain_rope(float *head, const float *cos_sin, int size, double factor)
{
    int half = size / 2;
    for (int i = 0; i < half; i++) {
        double a = head[i], b = head[i + half], cosine = cos_sin[i], sine = cos_sin[i + half];
        head[i] = (a * cosine - b * sine) * factor;
        head[i + half] = (a * sine + b * cosine) * factor;
    }
}

static void rope(void *queries, const float *qkv, const Place *places, const float *gains,
                 const float *rope_table, float epsilon, int rows, Heads heads)
{
    size_t size = heads.head_size, width = heads.heads * size;
    for (int r = 0; r < rows; r++) {
        const float *cos_sin = rope_table + places[r].rope_row * size;
        for (int h = 0; h < heads.heads; h++) {
            const float *in = qkv + 3 * width * r + h * size;
            float *query = (float *)queries + r * width + h * size;
            float *key = page_keys(places[r].page, heads, h) + places[r].slot * size;
            memcpy(query, in, size * sizeof *query);
            memcpy(key, in + width, size * sizeof *key);
            if (gains) {
                plain_norm(query, query, gains, epsilon, 1, size);
                plain_norm(key, key, gains + size, epsilon, 1, size);
            }
            plain_rope(query, cos_sin, size, M_LOG2E / sqrt(size));
            plain_rope(key, cos_sin, size, 1);
            memcpy(key + PAGE_TOKENS * size, in + 2 * width, size * sizeof *key);
        }
    }
}

typedef struct {
    float *out;
    const float *queries;
    const QueryBlock *blocks;
    const Visit *visits;
    Heads heads;
} Attention;

// Values summed with weights 2 ^ (score - peak), where the peak is the highest score so far.
typedef struct {
    double peak, mass, sum[MOST_HEAD_SIZE];
} Average;

static void average_add(Average *average, double score, const float *value, int size)
{
    if (score > average->peak) {
        double shrink = exp2(average->peak - score);
        average->peak = score;
        average->mass *= shrink;
        for (int i = 0; i < size; i++)
            average->sum[i] *= shrink;
    }
    double weight = exp2(score - average->peak);
    average->mass += weight;
    for (int i = 0; i < size; i++)
        average->sum[i] += weight * value[i];
}

static void attend_query(const Attention *a, const QueryBlock *block, int query, int head)
{
    size_t size = a->heads.head_size, at = ((size_t)query * a->heads.heads + head) * size;
    Average average = {.peak = -INFINITY};
    for (int v = 0; v < block->visits; v++) {
        const Visit *visit = &a->visits[block->first_visit + v];
        int i = query - visit->first;
        if (i < 0 || i >= visit->count)
            continue;
        int low = visit->low + i * visit->low_step, high = visit->high + i * visit->high_step;
        for (int slot = low < 0 ? 0 : low; slot < high && slot < PAGE_TOKENS; slot++) {
            const float *key = page_keys(visit->page, a->heads, head) + slot * size;
            average_add(&average, plain_dot(a->queries + at, key, size), key + PAGE_TOKENS * size,
                        size);
        }
    }
    for (size_t i = 0; i < size; i++)
        a->out[at + i] = average.sum[i] / average.mass;
}

static void attend_head(void *context, int task, int thread)
{
    (void)thread;
    const Attention *a = context;
    const QueryBlock *block = &a->blocks[task / a->heads.heads];
    for (int i = 0; i < block->count; i++)
        attend_query(a, block, block->first + i, task % a->heads.heads);
}

static void attend(void *out, const void *queries, const QueryBlock *blocks, int block_count,
                   const Visit *visits, Heads heads)
{
    Attention attention = {out, queries, blocks, visits, heads};
    pool_run(block_count * heads.heads, attend_head, &attention);
}

static int likeliest(const float *logits, int vocabulary)
{
    int best = 0;
    for (int i = 1; i < vocabulary; i++)
        if (logits[i] > logits[best])
            best = i;
    return best;
}

// The mass of the logits from `floor` up, at a temperature, where the peak weighs 1.
static double mass_from(const float *logits, int count, float floor, double peak, float temperature)
{
    double mass = 0;
    for (int i = 0; i < count; i++)
        if (logits[i] >= floor)
            mass += exp((logits[i] - peak) / temperature);
    return mass;
}

double plain_log_sum_exp(const float *logits, int vocabulary)
{
    double peak = logits[likeliest(logits, vocabulary)];
    return peak + log(mass_from(logits, vocabulary, -INFINITY, peak, 1));
}

static int descending(const void *a, const void *b)
{
    float x = *(const float *)a, y = *(const float *)b;
    return (x < y) - (x > y);
}

// The least logit that top-k and then top-p keep. `sorted` is scratch.
static float least_kept(const float *logits, float *sorted, Sampling sampling, int vocabulary)
{
    int top_k = sampling.top_k > 0 && sampling.top_k < vocabulary ? sampling.top_k : vocabulary;
    if (top_k == vocabulary && sampling.top_p >= 1)
        return -INFINITY;
    memcpy(sorted, logits, vocabulary * sizeof *sorted);
    qsort(sorted, vocabulary, sizeof *sorted, descending);
    double peak = sorted[0], mass = 0;
    double total = mass_from(sorted, vocabulary, sorted[top_k - 1], peak, sampling.temperature);
    for (int i = 0; i < top_k && sampling.top_p < 1; i++) {
        mass += exp((sorted[i] - peak) / sampling.temperature);
        if (mass >= sampling.top_p * total)
            return sorted[i];
    }
    return sorted[top_k - 1];
}

static int draw(const float *logits, float *sorted, float uniform, Sampling sampling,
                int vocabulary)
{
    int best = likeliest(logits, vocabulary);
    if (sampling.temperature == 0)
        return best;
    float floor = least_kept(logits, sorted, sampling, vocabulary);
    double peak = logits[best], mass = 0;
    double goal = uniform * mass_from(logits, vocabulary, floor, peak, sampling.temperature);
    for (int i = 0; i < vocabulary; i++) {
        mass += mass_from(logits + i, 1, floor, peak, sampling.temperature);
        if (mass > goal)
            return i;
    }
    return best;
}

static Summary describe(const float *logits, int code, const float *values, int vocabulary)
{
    double normaliser = plain_log_sum_exp(logits, vocabulary), entropy = 0,
           mean[SUMMARY_VALUES] = {0};
    for (int i = 0; i < vocabulary; i++) {
        double surprise = normaliser - logits[i], probability = exp(-surprise);
        entropy += probability > 0 ? probability * surprise : 0;
        for (int v = 0; values && v < SUMMARY_VALUES; v++)
            mean[v] += probability * values[v * vocabulary + i];
    }
    Summary summary = {code, logits[code] - normaliser, entropy};
    for (int v = 0; v < SUMMARY_VALUES; v++)
        summary.mean[v] = mean[v];
    return summary;
}

static void summarise(Summary *out, const float *logits, const float *uniforms, const float *values,
                      Sampling sampling, int rows, int vocabulary)
{
    float *sorted = (float *)host_scratch(vocabulary * sizeof *sorted);
    for (int r = 0; sorted && r < rows; r++, logits += vocabulary) {
        int code = draw(logits, sorted, uniforms[r], sampling, vocabulary);
        out[r] = describe(logits, code, values, vocabulary);
    }
}

static void kl_divergence(float *out, const float *p, const float *q, int rows, int vocabulary)
{
    for (int r = 0; r < rows; r++, p += vocabulary, q += vocabulary) {
        double p_normaliser = plain_log_sum_exp(p, vocabulary),
               q_normaliser = plain_log_sum_exp(q, vocabulary);
        double sum = 0;
        for (int i = 0; i < vocabulary; i++) {
            double log_p = p[i] - p_normaliser, log_q = q[i] - q_normaliser, mass = exp(log_p);
            sum += mass > 0 ? mass * (log_p - log_q) : 0;
        }
        out[r] = sum;
    }
}

const Kernels KERNELS_PLAIN = {
    .name = "plain",
    .operand = FORMAT_F32,
    .batch_rows = 256,
    HOST_OPERATIONS,
    .pack = pack,
    .unpack = unpack,
    .norm = plain_norm,
    .layer_norm = plain_layer_norm,
    .linear = linear,
    .rope = rope,
    .attend = attend,
    .summarise = summarise,
    .kl_divergence = kl_divergence,
    .train = &TRAINING_PLAIN,
};
