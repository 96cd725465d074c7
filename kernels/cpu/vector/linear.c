#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/formulas.h"
#include "kernels/cpu/vector/matrix.h"
#include "kernels/cpu/vector/quantize.h"
#include "kernels/cpu/vector/tuned.h"
#include "kernels/pool.h"

#include <stdalign.h>

enum {
    BLOCK_BYTES = 384 << 10, // of input rows, to stay in the L2 cache beside a strip of weights
    LEAST_BLOCK_ROWS = 16 * TILE_ROWS,
    DIRECT_ROWS = 2 * TILE_ROWS, // up to here, int8 is widened in registers as it is used
    QUANTIZED_ROWS = 32,
};

typedef struct {
    void *out;
    const Operand *in;
    const Matrix *matrix;
    int rows;
    Epilogue epilogue;
    int panels;
    int block_rows;  // when there are many rows
    int shares;      // when there are few
    Operand *strips; // one for each thread
    char *quantized; // the rows as integers, if the matrix takes those
    RowScale *scales;
} LinearJob;

INLINE void epilogue_vector(void *out, size_t at, VecF sum, Epilogue epilogue)
{
    if (epilogue == EPILOGUE_GELU)
        return operands_store((Operand *)out + at, gelu(sum));
    if (epilogue >= EPILOGUE_SILU)
        sum /= 1 + vec_exp(-sum);
    bool adds = epilogue == EPILOGUE_ADD || epilogue == EPILOGUE_ADD_SILU;
    vec_store((float *)out + at, adds ? vec_load((float *)out + at) + sum : sum);
}

// Only exact matrices, which are float32 throughout, can end within a vector.
static void epilogue_ragged(float *out, VecF sum, int count, Epilogue epilogue)
{
    float whole[LANES] = {0};
    memcpy(whole, out, count * sizeof *out);
    epilogue_vector(whole, 0, sum, epilogue);
    memcpy(out, whole, count * sizeof *out);
}

static void epilogue_tile(const LinearJob *job, const float *sums, int row, int rows, int column,
                          int columns)
{
    const Matrix matrix = *job->matrix;
    const Epilogue epilogue = job->epilogue;
    void *out = job->out;
    for (int c = 0; c < columns && column + c < matrix.outputs; c += LANES) {
        VecF scale = vec_load(matrix.scale + column + c);
        VecF bias = vec_load(matrix.bias + column + c);
        int left = matrix.outputs - column - c;
        for (size_t r = 0; r < (size_t)rows; r++) {
            VecF sum = vec_load(sums + r * PANEL + c) * scale + bias;
            size_t at = (row + r) * matrix.outputs + column + c;
            if (left < LANES)
                epilogue_ragged((float *)out + at, sum, left, epilogue);
            else
                epilogue_vector(out, at, sum, epilogue);
        }
    }
}

static const void *weights_at(const Matrix *matrix, int column)
{
    size_t at =
        (size_t)(column - column % PANEL) * matrix->inputs + (size_t)(column % PANEL) * PAIR;
    return (const char *)matrix->panels + at * (matrix->int8 ? 1 : sizeof(Operand));
}

// Multiplies rows `row` to `end` by `columns` columns of weights, and applies the epilogue.
INLINE void sweep(const LinearJob *job, const void *b, size_t b_stride, int row, int end,
                  int column, const int columns, TileOptions options)
{
    alignas(CACHE_LINE) float sums[TILE_ROWS * PANEL];
    size_t inputs = job->matrix->inputs;
    for (; row < end; row += TILE_ROWS) {
        int rows = least(TILE_ROWS, end - row);
        MicroTile product = {sums,     job->in + row * inputs, b, PANEL, inputs,
                             b_stride, (int)inputs / PAIR};
        multiply(product, rows, columns, options);
        epilogue_tile(job, sums, row, rows, column, columns);
    }
}

static void few_rows(void *context, int share, int thread)
{
    (void)thread;
    const LinearJob *job = context;
    int end = job->panels * (share + 1) / job->shares * PANEL;
    for (int column = job->panels * share / job->shares * PANEL; column < end; column += PANEL) {
        const void *b = weights_at(job->matrix, column);
        size_t stride = (size_t)PANEL * PAIR;
        if (job->matrix->int8)
            sweep(job, b, stride, 0, job->rows, column, PANEL, (TileOptions){.int8 = true});
        else
            sweep(job, b, stride, 0, job->rows, column, PANEL, (TileOptions){0});
    }
}

static void copy_strip(Operand *strip, const Matrix *matrix, int column)
{
    const void *from = weights_at(matrix, column);
    const bool int8 = matrix->int8;
    for (size_t i = 0, inputs = matrix->inputs; i < inputs; i += PAIR) {
        for (size_t c = 0; c < (size_t)STRIP * PAIR; c += (size_t)LANES * PAIR) {
            size_t at = i * PANEL + c;
            vec_store(strip + i * STRIP + c, int8 ? operands_widen((const int8_t *)from + at)
                                                  : vec_load((const Operand *)from + at));
        }
    }
}

static void many_rows(void *context, int index, int thread)
{
    const LinearJob *job = context;
    Operand *strip = job->strips + (size_t)thread * job->matrix->inputs * STRIP;
    int row = index / job->panels * job->block_rows;
    int end = least(row + job->block_rows, job->rows);
    int first = index % job->panels * PANEL;
    for (int column = first; column < least(first + PANEL, job->matrix->outputs); column += STRIP) {
        copy_strip(strip, job->matrix, column);
        sweep(job, strip, (size_t)STRIP * PAIR, row, end, column, STRIP, (TileOptions){0});
    }
}

static bool takes_shorts(const Matrix *matrix)
{
    return BLOCK_FLOAT && matrix->input_bytes == sizeof(int16_t);
}

static size_t quantized_row_bytes(const Matrix *matrix)
{
    return (size_t)matrix->inputs * matrix->input_bytes;
}

static void quantize_rows(void *context, int task, int thread)
{
    (void)thread;
    const LinearJob *job = context;
    int inputs = job->matrix->inputs;
    for (int r = task * QUANTIZED_ROWS; r < least((task + 1) * QUANTIZED_ROWS, job->rows); r++) {
        void *out = job->quantized + r * quantized_row_bytes(job->matrix);
        const Operand *in = job->in + (size_t)r * inputs;
        job->scales[r] = takes_shorts(job->matrix) ? quantize_to_shorts(out, in, inputs)
                                                   : quantize_to_bytes(out, in, inputs);
    }
}

INLINE void epilogue_integers(const LinearJob job, const float *sums, int row, int rows, int column,
                              const Epilogue epilogue)
{
    const Matrix matrix = *job.matrix;
    for (size_t r = 0; r < (size_t)rows; r++) {
        RowScale scales = job.scales[row + r];
        UNROLL for (int c = 0; c < PANEL; c += LANES)
        {
            VecF sum = __builtin_convertvector((Mask)vec_load(sums + r * PANEL + c), VecF);
            epilogue_vector(job.out, (row + r) * matrix.outputs + column + c,
                            sum * vec_load(matrix.scale + column + c) * scales.step +
                                vec_load(matrix.weight_sums + column + c) * scales.least +
                                vec_load(matrix.bias + column + c),
                            epilogue);
        }
    }
}

static void sweep_integers(const LinearJob *job, int row, int end, int column)
{
    alignas(CACHE_LINE) float sums[TILE_ROWS * PANEL];
    size_t row_bytes = quantized_row_bytes(job->matrix);
    for (; row < end; row += TILE_ROWS) {
        int rows = least(TILE_ROWS, end - row);
        MicroTile product = {sums,
                             (const Operand *)(job->quantized + row * row_bytes),
                             weights_at(job->matrix, column),
                             PANEL,
                             row_bytes / sizeof(Operand),
                             (size_t)PANEL * PAIR,
                             (int)row_bytes / QUAD};
        if (takes_shorts(job->matrix))
            multiply(product, rows, PANEL, (TileOptions){.shorts = true});
        else
            multiply(product, rows, PANEL, (TileOptions){.bytes = true});
        if (job->epilogue == EPILOGUE_GELU)
            epilogue_integers(*job, sums, row, rows, column, EPILOGUE_GELU);
        else
            epilogue_integers(*job, sums, row, rows, column,
                              job->epilogue == EPILOGUE_ADD ? EPILOGUE_ADD : EPILOGUE_STORE);
    }
}

// Few rows give each thread the same share of the weights every time, which its cache may keep.
static void integer_rows(void *context, int index, int thread)
{
    (void)thread;
    const LinearJob *job = context;
    int row = index / job->shares * job->block_rows, share = index % job->shares;
    for (int panel = job->panels * share / job->shares;
         panel < job->panels * (share + 1) / job->shares; panel++)
        sweep_integers(job, row, least(row + job->block_rows, job->rows), panel * PANEL);
}

// Blocks of equal size that fit the cache, and enough of them to occupy every thread.
static int choose_block_rows(const LinearJob *job)
{
    int fitting = BLOCK_BYTES / (job->matrix->inputs * (int)sizeof(Operand));
    int shared = job->rows / parts_of(2 * pool_threads(), job->panels);
    int size =
        least(fitting, shared) > LEAST_BLOCK_ROWS ? least(fitting, shared) : LEAST_BLOCK_ROWS;
    return parts_of(parts_of(job->rows, parts_of(job->rows, size)), TILE_ROWS) * TILE_ROWS;
}

static void multiply_integers(LinearJob *job)
{
    size_t bytes = job->rows * quantized_row_bytes(job->matrix);
    job->quantized =
        (char *)host_scratch((bytes + job->rows * sizeof(RowScale)) / pool_threads() + 1);
    if (!job->quantized)
        return;
    job->scales = (RowScale *)(job->quantized + bytes);
    job->block_rows = choose_block_rows(job);
    job->shares = job->rows <= DIRECT_ROWS ? least(job->panels, pool_threads()) : job->panels;
    pool_run(parts_of(job->rows, QUANTIZED_ROWS), quantize_rows, job);
    pool_run(parts_of(job->rows, job->block_rows) * job->shares, integer_rows, job);
}

void TUNED(linear)(void *out, const void *in, const Matrix *matrix, int rows, Epilogue epilogue)
{
    const Kernels *sibling = EXACT_SIBLING(matrix->exact);
    if (sibling)
        return sibling->linear(out, in, matrix, rows, epilogue);
    LinearJob job = {out, in, matrix, rows, epilogue, parts_of(matrix->outputs, PANEL)};
    if (HAS_INTEGERS && matrix->input_bytes)
        return multiply_integers(&job);
    if (rows <= DIRECT_ROWS) {
        job.shares = least(job.panels, pool_threads());
        return pool_run(job.shares, few_rows, &job);
    }
    job.block_rows = choose_block_rows(&job);
    job.strips = (Operand *)host_scratch(sizeof(Operand) * matrix->inputs * STRIP);
    if (job.strips)
        pool_run(parts_of(rows, job.block_rows) * job.panels, many_rows, &job);
}
