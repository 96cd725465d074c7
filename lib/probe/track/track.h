// Point tracks through a clip. From the top down, a track is made by sweep.h (both ways through the
// parts), chain.h (frame to frame, and visibility), search.h (one match), trace.h (the zoom
// pyramid) and tile.h (one pass of the model).
#pragma once

#include "lib/probe/sweep.h"
#include "lib/probe/track/chain.h"

// It follows the `points` of each clip's first part, and adds `tracks`, `visible` and
// `tracks.response` to every part.
typedef struct {
    Sweep sweep;
    TrackContext context;
    Query *queries;
    int count;
    Chain chains[DIRECTIONS];
} Tracker;

Tracker tracker_new(TrackContext context);
