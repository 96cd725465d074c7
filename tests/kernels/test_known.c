// Answers worked out by hand, which hold the plain reference, and every other table, to the
// contract.
#include "kernels/train.h"
#include "tests/check.h"
#include "tests/kernels/cases.h"
#include "tests/kernels/plan.h"

#include <math.h>
#include <string.h>

enum { SIZE = 64, HALF = SIZE / 2 };

static void on_every_table(void (*check)(Trial *trial))
{
    for (const Kernels *const *table = tables_to_test(); *table; table++) {
        SCOPED(trial_free) Trial trial = {*table, (*table)->operand};
        check(&trial);
        trial_end(&trial);
    }
}

#define KNOWN(name)                         \
    static void check_##name(Trial *trial); \
    TEST(name)                              \
    {                                       \
        on_every_table(check_##name);       \
    }                                       \
    static void check_##name(Trial *trial)

#define CHECK_WITHIN(value, expected, tolerance)                                                   \
    CHECK_THAT(fabs((double)(value) - (expected)) <= (tolerance) * (1 + fabs((double)(expected))), \
               "%s: %s is %.9g, not %.9g", trial->table->name, #value, (double)(value),            \
               (double)(expected))
#define CHECK_NEAR(value, expected, format) CHECK_WITHIN(value, expected, tolerance_of(format))
#define CHECK_AVERAGE(value, expected) \
    CHECK_WITHIN(value, expected, tolerance_of(trial->table->operand) + block_tolerance(trial))

static float *filled(Trial *trial, int count, float value)
{
    float *values = TRIAL_NEW(trial, float, count);
    for (int i = 0; i < count; i++)
        values[i] = value;
    return values;
}

// Many times the size of any staging buffer, in pieces of odd sizes from one reused source.
KNOWN(memory_starts_zeroed_and_keeps_uploads)
{
    enum { PIECE = 700001, PIECES = 40, BYTES = PIECE * PIECES };
    char *memory = trial->table->allocate(BYTES), *piece = trial_host(trial, PIECE, 1);
    CHECK(memory && (uintptr_t)memory % 64 == 0);
    CHECK(!memcmp(trial_download(trial, memory + BYTES - PIECE, PIECE), piece, PIECE));
    for (size_t p = 0; p < PIECES; p++)
        trial->table->upload(memory + p * PIECE, memset(piece, (int)p + 1, PIECE), PIECE);
    const char *back = trial_download(trial, memory, BYTES);
    for (size_t p = 0; p < PIECES; p++)
        CHECK(!memcmp(back + p * PIECE, memset(piece, (int)p + 1, PIECE), PIECE));
    trial->table->release(memory);
    trial->table->release(NULL);
    trial->table->unpack(NULL);
}

KNOWN(embed_sums_and_gather_picks)
{
    static const int32_t TERMS[] = {0, 1, 1, -1, -1, -1, -1, 0, -7}, PICKS[] = {2, 0, 1};
    float *table = filled(trial, 2 * SIZE, 10);
    table[5] = 3;
    size_t count = 3 * (size_t)SIZE;
    float *sums = trial_output(trial, NULL, count * sizeof *sums);
    float *picked = trial_output(trial, NULL, count * sizeof *sums);
    trial->table->embed(sums, trial_floats(trial, table, 2 * (size_t)SIZE),
                        trial_input(trial, TERMS, sizeof TERMS), 3, 3, SIZE);
    trial->table->gather(picked, sums, trial_input(trial, PICKS, sizeof PICKS), 3,
                         SIZE * sizeof *sums);
    const float *rows = trial_read(trial, picked, count, FORMAT_F32);
    CHECK(rows[5] == 3 && rows[6] == 10 && rows[SIZE + 5] == 23 && rows[SIZE + 6] == 30);
    CHECK(rows[2 * SIZE + 5] == 0);
}

KNOWN(norm_adds_epsilon_under_the_root)
{
    Format format = trial->table->operand;
    float *gain = filled(trial, SIZE, 1);
    gain[9] = -10;
    void *out = trial_output(trial, NULL, SIZE * format_size(format));
    trial->table->norm(out, trial_floats(trial, filled(trial, SIZE, 3), SIZE),
                       trial_floats(trial, gain, SIZE), 16, 1, SIZE);
    const float *row = trial_read(trial, out, SIZE, format);
    CHECK_NEAR(row[0], 0.6, format);
    CHECK_NEAR(row[9], -6, format);
}

// CUDA remembers a refusal, and would blame the next launch. Sanitizers forbid asking the C
// library.
KNOWN(work_goes_on_after_memory_is_refused)
{
    CHECK(table_is_cpu(trial->table) || !trial->table->allocate((size_t)1 << 50));
    check_norm_adds_epsilon_under_the_root(trial);
}

KNOWN(linear_scales_then_adds_bias_before_its_epilogue)
{
    static const int8_t DATA[] = {1, 2, 3, -128, 127, 0, 100, 100, 100, -100, -100, -100};
    static const float SCALE[] = {0.5F, 2, 1, 1}, BIAS[] = {-0.5F, 254, 0, 0},
                       IN[] = {2, 1, -1.0F / 3};
    static const float BEFORE[] = {10, 20, 30, 40};
    static const double EXPECTED[][4] = {
        [EPILOGUE_STORE] = {1, -4, 800.0 / 3, -800.0 / 3},
        [EPILOGUE_ADD] = {11, 16, 890.0 / 3, -680.0 / 3},
        [EPILOGUE_GELU] = {0.8411919906, -0.0000702459, 800.0 / 3, 0},
        [EPILOGUE_SILU] = {0.7310585786, -0.0719448398, 800.0 / 3, 0},
        [EPILOGUE_ADD_SILU] = {10.7310585786, 19.9280551602, 890.0 / 3, 40},
    };
    Matrix *matrix = trial->table->pack(&(Weights){4, 3, FORMAT_I8, DATA, SCALE, BIAS, true});
    for (Epilogue epilogue = EPILOGUE_STORE; epilogue <= EPILOGUE_ADD_SILU; epilogue++) {
        float *out = trial_output(trial, BEFORE, sizeof BEFORE);
        trial->table->linear(out, trial_floats(trial, IN, 3), matrix, 1, epilogue);
        const float *row = trial_read(trial, out, 4, FORMAT_F32);
        for (int o = 0; o < 4; o++)
            CHECK_NEAR(row[o], EXPECTED[epilogue][o], FORMAT_F32);
    }
    trial->table->unpack(matrix);
}

// Each row is whole numbers that span 255, or one number throughout, so no table has to round it.
KNOWN(linear_is_exact_on_256_levels)
{
    enum { ROWS = 20, WIDE = 2 * SIZE, SPAN = 255 };
    int8_t weights[WIDE * WIDE];
    float in[ROWS * WIDE];
    for (int i = 0; i < WIDE * WIDE; i++)
        weights[i] = (int8_t)trial_between(trial, INT8_MIN, INT8_MAX);
    for (int i = 0; i < ROWS * WIDE; i++) {
        int row = i / WIDE, level = i % WIDE < 2 ? i % 2 * SPAN : trial_between(trial, 0, SPAN);
        in[i] = (float)(row < 2 ? -3 * row : level - 13 * row);
    }
    Matrix *matrix = trial->table->pack(&(Weights){WIDE, WIDE, FORMAT_I8, weights});
    float *out = trial_output(trial, NULL, sizeof in);
    trial->table->linear(out, trial_operands(trial, in, COUNT_OF(in)), matrix, ROWS,
                         EPILOGUE_STORE);
    const float *found = trial_read(trial, out, COUNT_OF(in), FORMAT_F32);
    for (int i = 0; i < ROWS * WIDE; i++) {
        double sum = 0;
        for (int k = 0; k < WIDE; k++)
            sum += in[i / WIDE * WIDE + k] * (double)weights[i % WIDE * WIDE + k];
        CHECK_THAT(found[i] == sum, "%s: %.9g, not %.9g", trial->table->name, found[i], sum);
    }
    trial->table->unpack(matrix);
}

// The greatest sums that a long row can give must not overflow where they are integers.
KNOWN(linear_sums_the_extremes)
{
    enum { LONG = 1 << 14 };
    static int8_t weights[SIZE * LONG];
    memset(weights, INT8_MIN, sizeof weights);
    Matrix *matrix = trial->table->pack(&(Weights){SIZE, LONG, FORMAT_I8, weights});
    for (int eighths = 8; eighths < 16; eighths++) {
        float *out = trial_output(trial, NULL, SIZE * sizeof *out);
        const void *in = trial_operands(trial, filled(trial, LONG, eighths / 8.0F), LONG);
        trial->table->linear(out, in, matrix, 1, EPILOGUE_STORE);
        CHECK(*trial_read(trial, out, SIZE, FORMAT_F32) == eighths / 8.0F * INT8_MIN * LONG);
    }
    trial->table->unpack(matrix);
}

// Three tokens in slots 63 to 65, with values of 1, 2 and 4. Their queries are all 1; their keys
// all 2, but for the second's, -2. The third is turned by a right angle. Returns their queries.
static const float *three_tokens(Trial *trial, const Cache *cache)
{
    enum { ROW = 3 * SIZE, COUNT = 3 * ROW, PAIR = 2 * SIZE };
    float *qkv = filled(trial, COUNT, 7), *gains = filled(trial, PAIR, 1),
          *rope_table = filled(trial, PAIR, 0);
    Place *places = TRIAL_NEW(trial, Place, 3);
    for (int i = 0; i < SIZE; i++) {
        gains[SIZE + i] = 2;
        rope_table[i < HALF ? i : SIZE + i] = 1;
        qkv[ROW + SIZE + i] = -5;
        for (int r = 0; r < 3; r++)
            qkv[r * ROW + PAIR + i] = 1 << r;
    }
    for (int r = 0; r < 3; r++)
        places[r] = cache_place(cache, 63 + r, r == 2);
    void *queries = trial_output(trial, NULL, ROW * format_size(trial->table->operand));
    trial->table->rope(queries, trial_floats(trial, qkv, COUNT),
                       trial_input(trial, places, 3 * sizeof *places),
                       trial_floats(trial, gains, PAIR), trial_floats(trial, rope_table, PAIR), 0,
                       3, cache->heads);
    return trial_read(trial, queries, ROW, trial->table->operand);
}

KNOWN(rope_rotates_pairs_and_attend_weighs_by_powers_of_two)
{
    Format format = trial->table->operand;
    Cache cache = cache_new(trial, 1, SIZE, 66);
    const float *turned = three_tokens(trial, &cache);
    CHECK_NEAR(turned[3] * 8, M_LOG2E, format);
    CHECK_NEAR(turned[2 * SIZE + 3] * 8, -M_LOG2E, format);
    CHECK_NEAR(turned[2 * SIZE + HALF + 3] * 8, M_LOG2E, format);

    // Each query scores the three keys 1, -1 and -1. Three are causal, and one sees the last two.
    float *queries = filled(trial, 4 * SIZE, 0);
    for (size_t q = 0; q < 4; q++)
        queries[q * SIZE] = 0.5F;
    const Span spans[] = {{0, 3, 63, 0, 64, 1}, {3, 1, 64, 2, 66, 2}};
    const float *averages = cache_attend(trial, &cache, queries, 4, spans, 2);
    static const double EXPECTED[] = {1, 3 / 2.5, 5.0 / 3, 3};
    for (int i = 0; i < 4 * SIZE; i++)
        CHECK_AVERAGE(averages[i], EXPECTED[i / SIZE]);
}

// Each query sees the last two keys, and gives both a score far outside the range of 2 ^ x.
KNOWN(attend_bears_scores_of_any_size)
{
    Cache cache = cache_new(trial, 1, SIZE, 66);
    three_tokens(trial, &cache);
    float *queries = filled(trial, 2 * SIZE, 0);
    queries[0] = 0x1p20F;
    queries[SIZE] = -0x1p20F;
    const float *averages = cache_attend(trial, &cache, queries, 2, &(Span){0, 2, 64, 0, 66, 0}, 1);
    for (int i = 0; i < 2 * SIZE; i++)
        CHECK_AVERAGE(averages[i], 3);
}

// Trained values often share a direction. Even weights then give the largest sums of integers.
KNOWN(attend_averages_a_page_of_values_that_lie_along_one_axis)
{
    enum { ROW = 3 * SIZE, COUNT = PAGE_TOKENS * ROW, AXIS = 5 };
    Cache cache = cache_new(trial, 1, SIZE, PAGE_TOKENS);
    float *qkv = filled(trial, COUNT, 0);
    Place *places = TRIAL_NEW(trial, Place, PAGE_TOKENS);
    for (int r = 0; r < PAGE_TOKENS; r++) {
        qkv[r * ROW + 2 * SIZE + AXIS] = 3;
        places[r] = cache_place(&cache, r, 0);
    }
    const float *ones = trial_floats(trial, filled(trial, 2 * SIZE, 1), (size_t)2 * SIZE);
    trial->table->rope(trial_output(trial, NULL, sizeof(float[PAGE_TOKENS][SIZE])),
                       trial_floats(trial, qkv, COUNT),
                       trial_input(trial, places, PAGE_TOKENS * sizeof *places), ones, ones, 1,
                       PAGE_TOKENS, cache.heads);
    const float *averages =
        cache_attend(trial, &cache, filled(trial, SIZE, 0), 1, &(Span){0, 1, 0, 0, PAGE_TOKENS}, 1);
    for (int i = 0; i < SIZE; i++)
        CHECK_AVERAGE(averages[i], i == AXIS ? 3 : 0);
}

// Codes 3, 10, 40 and 63 have probabilities 1/8, 1/2, 1/8 and 1/4, and the rest as good as none.
static float *four_codes(Trial *trial)
{
    float *logits = filled(trial, SIZE, -1e4F);
    logits[3] = logits[40] = 5;
    logits[63] = 5 + M_LN2;
    logits[10] = 5 + 2 * M_LN2;
    return logits;
}

static Summary summarise_one(Trial *trial, const float *logits, float uniform, Sampling sampling,
                             const float *values)
{
    Summary *out = trial_output(trial, NULL, sizeof *out);
    trial->table->summarise(
        out, trial_floats(trial, logits, SIZE), trial_floats(trial, &uniform, 1),
        values ? trial_floats(trial, values, (size_t)SUMMARY_VALUES * SIZE) : NULL, sampling, 1,
        SIZE);
    Summary summary = *(Summary *)trial_download(trial, out, sizeof *out);
    trial_end(trial);
    return summary;
}

KNOWN(summarise_draws_in_code_order_from_what_is_kept)
{
    const float last = 1 - 0x1p-24F;
    const struct {
        Sampling sampling;
        float uniform;
        int code;
    } draws[] = {
        {{1, 0, 1}, 0.12F, 3},      {{1, 0, 1}, 0.13F, 10},     {{1, 0, 1}, 0.7F, 40},
        {{1, 0, 1}, last, 63},      {{0, 0, 1}, 0.99F, 10},     {{0.5F, 0, 1}, 0.04F, 3},
        {{0.5F, 0, 1}, 0.05F, 10},  {{1, 1, 1}, last, 10},      {{1, 2, 1}, 0, 10},
        {{1, 2, 1}, 0.66F, 10},     {{1, 2, 1}, 0.67F, 63},     {{1, 3, 1}, 0, 3},
        {{1, 3, 1}, 0.7F, 40},      {{1, 0, 0.49F}, last, 10},  {{1, 0, 0.51F}, 0.7F, 63},
        {{1, 0, 0.76F}, 0.1F, 3},   {{1, 0, 0.76F}, 0.7F, 40},  {{1, 2, 0.6F}, last, 10},
        {{1e-6F, 0, 1}, 0.99F, 10}, {{1, 0, 1e-9F}, 0.99F, 10},
    };
    for (size_t i = 0; i < COUNT_OF(draws); i++) {
        int code =
            summarise_one(trial, four_codes(trial), draws[i].uniform, draws[i].sampling, NULL).code;
        CHECK_THAT(code == draws[i].code, "%s: draw %zu gave %d", trial->table->name, i, code);
    }
    float *zeros = filled(trial, SIZE, 0);
    zeros[0] = -1;
    zeros[1] = -0.0F;
    CHECK(summarise_one(trial, zeros, 0.5F, (Sampling){0, 0, 1}, NULL).code == 1);
    CHECK(summarise_one(trial, zeros, 0, (Sampling){1, 2, 1}, NULL).code == 1);
}

KNOWN(summarise_describes_temperature_one)
{
    float *values = filled(trial, SUMMARY_VALUES * SIZE, 1);
    values[3 * SIZE + 63] = 9;
    Summary summary = summarise_one(trial, four_codes(trial), 0.99F, (Sampling){3, 2, 1}, values);
    CHECK(summary.code == 63);
    CHECK_NEAR(summary.log_probability, -2 * M_LN2, FORMAT_F32);
    CHECK_NEAR(summary.entropy, 1.75 * M_LN2, FORMAT_F32);
    CHECK_NEAR(summary.mean[0], 1, FORMAT_F32);
    CHECK_NEAR(summary.mean[3], 3, FORMAT_F32);
}

KNOWN(kl_divergence_is_from_p_and_zero_between_equals)
{
    const float *p = trial_floats(trial, four_codes(trial), SIZE);
    float *out = trial_output(trial, NULL, 2 * sizeof *out);
    trial->table->kl_divergence(out, p, trial_floats(trial, filled(trial, SIZE, -3), SIZE), 1,
                                SIZE);
    trial->table->kl_divergence(out + 1, p, p, 1, SIZE);
    const float *divergences = trial_read(trial, out, 2, FORMAT_F32);
    CHECK_NEAR(divergences[0], (6 - 1.75) * M_LN2, FORMAT_F32);
    CHECK(divergences[1] == 0);
}

// Gradients span many powers of ten, and a run that has diverged must show it. Sums of numbers that
// are all alike are also the largest that integers meet.
KNOWN(gemm_keeps_each_row_at_its_own_size_and_passes_nan_on)
{
    enum { DEPTH = 1001, ROWS = 6, COLUMNS = 3 };
    static const float OF_ROW[ROWS] = {0x1p30F, 1, -0x1p-30F, 0, 1, 1};
    static const float OF_COLUMN[COLUMNS] = {0x1p-20F, -1, 0x1p20F};
    float *a = filled(trial, ROWS * DEPTH, 0), *b = filled(trial, DEPTH * COLUMNS, 0);
    for (int i = 0; i < ROWS * DEPTH; i++)
        a[i] = OF_ROW[i / DEPTH];
    for (int i = 0; i < DEPTH * COLUMNS; i++)
        b[i] = OF_COLUMN[i % COLUMNS];
    a[4 * DEPTH + 500] = NAN;
    a[5 * DEPTH + 1000] = INFINITY;
    size_t count = (size_t)ROWS * COLUMNS;
    GemmArgs p = {trial_output(trial, NULL, count * sizeof(float)),
                  FORMAT_F32,
                  .rows = ROWS,
                  COLUMNS,
                  DEPTH,
                  1.0F / DEPTH};
    p.a.data = trial_operands(trial, a, (size_t)ROWS * DEPTH);
    p.b.data = trial_operands(trial, b, (size_t)DEPTH * COLUMNS);
    trial->table->train->gemm(&p);
    const float *out = trial_read(trial, p.out, count, FORMAT_F32);
    for (int c = 0; c < COLUMNS; c++) {
        for (int r = 0; r < 3; r++)
            CHECK_AVERAGE(out[r * COLUMNS + c] / OF_ROW[r] / OF_COLUMN[c], 1);
        CHECK(out[3 * COLUMNS + c] == 0);
        CHECK(!isfinite(out[4 * COLUMNS + c]) && !isfinite(out[5 * COLUMNS + c]));
    }
}
