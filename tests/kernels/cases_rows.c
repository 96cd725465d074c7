// The operations that map rows to rows.
#include "tests/kernels/cases.h"

#include "kernels/number.h"
#include "kernels/stepwise.h"

enum { TABLE_ROWS = 50, MOST_TERMS = 7 };

static const int32_t *random_index(Trial *trial, size_t count, int least)
{
    int32_t *index = TRIAL_NEW(trial, int32_t, count);
    for (size_t i = 0; i < count; i++)
        index[i] = trial_between(trial, least, TABLE_ROWS - 1);
    return trial_input(trial, index, count * sizeof *index);
}

static const float *random_floats(Trial *trial, size_t count)
{
    return trial_floats(trial, trial_numbers(trial, count, 1, FORMAT_F32), count);
}

void case_embed(Trial *trial, Shape shape)
{
    size_t width = shape.width, count = shape.rows * width;
    size_t terms = trial->timed ? MOST_TERMS : trial_between(trial, 1, MOST_TERMS);
    const float *table = random_floats(trial, TABLE_ROWS * width);
    const int32_t *index = random_index(trial, shape.rows * terms, -TABLE_ROWS / 4);
    float *out = trial_output(trial, NULL, count * sizeof *out);
    trial->flops = count * terms;
    for (Call call = {0}; trial_next(trial, &call, shape.rows);)
        trial->table->embed(out + call.first * width, table, index + call.first * terms, call.rows,
                            terms, shape.width);
    const float *sums = trial_read(trial, out, count, FORMAT_F32);
    trial_keep(trial, (Result){"sums", sums, count, tolerance_of(FORMAT_F32)});
}

void case_gather(Trial *trial, Shape shape)
{
    size_t width = shape.width, count = shape.rows * width;
    const float *in = random_floats(trial, TABLE_ROWS * width);
    const int32_t *index = random_index(trial, shape.rows, 0);
    float *out = trial_output(trial, NULL, count * sizeof *out);
    for (Call call = {0}; trial_next(trial, &call, shape.rows);)
        trial->table->gather(out + call.first * width, in, index + call.first, call.rows,
                             width * sizeof *out);
    trial_keep(trial, (Result){"rows", trial_read(trial, out, count, FORMAT_F32), count, 0});
}

void case_norm(Trial *trial, Shape shape)
{
    const float epsilon = 0.01F;
    Format format = trial->table->operand;
    size_t width = shape.width, count = shape.rows * width, size = format_size(format);
    float *values = trial_numbers(trial, count, 1, FORMAT_F32);
    // From rows that epsilon outweighs to rows that it cannot touch.
    for (size_t i = 0; i < count; i++)
        values[i] = ldexpf(values[i], (int)(i / width % 16) - 6);
    const float *in = trial_floats(trial, values, count), *gain = random_floats(trial, width);
    char *out = trial_output(trial, NULL, count * size);
    trial->flops = 4.0 * count;
    for (Call call = {0}; trial_next(trial, &call, shape.rows);)
        trial->table->norm(out + call.first * width * size, in + call.first * width, gain, epsilon,
                           call.rows, shape.width);
    const float *rows = trial_read(trial, out, count, format);
    trial_keep(trial, (Result){"rows", rows, count, tolerance_of(format)});
}

// An odd variant asks for float32.
void case_layer_norm(Trial *trial, Shape shape)
{
    Format format = shape.variant % 2 ? FORMAT_F32 : trial->table->operand;
    size_t width = shape.width, count = shape.rows * width, size = format_size(format);
    float *values = trial_numbers(trial, count, 1, FORMAT_F32);
    for (size_t i = 0; i < count; i++) // each row has its own mean and size
        values[i] = ldexpf(values[i] + (float)(i / width % 3), (int)(i / width % 16) - 6);
    const float *in = trial_floats(trial, values, count);
    LayerNorm norm = {random_floats(trial, width), .epsilon = 0.01F, shape.width};
    norm.bias = random_floats(trial, width);
    char *out = trial_output(trial, NULL, count * size);
    trial->flops = 7.0 * count;
    for (Call call = {0}; trial_next(trial, &call, shape.rows);)
        trial->table->layer_norm(out + call.first * width * size, format, in + call.first * width,
                                 &norm, call.rows);
    trial_keep(trial, (Result){"rows", trial_read(trial, out, count, format), count,
                               tolerance_of(format)});
}

// Elements with a deviation of at most `*size`, the whole range of int8 and f16's subnormal numbers
// among them.
static const void *random_elements(Trial *trial, size_t count, Format format, float *size)
{
    enum { F16_SIGN = 0x8000, F16_ONE = 0x3c00, I8_DEVIATION = 74 };
    *size = format == FORMAT_I8 ? I8_DEVIATION : format == FORMAT_F16 ? 0.25F : 1;
    if (format == FORMAT_F32 || format == FORMAT_BF16)
        return trial_encode(trial, trial_numbers(trial, count, 1, format), count, format);
    void *data = trial_host(trial, count, format_size(format));
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(&trial->random);
        if (format == FORMAT_I8)
            ((uint8_t *)data)[i] = (uint8_t)bits;
        else
            ((uint16_t *)data)[i] = (bits & F16_SIGN) | (bits >> 16) % F16_ONE;
    }
    return data;
}

// `*size` is the deviation that inputs need for products of unit size.
static Weights random_weights(Trial *trial, Shape shape, float *size)
{
    Weights weights = {shape.outputs, shape.width, shape.format, .exact = shape.exact};
    weights.data = random_elements(trial, (size_t)shape.outputs * shape.width, shape.format, size);
    *size = 1 / (*size * sqrtf(shape.width));
    if (trial->timed ? shape.format == FORMAT_I8 : trial_between(trial, 0, 2)) {
        float *scale = TRIAL_NEW(trial, float, shape.outputs);
        for (int o = 0; o < shape.outputs; o++)
            scale[o] = *size * (1 + random_uniform(&trial->random)) / 2;
        weights.scale = scale;
        *size = 1;
    }
    if (shape.biased || (shape.exact && trial_between(trial, 0, 2)))
        weights.bias = trial_numbers(trial, shape.outputs, 2, FORMAT_F32);
    return weights;
}

void case_linear(Trial *trial, Shape shape)
{
    Format in_format = shape.exact ? FORMAT_F32 : trial->table->operand;
    Format out_format = shape.epilogue == EPILOGUE_GELU ? in_format : FORMAT_F32;
    size_t in_row = shape.width * format_size(in_format), rows = shape.rows;
    size_t out_row = shape.outputs * format_size(out_format), count = rows * shape.outputs;

    float size = 0;
    Weights weights = random_weights(trial, shape, &size);
    Matrix *matrix = trial->table->pack(&weights);
    if (!matrix)
        trial_fail(trial, "no room for a matrix");
    float *values =
        trial_numbers(trial, rows * shape.width, size, shape.exact ? FORMAT_F32 : trial->operand);
    const char *in = trial_input(trial, trial_encode(trial, values, rows * shape.width, in_format),
                                 rows * in_row);
    float *before = shape.epilogue == EPILOGUE_ADD || shape.epilogue == EPILOGUE_ADD_SILU
                        ? trial_numbers(trial, count, 1, FORMAT_F32)
                        : NULL;
    char *out = trial_output(trial, before, rows * out_row);

    trial->flops = 2.0 * count * shape.width;
    for (Call call = {0}; trial_next(trial, &call, shape.rows);)
        trial->table->linear(out + call.first * out_row, in + call.first * in_row, matrix,
                             call.rows, shape.epilogue);
    const float *products = trial_read(trial, out, count, out_format);
    trial_keep(trial, (Result){"products", products, count,
                               tolerance_of(in_format) + level_tolerance(trial, shape)});
    trial->table->unpack(matrix);
}

NormGemmArgs random_normed_product(Trial *trial, Shape shape)
{
    const float epsilon = 0.1F;
    size_t count = (size_t)shape.rows * shape.width;
    float size = 0;
    Weights weights = random_weights(trial, shape, &size);
    Matrix *matrix = trial->table->pack(&weights);
    if (!matrix)
        trial_fail(trial, "no room for a matrix");
    float *values = trial_numbers(trial, count, 1, FORMAT_F32);
    for (size_t i = 0; i < count; i++)
        values[i] = ldexpf(values[i], (int)(i / shape.width % 8) - 2);
    const float *gain = trial_numbers(trial, shape.width, size, FORMAT_F32);
    trial->flops = 2.0 * count * shape.outputs;
    return (NormGemmArgs){trial_floats(trial, values, count),
                          trial_floats(trial, gain, shape.width),
                          matrix,
                          epsilon,
                          shape.rows,
                          shape.width,
                          trial_output(trial, NULL, count * format_size(trial->table->operand))};
}

NormGemmArgs normed_product_for(NormGemmArgs whole, Call call)
{
    whole.in += call.first * whole.width;
    whole.rows = call.rows;
    return whole;
}

void case_norm_mlp_up(Trial *trial, Shape shape)
{
    Format format = trial->table->operand;
    size_t count = (size_t)shape.rows * shape.outputs, row = shape.outputs * format_size(format);
    NormGemmArgs whole = random_normed_product(trial, shape);
    char *out = trial_output(trial, NULL, shape.rows * row);
    for (Call call = {0}; trial_next(trial, &call, shape.rows);) {
        NormGemmArgs part = normed_product_for(whole, call);
        trial->table->norm_mlp_up(trial->table, out + call.first * row, &part);
    }
    const float *products = trial_read(trial, out, count, format);
    trial_keep(trial, (Result){"products", products, count,
                               2 * (tolerance_of(format) + level_tolerance(trial, shape))});
    trial->table->unpack((Matrix *)whole.matrix);
}

typedef struct {
    const Kernels *table;
    NormGemmArgs product;
    float *out;
} Step;

static void queue_step(const void *arguments)
{
    const Step *step = arguments;
    stepwise_norm_gemm(step->table, step->out, &step->product, EPILOGUE_ADD);
}

// Often enough that a GPU records a graph and replays it. The kernels are short and each reads what
// the last one wrote, so this also tests dependent launches.
void case_repeat(Trial *trial, Shape shape)
{
    enum { TIMES = 8 };
    size_t count = (size_t)shape.rows * shape.outputs;
    Step step = {trial->table, random_normed_product(trial, shape)};
    step.out = trial_output(trial, TRIAL_NEW(trial, float, count), count * sizeof(float));
    for (int i = 0; i < TIMES; i++)
        trial->table->repeat(queue_step, &step, sizeof step);
    float *means = trial_read(trial, step.out, count, FORMAT_F32);
    for (size_t i = 0; i < count; i++)
        means[i] /= TIMES;
    trial_keep(trial, (Result){"means", means, count, tolerance_of(trial->table->operand)});
    trial->table->unpack((Matrix *)step.product.matrix);
}
