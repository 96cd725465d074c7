// Every table against the plain twin, on seeded random shapes. On the CPU, a row's result must
// also be the same, bit for bit, whatever batch it is in.
#include "tests/check.h"
#include "tests/kernels/cases.h"

#include <math.h>
#include <stdio.h>

enum { SIZE_STEP = 64, LARGEST_VOCABULARY = 65536 };

static void compare(const Trial *trial, const Trial *truth, bool exactly, const char *label)
{
    CHECK(trial->result_count == truth->result_count && trial->result_count);
    for (int r = 0; r < trial->result_count; r++) {
        Result result = trial->results[r];
        for (size_t i = 0; i < result.count; i++) {
            double value = result.values[i], expected = truth->results[r].values[i];
            double allowed = exactly ? 0 : result.tolerance * (1 + fabs(expected));
            CHECK_THAT(fabs(value - expected) <= allowed,
                       "%s: %s[%zu] is %.9g on %s (%d rows a call), not %.9g within %.2g as on %s",
                       label, result.name, i, value, trial->table->name, trial->call_rows, expected,
                       allowed, truth->table->name);
        }
    }
}

static void play(Trial *trial, Case *run, Shape shape)
{
    run(trial, shape);
    trial_end(trial);
}

static void check_table(const Kernels *table, Case *run, Shape shape, Random random,
                        const char *label)
{
    SCOPED(trial_free) Trial whole = {table, table->operand, random};
    SCOPED(trial_free) Trial plain = {&KERNELS_PLAIN, table->operand, random};
    SCOPED(trial_free) Trial cut = whole;
    cut.call_rows = 1 + random_below(&random, random_below(&random, 2) ? 3 : 40);
    play(&whole, run, shape);
    play(&cut, run, shape);
    if (table != &KERNELS_PLAIN) {
        play(&plain, run, shape);
        compare(&whole, &plain, false, label);
    }
    compare(&cut, table_is_cpu(table) ? &whole : &plain, table_is_cpu(table), label);
}

typedef Shape Draw(Random *random, int round);

static void check_case(Case *run, Draw *draw, int rounds)
{
    const Kernels *const *tables = tables_to_test();
    for (int round = 0; round < rounds; round++) {
        Random random = random_branch(random_for(0, "kernels"), round);
        Shape shape = draw(&random, round);
        char label[64];
        snprintf(label, sizeof label, "round %d, %d rows of %d", round, shape.rows, shape.width);
        for (const Kernels *const *table = tables; *table; table++)
            check_table(*table, run, shape, random, label);
    }
}

// One row, a few, some tiles' worth and a few hundred, in turn. Five kinds, so that they meet every
// choice that has a period of two, three or four.
static int draw_rows(Random *random, int round)
{
    static const int MOST[] = {1, 8, 40, 100, 300};
    int kind = round % COUNT_OF(MOST), least = kind ? MOST[kind - 1] + 1 : 1;
    return least + random_below(random, MOST[kind] - least + 1);
}

static int draw_size(Random *random, int step, int most)
{
    return step * (1 + random_below(random, most / step));
}

static Shape draw_wide_rows(Random *random, int round)
{
    return (Shape){draw_rows(random, round), draw_size(random, SIZE_STEP, round % 4 ? 512 : 4096)};
}

static Shape draw_quads(Random *random, int round)
{
    return (Shape){draw_rows(random, round), draw_size(random, 4, 1600)};
}

static Shape draw_product(Random *random, int round, int step)
{
    Shape shape = {draw_rows(random, round), .format = round % 4, .finish = round % 3,
                   .exact = step == 1};
    shape.width = draw_size(random, step, round % 7 ? 384 : 2048);
    shape.outputs = draw_size(random, step, round % 7 == 1 ? 1200 : 320);
    return shape;
}

static Shape draw_linear(Random *random, int round)
{
    Shape shape = draw_product(random, round, SIZE_STEP);
    if (round == 11 || round == 35) { // more than a GPU packs at a time
        shape.width = 4096;
        shape.outputs = 1088;
    }
    return shape;
}

static Shape draw_exact(Random *random, int round)
{
    Shape shape = draw_product(random, round, 1);
    if (round % 7 == 2)
        shape.width = draw_size(random, 1, 5);
    if (round % 7 == 3)
        shape.outputs = draw_size(random, 1, 5);
    return shape;
}

static Shape draw_attention(Random *random, int round)
{
    static const float SPREADS[] = {1, 4, 100};
    Shape shape = {draw_rows(random, round), .head_size = round % 2 ? 128 : 64};
    shape.width = draw_size(random, shape.head_size, 256);
    shape.sight = round % 3;
    shape.spread = SPREADS[random_below(random, COUNT_OF(SPREADS))];
    shape.prefix = round % 7 ? draw_size(random, 1, 200) : 0;
    if (round % 20 == 1 || round % 20 == 10)
        shape.prefix += 2200;     // more pages than a GPU has splits
    if (round == 4 || round == 9) // enough blocks and heads to fill a GPU without splitting
        shape = (Shape){260, 32 * shape.head_size, .head_size = shape.head_size, .spread = 4};
    return shape;
}

static Shape draw_logits(Random *random, int round)
{
    static const Sampling SAMPLINGS[] = {
        {0, 0, 1},        {1, 0, 1},        {0.6F, 0, 1}, {1, 1, 1},
        {1.5F, 40, 1},    {1, 100000, 1},   {1, 0, 0.9F}, {2, 0, 0.01F},
        {0.8F, 50, 0.7F}, {0.02F, 5, 0.5F}, {0, 3, 0.5F},
    };
    Shape shape = {draw_rows(random, round), .sampling = SAMPLINGS[round % COUNT_OF(SAMPLINGS)]};
    shape.width = draw_size(random, SIZE_STEP, shape.rows <= 8 ? 4608 : 256);
    if (shape.sampling.top_k || shape.sampling.top_p < 1) // the twin sorts each row many times
        shape.rows = 1 + (shape.rows - 1) % 24;
    if (round % 20 == 10)
        shape.width = LARGEST_VOCABULARY;
    shape.spread = round % 7 ? 4 : 40;
    shape.ties = round % 2;
    return shape;
}

#define AGREE(name, run, draw, rounds) \
    TEST(name)                         \
    {                                  \
        check_case(run, draw, rounds); \
    }

AGREE(embed, case_embed, draw_wide_rows, 10)
AGREE(gather, case_gather, draw_quads, 10)
AGREE(norm, case_norm, draw_wide_rows, 10)
AGREE(linear, case_linear, draw_linear, 60)
AGREE(linear_exact, case_linear, draw_exact, 60)
AGREE(rotate, case_rotate, draw_attention, 10)
AGREE(attend, case_attend, draw_attention, 30)
AGREE(summarise, case_summarise, draw_logits, 55)
AGREE(diverge, case_diverge, draw_logits, 15)
