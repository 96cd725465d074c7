#include "lib/prompt/example.h"
#include "lib/prompt/sequence.h"
#include "lib/prompt/variants.h"
#include "lib/record/points.h"
#include "tools/common/tool.h"

static LayoutMix mixing;
static PointOptions points;
static bool train;
static int repeat;
static uint64_t seed;
static const char *variants_path;
static VariantSet variants;

static const Option OPTIONS[] = {
    {"layout", OPTION_TEXT, (void *)&mixing.mix, "TERMS", NULL,
     "the order of the sequence, such as rgb0,camera,flow,rgb1; if not given, rgb0,camera,flow "
     "after psi-poke, rgb0,segments:0 with points, a mix with --train, and otherwise rgb0,rgb1:0",
     .letter = 'l'},
    POINT_OPTIONS(&points, "X,Y", 2),
    {"variants", OPTION_PATH, (void *)&variants_path, "STREAM", NULL,
     "lay out this stream's records in the same way, as variants of the prompt"},
    {"train", OPTION_FLAG, &train, .help = "write training sequences in place of prompts"},
    {"frames", OPTION_INT, &mixing.frames, "N", "2",
     "with --train and no layout, the most frames in a sequence", 1, MOST_FRAMES},
    {"repeat", OPTION_INT, &repeat, "N", "1", "with --train, sequences to draw from each window", 1,
     1 << 20},
    WEIGHT_OPTIONS(&mixing),
    SEED_OPTION(&seed),
    {0},
};

static Layout layout;

static bool is_for_training(const void *target)
{
    return target == &repeat || target == &mixing.frames || target == &mixing.first_code_weight ||
           target == &mixing.first_frame_weight;
}

static int check(Run *run)
{
    for (const Option *option = run->options; option->type && !train; option++)
        if (option->given && is_for_training(option->target))
            return FAIL("--%s needs --train", option->name);
    if (points_given(&points))
        TRY(train ? FAIL("points do not go with --train") : points_check(&points));
    if (variants_path && train)
        return FAIL("--variants does not go with --train");
    Mix mix;
    if (mixing.mix && (train ? mix_parse(&mix, mixing.mix) : layout_parse(&layout, mixing.mix)) < 0)
        return FAIL_IN("--layout");
    return 0;
}

static int begin(Run *run)
{
    if (variants_path)
        TRY(variants_read(&variants, variants_path, &run->losses));
    return (run->writer = writer_open(run->output_path)) ? 0 : -1;
}

static int build_prompt(Record *record)
{
    bool pointed = points_given(&points);
    const char *terms = mixing.mix || !pointed ? mixing.mix : "rgb0,segments:0";
    TRY(psi_lay_out(terms, seed, record));
    TRY(layout_parse(&layout, terms ? terms : layout_default(record, &record->arena)));
    if (pointed) {
        SCRATCH(arena);
        TRY(points_take(&points, record, false, &arena, NULL));
        TRY(sequence_point(&layout, record));
    }
    return variants_path ? variants_add(&variants, &layout, seed, record) : 0;
}

static int emit_prompt(Run *run, Record *record)
{
    if (!record_continues_clip(record))
        TRY(build_prompt(record));
    if (mixing.mix) // on every part, for psi-train
        TRY(record_set_text(record, "sequence.layout", mixing.mix));
    return run_emit(run, record);
}

static int emit_examples(Run *run, const Record *clip)
{
    int windows = example_windows(&mixing, clip);
    for (int window = 0; window < windows; window++)
        for (int draw = 0; draw < repeat; draw++) {
            SCOPED(record_clear) Record example = EMPTY_RECORD;
            TRY(example_name(clip, window, draw, &example));
            Random random = random_for(seed, record_key(&example));
            TRY(example_draw(&mixing, clip, window, random, &example));
            TRY(run_emit(run, &example));
        }
    return windows < 0 ? -1 : 0;
}

static int each(Run *run, Record *record)
{
    return train ? emit_examples(run, record) : emit_prompt(run, record);
}

static void release(void)
{
    variants_free(&variants);
}

// A sink with a writer of its own, since a clip may give any number of training sequences.
static const Tool TOOL = {
    .name = "psi-seq",
    .summary = "Lay out codes and interventions as prompts or training sequences.",
    .kind = TOOL_SINK,
    .options = OPTIONS,
    .check = check,
    .begin = begin,
    .each = each,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
