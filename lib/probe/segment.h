// Segments from points: poke, see what moves along, zoom in on that, and poke again.
#pragma once

#include "lib/probe/stage.h"

typedef struct {
    Star star;
    int zooms;
    double margin; // a zoomed view's side, over that of the segment so far
    double spread; // how far from the point zoomed pokes land, over the segment's radius
    bool coarse;   // leave the outlines as the patches give them
} SegmentSettings;

// Fills masks [count][height][width]. A point's mask does not depend on the other points.
MUST_CHECK int segment_points(const Prober *prober, const SegmentSettings *settings, uint64_t seed,
                              Picture picture, const Query *points, int count, uint8_t *masks);
