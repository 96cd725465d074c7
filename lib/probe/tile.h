// One pass of KL tracing. A tile is a pair of views, one of each frame; a tracer is a dot drawn on
// the first. The model sees frame 0 and a few revealed patches of frame 1, and predicts the other
// patches twice: as they are, and with the tracer's patches given again, marked. Where the two
// predictions differ, the tracer went.
//
// The tree is: frame 0; a branch for each mask of revealed patches; under that the clean question,
// and a short branch for each tracer. So a tile's tracers share everything but their own patches.
#pragma once

#include "lib/base/random.h"
#include "lib/token/patches.h"

typedef struct {
    int masks;
    double reveal;    // the share of frame 1's patches in each mask
    double sigma;     // of the tracer, in model pixels
    double amplitude; // 1 spans black to white
} TracerSettings;

// Patches x0 <= x < x1, y0 <= y < y1.
typedef struct {
    int x0, y0, x1, y1;
} Box;

// The patches whose centres lie within `reach` model pixels of a point along both axes.
Box box_around(const Config *config, Point centre, float reach);

typedef struct {
    Picture pictures[2];
    View views[2];
    Box context; // the patches that the model sees, as far as they lie in the pictures
} Tile;

typedef struct {
    int tile;
    Point at;    // in the tile's first view
    Box window;  // where to look for it
    Point found; // the result, in the tile's second view
    float peak;  // the strongest response, in nats
} Tracer;

typedef struct {
    Engine *engine;
    Quantizer *rgb;
    TracerSettings settings;
} Tracing;

// The tracers are in the order of their tiles. A tracer's result does not depend on the others.
MUST_CHECK int tiles_trace(const Tracing *tracing, Random random, const Tile *tiles,
                           Tracer *tracers, int count);
