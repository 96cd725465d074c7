#include "lib/api/model.h"
#include "lib/metric/ablation.h"
#include "lib/metric/compare.h"
#include "lib/metric/scorer.h"
#include "tools/common/describe.h"
#include "tools/common/model_options.h"
#include "tools/common/plot_table.h"

#include <string.h>

static ModelOptions model_options;
static psi_model *model;
static MetricSettings settings = {.frame = -1};
static Texts attached;
static char *prior_path;
static bool tsv, json, shared_keys, by_settings;

static const Option OPTIONS[] = {
    {"tsv", OPTION_FLAG, &tsv, .help = "write a row of tab-separated values for each clip",
     .unnoted = true},
    {"json", OPTION_FLAG, &json, .help = "write a line of JSON for each clip", .unnoted = true},
    {"shared-keys", OPTION_FLAG, &shared_keys,
     .help = "compare: leave out the clips that some run lacks", .unnoted = true},
    {"by-settings", OPTION_FLAG, &by_settings,
     .help = "compare: give a row for each run, even of two", .unnoted = true},
    {"score", OPTION_TEXTS, &attached, "FIELD", NULL,
     "also report this field, a score from elsewhere; repeatable"},
    {"baseline", OPTION_CHOICE, &settings.baseline,
     "none|zero|visible|disc|flat|ramp|unedited|quantized|ceiling", "none",
     "score a trivial or an ideal answer in place of the record's"},
    {"cells", OPTION_INT, &settings.cells, "N", NULL,
     "flow, motion, depth: score the means of N by N cells, not pixels", 1, LIMIT_SIDE},
    {"unoccluded", OPTION_FLAG, &settings.unoccluded,
     .help = "flow: score only the pixels that truth.unoccluded marks"},
    {"where", OPTION_TEXT, (void *)&settings.where, "FIELD", NULL,
     "flow: score only the pixels at which this other flow is known"},
    {"prior", OPTION_PATH, (void *)&prior_path, "STREAM", NULL,
     "motion: score a fixed map of where things move in this stream's truth"},
    {"mode", OPTION_CHOICE, &settings.mode, "auto|first|strided", "auto",
     "tracks: score the frames after a point's own, or all others; auto is first unless "
     "psi-convert made strided queries"},
    {"side", OPTION_INT, &settings.side, "N", "256",
     "tracks: measure as if the picture were N by N pixels; 0 keeps its own", 0, LIMIT_SIDE},
    {"last-object", OPTION_FLAG, &settings.last_object,
     .help = "segments: score only the last true mask, where it fills nine tenths of a cell"},
    {"radius", OPTION_FLOAT, &settings.radius, "PIXELS", NULL,
     "segments: the disc's radius; an eighth of the longer side if not given", 0.5, LIMIT_SIDE},
    {"align", OPTION_CHOICE, &settings.align, "median|none", "median",
     "depth: divide by the median ratio to the truth, or take it as it is"},
    {"ramp", OPTION_FLOAT, &settings.ramp, "FACTOR", "2",
     "depth: the ramp's depth at the top, over that at the bottom", 0.001, 1000},
    {"frame", OPTION_INT, &settings.frame, "N", NULL,
     "frames: the clip's frame that futures begin with; if not given, the first sampled, or 1", 0,
     1 << 20},
    {"still", OPTION_FLOAT, &settings.still, "LEVELS", "32",
     "frames: the most that a cell's colour changes in a still future", 0, 255},
    MODEL_OPTIONS(&model_options),
    {0},
};

static Output output;
static Scorer scorer = {.attached = &attached, .output = &output, .sums = {&settings}};
static Option noted[COUNT_OF(OPTIONS)];

static int compare(Run *run)
{
    RunFiles files = {run->operands, run->operand_count, shared_keys};
    const char *extension = run->output_path ? strrchr(run->output_path, '.') : NULL;
    if (extension && !strcasecmp(extension, ".svg"))
        return ablation_plot(files, run->output_path);
    TRY(output_open(&output, run->output_path, false));
    TRY(files.count == 2 && !by_settings
            ? compare_runs(run->operands, shared_keys, scorer.form, &output)
            : ablation_tabulate(files, scorer.form, &output));
    return output_commit(&output);
}

static const Tool COMPARER = {.kind = TOOL_SOLO, .produce = compare};

static int plot(Run *run)
{
    return plot_table(run->operands[0], run->output_path);
}

static const Tool PLOTTER = {.kind = TOOL_SOLO, .produce = plot};

static bool needs_model(void)
{
    return settings.baseline == BASELINE_QUANTIZED || settings.baseline == BASELINE_CEILING;
}

// Refuses the options of other tasks, and lists those to note beside the scores.
static int check_options(const Run *run, const char *name, const char *own)
{
    Option *next = noted;
    for (size_t i = 0; OPTIONS[i].type; i++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", OPTIONS[i].name);
        if (strstr(" tsv json ", word) || strstr(own, word) ||
            (scorer.task && strstr(" score baseline ", word)) ||
            (needs_model() && strstr(" model device threads seed ", word)))
            *next++ = OPTIONS[i];
        else if (run->options[i].given)
            return FAIL("--%s does not go with %s", OPTIONS[i].name, name);
    }
    return 0;
}

static int check(Run *run)
{
    if (!run->operand_count)
        return FAIL("no task; for example, psi-eval flow");
    if (tsv && json)
        return FAIL("give --tsv or --json, not both");
    scorer.form = tsv ? FORM_TSV : json ? FORM_JSON : FORM_SUMMARY;
    const char *name = *run->operands++;
    run->operand_count--;
    if (!strcmp(name, "compare")) {
        run->tool = &COMPARER;
        TRY(check_options(run, name, " shared-keys by-settings "));
        return run->operand_count >= 2 || (by_settings && run->operand_count)
                   ? 0
                   : FAIL("compare takes two or more files of scores");
    }
    if (!strcmp(name, "plot")) {
        run->tool = &PLOTTER;
        TRY(check_options(run, name, ""));
        return run->operand_count == 1 && !tsv && !json ? 0 : FAIL("plot takes one table, and -o");
    }
    NEED(scorer.task = metric_named(name));
    if (settings.baseline && !(scorer.task->baselines >> settings.baseline & 1))
        return FAIL("that is no baseline for %s", name);
    if (!scorer.task->add && !attached.count)
        return FAIL("%s needs --score FIELD", name);
    TRY(check_options(run, name, scorer.task->options));
    return scorer_begin(&scorer);
}

static int begin(Run *run)
{
    static float prior[PRIOR_CELLS];
    if (prior_path) {
        TRY(motion_read_prior(prior_path, prior));
        settings.prior = prior;
    }
    if (needs_model()) {
        NEED(model = model_options_open(&model_options));
        settings.tokenizer = &model->tokenizer;
    }
    return output_open(&output, run->output_path, false);
}

static int each(Run *run, Record *record)
{
    TRY(options_note(noted, run->tool->name, record));
    return scorer_take(&scorer, record);
}

static int end(Run *run)
{
    (void)run;
    TRY(scorer_finish(&scorer));
    return output_commit(&output);
}

static void release(void)
{
    scorer_free(&scorer);
    psi_model_close(model);
    output_discard(&output);
}

static const Tool TOOL = {
    .name = "psi-eval",
    .summary =
        "Score flow, tracks, segments, motion, depth, frames or attached scores; compare; plot.",
    .operands = "flow|tracks|segments|motion|depth|frames|attached|compare|plot [STREAM...]",
    .kind = TOOL_SINK,
    .options = OPTIONS,
    .check = check,
    .begin = begin,
    .each = each,
    .end = end,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
