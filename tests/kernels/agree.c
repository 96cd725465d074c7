#include "tests/kernels/agree.h"

#include <math.h>
#include <stdio.h>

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

static void run_trial(Trial *trial, Case *run, Shape shape)
{
    run(trial, shape);
    trial_end(trial);
}

// `plain` is the reference for the table's format of operands. The first table to need it runs it.
static void check_table(const Kernels *table, Trial *plain, Case *run, Shape shape, Random random,
                        const char *label)
{
    SCOPED(trial_free) Trial whole = {table, table->operand, random};
    SCOPED(trial_free) Trial cut = whole;
    cut.call_rows = 1 + random_below(&random, random_below(&random, 2) ? 3 : 40);
    if (!plain->result_count)
        run_trial(plain, run, shape);
    run_trial(&cut, run, shape);
    if (table != &KERNELS_PLAIN) {
        run_trial(&whole, run, shape);
        compare(&whole, plain, false, label);
    }
    bool exactly = table_is_cpu(table);
    compare(&cut, exactly && table != &KERNELS_PLAIN ? &whole : plain, exactly, label);
}

void check_shape(const Kernels *table, Case *run, Shape shape)
{
    SCOPED(trial_free) Trial trial = {table, table->operand, random_for(0, "kernels")};
    SCOPED(trial_free) Trial plain = {&KERNELS_PLAIN, table->operand, trial.random};
    run_trial(&trial, run, shape);
    run_trial(&plain, run, shape);
    compare(&trial, &plain, false, "wrong answer");
}

void check_case(Case *run, Draw *draw, int rounds)
{
    const Kernels *const *tables = tables_to_test();
    for (int round = 0; round < rounds; round++) {
        Random random = random_branch(random_for(0, "kernels"), round);
        Shape shape = draw(&random, round);
        char label[64];
        snprintf(label, sizeof label, "round %d, %d rows of %d", round, shape.rows, shape.width);
        SCOPED(trial_free) Trial floats = {&KERNELS_PLAIN, FORMAT_F32, random};
        SCOPED(trial_free) Trial halves = {&KERNELS_PLAIN, FORMAT_BF16, random};
        for (const Kernels *const *table = tables; *table; table++)
            check_table(*table, (*table)->operand == FORMAT_F32 ? &floats : &halves, run, shape,
                        random, label);
    }
}

int draw_rows(Random *random, int round)
{
    static const int MOST[] = {1, 8, 40, 100, 300};
    int kind = round % COUNT_OF(MOST), least = kind ? MOST[kind - 1] + 1 : 1;
    return least + random_below(random, MOST[kind] - least + 1);
}

int draw_size(Random *random, int step, int most)
{
    return step * (1 + random_below(random, most / step));
}
