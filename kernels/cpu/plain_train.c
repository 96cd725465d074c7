// The plain float32 reference of the training operations.
#include "kernels/cpu/plain.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

static double element(GemmOperand factor, int rows, int columns, size_t matrix, size_t row,
                      size_t column)
{
    const float *data = (const float *)factor.data + matrix * rows * columns;
    size_t stride = operand_stride(factor, rows, columns);
    return factor.transposed ? data[column * stride + row] : data[row * stride + column];
}

static void gemm_row(void *context, int task, int thread)
{
    (void)thread;
    const GemmArgs p = *(GemmArgs *)context;
    int matrix = task / p.rows, row = task % p.rows;
    size_t at = (size_t)task * (p.stride ? p.stride : p.columns);
    for (int column = 0; column < p.columns; column++, at++) {
        double sum = 0;
        for (int i = 0; i < p.depth; i++)
            sum += element(p.a, p.rows, p.depth, matrix, row, i) *
                   element(p.b, p.depth, p.columns, matrix, i, column);
        double added = p.addend ? p.keep * ((const float *)p.addend)[at] : 0;
        ((float *)p.out)[at] = p.scale * sum + added + (p.bias ? p.bias[column] : 0);
    }
}

static void gemm(const GemmArgs *p)
{
    pool_run((p->batch > 1 ? p->batch : 1) * p->rows, gemm_row, (void *)p);
}

static void axpby(const AxpbyArgs *b, size_t count)
{
    float *out = b->out;
    const float *in = b->in;
    float scale = b->squares ? b->scale / (sqrtf(*b->squares) + AXPBY_EPSILON) : b->scale;
    for (size_t i = 0; i < count; i++)
        out[i] = (b->keep ? b->keep * out[i] : 0) + (in ? scale * in[i] : 0);
}

static void sum_squares(float *total, const float *in, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)in[i] * in[i];
    *total += sum;
}

static void adamw(float *weights, float *mean, float *variance, const float *gradient,
                  const AdamStep *step, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double g = (double)gradient[i] * step->gradient_scale;
        mean[i] = step->beta1 * mean[i] + (1 - step->beta1) * g;
        variance[i] = step->beta2 * variance[i] + (1 - step->beta2) * g * g;
        double spread = sqrtf(variance[i] / step->correction2) + step->epsilon;
        weights[i] = weights[i] * (1 - step->rate * step->decay) -
                     step->rate * mean[i] / step->correction1 / spread;
    }
}

static void gelu(void *out, const void *in, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((float *)out)[i] = plain_gelu(((const float *)in)[i]);
}

static void gelu_backward(void *gradient, void *out, const void *in, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double x = ((const float *)in)[i], root = sqrt(2 / M_PI);
        double t = tanh(root * (x + 0.044715 * x * x * x));
        ((float *)gradient)[i] *= (1 + t + x * (1 - t * t) * root * (1 + 3 * 0.044715 * x * x)) / 2;
        ((float *)out)[i] = plain_gelu(x);
    }
}

static float norm_factor(const float *in, float epsilon, int width)
{
    return 1 / sqrt((double)plain_dot(in, in, width) / width + epsilon);
}

static void norm(const Normed *n, const float *in)
{
    for (size_t r = 0; r < (size_t)n->rows; r++)
        n->factors[r] = norm_factor(in + r * n->width, n->epsilon, n->width);
    plain_norm(n->out, in, n->gain, n->epsilon, n->rows, n->width);
}

// For one row.
static void norm_gradient(float *d_in, float *d_gain, const float *d_out, const float *out,
                          const float *gain, float factor, int width)
{
    double along = (double)plain_dot(d_out, out, width) / width, limit = sqrt(width);
    for (int i = 0; i < width; i++) {
        double unit = fabsf(gain[i]) > LEAST_GAIN ? fmax(-limit, fmin(out[i] / gain[i], limit)) : 0;
        d_gain[i] += d_out[i] * unit;
        d_in[i] += (d_out[i] * gain[i] - unit * along) * factor;
    }
}

static void norm_backward(void *d_in, float *d_gain, const void *d_out, const Normed *n)
{
    for (size_t r = 0, at = 0; r < (size_t)n->rows; r++, at += n->width)
        norm_gradient((float *)d_in + at, d_gain, (const float *)d_out + at, (float *)n->out + at,
                      n->gain, n->factors[r], n->width);
}

enum { QUERY, KEY, VALUE, PARTS };

// A query or a key.
typedef struct {
    size_t start, part;
    const float *cos_sin;
    double scale;
} Head;

static Head head_at(const RopeArgs *r, size_t index)
{
    size_t row = index / r->heads / VALUE, part = index / r->heads % VALUE;
    return (Head){(index + row * r->heads) * r->head_size, part,
                  r->rope_table + (size_t)r->places[row] * r->head_size,
                  part == QUERY ? M_LOG2E / sqrt(r->head_size) : 1};
}

static void rope(const RopeArgs *r)
{
    int size = r->head_size;
    for (size_t h = 0; h < (size_t)r->rows * VALUE * r->heads; h++) {
        Head head = head_at(r, h);
        float *numbers = (float *)r->qkv + head.start;
        norm(&(Normed){numbers, r->factors + h, r->gains + head.part * size, r->epsilon, 1, size},
             numbers);
        plain_rope(numbers, head.cos_sin, size, head.scale);
    }
}

static void rope_backward(void *gradient, float *d_gains, const RopeArgs *r)
{
    int size = r->head_size;
    for (size_t h = 0; h < (size_t)r->rows * VALUE * r->heads; h++) {
        Head head = head_at(r, h);
        float back[MOST_HEAD_SIZE], normed[MOST_HEAD_SIZE], d_normed[MOST_HEAD_SIZE];
        float *d_in = (float *)gradient + head.start;
        for (int i = 0; i < size; i++) {
            back[i] = i < size / 2 ? head.cos_sin[i] : -head.cos_sin[i];
            normed[i] = ((float *)r->qkv)[head.start + i];
            d_normed[i] = d_in[i];
            d_in[i] = 0;
        }
        plain_rope(normed, back, size, 1 / head.scale);
        plain_rope(d_normed, back, size, head.scale);
        norm_gradient(d_in, d_gains + head.part * size, d_normed, normed,
                      r->gains + head.part * size, r->factors[h], size);
    }
}

typedef struct {
    Sequences sequences;
    const float *qkv, *d_out;
    float *out, *log_sums, *d_qkv;
} Attention;

// Where a head's query, key or value starts.
static size_t part_at(const Sequences *s, size_t row, int part, int head)
{
    return ((row * PARTS + part) * s->heads + head) * s->head_size;
}

static double score(const Attention *a, int row, int seen, int head)
{
    const Sequences *s = &a->sequences;
    return plain_dot(a->qkv + part_at(s, row, QUERY, head), a->qkv + part_at(s, seen, KEY, head),
                     s->head_size);
}

static void add_scaled(float *to, const float *from, double scale, int count)
{
    for (int i = 0; i < count; i++)
        to[i] += (float)scale * from[i];
}

// A row sees `count` rows from `first`, and itself.
typedef struct {
    int first, count, row, head;
    float *log_sum;
} Query;

static int seen_by(Query query, int index)
{
    return index < query.count ? query.first + index : query.row;
}

static void attend_row(const Attention *a, Query q)
{
    const Sequences *s = &a->sequences;
    double peak = -INFINITY, mass = 0;
    for (int i = 0; i <= q.count; i++)
        peak = fmax(peak, score(a, q.row, seen_by(q, i), q.head));
    float sum[MOST_HEAD_SIZE] = {0};
    for (int i = 0; i <= q.count; i++) {
        double weight = exp2(score(a, q.row, seen_by(q, i), q.head) - peak);
        mass += weight;
        add_scaled(sum, a->qkv + part_at(s, seen_by(q, i), VALUE, q.head), weight, s->head_size);
    }
    for (int i = 0; i < s->head_size; i++)
        a->out[((size_t)q.row * s->heads + q.head) * s->head_size + i] = sum[i] / mass;
    *q.log_sum = peak + log2(mass);
}

static void attend_row_backward(const Attention *a, Query q)
{
    const Sequences *s = &a->sequences;
    int size = s->head_size;
    size_t at = ((size_t)q.row * s->heads + q.head) * size;
    size_t query = part_at(s, q.row, QUERY, q.head);
    for (int part = QUERY; part <= VALUE; part++) // no earlier row has seen this one
        memset(a->d_qkv + part_at(s, q.row, part, q.head), 0, size * sizeof(float));
    double delta = plain_dot(a->d_out + at, a->out + at, size);
    for (int i = 0; i <= q.count; i++) {
        int seen = seen_by(q, i);
        size_t key = part_at(s, seen, KEY, q.head), value = part_at(s, seen, VALUE, q.head);
        double share = exp2(score(a, q.row, seen, q.head) - *q.log_sum);
        double d_score = M_LN2 * share * (plain_dot(a->d_out + at, a->qkv + value, size) - delta);
        add_scaled(a->d_qkv + query, a->qkv + key, d_score, size);
        add_scaled(a->d_qkv + key, a->qkv + query, d_score, size);
        add_scaled(a->d_qkv + value, a->d_out + at, share, size);
    }
}

static void attend_head(void *context, int task, int thread)
{
    (void)thread;
    const Attention *a = context;
    const int32_t *start = a->sequences.starts + task / a->sequences.heads;
    int head = task % a->sequences.heads;
    float *log_sums = a->log_sums + (size_t)head * a->sequences.rows;
    for (int row = start[0]; row < start[1]; row++)
        (a->d_qkv ? attend_row_backward
                  : attend_row)(a, (Query){start[0], row - start[0], row, head, log_sums + row});
}

static void attend(void *out, float *log_sums, const void *qkv, const Sequences *s)
{
    pool_run(s->count * s->heads, attend_head, &(Attention){*s, qkv, NULL, out, log_sums});
}

static void attend_backward(void *d_qkv, const void *d_out, const void *out, const float *log_sums,
                            const void *qkv, const Sequences *s)
{
    Attention attention = {*s, qkv, d_out, (float *)out, (float *)log_sums, d_qkv};
    pool_run(s->count * s->heads, attend_head, &attention);
}

// With no `d_qkv` it goes forward.
static void attend_fans_backward(void *d_qkv, const void *d_out, const void *out,
                                 const float *log_sums, const void *qkv, const Fans *fans)
{
    Sequences shape = {.heads = fans->heads, .head_size = fans->head_size};
    Attention a = {shape, qkv, d_out, (float *)out, (float *)log_sums, d_qkv};
    for (const Fan *fan = fans->fans; fan < fans->fans + fans->count; fan++)
        for (int i = fan->first * fans->heads; i < (fan->first + fan->rows) * fans->heads; i++)
            (d_qkv ? attend_row_backward
                   : attend_row)(&a, (Query){fan->prefix, fan->prefix_rows, i / fans->heads,
                                             i % fans->heads, a.log_sums + i});
}

static void attend_fans(void *out, float *log_sums, const void *qkv, const Fans *fans)
{
    attend_fans_backward(NULL, NULL, out, log_sums, qkv, fans);
}

static void cross_entropy(float *losses, float *logits, const int32_t *targets,
                          const float *weights, int rows, int vocabulary)
{
    for (int r = 0; r < rows; r++, logits += vocabulary) {
        double normaliser = plain_log_sum_exp(logits, vocabulary);
        losses[r] = normaliser - logits[targets[r]];
        for (int i = 0; i < vocabulary; i++)
            logits[i] = weights[r] * (exp(logits[i] - normaliser) - (i == targets[r]));
    }
}

const Training TRAINING_PLAIN = {
    .gemm = gemm,
    .axpby = axpby,
    .sum_squares = sum_squares,
    .adamw = adamw,
    .gelu = gelu,
    .gelu_backward = gelu_backward,
    .norm = norm,
    .norm_backward = norm_backward,
    .rope = rope,
    .rope_backward = rope_backward,
    .attend = attend,
    .attend_backward = attend_backward,
    .attend_fans = attend_fans,
    .attend_fans_backward = attend_fans_backward,
    .cross_entropy = cross_entropy,
    UNTUNED_TRAINING,
};
