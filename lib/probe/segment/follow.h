// Objects through a clip: each mask is found or given in one frame, and carried both ways from
// there.
#pragma once

#include "lib/probe/segment/box.h"
#include "lib/probe/segment/propagate.h"
#include "lib/probe/sweep.h"

// It adds `masks` to every part.
typedef struct {
    Sweep sweep;
    Prober prober;
    const psi_follow_params *settings;
    uint64_t seed;
    psi_progress progress;

    // The current clip's objects. Each begins at its point, unless there are boxes or masks.
    int count;
    Query *queries;
    ObjectBox *boxes;
    const uint8_t *given;      // [count][height][width]
    Propagation *propagations; // [DIRECTIONS][count]
    uint8_t *latest;           // [DIRECTIONS][count][height][width]: the masks in the last frame
} Follower;

// The settings must outlive it.
Follower follower_new(Prober prober, const psi_follow_params *settings, uint64_t seed,
                      psi_progress progress);
