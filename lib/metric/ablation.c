#include "lib/metric/ablation.h"

#include "lib/base/statistics.h"
#include "lib/image/plot.h"
#include "lib/metric/runs.h"
#include "lib/record/dump/dump.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena arena;
    RunFiles files;
    json_t *runs;     // for each file, its clips' scores by key
    json_t *settings; // and an object of each "TOOL NAME" to its value
    json_t *varied;   // those of the names that differ, each to its label
    json_t *scores;   // the names that the first clip has
} Ablation;

static void ablation_free(Ablation *ablation)
{
    json_decref(ablation->runs);
    json_decref(ablation->settings);
    json_decref(ablation->varied);
    arena_free(&ablation->arena);
}

static int read_file(Ablation *ablation, const char *path)
{
    json_auto_t *run = json_object(), *tools = json_object(), *flat = json_object();
    if (json_array_append(ablation->runs, run) < 0 ||
        json_array_append(ablation->settings, flat) < 0 || !tools)
        return FAIL("out of memory");
    TRY(run_read(path, run, tools));
    const char *tool = NULL, *name = NULL;
    json_t *own = NULL, *value = NULL;
    json_object_foreach(tools, tool, own)
    {
        json_object_foreach(own, name, value)
        {
            json_object_set(flat, arena_printf(&ablation->arena, "%s %s", tool, name), value);
        }
    }
    return 0;
}

static const json_t *setting(const Ablation *ablation, int run, const char *name)
{
    return json_object_get(json_array_get(ablation->settings, run), name);
}

static int count_values(const Ablation *ablation, const char *name)
{
    int count = 0;
    for (int run = 0; run < ablation->files.count; run++) {
        const json_t *own = setting(ablation, run, name);
        int same = 0;
        while (setting(ablation, same, name) != own &&
               !json_equal(setting(ablation, same, name), own))
            same++;
        count += same == run;
    }
    return count;
}

// A setting goes by its own name, unless another tool's of that name varies too.
static void find_varied(Ablation *ablation)
{
    const char *name = NULL, *other = NULL;
    json_t *value = NULL, *label = NULL;
    for (int run = 0; run < ablation->files.count; run++) {
        json_object_foreach(json_array_get(ablation->settings, run), name, value)
        {
            if (count_values(ablation, name) > 1)
                json_object_set_new(ablation->varied, name, json_string(strchr(name, ' ') + 1));
        }
    }
    json_object_foreach(ablation->varied, name, label)
    {
        json_object_foreach(ablation->varied, other, value)
        {
            if (name != other && !strcmp(strchr(name, ' '), strchr(other, ' ')))
                json_string_set(label, name);
        }
    }
}

static int ablation_read(Ablation *ablation, RunFiles files)
{
    *ablation = (Ablation){.files = files, json_array(), json_array(), json_object()};
    for (int i = 0; i < files.count; i++)
        TRY(read_file(ablation, files.paths[i]));
    json_t *first = json_array_get(ablation->runs, 0);
    for (int i = 1; i < files.count && !files.shared_keys; i++) {
        TRY(run_check_keys(first, json_array_get(ablation->runs, i), files.paths[i]));
        TRY(run_check_keys(json_array_get(ablation->runs, i), first, files.paths[0]));
    }
    find_varied(ablation);
    ablation->scores = json_object_iter_value(json_object_iter(first));
    return json_object_size(ablation->scores) ? 0 : FAIL("%s holds no scores", files.paths[0]);
}

// Over the clips that have the score in every run, so that the means compare.
static Moments measure(const Ablation *ablation, int run, const char *score)
{
    Moments moments = {0};
    const char *key = NULL;
    json_t *scores = NULL;
    json_object_foreach(json_array_get(ablation->runs, run), key, scores)
    {
        bool everywhere = true;
        for (int i = 0; i < ablation->files.count; i++)
            everywhere &= json_is_real(
                json_object_get(json_object_get(json_array_get(ablation->runs, i), key), score));
        if (everywhere)
            moments_add(&moments, json_real_value(json_object_get(scores, score)));
    }
    return moments;
}

static const char *value_words(Arena *arena, const json_t *value)
{
    if (!value || json_is_string(value))
        return value ? json_string_value(value) : "-";
    if (json_is_number(value))
        return arena_printf(arena, "%s", dump_real(json_number_value(value), F64).text);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    return text && arena_adopt(arena, text) == 0 ? text : NULL;
}

// The run's varied settings but one, as NAME=VALUE with spaces between.
static const char *describe(Ablation *ablation, int run, const char *but)
{
    const char *text = "", *name = NULL;
    json_t *label = NULL;
    json_object_foreach(ablation->varied, name, label)
    {
        const char *value = value_words(&ablation->arena, setting(ablation, run, name));
        if (text && name != but)
            text = value ? arena_printf(&ablation->arena, "%s%s%s=%s", text, *text ? " " : "",
                                        json_string_value(label), value)
                         : NULL;
    }
    return text;
}

// Runs that differ in nothing that records note, such as their model, go by their files.
static const char *name_run(Ablation *ablation, int run, const char *but)
{
    const char *text = describe(ablation, run, but);
    for (int other = 0; text && other < ablation->files.count; other++)
        if (other != run && json_equal(json_array_get(ablation->settings, run),
                                       json_array_get(ablation->settings, other)))
            return arena_printf(&ablation->arena, "%s%s%s", text, *text ? " " : "",
                                ablation->files.paths[run]);
    return text && !*text && !but ? ablation->files.paths[run] : text;
}

enum { CLIPS, MEAN, LOW, HIGH, FIGURE_COUNT };
static const char *const FIGURES[FIGURE_COUNT] = {"clips", "mean", "low", "high"};

// A row of JSON or TSV has a column for each varied setting.
static int fill_row(Ablation *ablation, int run, const char *score, const double *figures,
                    Record *row)
{
    TRY(record_set_text(row, "score", score));
    TRY(record_set_text(row, "file", ablation->files.paths[run]));
    const char *name = NULL;
    json_t *label = NULL;
    json_object_foreach(ablation->varied, name, label)
    {
        const json_t *value = setting(ablation, run, name);
        const char *words = value_words(&ablation->arena, value),
                   *column = json_string_value(label);
        NEED(words);
        column = record_find(row, column) ? name : column;
        TRY(json_is_number(value) ? record_set(row, column, FLOAT_VALUE(json_number_value(value)))
                                  : record_set_text(row, column, words));
    }
    for (int i = 0; i < FIGURE_COUNT; i++)
        TRY(record_set(row, FIGURES[i],
                       i == CLIPS ? INT_VALUE((int64_t)figures[i]) : FLOAT_VALUE(figures[i])));
    return 0;
}

static int write_row(Ablation *ablation, int run, const char *score, TableForm form, bool first,
                     Output *output)
{
    Moments moments = measure(ablation, run, score);
    double reach = moments_reach(moments);
    const double figures[] = {moments.count, moments.mean, moments.mean - reach,
                              moments.mean + reach};
    if (form == FORM_SUMMARY) {
        const char *name = name_run(ablation, run, NULL);
        NEED(name);
        if (first)
            table_print_names(output->file, form, "score", FIGURES, FIGURE_COUNT, "  run\n");
        table_print_row(output->file, form, score, figures, FIGURE_COUNT, "  ");
        dump_print_text(output->file, name, strlen(name));
        fputc('\n', output->file);
        return 0;
    }
    SCOPED(record_clear) Record row = EMPTY_RECORD;
    TRY(fill_row(ablation, run, score, figures, &row));
    if (form == FORM_JSON)
        return dump_json(output, &row, (FieldNames){0});
    table_print_record(output->file, &row, first);
    return 0;
}

int ablation_tabulate(RunFiles files, TableForm form, Output *output)
{
    SCOPED(ablation_free) Ablation ablation = {0};
    TRY(ablation_read(&ablation, files));
    const char *score = NULL;
    json_t *unused = NULL;
    int rows = 0;
    json_object_foreach(ablation.scores, score, unused)
    {
        if (!measure(&ablation, 0, score).count)
            continue;
        for (int run = 0; run < files.count; run++)
            TRY(write_row(&ablation, run, score, form, !rows++, output));
    }
    return rows ? 0 : FAIL("no clip has the same score in all runs");
}

// NULL if no varied setting is a number in every run.
static const char *choose_axis(const Ablation *ablation)
{
    const char *name = NULL, *best = NULL;
    json_t *label = NULL;
    json_object_foreach(ablation->varied, name, label)
    {
        bool numeric = true;
        for (int run = 0; run < ablation->files.count; run++)
            numeric &= json_is_number(setting(ablation, run, name));
        if (numeric && (!best || count_values(ablation, name) > count_values(ablation, best)))
            best = name;
    }
    return best;
}

static int by_rising_x(const void *a, const void *b)
{
    const PlotPoint *first = a, *second = b;
    return (first->x > second->x) - (first->x < second->x);
}

static int make_chart(Ablation *ablation, const char *score, const char *axis, Chart *chart)
{
    int count = ablation->files.count;
    PlotSeries *series = ARENA_NEW(&ablation->arena, PlotSeries, count);
    NEED(series);
    *chart = (Chart){axis ? json_string_value(json_object_get(ablation->varied, axis)) : "run",
                     score, series};
    for (int run = 0; run < count; run++) {
        const char *name = name_run(ablation, run, axis);
        NEED(name);
        PlotSeries *own = series;
        while (own < series + chart->count && strcmp(own->name ? own->name : "", name) != 0)
            own++;
        if (own == series + chart->count)
            *own =
                (PlotSeries){*name ? name : NULL, ARENA_NEW(&ablation->arena, PlotPoint, count),
                             .colour = ++chart->count % PLOT_COLOURS, .line = true, .dots = true};
        PlotPoint *points = (PlotPoint *)own->points;
        NEED(points);
        Moments moments = measure(ablation, run, score);
        points[own->count++] =
            (PlotPoint){axis ? json_number_value(setting(ablation, run, axis)) : run + 1,
                        moments.mean, moments.count > 1 ? moments_reach(moments) : 0};
        qsort(points, own->count, sizeof *points, by_rising_x);
    }
    return 0;
}

int ablation_plot(RunFiles files, const char *path)
{
    SCOPED(ablation_free) Ablation ablation = {0};
    TRY(ablation_read(&ablation, files));
    Chart *charts = ARENA_NEW(&ablation.arena, Chart, json_object_size(ablation.scores));
    NEED(charts);
    const char *score = NULL;
    json_t *unused = NULL;
    int count = 0;
    json_object_foreach(ablation.scores, score, unused)
    {
        if (measure(&ablation, 0, score).count)
            TRY(make_chart(&ablation, score, choose_axis(&ablation), &charts[count++]));
    }
    return count ? plot_write(charts, count, path) : FAIL("no clip has the same score in all runs");
}
