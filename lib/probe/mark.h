// Drawing a tracer, and reading its place from a map of responses.
#pragma once

#include "lib/probe/tile.h"

// The patches that a tracer changes, with their new codes.
typedef struct {
    int count;
    int *patches;
    uint16_t *codes;
    Point centre; // as mark_locate would find it, were it perfectly predicted
} Mark;

// `image` is the model's view of frame 0, and comes back unchanged.
MUST_CHECK int mark_draw(Mark *mark, const Tracing *tracing, float *image, const Tracer *tracer,
                         Arena *arena);
// The centroid, in model pixels, of the weights [grid][grid] around their peak.
Point mark_locate(const Config *config, const float *weights);

static inline int box_area(Box box)
{
    return box.x1 > box.x0 && box.y1 > box.y0 ? (box.x1 - box.x0) * (box.y1 - box.y0) : 0;
}

static inline bool box_holds(Box box, int patch, int grid)
{
    int x = patch % grid;
    int y = patch / grid;
    return x >= box.x0 && x < box.x1 && y >= box.y0 && y < box.y1;
}
