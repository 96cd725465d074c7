// Causal attention for training. A task is one head of one sequence, so no two add to the same sum.
#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/softmax.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

enum { PAGE = PAGE_TOKENS, MOST_PAGE_SIZE = PAGE * MOST_HEAD_SIZE };

_Static_assert((int)BLOCK_QUERIES == (int)PAGE, "a page of queries is one block");

// The arrays of all heads, or from `head_of` those of one, which start at its first row.
typedef struct {
    const Operand *qkv, *d_out;
    Operand *out, *d_qkv;
    float *log_sums;
    char *scratch;
    size_t scratch_bytes; // for each thread
    Sequences sequences;
    size_t width; // all heads together: from a query to its key, and on to its value
    int length;
} AttentionJob;

static AttentionJob head_of(const AttentionJob *all, int task, int thread)
{
    AttentionJob job = *all;
    const Sequences *s = &all->sequences;
    size_t head = task % s->heads, first = s->starts[task / s->heads];
    size_t at = first * job.width + head * s->head_size;
    job.out += at;
    job.qkv += at + 2 * first * job.width;
    job.log_sums += head * s->rows + first;
    job.scratch += thread * job.scratch_bytes;
    job.length = s->starts[task / s->heads + 1] - (int)first;
    return job;
}

static void run_heads(AttentionJob job, PoolTask task, size_t token_bytes)
{
    const Sequences *s = &job.sequences;
    job.width = (size_t)s->heads * s->head_size;
    job.scratch_bytes = token_bytes * PAGE * parts_of(s->longest, PAGE);
    job.scratch = host_scratch(job.scratch_bytes);
    if (job.scratch)
        pool_run(s->count * s->heads, task, &job);
}

// Packs a page's rows for a product that sums within each row, as a page of the cache holds keys.
static void pack_as_keys(Operand *to, const Operand *from, size_t stride, int count, int size)
{
    TUNED(pack_slab)(to, PAGE, (Slab){from, stride, SUMMED_ALONG, size, count});
}

// And for one that sums over the rows.
static void pack_as_values(Operand *to, const Operand *from, size_t stride, int count, int size)
{
    TUNED(pack_slab)(to, size, (Slab){from, stride, SUMMED_DOWN, count, size});
}

INLINE void attend_head(const AttentionJob job, const int size)
{
    Operand *pages = (Operand *)job.scratch;
    size_t stride = 3 * job.width;
    OnlineSoftmax softmax;
    for (size_t first = 0; first < (size_t)job.length; first += PAGE) {
        int count = least(PAGE, job.length - (int)first);
        const Operand *queries = job.qkv + first * stride;
        Operand *page = pages + first * 2 * size;
        pack_as_keys(page, queries + job.width, stride, count, size);
        pack_as_values(page + (size_t)PAGE * size, queries + 2 * job.width, stride, count, size);
        softmax_start(&softmax, queries, stride, count, size);
        for (size_t seen = 0; seen <= first; seen += PAGE) {
            Visit visit = {.count = count, .high = (int)(first - seen) + 1, .high_step = 1};
            softmax_visit(&softmax, &visit, pages + seen * 2 * size, 0, size);
        }
        softmax_finish(&softmax, job.out + first * job.width, job.width, count, size);
        for (int r = 0; r < count; r++)
            job.log_sums[first + r] = softmax.reference[r] + log2f(vec_total(softmax.mass[r]));
    }
}

static void attend_task(void *context, int task, int thread)
{
    AttentionJob job = head_of(context, task, thread);
    if (job.sequences.head_size == MOST_HEAD_SIZE)
        attend_head(job, MOST_HEAD_SIZE);
    else
        attend_head(job, MOST_HEAD_SIZE / 2);
}

void TUNED(train_attend)(void *out, float *log_sums, const void *qkv, const Sequences *sequences)
{
    AttentionJob job = {.qkv = qkv, .out = out, .log_sums = log_sums, .sequences = *sequences};
    run_heads(job, attend_task, 2 * sizeof(Operand) * sequences->head_size);
}

// Going backward, each page of keys meets every page of queries from its own on. Their scores are
// laid out [key][query].

typedef struct {
    int count;
    float *log_sums;
    float *delta; // d_out . out: the mean of the weights' gradients, under those weights
    Operand *queries_as_keys, *d_out_as_keys, *queries_as_values, *d_out_as_values;
    float *d_queries;
} QueryPage;

static size_t query_bytes(int size)
{
    return (2 + size) * sizeof(float) + 4 * sizeof(Operand) * size;
}

INLINE QueryPage query_page(const AttentionJob *job, int first, const int size)
{
    float *floats = (float *)(job->scratch + first * query_bytes(size));
    Operand *operands = (Operand *)(floats + (size_t)2 * PAGE);
    size_t part = (size_t)PAGE * size;
    return (QueryPage){least(PAGE, job->length - first),
                       floats,
                       floats + PAGE,
                       operands,
                       operands + part,
                       operands + 2 * part,
                       operands + 3 * part,
                       (float *)(operands + 4 * part)};
}

// Queries past the sequence's end are zeros with no gradient, so they add nothing to any sum.
static void prepare_queries(const AttentionJob *job, size_t first, int size)
{
    QueryPage page = query_page(job, (int)first, size);
    const Operand *queries = job->qkv + first * 3 * job->width;
    const Operand *d_out = job->d_out + first * job->width, *out = job->out + first * job->width;
    pack_as_keys(page.queries_as_keys, queries, 3 * job->width, page.count, size);
    pack_as_keys(page.d_out_as_keys, d_out, job->width, page.count, size);
    pack_as_values(page.queries_as_values, queries, 3 * job->width, page.count, size);
    pack_as_values(page.d_out_as_values, d_out, job->width, page.count, size);
    memset(page.d_queries, 0, sizeof(float) * page.count * size);
    for (size_t r = 0; r < PAGE; r++) {
        bool real = r < (size_t)page.count;
        VecF sum = {0};
        for (size_t i = r * job->width; real && i < r * job->width + size; i += LANES)
            sum += operands_load(d_out + i) * operands_load(out + i);
        page.delta[r] = vec_total(sum);
        page.log_sums[r] = real ? job->log_sums[first + r] : 0;
    }
}

typedef struct {
    alignas(CACHE_LINE) float d_keys[MOST_PAGE_SIZE], d_values[MOST_PAGE_SIZE];
    Operand keys[MOST_PAGE_SIZE], values[MOST_PAGE_SIZE], keys_as_values[MOST_PAGE_SIZE];
    // With the queries at hand. `d_scores` lacks its factor of ln 2.
    Operand weights[PAGE * PAGE], d_scores[PAGE * PAGE], d_scores_packed[PAGE * PAGE];
    int count;
} KeyPage;

static void prepare_keys(KeyPage *page, const AttentionJob *job, size_t first, size_t size)
{
    const Operand *keys = job->qkv + (first * 3 + 1) * job->width;
    page->count = least(PAGE, job->length - (int)first);
    for (size_t r = 0; r < (size_t)page->count; r++) {
        memcpy(page->keys + r * size, keys + r * 3 * job->width, size * sizeof *keys);
        memcpy(page->values + r * size, keys + (r * 3 + 1) * job->width, size * sizeof *keys);
    }
    pack_as_values(page->keys_as_values, page->keys, size, page->count, (int)size);
    memset(page->d_keys, 0, sizeof(float) * page->count * size);
    memset(page->d_values, 0, sizeof(float) * page->count * size);
}

// Fills in the weights and the scores' gradients of a few keys.
INLINE void weigh_keys(KeyPage *page, const QueryPage queries, size_t key, bool diagonal,
                       const int size)
{
    alignas(CACHE_LINE) float scores[TILE_ROWS][PAGE], d_weights[TILE_ROWS][PAGE];
    int rows = least(TILE_ROWS, page->count - (int)key);
    multiply((MicroTile){scores[0], page->keys + key * size, queries.queries_as_keys, PAGE, size,
                         (size_t)PAGE * PAIR, size / PAIR},
             rows, PANEL, (TileOptions){0});
    multiply((MicroTile){d_weights[0], page->values + key * size, queries.d_out_as_keys, PAGE, size,
                         (size_t)PAGE * PAIR, size / PAIR},
             rows, PANEL, (TileOptions){0});
    for (int r = 0; diagonal && r < rows; r++)
        mask_outside(scores[r], (int)key + r, PAGE);
    for (int i = 0; i < PAGE; i += LANES) {
        VecF log_sums = vec_load(queries.log_sums + i), delta = vec_load(queries.delta + i);
        for (int r = 0; r < rows; r++) {
            VecF weight = vec_exp2(vec_load(scores[r] + i) - log_sums, ROUGH);
            operands_store(page->weights + (key + r) * PAGE + i, weight);
            operands_store(page->d_scores + (key + r) * PAGE + i,
                           weight * (vec_load(d_weights[r] + i) - delta));
        }
    }
}

// sums [rows][size] += a [rows][depth] times b, which is packed as values. Rows of `a`, or if it is
// packed its steps, are PAGE long.
INLINE void add_product(float *sums, const Operand *a, bool a_packed, const Operand *b, int rows,
                        int depth, const int size)
{
    for (size_t column = 0; column < (size_t)size; column += PANEL)
        for (size_t r = 0; r < (size_t)rows; r += TILE_ROWS)
            multiply((MicroTile){sums + r * size + column, a + r * (a_packed ? PAIR : PAGE),
                                 b + column * PAIR, size, a_packed ? PAGE * PAIR : PAGE,
                                 (size_t)size * PAIR, parts_of(depth, PAIR)},
                     least(TILE_ROWS, rows - (int)r), PANEL,
                     (TileOptions){.accumulate = true, .a_packed = a_packed});
}

INLINE void backward_page_pair(KeyPage *page, const QueryPage queries, bool diagonal,
                               const int size)
{
    for (int key = 0; key < page->count; key += TILE_ROWS)
        weigh_keys(page, queries, key, diagonal, size);
    add_product(page->d_values, page->weights, false, queries.d_out_as_values, page->count,
                queries.count, size);
    add_product(page->d_keys, page->d_scores, false, queries.queries_as_values, page->count,
                queries.count, size);
    pack_as_values(page->d_scores_packed, page->d_scores, PAGE, page->count, PAGE);
    add_product(queries.d_queries, page->d_scores_packed, true, page->keys_as_values, queries.count,
                page->count, size);
}

static void store_rows(Operand *to, size_t stride, const float *sums, float scale, int count,
                       size_t size)
{
    for (size_t r = 0; r < (size_t)count; r++)
        for (size_t i = 0; i < size; i += LANES)
            operands_store(to + r * stride + i, vec_load(sums + r * size + i) * scale);
}

INLINE void attend_head_backward(const AttentionJob *job, const int size)
{
    KeyPage page;
    size_t stride = 3 * job->width;
    for (int first = 0; first < job->length; first += PAGE)
        prepare_queries(job, first, size);
    for (int first = 0; first < job->length; first += PAGE) {
        prepare_keys(&page, job, first, size);
        for (int later = first; later < job->length; later += PAGE)
            backward_page_pair(&page, query_page(job, later, size), later == first, size);
        Operand *to = job->d_qkv + first * stride;
        store_rows(to, stride, query_page(job, first, size).d_queries, M_LN2, page.count, size);
        store_rows(to + job->width, stride, page.d_keys, M_LN2, page.count, size);
        store_rows(to + 2 * job->width, stride, page.d_values, 1, page.count, size);
    }
}

static void attend_backward_task(void *context, int task, int thread)
{
    const AttentionJob *all = context;
    AttentionJob job = head_of(all, task, thread);
    job.d_qkv += job.qkv - all->qkv;
    job.d_out += job.out - all->out;
    if (job.sequences.head_size == MOST_HEAD_SIZE)
        attend_head_backward(&job, MOST_HEAD_SIZE);
    else
        attend_head_backward(&job, MOST_HEAD_SIZE / 2);
}

void TUNED(train_attend_backward)(void *d_qkv, const void *d_out, const void *out,
                                  const float *log_sums, const void *qkv,
                                  const Sequences *sequences)
{
    AttentionJob job = {
        qkv, d_out, (Operand *)out, d_qkv, (float *)log_sums, .sequences = *sequences};
    run_heads(job, attend_backward_task, query_bytes(sequences->head_size));
}
