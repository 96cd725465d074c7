#include "kernels/pool.h"
#include "lib/scene/synth.h"
#include "tools/common/tool.h"

static Synth synth;
static int count, threads;

static const Option OPTIONS[] = {
    {"count", OPTION_INT, &count, "N", "1", "scenes to make", 0, INT32_MAX},
    SEED_OPTION(&synth.seed),
    {"kind", OPTION_CHOICE, &synth.kind, SYNTH_KIND_NAMES, "mixed",
     "the kind of scene; mixed, rich and all are mixtures of the others"},
    {"size", OPTION_INT, &synth.side, "N", "128", "width and height in pixels", SYNTH_LEAST_SIDE,
     SYNTH_MOST_SIDE},
    {"frames", OPTION_INT, &synth.frames, "N", "2", "frames in each clip", 1, 10000},
    {"futures", OPTION_INT, &synth.futures, "N", "0",
     "add the flow of N other futures of the first frame, in which the camera is still", 0, 64},
    {"speed", OPTION_FLOAT, &synth.speed, "F", "1", "scale of the motion from frame to frame",
     0.001, 10},
    THREADS_OPTION(&threads),
    {0},
};

static int produce(Run *run)
{
    pool_start(threads);
    for (int index = 0; index < count; index++) {
        tool_progress("scene %d of %d", index + 1, count);
        int start = 0;
        do {
            SCOPED(record_clear) Record record = EMPTY_RECORD;
            TRY(start = synth_part(&synth, index, start, &record));
            TRY(run_emit(run, &record));
        } while (start);
    }
    return 0;
}

static const Tool TOOL = {
    .name = "psi-synth",
    .summary = "Make procedural scenes with exact flow, depth, objects and camera motion.",
    .operands = "",
    .kind = TOOL_SOURCE,
    .options = OPTIONS,
    .produce = produce,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
