// Segments from boxes: poke several places in a box, and keep what fills it and stays within it.
#pragma once

#include "lib/probe/segment/segment.h"

typedef struct {
    Point corner, size;
} ObjectBox;

// Reads `boxes`, [N,4] or with a frame [N,5], and returns N. Each query is at its box's centre.
// Unless `any_frame`, they must lie in frame 0.
MUST_CHECK int boxes_read(const Record *record, bool any_frame, Arena *arena, ObjectBox **boxes,
                          Query **queries);
// Sets the segment's mask and confidence.
MUST_CHECK int segment_box(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                           Picture picture, ObjectBox box, Segment *segment);
// Adds `segments` and `segments.confidence` for the record's `boxes`.
MUST_CHECK int segment_boxes(const Prober *prober, const psi_segment_params *settings,
                             uint64_t seed, Picture picture, Record *record);
