// Sizes of pictures, and the user's ways of asking for another.
#pragma once

#include "lib/base/error.h"

typedef struct {
    int width, height;
} Size;

// A zeroed one keeps the size.
typedef struct {
    int short_side;
    Size size;
} Scaling;

// From "N" or "WxH".
MUST_CHECK int scaling_parse(Scaling *scaling, const char *text);
MUST_CHECK int scaling_apply(Scaling scaling, Size from, Size *to);
