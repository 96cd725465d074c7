// How a point and its surroundings look. Looks judge the model's answers, and give none themselves.
// Differences of colour are means over the channels, where white is 1.
#pragma once

#include "lib/image/view.h"

enum { LOOK_SIDE = 9, LOOK_SAMPLES = LOOK_SIDE * LOOK_SIDE };

typedef struct {
    float r, g, b;
} Colour;

typedef struct {
    Colour samples[LOOK_SAMPLES];
} Look;

// The side, in pixels, of the closest look that is worth taking in this picture.
float look_side(Picture picture);
MUST_CHECK int look_take(Look *look, Picture picture, Point at, float side);

// Of the whole squares: 1 when they are the same, and 0 when they are unrelated.
float look_likeness(const Look *before, const Look *after);
// Of the point's own surface, which is what lies near it and has its colour: the change, as a
// multiple of the surface's contrast.
float look_change(const Look *before, const Look *after);
// Of all that has this colour: the mean difference. A part that is covered counts only so much.
float look_mismatch(const Look *before, const Look *after, Colour colour);

Colour look_colour(const Look *look);
// Whether the point, or what is right beside it, has about this colour.
bool look_has(const Look *look, Colour colour);
// The share of the square that has it.
float look_share(const Look *look, Colour colour);
// The colour moved some way towards the point's, so that it follows the light but not a slip.
Colour look_adapt(const Look *look, Colour colour);
