// KL tracing of points from one picture to another, coarse to fine.
#pragma once

#include "lib/probe/track/tile.h"

// The views of one picture, into which points are traced. Level 0 is the whole of it, and each of
// the `zooms` levels after that is closer.
typedef struct {
    Tracing tracing;
    const psi_track_params *settings;
    Random random;
    Picture second;
} ZoomPyramid;

typedef struct {
    Picture first;  // the picture that it is traced from, or a part of it
    Point from, to; // `to` is the first estimate, and then the result
    float response; // nats; weak when the point is hidden in the second picture
} Trace;

// The side of a level's views, in the picture's pixels.
float trace_side(const ZoomPyramid *pyramid, int level);
// Whether neighbouring points of one picture share that level's views.
bool trace_shares(const ZoomPyramid *pyramid, int level);
// The last level but one, where a search from a good prediction starts.
int trace_near_level(const ZoomPyramid *pyramid);
// What answers at that level: the pyramid's own model, or its draft.
const Tracing *trace_method(const ZoomPyramid *pyramid, int level);
// Traces at each level from `first` to `last`. A result does not depend on the other points.
MUST_CHECK int trace_points(const ZoomPyramid *pyramid, int first, int last, Trace *traces,
                            int count);
