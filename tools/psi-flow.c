#include "lib/cli/model_options.h"
#include "lib/flow/flow.h"
#include "lib/flow/follow.h"
#include "lib/probe/track.h"

static void show_progress(int frame)
{
    tool_progress("frame %d", frame);
}

static ModelOptions model_options;
static PointOptions points;
static FlowFinder finder = {.progress = show_progress};
static TrackSettings settings = {
    .trace.tracer = {.stand_in = tiles_follow, .reader = &finder.reader}};

static const Option OPTIONS[] = {
    FLOW_OPTIONS(&finder.settings, "2"),
    POINT_OPTIONS(&points, "X,Y[,FRAME]", 3),
    {"zooms", OPTION_INT, &settings.trace.zooms, "N", "3",
     "for tracks, how often to zoom in after reading the whole picture", 0, 16},
    {"finest", OPTION_FLOAT, &settings.trace.finest, "SHARE", "0.125",
     "for tracks, the side of the last view, as a share of the picture's shorter side", 0.001, 1},
    {"context", OPTION_FLOAT, &settings.trace.context, "SHARE", "0.5",
     "for tracks, the side of the part of a zoomed view that the model reads", 0.25, 1},
    {"threshold", OPTION_FLOAT, &settings.threshold, "LIKENESS", "0.5",
     "for tracks, a point that looks less like itself than this is hidden", 0, 1},
    {"patience", OPTION_INT, &settings.patience, "FRAMES", "8",
     "for tracks, for how long to seek a hidden point from where it was last seen", 0, 1000},
    MODEL_OPTIONS(&model_options),
    {0},
};

static Runtime runtime;
static Tracker tracker = {.settings = &settings, .progress = show_progress};

static int check(Run *run)
{
    (void)run;
    return points_given(&points) ? points_check(&points) : 0;
}

static int begin(Run *run)
{
    (void)run;
    TRY(runtime_start(&runtime, &model_options));
    NEED(tracker.rgb = tokenizer_get(&runtime.tokenizer, "rgb", 3));
    NEED(finder.reader.flow = tokenizer_get(&runtime.tokenizer, "flow", 2));
    tracker.engine = runtime.engine;
    finder.reader.tracing = (Tracing){tracker.engine, tracker.rgb};
    finder.seed = tracker.seed = model_options.seed;
    return 0;
}

static int each(Run *run, Record *record)
{
    (void)run;
    return points_given(&points) ? tracker_take(&tracker, &points, record)
                                 : flow_find(&finder, record);
}

static int end(Run *run)
{
    (void)run;
    return tracker_finish(&tracker);
}

static void release(void)
{
    tracker_free(&tracker);
    runtime_stop(&runtime);
}

static const Tool TOOL = {
    .name = "psi-flow",
    .summary = "Read dense flow, or point tracks, from the model's flow tokens.",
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
