// Sizes of pictures, and the user's ways of asking for another.
#pragma once

#include "lib/base/error.h"

#include <stdbool.h>

typedef struct {
    int width, height;
} Size;

static inline bool size_equal(Size a, Size b)
{
    return a.width == b.width && a.height == b.height;
}

// A zeroed one keeps the size.
typedef struct {
    int short_side;
    Size size;
} Scaling;

// From "N" or "WxH".
MUST_CHECK int scaling_parse(Scaling *scaling, const char *text);
MUST_CHECK int scaling_apply(Scaling scaling, Size from, Size *to);
