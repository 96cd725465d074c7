// The training operations on plain arrays, and those of the quantizer.
#include "tests/kernels/cases_train.h"

#include <math.h>

static Format format_of(const Trial *trial, Kind kind)
{
    return kind == OPERANDS ? trial->table->operand : FORMAT_F32;
}

static void *encoded_numbers(Trial *trial, Kind kind, size_t count, float deviation)
{
    float *values =
        trial_numbers(trial, count, deviation, kind == OPERANDS ? trial->operand : FORMAT_F32);
    return trial_encode(trial, values, count, format_of(trial, kind));
}

const void *array_input(Trial *trial, Kind kind, size_t count, float deviation)
{
    return trial_input(trial, encoded_numbers(trial, kind, count, deviation),
                       count * format_size(format_of(trial, kind)));
}

Array array_output(Trial *trial, Kind kind, size_t count, float deviation)
{
    Format format = format_of(trial, kind);
    const void *before = deviation ? encoded_numbers(trial, kind, count, deviation) : NULL;
    return (Array){trial_output(trial, before, count * format_size(format)), count, format,
                   tolerance_of(format)};
}

void array_keep(Trial *trial, const char *name, Array block)
{
    const float *values = trial_read(trial, block.data, block.count, block.format);
    trial_keep(trial, (Result){name, values, block.count, block.tolerance});
}

const int32_t *index_input(Trial *trial, size_t count, int least, int most)
{
    int32_t *index = TRIAL_NEW(trial, int32_t, count);
    for (size_t i = 0; i < count; i++)
        index[i] = trial_between(trial, least, most);
    return trial_input(trial, index, count * sizeof *index);
}

enum { MOST_GAP = 9, BATCH = 3 };

static GemmOperand random_factor(Trial *trial, Shape shape, int rows, int columns, bool transposed)
{
    int gap = has_option(shape, WITH_GAPS) ? trial_between(trial, 1, MOST_GAP) : 0;
    size_t stride = (transposed ? rows : columns) + gap,
           count = (transposed ? columns : rows) * stride;
    count *= has_option(shape, BATCHED) ? BATCH : 1;
    return (GemmOperand){array_input(trial, OPERANDS, count, 1), transposed, gap ? (int)stride : 0};
}

void case_gemm(Trial *trial, Shape shape)
{
    if (has_option(shape, BATCHED))
        shape.variant &= ~(1 << WITH_GAPS);
    bool gaps = has_option(shape, WITH_GAPS);
    bool in_place = has_option(shape, WITH_ADDEND) && has_option(shape, IN_PLACE);
    GemmArgs p = {.rows = shape.rows, shape.outputs, shape.width, 1 / sqrtf(shape.width)};
    p.a = random_factor(trial, shape, p.rows, p.depth, shape.a_transposed);
    p.b = random_factor(trial, shape, p.depth, p.columns, shape.b_transposed);
    p.batch = has_option(shape, BATCHED) ? BATCH : 0;
    p.stride = gaps ? p.columns + trial_between(trial, 1, MOST_GAP) : 0;
    size_t count = (size_t)(p.batch ? p.batch : 1) * p.rows * (gaps ? p.stride : p.columns);

    Kind kind = has_option(shape, TO_FLOATS) ? FLOATS : OPERANDS;
    Array out = array_output(trial, kind, count, in_place || gaps);
    out.tolerance += block_tolerance(trial);
    p.out = out.data;
    p.format = out.format;
    p.keep = -0.75F;
    if (has_option(shape, WITH_ADDEND))
        p.addend = in_place ? out.data : array_input(trial, kind, count, 1);
    if (has_option(shape, WITH_BIAS))
        p.bias = array_input(trial, FLOATS, p.columns, 1);
    trial->flops = 2.0 * count * p.depth;
    WHOLE_CALL (trial)
        trial->table->train->gemm(&p);
    array_keep(trial, "products", out);
}

static size_t count_of(Shape shape)
{
    return (size_t)shape.rows * shape.width;
}

// The arrays start one element in, off any vector's alignment.
void case_axpby(Trial *trial, Shape shape)
{
    enum { FROM_FLOATS = TO_FLOATS + 1, KEEPING, FROM_NOTHING, NORMALISED };
    static const float SQUARES = 2.25F;
    size_t count = count_of(shape);
    Kind in_kind = has_option(shape, FROM_FLOATS) ? FLOATS : OPERANDS;
    float keep = has_option(shape, KEEPING) ? 0.5F : 0;
    Array out =
        array_output(trial, has_option(shape, TO_FLOATS) ? FLOATS : OPERANDS, count + 1, keep);
    out.data = (char *)out.data + format_size(out.format);
    out.count = count;
    AxpbyArgs axpby = {out.data, out.format, keep, NULL, format_of(trial, in_kind), -1.25F};
    if (!has_option(shape, FROM_NOTHING))
        axpby.in =
            (const char *)array_input(trial, in_kind, count + 1, 1) + format_size(axpby.in_format);
    if (has_option(shape, NORMALISED))
        axpby.squares = trial_floats(trial, &SQUARES, 1);
    WHOLE_CALL (trial)
        trial->table->train->axpby(&axpby, count);
    array_keep(trial, "axpby", out);
}

void case_sum_squares(Trial *trial, Shape shape)
{
    size_t count = count_of(shape);
    const float *in = array_input(trial, FLOATS, count, 1 / sqrtf(count));
    Array total = array_output(trial, FLOATS, 1, 1);
    WHOLE_CALL (trial)
        trial->table->train->sum_squares(total.data, in, count);
    array_keep(trial, "total", total);
}

void case_adamw(Trial *trial, Shape shape)
{
    static const AdamStep STEP = {0.5F, 0.2F, 0.9F, 0.75F, 0.1F, 0.3F, 0.6F, 1.5F};
    size_t count = count_of(shape);
    float *squares = trial_numbers(trial, count, 1, FORMAT_F32);
    for (size_t i = 0; i < count; i++)
        squares[i] = 0.1F + squares[i] * squares[i];
    Array weights = array_output(trial, FLOATS, count, 1);
    Array mean = array_output(trial, FLOATS, count, 1), variance = mean;
    variance.data = trial_output(trial, squares, count * sizeof *squares);
    const float *gradient = array_input(trial, FLOATS, count, 1);
    WHOLE_CALL (trial)
        trial->table->train->adamw(weights.data, mean.data, variance.data, gradient, &STEP, count);
    array_keep(trial, "weights", weights);
    array_keep(trial, "mean", mean);
    array_keep(trial, "variance", variance);
}

// Far enough out, now and then, that the exponential within GELU overflows.
static float gelu_spread(Shape shape)
{
    return has_option(shape, 1) ? 20 : 2;
}

void case_gelu(Trial *trial, Shape shape)
{
    const void *in = array_input(trial, OPERANDS, count_of(shape), gelu_spread(shape));
    Array out = array_output(trial, OPERANDS, count_of(shape), 0);
    WHOLE_CALL (trial)
        trial->table->train->gelu(out.data, in, out.count);
    array_keep(trial, "out", out);
}

void case_gelu_backward(Trial *trial, Shape shape)
{
    size_t count = count_of(shape);
    bool in_place = has_option(shape, 0);
    Array gradient = array_output(trial, OPERANDS, count, 1);
    Array out = array_output(trial, OPERANDS, count, in_place ? gelu_spread(shape) : 0);
    const void *in = in_place ? out.data : array_input(trial, OPERANDS, count, gelu_spread(shape));
    WHOLE_CALL (trial)
        trial->table->train->gelu_backward(gradient.data, out.data, in, count);
    array_keep(trial, "gradient", gradient);
    array_keep(trial, "out", out);
}

void case_unfold(Trial *trial, Shape shape)
{
    Cells cells = {shape.sequences, shape.rows, shape.width};
    size_t count = count_of(shape) * cells.grid * cells.pictures;
    const float *in = array_input(trial, FLOATS, count, 1);
    const void *d_out = array_input(trial, OPERANDS, count * WINDOW_CELLS, 1);
    Array out = array_output(trial, OPERANDS, count * WINDOW_CELLS, 0);
    Array d_in = array_output(trial, FLOATS, count, 1);
    WHOLE_CALL (trial) {
        trial->table->train->unfold(out.data, in, cells);
        trial->table->train->unfold_backward(d_in.data, d_out, cells);
    }
    array_keep(trial, "out", out);
    array_keep(trial, "d_in", d_in);
}

// Inputs are coarse, like operands, so that none falls within rounding of a level's edge.
void case_fsq(Trial *trial, Shape shape)
{
    enum { MOST_CODES = 4, MOST_LEVELS = 16 };
    Fsq fsq = {shape.rows, .smooth = has_option(shape, 0)};
    fsq.codes = trial_between(trial, 1, MOST_CODES);
    fsq.digits = trial_between(trial, 1, FSQ_DIGITS);
    for (int i = 0; i < fsq.digits; i++)
        fsq.levels[i] = trial_between(trial, 2, MOST_LEVELS);
    if (has_option(shape, 1))
        fsq.kept = index_input(trial, fsq.rows, 1, fsq.codes);
    size_t count = (size_t)fsq.rows * fsq.codes * fsq.digits;
    const float *in = trial_floats(trial, trial_numbers(trial, count, 2, FORMAT_BF16), count);
    const float *d_out = array_input(trial, FLOATS, count, 1);
    Array out = array_output(trial, FLOATS, count, 0),
          d_in = array_output(trial, OPERANDS, count, 0);
    WHOLE_CALL (trial) {
        trial->table->train->fsq(out.data, in, &fsq);
        trial->table->train->fsq_backward(d_in.data, d_out, in, &fsq);
    }
    array_keep(trial, "out", out);
    array_keep(trial, "d_in", d_in);
}

void case_charbonnier(Trial *trial, Shape shape)
{
    size_t count = count_of(shape);
    float *wanted = trial_numbers(trial, count, 1, FORMAT_F32);
    for (size_t i = 0; has_option(shape, 0) && i < count; i++)
        wanted[i] = trial_between(trial, 0, 2) ? wanted[i] : NAN;
    const float *in = array_input(trial, FLOATS, count, 1);
    const float *targets = trial_floats(trial, wanted, count);
    Array losses = array_output(trial, FLOATS, shape.rows, 0);
    Array d_in = array_output(trial, OPERANDS, count, 0);
    WHOLE_CALL (trial)
        trial->table->train->charbonnier(losses.data, d_in.data, in, targets, 0.05F, shape.width,
                                         shape.rows, shape.width);
    array_keep(trial, "losses", losses);
    array_keep(trial, "d_in", d_in);
}
