// GEMMs of any shape. Each task makes one block of the result, BLOCK_DEPTH of the depth at a time,
// so each sum is taken in one order however the blocks fall.
#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/tile.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

#include <stdalign.h>

// A block's sums and BLOCK_DEPTH of both its operands stay in the L2 cache together.
enum {
    BAND = 48, // rows of `a` that are packed together: whole tiles and whole vectors
    BLOCK_ROWS = 8 * BAND,
    BLOCK_COLUMNS = 6 * PANEL,
    BLOCK_DEPTH = MOST_SLAB_DEPTH,
    PACKED_DEPTH = (BLOCK_FLOAT + BLOCK_DEPTH / STEP_DEPTH) * PAIR, // the operands that it takes
    TASKS_PER_THREAD = 2,
};

typedef struct {
    alignas(CACHE_LINE) float sums[BLOCK_ROWS * BLOCK_COLUMNS]; // strip after strip
    Operand a[BLOCK_ROWS * PACKED_DEPTH];
    Operand b[STRIP * PACKED_DEPTH];
} Scratch;

typedef struct {
    GemmArgs p; // with every stride stated
    int block_rows, block_columns;
    int down, across; // blocks in a matrix
    bool pack_a;
    Scratch *scratch;
} GemmJob;

typedef struct {
    size_t matrix;
    int row, rows, column, columns, k, depth;
} GemmBlock;

static Slab slab_of(const Operand *matrix, size_t stride, Summed summed, const GemmBlock *block,
                    size_t first, int count)
{
    size_t at = summed == SUMMED_DOWN ? block->k * stride + first : first * stride + block->k;
    return (Slab){matrix + at, stride, summed, block->depth, count};
}

static Slab a_slab(const GemmArgs *p, const GemmBlock *block, int row, int count)
{
    return slab_of((const Operand *)p->a.data + block->matrix * p->rows * p->depth, p->a.stride,
                   p->a.transposed ? SUMMED_DOWN : SUMMED_ALONG, block, block->row + row, count);
}

static Slab b_slab(const GemmArgs *p, const GemmBlock *block, int column, int count)
{
    return slab_of((const Operand *)p->b.data + block->matrix * p->depth * p->columns, p->b.stride,
                   p->b.transposed ? SUMMED_ALONG : SUMMED_DOWN, block, block->column + column,
                   count);
}

INLINE void epilogue_as(const GemmArgs p, const float *sums, size_t first_row, int rows, int column,
                        const int columns, const Format format)
{
    for (size_t r = 0; r < (size_t)rows; r++) {
        UNROLL for (int c = 0; c < columns; c += LANES)
        {
            size_t at = (first_row + r) * p.stride + column + c, left = columns - c;
            VecF sum = vec_load(sums + r * STRIP + c) * p.scale;
            if (p.addend)
                sum += numbers_load(p.addend, format, at, left) * p.keep;
            if (p.bias)
                sum += numbers_load(p.bias, FORMAT_F32, column + c, left);
            numbers_store(p.out, format, at, left, sum);
        }
    }
}

static void epilogue_tile(const GemmArgs *p, const float *sums, size_t row, int rows, int column)
{
    if (p->columns - column < STRIP)
        epilogue_as(*p, sums, row, rows, column, p->columns - column, p->format);
    else if (PAIR == 2 && p->format == FORMAT_BF16)
        epilogue_as(*p, sums, row, rows, column, STRIP, FORMAT_BF16);
    else
        epilogue_as(*p, sums, row, rows, column, STRIP, FORMAT_F32);
}

// Multiplies all the block's rows by the strip at `column` within it, which is packed.
INLINE void sweep(const GemmJob *job, const GemmBlock *block, Scratch *scratch, int column,
                  TileOptions options)
{
    const GemmArgs *p = &job->p;
    options.factors = true;
    const Operand *rows_of_a = a_slab(p, block, 0, block->rows).data;
    bool whole = block->depth == p->depth, last = block->k + block->depth == p->depth;
    for (int r = 0; r < block->rows; r += TILE_ROWS) {
        int rows = least(TILE_ROWS, block->rows - r);
        size_t packed = (size_t)(r - r % BAND) * PACKED_DEPTH + (size_t)(r % BAND) * PAIR;
        MicroTile tile = {
            .c = scratch->sums + (whole ? 0 : (size_t)column * block->rows + (size_t)r * STRIP),
            .a = options.a_packed ? scratch->a + packed : rows_of_a + (size_t)r * p->a.stride,
            .b = scratch->b,
            .c_stride = STRIP,
            .a_stride = options.a_packed ? BAND * PAIR : p->a.stride,
            .b_stride = (size_t)STRIP * PAIR,
            .steps = steps_of(block->depth)};
        multiply(tile, rows, STRIP, options);
        if (last)
            epilogue_tile(p, tile.c, block->matrix * p->rows + block->row + r, rows,
                          block->column + column);
    }
}

static void multiply_depth_block(const GemmJob *job, const GemmBlock *block, Scratch *scratch)
{
    for (int r = 0; job->pack_a && r < block->rows; r += BAND) {
        Slab band = a_slab(&job->p, block, r, least(BAND, block->rows - r));
        TUNED(pack_slab)(scratch->a + (size_t)r * PACKED_DEPTH, BAND, band);
    }
    for (int c = 0; c < block->columns; c += STRIP) {
        Slab strip = b_slab(&job->p, block, c, least(STRIP, block->columns - c));
        TUNED(pack_slab)(scratch->b, STRIP, strip);
        if (job->pack_a && block->k)
            sweep(job, block, scratch, c, (TileOptions){.a_packed = true, .accumulate = true});
        else if (job->pack_a)
            sweep(job, block, scratch, c, (TileOptions){.a_packed = true});
        else if (block->k)
            sweep(job, block, scratch, c, (TileOptions){.accumulate = true});
        else
            sweep(job, block, scratch, c, (TileOptions){0});
    }
}

static void multiply_block(void *context, int task, int thread)
{
    const GemmJob *job = context;
    GemmBlock block = {.matrix = task / job->across / job->down,
                       .row = task / job->across % job->down * job->block_rows,
                       .column = task % job->across * job->block_columns};
    block.rows = least(job->block_rows, job->p.rows - block.row);
    block.columns = least(job->block_columns, job->p.columns - block.column);
    for (; block.k < job->p.depth; block.k += BLOCK_DEPTH) {
        block.depth = least(BLOCK_DEPTH, job->p.depth - block.k);
        multiply_depth_block(job, &block, job->scratch + thread);
    }
}

// The size, in whole steps, that cuts `count` into at most `parts` nearly equal blocks.
static int even_size(int count, int parts, int step)
{
    return parts_of(parts_of(count, parts), step) * step;
}

// Blocks as large as fit, cut smaller while threads would be idle.
static void choose_blocks(GemmJob *job)
{
    const GemmArgs *p = &job->p;
    int down = parts_of(p->rows, BLOCK_ROWS), across = parts_of(p->columns, BLOCK_COLUMNS);
    int wanted = pool_threads() > 1 ? TASKS_PER_THREAD * pool_threads() : 1;
    for (;;) {
        job->block_rows = even_size(p->rows, down, BAND);
        job->block_columns = even_size(p->columns, across, PANEL);
        if (p->batch * down * across >= wanted)
            break;
        if (job->block_columns > PANEL && job->block_columns >= job->block_rows)
            across++;
        else
            down++;
    }
    job->down = parts_of(p->rows, job->block_rows);
    job->across = parts_of(p->columns, job->block_columns);
}

void TUNED(train_gemm)(const GemmArgs *product)
{
    GemmJob job = {*product,
                   .pack_a = BLOCK_FLOAT || product->a.transposed || product->depth % PAIR};
    GemmArgs *p = &job.p;
    p->a.stride = operand_stride(p->a, p->rows, p->depth);
    p->b.stride = operand_stride(p->b, p->depth, p->columns);
    p->stride = p->stride ? p->stride : p->columns;
    p->batch = p->batch > 1 ? p->batch : 1;
    choose_blocks(&job);
    job.scratch = (Scratch *)host_scratch(sizeof(Scratch));
    if (job.scratch)
        pool_run(p->batch * job.down * job.across, multiply_block, &job);
}
