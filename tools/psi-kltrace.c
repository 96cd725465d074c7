#include "lib/cli/model_options.h"
#include "lib/flow/flow.h"
#include "lib/probe/track.h"

static void show_progress(int frame)
{
    tool_progress("frame %d", frame);
}

static ModelOptions model_options;
static PointOptions points;
static TrackSettings settings;
static bool flow;
static FlowFinder finder = {.progress = show_progress};

static const Option OPTIONS[] = {
    POINT_OPTIONS(&points, "X,Y[,FRAME]", 3),
    TRACE_OPTIONS(&settings.trace),
    {"threshold", OPTION_FLOAT, &settings.threshold, "NATS", "0.25",
     "a point whose response is weaker than this is hidden", 0, 1000},
    {"patience", OPTION_INT, &settings.patience, "FRAMES", "8",
     "for how long to seek a hidden point from where it was last seen", 0, 1000},
    {"flow", OPTION_FLAG, &flow, NULL, NULL, "trace flow everywhere, in place of points"},
    {"sparse", OPTION_FLOAT, &finder.reader.share, "SHARE", NULL,
     "for flow, trace only this share of the whole picture's patches", 0.001, 1},
    {"spacing", OPTION_INT, &finder.reader.spacing, "PATCHES", "4",
     "for flow, the distance between the tracers of one pass", 3, 64},
    FLOW_OPTIONS(&finder.settings, "1"),
    MODEL_OPTIONS(&model_options),
    {0},
};

static Runtime runtime;
static Tracker tracker = {.settings = &settings, .progress = show_progress};

static int check(Run *run)
{
    (void)run;
    if (flow)
        return points_given(&points) ? FAIL("give points or --flow, not both") : 0;
    return finder.reader.share ? FAIL("--sparse needs --flow") : points_check(&points);
}

static int begin(Run *run)
{
    (void)run;
    TRY(runtime_start(&runtime, &model_options));
    NEED(tracker.rgb = tokenizer_get(&runtime.tokenizer, "rgb", 3));
    tracker.engine = runtime.engine;
    finder.reader.tracing = (Tracing){tracker.engine, tracker.rgb, settings.trace.tracer};
    finder.seed = tracker.seed = model_options.seed;
    return 0;
}

static int each(Run *run, Record *record)
{
    (void)run;
    return flow ? flow_find(&finder, record) : tracker_take(&tracker, &points, record);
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
    .name = "psi-kltrace",
    .summary = "Track points through a clip, or find its flow, by KL tracing.",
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
