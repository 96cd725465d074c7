// Boxes on a grid, and resampling only such a part of a view.
#pragma once

#include "lib/image/view.h"

// The pixels, or patches, with x0 <= x < x1 and y0 <= y < y1.
typedef struct {
    int x0, y0, x1, y1;
} Box;

static inline int box_area(Box box)
{
    return box.x1 > box.x0 && box.y1 > box.y0 ? (box.x1 - box.x0) * (box.y1 - box.y0) : 0;
}

// As `resample`, for a part of the view that is not empty. `out` is where the part's first pixel
// goes.
MUST_CHECK int resample_part(Picture picture, View view, Box part, float *out, size_t row_stride);
// The pixels of a view of that size whose centres lie within the picture. Only its size is read.
Box view_inside(Picture picture, View view, int height, int width);
