// The operations on the cache. Its order is each table's own, so it is written only by `rope`
// and read only by `attend`.
#include "tests/kernels/cases.h"
#include "tests/kernels/plan.h"

#include <math.h>
#include <sys/param.h>

enum { ROPE_ROWS = 5, MOST_LANE_SLOTS = 6, LONG_LANE_SLOTS = 70, MOST_RUN_QUERIES = 90 };

static const float *random_rope_table(Trial *trial, size_t size)
{
    float *rope_table = TRIAL_NEW(trial, float, ROPE_ROWS *size);
    for (size_t row = 0; row < ROPE_ROWS; row++)
        for (size_t i = row * size; i < row * size + size / 2; i++) {
            float angle = 2 * M_PI * random_uniform(&trial->random);
            rope_table[i] = cosf(angle);
            rope_table[i + size / 2] = sinf(angle);
        }
    return trial_floats(trial, rope_table, ROPE_ROWS * size);
}

// Tokens go to consecutive slots from `first`, in order for half the trials and else shuffled.
static const Place *random_places(Trial *trial, const Cache *cache, int first, int rows)
{
    int *order = TRIAL_NEW(trial, int, rows);
    random_order(&trial->random, order, rows);
    bool shuffled = !trial->timed && trial_between(trial, 0, 1);
    Place *places = TRIAL_NEW(trial, Place, rows);
    for (int r = 0; r < rows; r++)
        places[r] = cache_place(cache, first + (shuffled ? order[r] : r),
                                trial_between(trial, 0, ROPE_ROWS - 1));
    return trial_input(trial, places, rows * sizeof *places);
}

// Each query weighs two neighbouring slots, so that no wrong key or value is averaged away.
static void probe_cache(Trial *trial, const Cache *cache, int first, Shape shape, double tolerance)
{
    int rows = MAX(shape.rows - 1, 1);
    size_t count = (size_t)rows * shape.width;
    Span pairs = {0, rows, first, 1, first + MIN(shape.rows, 2), 1};
    float *queries = trial_numbers(trial, count, 1 / sqrtf(shape.head_size), trial->operand);
    const float *averages = cache_attend(trial, cache, queries, rows, &pairs, 1);
    trial_keep(trial, (Result){"cache", averages, count, tolerance + block_tolerance(trial)});
    cache_check(trial, cache);
}

// Any variant leaves the norms out.
void case_rope(Trial *trial, Shape shape)
{
    const float epsilon = 0.1F;
    Format format = trial->table->operand;
    size_t size = shape.head_size, width = shape.width, count = shape.rows * width;
    int first = trial_between(trial, 0, PAGE_TOKENS - 1);
    Cache cache = cache_new(trial, width / size, size, first + shape.rows);
    // Values that are operands already leave the whole tolerance to the rounding of keys.
    const float *qkv =
        trial_floats(trial, trial_numbers(trial, 3 * count, 1, trial->operand), 3 * count);
    float *values = trial_numbers(trial, 2 * size, 1, FORMAT_F32);
    for (size_t i = 0; i < size; i++)
        values[i] *= sqrtf(size); // gives queries of unit size
    const float *gains = trial_floats(trial, values, 2 * size),
                *rope_table = random_rope_table(trial, size);
    gains = shape.variant ? NULL : gains;
    const Place *places = random_places(trial, &cache, first, shape.rows);
    char *queries = trial_output(trial, NULL, count * format_size(format));

    trial->flops = 14.0 * count;
    for (Call call = {0}; trial_next(trial, &call, shape.rows);)
        trial->table->rope(queries + call.first * width * format_size(format),
                           qkv + 3 * width * call.first, places + call.first, gains, rope_table,
                           epsilon, call.rows, cache.heads);
    trial_keep(trial, (Result){"queries", trial_read(trial, queries, count, format), count,
                               tolerance_of(format)});
    if (!trial->timed)
        probe_cache(trial, &cache, first, shape, tolerance_of(format));
}

void case_norm_qkv(Trial *trial, Shape shape)
{
    Format format = trial->table->operand;
    size_t size = shape.head_size, width = shape.width, count = shape.rows * width;
    int first = trial_between(trial, 0, PAGE_TOKENS - 1);
    Cache cache = cache_new(trial, width / size, size, first + shape.rows);
    shape.outputs = 3 * shape.width;
    NormGemmArgs whole = random_normed_product(trial, shape);
    char *queries = trial_output(trial, NULL, count * format_size(format));
    QkvArgs to = {.qkv = trial_output(trial, NULL, 3 * count * sizeof(float)),
                  .heads = cache.heads};
    to.gains = trial_floats(trial, trial_numbers(trial, 2 * size, 1, FORMAT_F32), 2 * size);
    to.rope_table = random_rope_table(trial, size);
    const Place *places = random_places(trial, &cache, first, shape.rows);

    for (Call call = {0}; trial_next(trial, &call, shape.rows);) {
        NormGemmArgs part = normed_product_for(whole, call);
        to.queries = queries + call.first * width * format_size(format);
        to.places = places + call.first;
        trial->table->norm_qkv(trial->table, &to, &part);
    }
    double tolerance = tolerance_of(format) + 2 * level_tolerance(trial, shape);
    trial_keep(trial,
               (Result){"queries", trial_read(trial, queries, count, format), count, tolerance});
    if (!trial->timed)
        probe_cache(trial, &cache, first, shape, 2 * tolerance);
    trial->table->unpack((Matrix *)whole.matrix);
}

typedef struct {
    Span *spans;
    int count, slots;
} Layout;

// Gives the span slots of its own, after a gap that nothing sees.
static Span add_span(Trial *trial, Layout *layout, Span span)
{
    int start = layout->slots + (trial->timed ? 0 : trial_between(trial, 0, PAGE_TOKENS - 1));
    span.low += start;
    span.high += start;
    layout->slots = span.high + (span.count - 1) * span.high_step;
    return layout->spans[layout->count++] = span;
}

static Span own_span(Trial *trial, MaskKind mask, int first, int count)
{
    if (mask == MASK_CAUSAL)
        return (Span){first, count, 0, 0, trial->timed ? 1 : trial_between(trial, 1, PAGE_TOKENS),
                      1};
    bool long_lanes = count < MOST_LANE_SLOTS;
    int lane =
        trial->timed ? 1 : trial_between(trial, 1, long_lanes ? LONG_LANE_SLOTS : MOST_LANE_SLOTS);
    return (Span){first, count, 0, lane, trial_between(trial, 1, lane), lane};
}

static Layout lay_out(Trial *trial, Shape shape)
{
    Layout layout = {TRIAL_NEW(trial, Span, 2 * (size_t)shape.rows)};
    Span prefix = {0};
    for (int first = 0, count = 0; first < shape.rows; first += count) {
        bool mixed = shape.mask == MASK_MIXED;
        int longest = trial_between(trial, 0, 1) ? MOST_RUN_QUERIES : MOST_LANE_SLOTS;
        count = mixed ? trial_between(trial, 1, longest) : shape.rows;
        count = MIN(count, shape.rows - first);
        if (shape.prefix && !first)
            prefix = add_span(trial, &layout, (Span){0, count, .high = shape.prefix});
        else if (shape.prefix && trial_between(trial, 0, 3))
            layout.spans[layout.count++] = (Span){first, count, prefix.low, 0, prefix.high, 0};
        MaskKind mask =
            mixed ? (MaskKind)trial_between(trial, MASK_CAUSAL, MASK_LANES) : shape.mask;
        add_span(trial, &layout, own_span(trial, mask, first, count));
    }
    return layout;
}

// The places of the slots that some query sees. Also counts the work.
static Place *seen_places(Trial *trial, const Cache *cache, Layout layout, int *count)
{
    bool *seen = TRIAL_NEW(trial, bool, layout.slots);
    for (const Span *span = layout.spans; span < layout.spans + layout.count; span++)
        for (int i = 0; i < span->count; i++)
            for (int slot = span->low + i * span->low_step; slot < span->high + i * span->high_step;
                 slot++) {
                seen[slot] = true;
                trial->flops += 4.0 * cache->heads.heads * cache->heads.head_size;
            }
    Place *places = TRIAL_NEW(trial, Place, layout.slots);
    for (int slot = 0; slot < layout.slots; slot++)
        if (seen[slot])
            places[(*count)++] = cache_place(cache, slot, 0);
    return places;
}

// Keys of 1 and -1, not turned, come to exactly their gains in any format. Large scores then test
// the softmax, not the rounding of keys.
static void fill_cache(Trial *trial, const Cache *cache, const Place *places, int rows)
{
    size_t size = cache->heads.head_size, width = cache->heads.heads * size, count = rows * width;
    float *qkv = trial_numbers(trial, 3 * count, 1, trial->operand);
    for (size_t i = 0; i < 3 * count; i++)
        if (i / width % 3 == 1)
            qkv[i] = copysignf(1, qkv[i]);
    float *identity = TRIAL_NEW(trial, float, size);
    for (size_t i = 0; i < size / 2; i++)
        identity[i] = 1;
    const float *gains = trial_numbers(trial, 2 * size, 1, trial->operand);
    void *queries = trial_output(trial, NULL, count * format_size(trial->table->operand));
    trial->table->rope(queries, trial_floats(trial, qkv, 3 * count),
                       trial_input(trial, places, rows * sizeof *places),
                       trial_floats(trial, gains, 2 * size), trial_floats(trial, identity, size), 0,
                       rows, cache->heads);
}

void case_attend(Trial *trial, Shape shape)
{
    Layout layout = lay_out(trial, shape);
    Cache cache = cache_new(trial, shape.width / shape.head_size, shape.head_size, layout.slots);
    int tokens = 0;
    const Place *places = seen_places(trial, &cache, layout, &tokens);
    fill_cache(trial, &cache, places, tokens);

    size_t count = (size_t)shape.rows * shape.width;
    float *queries =
        trial_numbers(trial, count, shape.spread / sqrtf(shape.head_size), trial->operand);
    const float *averages =
        cache_attend(trial, &cache, queries, shape.rows, layout.spans, layout.count);
    // A score's own error, in float32, is relative to its size and becomes that of a weight.
    double tolerance =
        tolerance_of(trial->table->operand) + shape.spread * tolerance_of(FORMAT_F32) / 4;
    tolerance += score_tolerance(trial, shape);
    trial_keep(trial, (Result){"averages", averages, count, tolerance});
}
