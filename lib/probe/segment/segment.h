// Segments: poke, see what moves along, zoom in on that, and poke again.
#pragma once

#include "lib/probe/view.h"
#include "lib/prompt/sample.h"

// A place that follows this much of a poke belongs to what was poked. It is under a half, since for
// IoU a doubtful place is better taken than left.
static const float FOLLOWS = 0.35F;
// The usual side of a zoomed view, over that of what it shows.
#define ZOOM_MARGIN 1.7F

// Whether a poke's response is drawn, and not read as its expectation.
bool segment_draws(const psi_segment_params *settings);

// Adds `segments` and `segments.confidence` for the record's `points`, and if asked
// `shadows.segments`: what moves with each point in generated frames, but lies outside its mask.
// A mask does not depend on the other points.
MUST_CHECK int segment_points(const Prober *prober, const psi_segment_params *settings,
                              uint64_t seed, Picture picture, Record *record);
// Adds those two for every object that can move, the largest first and no two overlapping, and the
// `points` where each was poked.
MUST_CHECK int segment_everything(const Prober *prober, const psi_segment_params *settings,
                                  uint64_t seed, Picture picture, Record *record);

// The steps that those share.
// Pokes each point in all the directions. `maps`, [count][grid][grid], gets what follows each.
MUST_CHECK int segment_poke_points(const CachedView *cached, const psi_segment_params *settings,
                                   const Point *points, int count, float *maps);
MUST_CHECK int segment_cache_whole(CachedView *whole, const Prober *prober, uint64_t seed,
                                   Picture picture);

typedef struct {
    Point point;
    uint8_t *mask; // [height][width]
    float confidence;
} Segment;

// Shows a part of that size about `middle` as a square, as far as the picture allows. A long part
// is stretched, but only so far.
View segment_view(Picture picture, Point middle, Point size, int side);

// Fills in the segment at its point. `map`, [grid][grid], is what follows that point in the whole
// picture; if it is NULL, pokes find out. With a map the point may move within its patch.
MUST_CHECK int segment_refine(const CachedView *whole, const psi_segment_params *settings,
                              const float *map, Segment *segment);
