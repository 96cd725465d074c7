// Carrying one mask from frame to frame. A ridge regression from the encoder's features says how
// much of each patch the object covers, in a view that keeps up with it. It is fitted to the frame
// where the mask was given, and a little to the latest one, so that the object may turn.
#pragma once

#include "lib/probe/view.h"

typedef struct {
    View view;       // from the picture to its patches
    float *features; // [patches][channels]
    float *labels;   // how much of each patch the object covers
} LabelledView;

// A zeroed one follows nothing.
typedef struct {
    const Prober *prober;
    Arena arena;
    float *mean;    // of the first view's features; NULL if the mask was empty
    float *weights; // the regression's, and its bias
    LabelledView first, latest;
    bool lost;
    Point middle, size, velocity; // of the object's box
} Propagation;

// An empty mask starts nothing, and stays empty.
MUST_CHECK int propagation_start(Propagation *propagation, const Prober *prober, Picture picture,
                                 const uint8_t *mask);
MUST_CHECK int propagation_advance(Propagation *propagation, Picture picture, bool sharpen,
                                   uint8_t *mask);
void propagation_free(Propagation *propagation);
