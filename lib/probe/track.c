#include "lib/probe/track.h"

#include "lib/probe/anchor.h"

#include <math.h>
#include <string.h>

struct Track {
    Point at;
    bool visible;
    float response;
    int seen_frame; // where it was last visible, and so where it is traced from
    Point seen_at;
    Anchor anchor;
};

void tracker_free(Tracker *tracker)
{
    for (int i = 0; tracker->tracks && i < tracker->count; i++)
        anchor_free(&tracker->tracks[i].anchor);
    arena_free(&tracker->arena);
    tracker->key = NULL;
    tracker->tracks = NULL;
}

int tracker_finish(const Tracker *tracker)
{
    return tracker->key ? FAIL("clip '%s' ends before its last part", tracker->key) : 0;
}

static Picture *recent_frame(const Tracker *tracker, int frame)
{
    return &tracker->recent[frame % (tracker->settings->patience + 1)];
}

// Copies the frame, and starts the points that it holds.
static int keep_frame(Tracker *tracker, Picture picture)
{
    Picture *kept = recent_frame(tracker, tracker->frame);
    size_t bytes = (size_t)picture.height * picture.width * picture.channels;
    void *copy = kept->data ? (void *)kept->data : arena_alloc(&tracker->arena, bytes, 1);
    NEED(copy);
    picture.data = memcpy(copy, picture.data, bytes);
    *kept = picture;
    for (int i = 0; i < tracker->count; i++) {
        Point at = tracker->queries[i].at;
        if (tracker->queries[i].frame == tracker->frame)
            tracker->tracks[i] = (Track){at, true, NAN, tracker->frame, at};
    }
    return 0;
}

static int start_clip(Tracker *tracker, const PointOptions *points, Record *record, Picture first)
{
    TRY(tracker_finish(tracker));
    Arena *arena = &tracker->arena;
    TRY(tracker->count = points_take(points, record, true, arena, &tracker->queries));
    NEED(tracker->key = arena_printf(arena, "%s", record_key(record)));
    NEED(tracker->tracks = ARENA_NEW(arena, Track, tracker->count));
    NEED(tracker->recent = ARENA_NEW(arena, Picture, tracker->settings->patience + 1));
    for (int i = 0; i < tracker->count; i++)
        tracker->tracks[i] = (Track){tracker->queries[i].at, .response = NAN, .seen_frame = -1};
    tracker->frame = 0;
    return keep_frame(tracker, first);
}

static int check_part(const Tracker *tracker, const Record *record, Picture first)
{
    if (!tracker->key || strcmp(tracker->key, record_key(record)) != 0 ||
        record_int(record, "start", 0) != tracker->frame)
        return FAIL("this part of a clip does not follow the one before it");
    if (first.height != tracker->recent->height || first.width != tracker->recent->width)
        return FAIL("the picture changes size within the clip");
    return 0;
}

static void settle(const Tracker *tracker, Track *track, const Trace *trace, Picture picture)
{
    bool inside = picture_holds(picture, trace->to);
    track->at = trace->to;
    track->response = trace->response;
    track->visible = inside && trace->response >= tracker->settings->threshold;
    bool given_up = tracker->frame - track->seen_frame > tracker->settings->patience;
    if (track->visible || given_up) {
        // What has left the picture for good has no look to trace from.
        track->seen_frame = inside ? tracker->frame : -1;
        track->seen_at = track->at;
    }
}

// Traces into `picture` the points that were last seen in frame `source`.
static int trace_from(Tracker *tracker, int source, Picture picture)
{
    const TraceSettings *settings = &tracker->settings->trace;
    Picture from = *recent_frame(tracker, source);
    float side = trace_side(settings, from, settings->zooms) * (float)settings->context;
    SCRATCH(arena);
    Trace *traces = ARENA_NEW(&arena, Trace, tracker->count);
    NEED(traces);
    int count = 0;
    for (Track *track = tracker->tracks; track < tracker->tracks + tracker->count; track++) {
        if (track->seen_frame != source)
            continue;
        TRY(anchor_update(&track->anchor, from, track->seen_at, side));
        traces[count++] = (Trace){track->seen_at, track->seen_at, .anchor = track->anchor.picture,
                                  .anchor_at = track->anchor.at};
    }
    Random random = random_branch(random_for(tracker->seed, "kltrace"), tracker->frame);
    TRY(trace_points(tracker->engine, tracker->rgb, settings, random, from, picture, traces,
                     count));
    for (Track *track = tracker->tracks; track < tracker->tracks + tracker->count; track++)
        if (track->seen_frame == source)
            settle(tracker, track, traces++, picture);
    return 0;
}

static int advance(Tracker *tracker, Picture picture)
{
    tracker->frame++;
    if (tracker->progress)
        tracker->progress(tracker->frame);
    for (int gap = 1; gap <= tracker->settings->patience + 1 && gap <= tracker->frame; gap++)
        TRY(trace_from(tracker, tracker->frame - gap, picture));
    return keep_frame(tracker, picture);
}

static int check_frames(const Tracker *tracker, int frames)
{
    if (frames < 2)
        return FAIL("tracing needs two frames or more; psi-decode --clip joins pictures");
    for (const Query *query = tracker->queries; query < tracker->queries + tracker->count; query++)
        if (query->frame >= frames)
            return FAIL("point %g,%g is in frame %d, but the clip's last frame is %d", query->at.x,
                        query->at.y, query->frame, frames - 1);
    return 0;
}

int tracker_take(Tracker *tracker, const PointOptions *points, Record *record)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    Picture first = picture_of(frames, 0);
    TRY(record_continues_clip(record) ? check_part(tracker, record, first)
                                      : start_clip(tracker, points, record, first));
    int times = frames->shape[0];
    if (record_ends_clip(record))
        TRY(check_frames(tracker, tracker->frame + times));
    Point *tracks = record_add_array(record, "tracks", F32, SHAPE(tracker->count, times, 2));
    uint8_t *visible = record_add_array(record, "visible", U8, SHAPE(tracker->count, times));
    float *response =
        record_add_array(record, "tracks.response", F32, SHAPE(tracker->count, times));
    NEED(tracks && visible && response);
    for (int t = 0; t < times; t++) {
        if (t)
            TRY(advance(tracker, picture_of(frames, t)));
        for (size_t i = 0; i < (size_t)tracker->count; i++) {
            tracks[i * times + t] = tracker->tracks[i].at;
            visible[i * times + t] = tracker->tracks[i].visible;
            response[i * times + t] = tracker->tracks[i].response;
        }
    }
    if (record_ends_clip(record))
        tracker_free(tracker);
    return 0;
}
