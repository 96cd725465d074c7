#include "lib/probe/track/track.h"

psi_track_params psi_track_defaults(psi_method method)
{
    bool tracing = method == PSI_KL_TRACING;
    return (psi_track_params){method,
                              DEFAULT_TRACER,
                              .zooms = tracing ? 4 : 3,
                              .finest = tracing ? 0.0625 : 0.125,
                              .context = tracing ? 0.625 : 0.5,
                              .threshold = tracing ? 0.25 : 0,
                              .patience = 8};
}

static int begin(Sweep *sweep, Record *first)
{
    Tracker *tracker = (Tracker *)sweep;
    TRY(tracker->count =
            points_take(&RECORD_POINTS, first, true, &sweep->arena, &tracker->queries));
    return queries_latest(tracker->queries, tracker->count);
}

static int prepare(Sweep *sweep, Record *part, int times, int frames)
{
    const Tracker *tracker = (Tracker *)sweep;
    if (record_ends_clip(part) && frames < 2)
        return FAIL("tracing needs two frames or more; psi-decode --clip joins pictures");
    if (record_ends_clip(part))
        TRY(queries_check_frames(tracker->queries, tracker->count, frames));
    NEED(record_add_array(part, "tracks", F32, SHAPE(tracker->count, times, 2)));
    NEED(record_add_array(part, "visible", U8, SHAPE(tracker->count, times)));
    NEED(record_add_array(part, "tracks.response", F32, SHAPE(tracker->count, times)));
    return 0;
}

static int visit(Sweep *sweep, const SweepStep *step)
{
    Tracker *tracker = (Tracker *)sweep;
    Chain *chain = &tracker->chains[step->direction];
    if (!chain->tracks) {
        *chain = (Chain){&tracker->context, tracker->queries, tracker->count,
                         step->direction == FORWARDS ? 1 : -1, step->frame};
        TRY(chain_start(chain, step->picture));
    } else if (!step->seen) {
        TRY(chain_advance(chain, step->picture));
    }
    Point *tracks = record_find(step->part, "tracks")->array.data;
    uint8_t *visible = record_find(step->part, "visible")->array.data;
    float *response = record_find(step->part, "tracks.response")->array.data;
    for (size_t i = 0, at = step->time; i < (size_t)chain->count; i++, at += step->times) {
        const TrackPoint *point = chain_point(chain, (int)i);
        if (!point)
            continue;
        tracks[at] = point->at;
        visible[at] = point->visible;
        response[at] = point->response;
    }
    return 0;
}

static void end(Sweep *sweep)
{
    for (Direction direction = FORWARDS; direction < DIRECTIONS; direction++)
        chain_free(&((Tracker *)sweep)->chains[direction]);
}

Tracker tracker_new(TrackContext context)
{
    static const SweepMethods METHODS = {begin, prepare, visit, end};
    return (Tracker){{&METHODS}, context};
}
