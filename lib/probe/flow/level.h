// One level of the pyramid that dense flow is found on.
#pragma once

#include "lib/probe/flow/query.h"
#include "lib/probe/flow/warp.h"

// Lengths are in the pixels of `pictures`.
typedef struct {
    Picture pictures[2];         // the user's, or smaller copies
    float spacing;               // the side of a patch
    FlowField before;            // the flow that the coarser levels found
    FlowField patches;           // the flow at the centre of each patch
    float *weights;              // of each patch's answers; 0 where no tile was read
    PackedPicture first, second; // `pictures`, packed for warping
} FlowLevel;

// Limits the model's work at a level.
typedef struct {
    int most;         // tiles to read
    double tolerance; // a patch with less photometric error, where white is 1, needs no tile
} TileBudget;

// Fills in `weights` and `patches`, from `before` where no tile is read. Returns the tiles read.
MUST_CHECK int level_read(const FlowLevel *level, const FlowReader *reader, TileBudget budget,
                          Random random);
// Gives each pixel a blend of the nearby patches' flows, by how well each matches the pictures.
// Pixels far from every tile keep the flow so far.
MUST_CHECK int level_upsample(const FlowLevel *level, FlowField flow);
