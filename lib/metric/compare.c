#include "lib/metric/compare.h"

#include "lib/base/statistics.h"
#include "lib/metric/runs.h"
#include "lib/record/dump/dump.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum { CLIPS, FIRST, SECOND, DIFFERENCE, ERROR, LOW, HIGH, T, P, FIGURE_COUNT };
static const char *const FIGURES[FIGURE_COUNT] = {
    "clips", "first", "second", "difference", "std_error", "low", "high", "t", "p"};

static void test_score(json_t *first, const json_t *second, const char *name, double *figures)
{
    Moments before = {0}, after = {0}, change = {0};
    const char *key = NULL;
    const json_t *scores = NULL;
    json_object_foreach(first, key, scores)
    {
        const json_t *a = json_object_get(scores, name);
        const json_t *b = json_object_get(json_object_get(second, key), name);
        if (json_is_real(a) && json_is_real(b)) {
            moments_add(&before, json_real_value(a));
            moments_add(&after, json_real_value(b));
            moments_add(&change, json_real_value(b) - json_real_value(a));
        }
    }
    double error = moments_error(change), freedom = change.count - 1;
    double reach = moments_reach(change);
    double t = change.mean / error;
    const double all[FIGURE_COUNT] = {change.count,        before.mean, after.mean,
                                      change.mean,         error,       change.mean - reach,
                                      change.mean + reach, t,           student_tail(t, freedom)};
    memcpy(figures, all, sizeof all);
}

static int write_row(Output *output, TableForm form, const char *name, const double *figures)
{
    if (form != FORM_JSON) {
        table_print_row(output->file, form, name, figures, FIGURE_COUNT, "\n");
        return 0;
    }
    SCOPED(record_clear) Record row = EMPTY_RECORD;
    TRY(record_set_text(&row, "score", name));
    TRY(record_set(&row, FIGURES[CLIPS], INT_VALUE((int64_t)figures[CLIPS])));
    for (int i = FIRST; i < FIGURE_COUNT; i++)
        TRY(record_set(&row, FIGURES[i], FLOAT_VALUE(figures[i])));
    return dump_json(output, &row, (FieldNames){0});
}

// Every line of a run names the same scores, so the first line's serve.
static int write_tests(json_t *first, const json_t *second, TableForm form, Output *output)
{
    json_t *names = json_object_iter_value(json_object_iter(first));
    const char *name = NULL;
    const json_t *unused = NULL;
    int rows = 0;
    json_object_foreach(names, name, unused)
    {
        double figures[FIGURE_COUNT];
        test_score(first, second, name, figures);
        if (!figures[CLIPS])
            continue;
        if (!rows++ && form != FORM_JSON)
            table_print_names(output->file, form, "score", FIGURES, FIGURE_COUNT, "\n");
        TRY(write_row(output, form, name, figures));
    }
    return rows ? 0 : FAIL("no clip has the same score in both runs");
}

int compare_runs(char *const paths[2], bool shared_keys, TableForm form, Output *output)
{
    json_auto_t *first = json_object();
    json_auto_t *second = json_object();
    if (!first || !second)
        return FAIL("out of memory");
    TRY(run_read(paths[0], first, NULL));
    TRY(run_read(paths[1], second, NULL));
    if (!shared_keys) {
        TRY(run_check_keys(first, second, paths[1]));
        TRY(run_check_keys(second, first, paths[0]));
    }
    return write_tests(first, second, form, output);
}
