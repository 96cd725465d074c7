// An anchor is how a tracked point looked. Tracing from it, for as long as the point still looks
// that way, keeps each step's small error from adding up along a track.
#pragma once

#include "lib/image/view.h"

// Start from a zeroed one.
typedef struct {
    Picture picture; // a copy of the surroundings
    Point at;        // the point, in that copy
} Anchor;

// Keeps the anchor if the square of `side` around `at` still resembles it, and else takes a new
// one.
MUST_CHECK int anchor_update(Anchor *anchor, Picture picture, Point at, float side);
void anchor_free(Anchor *anchor);
