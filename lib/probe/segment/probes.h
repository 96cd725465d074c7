// Pokes where things in a picture are likely to move, and how alike those places respond.
#pragma once

#include "lib/probe/segment/segment.h"

typedef struct {
    Point at; // in the picture
    int patch;
    float *response; // [grid][grid]: how each patch follows pokes here
    float *affinity; // and how alike it and this place respond to all the probes
    bool open;       // it is on no object so far
} Probe;

typedef struct {
    float *motion; // [grid][grid]: each patch's chance of moving, unprompted
    Probe *items;
    int count;
} Probes;

// Fills in a zeroed `probes`, from `arena`, with every probe open.
MUST_CHECK int probes_poke(Probes *probes, const CachedView *whole,
                           const psi_segment_params *settings, Arena *arena);
