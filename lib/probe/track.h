// Tracks through a clip, which may arrive in parts.
#pragma once

#include "lib/probe/points.h"
#include "lib/probe/trace.h"

typedef struct {
    TraceSettings trace;
    double threshold; // nats; a weaker response means that the point is hidden
    int patience;     // frames for which a hidden point is sought from where it was last seen
} TrackSettings;

typedef struct Track Track;

// Set the first five fields in a zeroed Tracker.
typedef struct {
    Engine *engine;
    Quantizer *rgb;
    const TrackSettings *settings;
    uint64_t seed;
    void (*progress)(int frame);

    // The clip in hand
    Arena arena;
    const char *key;
    Query *queries;
    Track *tracks;
    int count;
    int frame;       // the last one seen
    Picture *recent; // copies of the last patience + 1 frames, by frame number modulo that
} Tracker;

// Adds `tracks`, `visible` and `tracks.response` for the record's frames. A clip's first part
// supplies the points.
MUST_CHECK int tracker_take(Tracker *tracker, const PointOptions *points, Record *record);
// Fails if a clip is unfinished.
MUST_CHECK int tracker_finish(const Tracker *tracker);
void tracker_free(Tracker *tracker);
