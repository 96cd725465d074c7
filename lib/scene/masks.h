// The ground truth about a scene's objects in its first frame.
#pragma once

#include "lib/scene/scene.h"
#include "lib/stream/record.h"

// Adds truth.segments, truth.points and, for a tabletop, truth.supports.
// `bodies` [side,side] holds the index of the body seen at each pixel.
MUST_CHECK int scene_add_masks(const Moment *moments, const uint8_t *bodies, int side,
                               Record *record);
