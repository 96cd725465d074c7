// Attention for training, of causal sequences and of fans. A task is one head of one of those, so
// no two add to the same sum.
#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/softmax.h"
#include "kernels/cpu/vector/train.h"
#include "kernels/pool.h"

enum { PAGE = PAGE_TOKENS, MOST_PAGE_SIZE = PAGE * MOST_HEAD_SIZE };

_Static_assert((int)BLOCK_QUERIES == (int)PAGE, "a page of queries is one block");

// The arrays of all heads, or from `rows_of` those of one, which start at some row.
typedef struct {
    const Operand *qkv, *d_out;
    Operand *out, *d_qkv;
    float *log_sums;
    Sequences sequences;
    const Fan *fans; // if set, these are the tasks, and `sequences` gives only the sizes
    char *scratch;
    size_t scratch_bytes; // for each thread
    size_t width;         // all heads together: from a query to its key, and on to its value
    size_t sums_step;     // from one row's log sum to the next
    int length;
} AttentionJob;

// One head's queries, and for a fan the prefix that they all see.
typedef struct {
    AttentionJob own, prefix;
} Head;

static AttentionJob rows_of(const AttentionJob *all, size_t head, size_t first, int count,
                            int thread)
{
    AttentionJob job = *all;
    size_t at = first * job.width + head * job.sequences.head_size;
    job.out += at;
    job.qkv += at + 2 * first * job.width;
    if (job.d_out) {
        job.d_out += at;
        job.d_qkv += at + 2 * first * job.width;
    }
    job.log_sums += first * job.sums_step + head * (job.fans ? 1 : job.sequences.rows);
    job.scratch += thread * job.scratch_bytes;
    job.length = count;
    return job;
}

static Head head_of(const AttentionJob *all, int task, int thread)
{
    int head = task % all->sequences.heads, index = task / all->sequences.heads;
    const int32_t *starts = all->sequences.starts;
    Fan fan = all->fans ? all->fans[index]
                        : (Fan){.first = starts[index], starts[index + 1] - starts[index]};
    return (Head){rows_of(all, head, fan.first, fan.rows, thread),
                  rows_of(all, head, fan.prefix, fan.prefix_rows, thread)};
}

static void run_heads(AttentionJob job, PoolTask task, size_t token_bytes)
{
    const Sequences *s = &job.sequences;
    job.width = (size_t)s->heads * s->head_size;
    job.sums_step = job.fans ? s->heads : 1;
    job.scratch_bytes = token_bytes * PAGE * parts_of(s->longest, PAGE);
    job.scratch = host_scratch(job.scratch_bytes);
    if (job.scratch)
        pool_run(s->count * s->heads, task, &job);
}

// The longest has room for a prefix and its fan, each in whole pages.
static Sequences sizes_of(const Fans *fans)
{
    Sequences sizes = {.count = fans->count, .heads = fans->heads, .head_size = fans->head_size};
    for (const Fan *fan = fans->fans; fan < fans->fans + fans->count; fan++)
        if (fan->prefix_rows + fan->rows + PAGE > sizes.longest)
            sizes.longest = fan->prefix_rows + fan->rows + PAGE;
    return sizes;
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

// The keys and values of a page of rows, as the cache holds them.
static void pack_page(Operand *page, const AttentionJob *job, size_t first, int size)
{
    size_t stride = 3 * job->width;
    const Operand *keys = job->qkv + first * stride + job->width;
    int count = least(PAGE, job->length - (int)first);
    pack_as_keys(page, keys, stride, count, size);
    Operand *values = page_values(page, size);
#if BLOCK_FLOAT
    memset(values, 0, sizeof(float) * PAGE); // the scales of slots that stay empty
    for (int slot = 0; slot < count; slot++)
        put_value(values, slot, keys + job->width + slot * stride, size);
#else
    pack_as_values(values, keys + job->width, stride, count, size);
#endif
}

INLINE void attend_head(const Head *head, const int size)
{
    const AttentionJob job = head->own;
    size_t shared = head->prefix.length;
    Operand *prefix = (Operand *)job.scratch;
    Operand *pages = prefix + (size_t)parts_of((int)shared, PAGE) * PAGE * 2 * size;
    OnlineSoftmax softmax;
    for (size_t first = 0; first < shared; first += PAGE)
        pack_page(prefix + first * 2 * size, &head->prefix, first, size);
    for (size_t first = 0; first < (size_t)job.length; first += PAGE) {
        int count = least(PAGE, job.length - (int)first);
        pack_page(pages + first * 2 * size, &job, first, size);
        softmax_start(&softmax, job.qkv + first * 3 * job.width, 3 * job.width, count, size);
        for (size_t seen = 0; seen < shared; seen += PAGE)
            softmax_visit(&softmax, &(Visit){.count = count, .high = (int)(shared - seen)},
                          prefix + seen * 2 * size, 0, size);
        for (size_t seen = job.fans ? first : 0; seen <= first; seen += PAGE) {
            Visit visit = {.count = count,
                           .low_step = job.fans != NULL,
                           .high = (int)(first - seen) + 1,
                           .high_step = 1};
            softmax_visit(&softmax, &visit, pages + seen * 2 * size, 0, size);
        }
        softmax_finish(&softmax, job.out + first * job.width, job.width, count, size);
        for (int r = 0; r < count; r++)
            job.log_sums[(first + r) * job.sums_step] =
                softmax.reference[r] + log2f(vec_total(softmax.mass[r]));
    }
}

static void attend_task(void *context, int task, int thread)
{
    Head head = head_of(context, task, thread);
    if (head.own.sequences.head_size == MOST_HEAD_SIZE)
        attend_head(&head, MOST_HEAD_SIZE);
    else
        attend_head(&head, MOST_HEAD_SIZE / 2);
}

void TUNED(train_attend)(void *out, float *log_sums, const void *qkv, const Sequences *sequences)
{
    AttentionJob job = {.qkv = qkv, .out = out, .log_sums = log_sums, *sequences};
    run_heads(job, attend_task, 2 * sizeof(Operand) * sequences->head_size);
}

void TUNED(train_attend_fans)(void *out, float *log_sums, const void *qkv, const Fans *fans)
{
    AttentionJob job = {.qkv = qkv, .out = out, .log_sums = log_sums, sizes_of(fans), fans->fans};
    run_heads(job, attend_task, 2 * sizeof(Operand) * fans->head_size);
}

// Going backward, each page of keys meets every page of queries that sees it. Their scores are laid
// out [key][query].

// Which queries of a page see a key: all, those from the key's own row on, or that row's alone.
typedef enum { SEEN_BY_ALL, SEEN_FROM_OWN, SEEN_BY_OWN } Sight;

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

// Queries past the sequence's end are zeros with no weights, so they add nothing to any sum.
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
        page.log_sums[r] = real ? job->log_sums[(first + r) * job->sums_step] : -MASKED;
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
        factor_row(page->keys + r * size, keys + r * 3 * job->width, (int)size);
        factor_row(page->values + r * size, keys + (r * 3 + 1) * job->width, (int)size);
    }
    pack_as_values(page->keys_as_values, keys, 3 * job->width, page->count, (int)size);
    memset(page->d_keys, 0, sizeof(float) * page->count * size);
    memset(page->d_values, 0, sizeof(float) * page->count * size);
}

// Fills in the weights and the scores' gradients of a few keys.
INLINE void weigh_keys(KeyPage *page, const QueryPage queries, size_t key, Sight sight,
                       const int size)
{
    alignas(CACHE_LINE) float scores[TILE_ROWS][PAGE], d_weights[TILE_ROWS][PAGE];
    int rows = least(TILE_ROWS, page->count - (int)key);
    multiply((MicroTile){scores[0], page->keys + key * size, queries.queries_as_keys, PAGE, size,
                         (size_t)PAGE * PAIR, steps_of(size)},
             rows, PANEL, (TileOptions){.factors = true});
    multiply((MicroTile){d_weights[0], page->values + key * size, queries.d_out_as_keys, PAGE, size,
                         (size_t)PAGE * PAIR, steps_of(size)},
             rows, PANEL, (TileOptions){.factors = true});
    for (int r = 0; sight != SEEN_BY_ALL && r < rows; r++)
        mask_outside(scores[r], (int)key + r, sight == SEEN_BY_OWN ? (int)key + r + 1 : PAGE);
    for (int i = 0; i < PAGE; i += LANES) {
        VecF log_sums = vec_load(queries.log_sums + i), delta = vec_load(queries.delta + i);
        for (int r = 0; r < rows; r++) {
            VecF weight = vec_exp2(vec_load(scores[r] + i) - log_sums, ROUGH_WEIGHTS);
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
                                 (size_t)size * PAIR, steps_of(depth)},
                     least(TILE_ROWS, rows - (int)r), PANEL,
                     (TileOptions){.factors = true, .accumulate = true, .a_packed = a_packed});
}

INLINE void backward_of_size(KeyPage *page, const QueryPage queries, Sight sight, const int size)
{
    for (int key = 0; key < page->count; key += TILE_ROWS)
        weigh_keys(page, queries, key, sight, size);
    pack_as_values(page->d_scores_packed, page->d_scores, PAGE, page->count, PAGE);
    for (size_t at = 0; at < (size_t)page->count * PAGE; at += PAGE) {
        factor_row(page->weights + at, page->weights + at, PAGE);
        factor_row(page->d_scores + at, page->d_scores + at, PAGE);
    }
    add_product(page->d_values, page->weights, false, queries.d_out_as_values, page->count,
                queries.count, size);
    add_product(page->d_keys, page->d_scores, false, queries.queries_as_values, page->count,
                queries.count, size);
    add_product(queries.d_queries, page->d_scores_packed, true, page->keys_as_values, queries.count,
                page->count, size);
}

// Its products are unrolled for each size of head, so one copy serves all callers.
__attribute__((noinline)) static void backward_page_pair(KeyPage *page, const QueryPage queries,
                                                         Sight sight, int size)
{
    if (size == MOST_HEAD_SIZE)
        backward_of_size(page, queries, sight, MOST_HEAD_SIZE);
    else
        backward_of_size(page, queries, sight, MOST_HEAD_SIZE / 2);
}

static void store_rows(Operand *to, size_t stride, const float *sums, float scale, int count,
                       size_t size, bool add)
{
    for (size_t r = 0; r < (size_t)count; r++) {
        for (size_t i = 0; i < size; i += LANES) {
            VecF before = add ? operands_load(to + r * stride + i) : (VecF){0};
            operands_store(to + r * stride + i, before + vec_load(sums + r * size + i) * scale);
        }
    }
}

static void store_keys(const KeyPage *page, const AttentionJob *job, size_t first, int size,
                       bool add)
{
    Operand *to = job->d_qkv + (first * 3 + 1) * job->width;
    store_rows(to, 3 * job->width, page->d_keys, M_LN2, page->count, size, add);
    store_rows(to + job->width, 3 * job->width, page->d_values, 1, page->count, size, add);
}

INLINE void attend_head_backward(const Head *head, const int size)
{
    const AttentionJob *job = &head->own;
    KeyPage page;
    size_t stride = 3 * job->width;
    for (int first = 0; first < job->length; first += PAGE)
        prepare_queries(job, first, size);
    for (int first = 0; first < head->prefix.length; first += PAGE) {
        prepare_keys(&page, &head->prefix, first, size);
        for (int later = 0; later < job->length; later += PAGE)
            backward_page_pair(&page, query_page(job, later, size), SEEN_BY_ALL, size);
        store_keys(&page, &head->prefix, first, size, true);
    }
    for (int first = 0; first < job->length; first += PAGE) {
        prepare_keys(&page, job, first, size);
        QueryPage own = query_page(job, first, size);
        backward_page_pair(&page, own, job->fans ? SEEN_BY_OWN : SEEN_FROM_OWN, size);
        for (int later = first + PAGE; !job->fans && later < job->length; later += PAGE)
            backward_page_pair(&page, query_page(job, later, size), SEEN_BY_ALL, size);
        store_rows(job->d_qkv + first * stride, stride, own.d_queries, M_LN2, page.count, size,
                   false);
        store_keys(&page, job, first, size, false);
    }
}

static void attend_backward_task(void *context, int task, int thread)
{
    Head head = head_of(context, task, thread);
    if (head.own.sequences.head_size == MOST_HEAD_SIZE)
        attend_head_backward(&head, MOST_HEAD_SIZE);
    else
        attend_head_backward(&head, MOST_HEAD_SIZE / 2);
}

void TUNED(train_attend_backward)(void *d_qkv, const void *d_out, const void *out,
                                  const float *log_sums, const void *qkv,
                                  const Sequences *sequences)
{
    AttentionJob job = {qkv, d_out, (Operand *)out, d_qkv, (float *)log_sums, *sequences};
    run_heads(job, attend_backward_task, query_bytes(sequences->head_size));
}

void TUNED(train_attend_fans_backward)(void *d_qkv, const void *d_out, const void *out,
                                       const float *log_sums, const void *qkv, const Fans *fans)
{
    AttentionJob job = {qkv,       d_out, (Operand *)out, d_qkv, (float *)log_sums, sizes_of(fans),
                        fans->fans};
    run_heads(job, attend_backward_task, query_bytes(fans->head_size));
}
