// Several futures of one first frame, as flow. In each, some things are moved across the view, as
// if by hand, and the camera stays still.
#pragma once

#include "lib/scene/scene.h"
#include "lib/stream/record.h"

// What each pixel of the first frame shows, [side][side].
typedef struct {
    int side;
    const uint8_t *entities;
    const float *depth; // NULL in a flat scene
} FirstFrame;

// Adds truth.futures.flow, f32 [count,1,side,side,2].
MUST_CHECK int scene_add_futures(const Scene *scene, FirstFrame frame, int count, Random random,
                                 Record *record);
