// One pass of KL tracing. A tile is a pair of views, one of each frame; a tracer is a dot drawn on
// the first. The model sees frame 0 and a few revealed patches of frame 1, and predicts the other
// patches twice: as they are, and with the tracer's patches given again, perturbed. Where the two
// predictions differ, the tracer went.
//
// The cache tree holds frame 0, then a branch for each mask of revealed patches, and under that the
// clean prediction and a short branch for each tracer. So a tile's tracers share most of the work.
// A model that never learned to take patches late has `early_tracers`: there the tree forks before
// frame 0's last patches, which are the tracers', and each branch reads the revealed ones again.
#pragma once

#include "lib/base/random.h"
#include "lib/image/view.h"
#include "lib/psi.h"
#include "lib/token/patches.h"

typedef struct Tracing Tracing;
typedef struct Tile Tile;
typedef struct Tracer Tracer;

static const psi_tracer DEFAULT_TRACER = {.masks = 3, .reveal = 0.2, .sigma = 2, .amplitude = 1};

// The patches whose centres lie within `reach` model pixels of a point along both axes.
Box box_around(const Config *config, Point centre, float reach);

// Patches are numbered along the rows of a grid that is `grid` wide.
static inline bool box_holds(Box box, int patch, int grid)
{
    int x = patch % grid;
    int y = patch / grid;
    return x >= box.x0 && x < box.x1 && y >= box.y0 && y < box.y1;
}

// The box's patch of that number, counted along its rows.
static inline int box_patch(Box box, int index, int grid)
{
    int width = box.x1 - box.x0;
    return (box.y0 + index / width) * grid + box.x0 + index % width;
}

struct Tile {
    Picture pictures[2];
    View views[2];
    Box context; // the patches that the model sees, as far as they lie in the pictures
};

// The patches that the model sees of the frame at `time`.
Box tile_shown(const Config *config, const Tile *tile, int time);
// Fills in that box of patches of a frame's view, in an image [side][side][3].
MUST_CHECK int tile_resample(const Config *config, const Tile *tile, int time, Box box,
                             float *image);

struct Tracer {
    int tile;
    Point at;    // in the tile's first view
    Box window;  // the patches in which it is searched for
    Point found; // the result, in the tile's second view
    float peak;  // the strongest response, in nats
    // Unless 0, the tracer changes its own patch alone, and shares a branch with those beside it in
    // the list that have the same tile and group. Their windows must not overlap.
    int group;
};

struct Tracing {
    Engine *engine;
    const Config *config;
    Quantizer *rgb; // NULL if the model reads matches
    psi_tracer settings;
    // If set, this finds the tracers in place of KL tracing, on the same tiles.
    int (*stand_in)(const void *reader, Random random, const Tile *tiles, Tracer *tracers,
                    int count);
    const void *reader;
    // If set, this quicker model answers at every level of zoom but the last.
    const Tracing *draft;
};

// The tracers are in the order of their tiles. A result depends on no tracer outside its group.
MUST_CHECK int tiles_trace(const Tracing *tracing, Random random, const Tile *tiles,
                           Tracer *tracers, int count);

// The patches that a tracer changes.
Box tracer_patches(const Tracing *tracing, const Tracer *tracer);
// Fills in those patches, by rows, with the tracer drawn on them. Sets its `found` to where
// peak_centroid would find it, were it perfectly predicted.
MUST_CHECK int tracer_draw(const Tracing *tracing, const Tile *tile, Tracer *tracer, float *values);
// The centroid, in model pixels, of the weights around their peak. There is one for each patch.
Point peak_centroid(const Config *config, Box box, const float *weights);
