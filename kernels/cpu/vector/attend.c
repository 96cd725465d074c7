// Attention, a page and a few queries at a time, with a running softmax.
#include "kernels/cpu/vector/tile.h"
#include "kernels/cpu/vector/tuned.h"
#include "kernels/pool.h"

#include <stdalign.h>

_Static_assert((int)PAGE_TOKENS == (int)PANEL, "a page's keys are one panel");

enum { MOST_HEAD_SIZE = 128, PAGE_VECTORS = PAGE_TOKENS / LANES };

// Weights are taken against a reference score that moves only when a score passes it by this many
// powers of two. That spares nearly all horizontal maxima and rescaling, and loses nothing.
static const float HEADROOM = 24;
static const float NO_SCORE_YET = -1e20F;
static const float HIDDEN = -1e30F;

typedef struct {
    Operand *out;
    const Operand *queries;
    const QueryBlock *blocks;
    int block_count;
    const Visit *visits;
    Heads heads;
} Attention;

// The softmax so far of a block's queries, for one head.
typedef struct {
    alignas(CACHE_LINE) float sums[BLOCK_QUERIES * MOST_HEAD_SIZE];
    Operand queries[BLOCK_QUERIES * MOST_HEAD_SIZE];
    Vec mass[BLOCK_QUERIES];
    float reference[BLOCK_QUERIES];
} Running;

static void raise_reference(Running *running, int row, float reference, int size)
{
    Vec factor = vec_exp2(vec_splat(running->reference[row] - reference), false);
    running->reference[row] = reference;
    running->mass[row] *= factor;
    for (int i = row * size; i < (row + 1) * size; i += LANES)
        vec_store(running->sums + i, vec_load(running->sums + i) * factor);
}

static void hide_outside(float *scores, int low, int high)
{
    for (int i = 0; i < PAGE_TOKENS; i += LANES) {
        Vec slot = vec_lanes() + (float)i;
        Mask seen = (slot >= (float)low) & (slot < (float)high);
        vec_store(scores + i, vec_select(seen, vec_load(scores + i), vec_splat(HIDDEN)));
    }
}

INLINE void weigh(Operand *weights, const float *scores, Running *running, int row, int size)
{
    Vec top = vec_load(scores);
    UNROLL for (int i = LANES; i < PAGE_TOKENS; i += LANES)
    {
        top = vec_max(top, vec_load(scores + i));
    }
    if (vec_any_above(top, vec_splat(running->reference[row] + HEADROOM)))
        raise_reference(running, row, vec_largest(top), size);
    float reference = running->reference[row];
    Vec mass = running->mass[row];
    UNROLL for (int i = 0; i < PAGE_TOKENS; i += LANES)
    {
        Vec weight = vec_exp2(vec_load(scores + i) - reference, ROUGH);
        mass += weight;
        operands_store(weights + i, weight);
    }
    running->mass[row] = mass;
}

// Queries `row` to `row + rows` of the block, which are the visit's from `i` on.
INLINE void visit_tile(Running *running, const Visit *visit, const Operand *keys, int i, int row,
                       int rows, const int size)
{
    int low = visit->low + i * visit->low_step;
    int high = visit->high + i * visit->high_step;
    int last_low = low + (rows - 1) * visit->low_step;
    int begin = low < 0 ? 0 : low - low % PAIR;
    int end = least(PAGE_TOKENS, high + (rows - 1) * visit->high_step);
    if (begin >= end)
        return;

    alignas(CACHE_LINE) float scores[TILE_ROWS][PAGE_TOKENS];
    alignas(CACHE_LINE) Operand weights[TILE_ROWS][PAGE_TOKENS];
    size_t at = (size_t)row * size;
    multiply((Product){scores[0], running->queries + at, keys, PAGE_TOKENS, size,
                       (size_t)PAGE_TOKENS * PAIR, size / PAIR},
             rows, PANEL, (Manner){0});
    for (int r = 0; (last_low > 0 || high < PAGE_TOKENS) && r < rows; r++)
        hide_outside(scores[r], low + r * visit->low_step, high + r * visit->high_step);
    for (int r = 0; r < rows; r++)
        weigh(weights[r], scores[r], running, row + r, size);
    const Operand *values = keys + (size_t)(PAGE_TOKENS + begin) * size;
    for (size_t column = 0; column < (size_t)size; column += PANEL)
        multiply((Product){running->sums + at + column, weights[0] + begin, values + column * PAIR,
                           size, PAGE_TOKENS, (size_t)size * PAIR, parts_of(end - begin, PAIR)},
                 rows, PANEL, (Manner){.accumulate = true});
}

INLINE void attend_head(const Attention *job, QueryBlock block, int head, const int size)
{
    Running running;
    size_t width = (size_t)job->heads.heads * size;
    size_t first = block.first * width + (size_t)head * size;
    memset(running.sums, 0, sizeof(float) * block.count * size);
    for (size_t r = 0; r < (size_t)block.count; r++) {
        memcpy(running.queries + r * size, job->queries + first + r * width,
               sizeof(Operand) * size);
        running.mass[r] = (Vec){0};
        running.reference[r] = NO_SCORE_YET;
    }
    for (int v = 0; v < block.visits; v++) {
        const Visit *visit = &job->visits[block.first_visit + v];
        const Operand *keys = page_keys(visit->page, job->heads, head);
        for (int i = 0; i < visit->count; i += TILE_ROWS)
            visit_tile(&running, visit, keys, i, visit->first - block.first + i,
                       least(TILE_ROWS, visit->count - i), size);
    }
    for (size_t r = 0; r < (size_t)block.count; r++) {
        float scale = 1 / vec_total(running.mass[r]);
        for (int i = 0; i < size; i += LANES)
            operands_store(job->out + first + r * width + i,
                           vec_load(running.sums + r * size + i) * scale);
    }
}

// One head at a time keeps its pages in the cache; later blocks see more, so they go first.
static void attend_task(void *context, int index, int thread)
{
    (void)thread;
    const Attention *job = context;
    QueryBlock block = job->blocks[job->block_count - 1 - index % job->block_count];
    if (job->heads.head_size == MOST_HEAD_SIZE)
        attend_head(job, block, index / job->block_count, MOST_HEAD_SIZE);
    else
        attend_head(job, block, index / job->block_count, MOST_HEAD_SIZE / 2);
}

void TUNED(attend)(void *out, const void *queries, const QueryBlock *blocks, int block_count,
                   const Visit *visits, Heads heads)
{
    Attention job = {out, queries, blocks, block_count, visits, heads};
    pool_run(block_count * heads.heads, attend_task, &job);
}
