#include "tools/common/motion.h"

static const MotionOptions *chosen;
static _Thread_local psi_tracker *tracker; // NULL for flow

static int begin(Run *run)
{
    if (points_given(&chosen->points))
        NEED(tracker = psi_tracker_open(run->model, &chosen->tracks, chosen->model.seed));
    return 0;
}

static int emit_waiting_parts(Run *run, psi_tracker *own)
{
    psi_record *part = NULL;
    int got = 0;
    while ((got = psi_tracker_next(own, &part)) > 0) {
        int status = run_emit(run, part);
        psi_record_free(part);
        TRY(status);
    }
    return got;
}

int tracker_put_part(Run *run, psi_tracker *own, Record *part)
{
    int waits = psi_tracker_put(own, part);
    TRY(waits);
    run->withheld = waits;
    return emit_waiting_parts(run, own);
}

static int each(Run *run, Record *record)
{
    if (!tracker)
        return psi_flow(run->model, &chosen->flow, chosen->model.seed, record);
    if (!record_continues_clip(record))
        TRY(points_store(&chosen->points, record, true));
    return tracker_put_part(run, tracker, record);
}

static int end(Run *run)
{
    (void)run;
    return tracker ? psi_tracker_finish(tracker) : 0;
}

static void release(void)
{
    psi_tracker_close(tracker);
    tracker = NULL;
}

int motion_main(Tool tool, psi_method method, MotionOptions *options, int argc, char **argv)
{
    options->tracks = psi_track_defaults(method);
    options->flow = psi_flow_defaults(method);
    chosen = options;
    tool.begin = begin;
    tool.each = each;
    tool.end = end;
    tool.release = release;
    return model_tool_main(&tool, &options->model, argc, argv);
}
