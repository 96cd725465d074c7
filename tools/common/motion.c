#include "tools/common/motion.h"

#include "tools/common/tracking.h"

static const MotionOptions *chosen;

static int begin(Run *run)
{
    psi_track_params tracks = chosen->tracks;
    tracks.plain = chosen->flow.plain;
    if (points_given(&chosen->points))
        TRY(tracking_begin(psi_tracker_open(run->model, &tracks, chosen->model.seed)));
    return 0;
}

static int each(Run *run, Record *record)
{
    if (!points_given(&chosen->points))
        return psi_flow(run->model, &chosen->flow, chosen->model.seed, record);
    if (!record_continues_clip(record))
        TRY(points_store(&chosen->points, record, true));
    return tracking_put(run, record);
}

int motion_main(Tool tool, psi_method method, MotionOptions *options, int argc, char **argv)
{
    options->tracks = psi_track_defaults(method);
    options->flow = psi_flow_defaults(method);
    chosen = options;
    tool.begin = begin;
    tool.each = each;
    tool.end = tracking_end;
    tool.release = tracking_release;
    return model_tool_main(&tool, &options->model, argc, argv);
}
