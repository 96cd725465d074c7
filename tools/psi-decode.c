#include "lib/cli/tool.h"
#include "lib/media/clips.h"

#include <limits.h>
#include <unistd.h>

static ClipPlan plan;
static const char *size;
static bool skip_bad;

static const Option OPTIONS[] = {
    {"clip", OPTION_FLAG, &plan.join, .help = "join all inputs into one clip"},
    {"size", OPTION_TEXT, &size, "N|WxH", NULL,
     "scale the shorter side to N, keeping the shape, or the picture to W by H"},
    {"start", OPTION_FLOAT, &plan.start, "SECONDS", "0", "leave out frames before this time", 0,
     1e9},
    {"gap", OPTION_FLOAT, &plan.gap, "SECONDS", "0",
     "pick frames this far apart; 0 picks every frame", 0, 1e9},
    {"frames", OPTION_INT, &plan.frames, "N", NULL, "cut clips of N picked frames", 1, INT_MAX},
    {"stride", OPTION_INT, &plan.stride, "N", NULL,
     "with --frames, begin a clip every N picked frames; end to end if not given", 1, INT_MAX},
    {"span-cuts", OPTION_FLAG, &plan.span_cuts, .help = "with --frames, let clips span scene cuts"},
    {"count", OPTION_INT, &plan.count, "N", NULL, "stop after N clips in all", 1, INT_MAX},
    {"fps", OPTION_FLOAT, &plan.picture_rate, "RATE", "25",
     "frames a second of picture files in a row", 0.001, 1e6},
    {"skip-bad", OPTION_FLAG, &skip_bad, .help = "name and count bad inputs, but do not fail"},
    {"budget", OPTION_FLOAT, &plan.budget_mib, "MIB", "32",
     "write a larger clip in parts of this size, of at least two frames", 0, 512},
    THREADS_OPTION(&plan.threads),
    {0},
};

static int check(Run *run)
{
    if (size && scaling_parse(&plan.scaling, size) < 0)
        return FAIL_IN("--size");
    if (plan.stride && !plan.frames)
        return FAIL("--stride needs --frames; --gap thins out a clip's frames");
    if (!run->operand_count && isatty(STDIN_FILENO))
        return FAIL("name a video, a picture or a folder");
    return 0;
}

static int emit(void *run, Record *record)
{
    tool_progress("%s", record_key(record));
    return run_emit(run, record);
}

static int skip(void *run)
{
    return run_skip(run, skip_bad);
}

static int produce(Run *run)
{
    ClipSink sink = {emit, skip, run};
    if (run->operand_count == 0)
        return clips_cut(&plan, 1, (char *[]){"-"}, &sink);
    return clips_cut(&plan, run->operand_count, run->operands, &sink);
}

static const Tool TOOL = {
    .name = "psi-decode",
    .summary = "Turns videos, pictures and folders into clips.",
    .operands = "[FILE...]",
    .kind = TOOL_SOURCE,
    .options = OPTIONS,
    .check = check,
    .produce = produce,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
