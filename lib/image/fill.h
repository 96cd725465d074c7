// Filling the unknown parts of a picture smoothly from the known ones.
#pragma once

#include "lib/base/error.h"

// In values [height][width][channels], replaces each pixel whose first channel is NaN. If all are
// unknown, they stay so.
MUST_CHECK int fill_unknown(float *values, int height, int width, int channels);
