#include "lib/probe/chain.h"

#include "lib/probe/anchor.h"

#include <math.h>
#include <string.h>

struct Track {
    bool joined;
    Sighting now;
    int seen_age; // when it was last visible, and so where it is traced from
    Point seen_at;
    Anchor anchor;
};

void chain_free(Chain *chain)
{
    for (int i = 0; chain->tracks && i < chain->count; i++)
        anchor_free(&chain->tracks[i].anchor);
    arena_free(&chain->arena);
    chain->tracks = NULL;
}

const Sighting *chain_sighting(const Chain *chain, int point)
{
    return chain->tracks[point].joined ? &chain->tracks[point].now : NULL;
}

static Picture *recent_frame(const Chain *chain, int age)
{
    return &chain->recent[age % (chain->pursuit->settings->patience + 1)];
}

// Copies the frame, and starts the points that it holds.
static int keep_frame(Chain *chain, Picture picture)
{
    Picture *kept = recent_frame(chain, chain->age);
    size_t bytes = (size_t)picture.height * picture.width * picture.channels;
    void *copy = kept->data ? (void *)kept->data : arena_alloc(&chain->arena, bytes, 1);
    NEED(copy);
    picture.data = memcpy(copy, picture.data, bytes);
    *kept = picture;
    for (int i = 0; i < chain->count; i++) {
        Point at = chain->queries[i].at;
        if (chain->queries[i].frame == chain->frame)
            chain->tracks[i] = (Track){true, {at, true, NAN}, chain->age, at};
    }
    return 0;
}

int chain_start(Chain *chain, Picture picture)
{
    NEED(chain->tracks = ARENA_NEW(&chain->arena, Track, chain->count));
    NEED(chain->recent = ARENA_NEW(&chain->arena, Picture, chain->pursuit->settings->patience + 1));
    return keep_frame(chain, picture);
}

static void settle(const Chain *chain, Track *track, const Trace *trace, Picture picture)
{
    const TrackSettings *settings = chain->pursuit->settings;
    bool inside = picture_holds(picture, trace->to);
    track->now =
        (Sighting){trace->to, inside && trace->response >= settings->threshold, trace->response};
    if (track->now.visible || chain->age - track->seen_age > settings->patience) {
        // What has left the picture for good has no look to trace from.
        track->seen_age = inside ? chain->age : -1;
        track->seen_at = trace->to;
    }
}

// Traces into `picture` the points that were last seen at the age `source`.
static int trace_from(Chain *chain, int source, Picture picture)
{
    const Pursuit *pursuit = chain->pursuit;
    const TraceSettings *settings = &pursuit->settings->trace;
    Picture from = *recent_frame(chain, source);
    float side = trace_side(settings, from, settings->zooms) * (float)settings->context;
    SCRATCH(arena);
    Trace *traces = ARENA_NEW(&arena, Trace, chain->count);
    NEED(traces);
    int count = 0;
    for (Track *track = chain->tracks; track < chain->tracks + chain->count; track++) {
        if (!track->joined || track->seen_age != source)
            continue;
        TRY(anchor_update(&track->anchor, from, track->seen_at, side));
        traces[count++] = (Trace){track->seen_at, track->seen_at, .anchor = track->anchor.picture,
                                  .anchor_at = track->anchor.at};
    }
    Random random = random_branch(random_for(pursuit->seed, "kltrace"), chain->frame);
    TRY(trace_points(pursuit->engine, pursuit->rgb, settings, random, from, picture, traces,
                     count));
    for (Track *track = chain->tracks; track < chain->tracks + chain->count; track++)
        if (track->joined && track->seen_age == source)
            settle(chain, track, traces++, picture);
    return 0;
}

int chain_advance(Chain *chain, Picture picture)
{
    chain->frame += chain->step;
    chain->age++;
    chain->pursuit->progress(chain->frame);
    for (int gap = 1; gap <= chain->pursuit->settings->patience + 1 && gap <= chain->age; gap++)
        TRY(trace_from(chain, chain->age - gap, picture));
    return keep_frame(chain, picture);
}
