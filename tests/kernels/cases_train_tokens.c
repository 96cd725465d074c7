// The training operations that only the transformer uses.
#include "kernels/number.h"
#include "tests/kernels/cases_train.h"

enum { TABLE_ROWS = 50, TERMS = 6 };

static const float EPSILON = 0.01F;

// For a float32 sum of `terms` numbers of unit size, whose roundings grow as the square root.
static Array array_of_sums(Trial *trial, size_t count, int terms)
{
    Array block = array_output(trial, FLOATS, count, 1);
    block.tolerance *= sqrt(terms);
    return block;
}

void case_embed_backward(Trial *trial, Shape shape)
{
    size_t rows = shape.rows, width = shape.width;
    const void *d_out = array_input(trial, OPERANDS, rows * width, 1);
    const int32_t *index = index_input(trial, rows * TERMS, -TABLE_ROWS / 4, TABLE_ROWS - 1);
    Array d_table = array_output(trial, FLOATS, TABLE_ROWS * width, 1);
    WHOLE_CALL (trial)
        trial->table->train->embed_backward(d_table.data, d_out, index, shape.rows, TERMS,
                                            shape.width);
    array_keep(trial, "d_table", d_table);
}

// Of either sign and about unit size, but for one of 0 and one so small that its input is limited.
static const float *random_gains(Trial *trial, size_t count)
{
    float *gains = trial_numbers(trial, count, 0.5F, FORMAT_F32);
    for (size_t i = 0; i < count; i++)
        gains[i] += copysignf(0.7F, gains[i]);
    gains[trial_between(trial, 0, count - 1)] = 0;
    gains[trial_between(trial, 0, count - 1)] = 1e-20F;
    return trial_floats(trial, gains, count);
}

void case_train_norm(Trial *trial, Shape shape)
{
    size_t count = (size_t)shape.rows * shape.width;
    const float *in = array_input(trial, FLOATS, count, has_option(shape, 0) ? 0.1F : 2);
    const float *gain = random_gains(trial, shape.width);
    Array out = array_output(trial, OPERANDS, count, 0);
    Array factors = array_output(trial, FLOATS, shape.rows, 0);
    WHOLE_CALL (trial)
        trial->table->train->norm(
            &(Normed){out.data, factors.data, gain, EPSILON, shape.rows, shape.width}, in);
    array_keep(trial, "out", out);
    array_keep(trial, "factors", factors);
}

void case_norm_backward(Trial *trial, Shape shape)
{
    size_t count = (size_t)shape.rows * shape.width;
    Normed normed = {.epsilon = EPSILON, shape.rows, shape.width};
    normed.out = (void *)array_input(trial, OPERANDS, count, 1);
    normed.factors = (float *)array_input(trial, FLOATS, shape.rows, 1);
    normed.gain = random_gains(trial, shape.width);
    const void *d_out = array_input(trial, OPERANDS, count, 1);
    Array d_in = array_output(trial, OPERANDS, count, 1);
    Array d_gain = array_of_sums(trial, shape.width, shape.rows);
    WHOLE_CALL (trial)
        trial->table->train->norm_backward(d_in.data, d_gain.data, d_out, &normed);
    array_keep(trial, "d_in", d_in);
    array_keep(trial, "d_gain", d_gain);
}

// The product is rounded before it is activated, which adds to the tolerance.
void case_mlp_up(Trial *trial, Shape shape)
{
    bool backward = has_option(shape, 0);
    size_t count = (size_t)shape.rows * shape.outputs;
    Array out = array_output(trial, OPERANDS, count, 0);
    Array preactivation = array_output(trial, OPERANDS, count, backward ? 2 : 0);
    MlpUpArgs w = {out.data, preactivation.data, .rows = shape.rows, shape.width, shape.outputs};
    w.in = array_input(trial, OPERANDS, (size_t)w.rows * w.width, 2);
    w.weights = array_input(trial, OPERANDS, (size_t)w.hidden * w.width, 1 / sqrtf(w.width));
    preactivation.tolerance += 2 * block_tolerance(trial);
    out.tolerance += preactivation.tolerance;
    trial->flops = 2.0 * count * w.width;
    const Training *train = trial->table->train;
    WHOLE_CALL (trial)
        (backward ? train->mlp_up_backward : train->mlp_up)(trial->table, &w);
    array_keep(trial, "out", out);
    array_keep(trial, "preactivation", preactivation);
}

void case_cross_entropy(Trial *trial, Shape shape)
{
    size_t rows = shape.rows, vocabulary = shape.width;
    Array logits = array_output(trial, FLOATS, rows * vocabulary, shape.spread);
    Array losses = array_output(trial, FLOATS, rows, 0);
    const int32_t *targets = index_input(trial, rows, 0, shape.width - 1);
    const float *weights = array_input(trial, FLOATS, rows, 20);
    WHOLE_CALL (trial)
        trial->table->train->cross_entropy(losses.data, logits.data, targets, weights, shape.rows,
                                           shape.width);
    array_keep(trial, "losses", losses);
    const float *written = trial_download(trial, logits.data, logits.count * sizeof(float));
    float *gradients = TRIAL_NEW(trial, float, logits.count);
    Format format = trial->table->operand;
    for (size_t i = 0; i < logits.count; i++)
        gradients[i] = number_at(written + i - i % vocabulary, format, i % vocabulary);
    trial_keep(trial, (Result){"gradients", gradients, logits.count, tolerance_of(format)});
}

static size_t qkv_count(Shape shape)
{
    return (size_t)3 * shape.rows * shape.width;
}

static RopeArgs random_rotation(Trial *trial, Shape shape)
{
    size_t size = shape.head_size;
    RopeArgs rotation = {.epsilon = EPSILON, shape.rows, shape.width / size, shape.head_size};
    rotation.places = index_input(trial, shape.rows, 0, TABLE_ROWS - 1);
    rotation.rope_table = array_input(trial, FLOATS, TABLE_ROWS * size, M_SQRT1_2);
    rotation.gains = random_gains(trial, 2 * size);
    return rotation;
}

static size_t factor_count(RopeArgs rotation)
{
    return (size_t)rotation.rows * 2 * rotation.heads;
}

void case_train_rope(Trial *trial, Shape shape)
{
    RopeArgs rotation = random_rotation(trial, shape);
    Array qkv = array_output(trial, OPERANDS, qkv_count(shape), 0.5F);
    Array factors = array_output(trial, FLOATS, factor_count(rotation), 0);
    rotation.qkv = qkv.data;
    rotation.factors = factors.data;
    WHOLE_CALL (trial)
        trial->table->train->rope(&rotation);
    array_keep(trial, "qkv", qkv);
    array_keep(trial, "factors", factors);
}

void case_rope_backward(Trial *trial, Shape shape)
{
    RopeArgs rotation = random_rotation(trial, shape);
    rotation.qkv = (void *)array_input(trial, OPERANDS, qkv_count(shape), 0.5F);
    rotation.factors = (float *)array_input(trial, FLOATS, factor_count(rotation), 1);
    Array gradient = array_output(trial, OPERANDS, qkv_count(shape), 1);
    Array d_gains = array_of_sums(trial, (size_t)2 * shape.head_size, shape.rows * rotation.heads);
    WHOLE_CALL (trial)
        trial->table->train->rope_backward(gradient.data, d_gains.data, &rotation);
    array_keep(trial, "gradient", gradient);
    array_keep(trial, "d_gains", d_gains);
}

typedef struct {
    Sequences sequences, on_host;
    float *qkv; // on the host
    const void *operands;
} Attention;

// Queries carry the scores' spread, so that their gradients are of about unit size.
static Attention random_attention(Trial *trial, Shape shape)
{
    int count = shape.sequences < shape.rows ? shape.sequences : shape.rows;
    int32_t *starts = TRIAL_NEW(trial, int32_t, count + 1);
    Sequences s = {starts, count, shape.rows, 0, shape.width / shape.head_size, shape.head_size};
    for (int i = 1; i <= count; i++) {
        int most = shape.rows - starts[i - 1] - (count - i);
        int length = i == count ? most : trial_between(trial, 1, most);
        starts[i] = starts[i - 1] + length;
        s.longest = length > s.longest ? length : s.longest;
    }
    Attention a = {s, s, trial_numbers(trial, qkv_count(shape), 1, trial->operand)};
    float scale = exp2f(roundf(log2f(shape.spread / sqrtf(shape.head_size))));
    for (size_t i = 0; i < qkv_count(shape); i++)
        a.qkv[i] *= i / shape.width % 3 ? 1 : scale;
    a.sequences.starts = trial_input(trial, starts, (count + 1) * sizeof *starts);
    a.operands = trial_operands(trial, a.qkv, qkv_count(shape));
    trial->flops = 2.0 * shape.rows * shape.rows * shape.width;
    return a;
}

void case_train_attend(Trial *trial, Shape shape)
{
    Attention a = random_attention(trial, shape);
    Array out = array_output(trial, OPERANDS, qkv_count(shape) / 3, 0);
    Array log_sums = array_output(trial, FLOATS, (size_t)shape.rows * a.sequences.heads, 0);
    out.tolerance += tolerance_of(FORMAT_F32) * shape.spread;
    log_sums.tolerance = out.tolerance / 4 + score_tolerance(trial, shape);
    out.tolerance += score_tolerance(trial, shape);
    WHOLE_CALL (trial)
        trial->table->train->attend(out.data, log_sums.data, a.operands, &a.sequences);
    array_keep(trial, "out", out);
    array_keep(trial, "log_sums", log_sums);
}

// The forward pass is the plain reference's, so that every table starts from the same numbers. That
// would take too long at the sizes that are timed, so there it is the table's own.
static void attend_forward(Trial *trial, const Attention *a, const void **out,
                           const float **log_sums)
{
    size_t sums = (size_t)a->on_host.rows * a->on_host.heads, count = sums * a->on_host.head_size;
    if (trial->timed) {
        *out = array_output(trial, OPERANDS, count, 0).data;
        *log_sums = array_output(trial, FLOATS, sums, 0).data;
        return trial->table->train->attend((void *)*out, (float *)*log_sums, a->operands,
                                           &a->sequences);
    }
    float *attended = TRIAL_NEW(trial, float, count), *summed = TRIAL_NEW(trial, float, sums);
    KERNELS_PLAIN.train->attend(attended, summed, a->qkv, &a->on_host);
    for (size_t i = 0; trial->operand == FORMAT_BF16 && i < count; i++)
        attended[i] = float_from_bf16(bf16_from_float(attended[i]));
    *out = trial_operands(trial, attended, count);
    *log_sums = trial_floats(trial, summed, sums);
}

void case_attend_backward(Trial *trial, Shape shape)
{
    Attention a = random_attention(trial, shape);
    size_t count = qkv_count(shape) / 3;
    const void *out = NULL;
    const float *log_sums = NULL;
    attend_forward(trial, &a, &out, &log_sums);
    const void *d_out = array_input(trial, OPERANDS, count, 0.25F);
    Array d_qkv = array_output(trial, OPERANDS, 3 * count, 0);
    d_qkv.tolerance *= 1 + shape.spread / 4;
    d_qkv.tolerance += score_tolerance(trial, shape);
    trial->flops *= 2; // as is usual, the scores that it makes again do not count
    WHOLE_CALL (trial)
        trial->table->train->attend_backward(d_qkv.data, d_out, out, log_sums, a.operands,
                                             &a.sequences);
    array_keep(trial, "d_qkv", d_qkv);
}

// Each sequence is cut into a prefix, which may be empty, and a fan. It goes forward, then
// backward.
void case_attend_fans(Trial *trial, Shape shape)
{
    Attention a = random_attention(trial, shape);
    Sequences s = a.on_host;
    size_t count = qkv_count(shape) / 3, sums = (size_t)s.rows * s.heads;
    Fan *cuts = TRIAL_NEW(trial, Fan, s.count);
    for (int i = 0; i < s.count; i++) {
        int length = s.starts[i + 1] - s.starts[i], prefix = trial_between(trial, 0, length - 1);
        cuts[i] = (Fan){s.starts[i], prefix, s.starts[i] + prefix, length - prefix};
    }
    Fans fans = {trial_input(trial, cuts, s.count * sizeof *cuts), s.count, s.heads, s.head_size};
    Array out = array_output(trial, OPERANDS, count, 1),
          log_sums = array_output(trial, FLOATS, sums, 1);
    out.tolerance += tolerance_of(FORMAT_F32) * shape.spread;
    log_sums.tolerance = out.tolerance / 4 + score_tolerance(trial, shape);
    out.tolerance += score_tolerance(trial, shape);
    const void *d_out = array_input(trial, OPERANDS, count, 0.25F);
    Array d_qkv = array_output(trial, OPERANDS, 3 * count, 0.25F);
    d_qkv.tolerance *= 1 + shape.spread / 4;
    d_qkv.tolerance += score_tolerance(trial, shape);
    const Training *train = trial->table->train;
    train->attend_fans(out.data, log_sums.data, a.operands, &fans);
    train->attend_fans_backward(d_qkv.data, d_out, out.data, log_sums.data, a.operands, &fans);
    array_keep(trial, "out", out);
    array_keep(trial, "log_sums", log_sums);
    array_keep(trial, "d_qkv", d_qkv);
}
