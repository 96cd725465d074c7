#include "lib/probe/anchor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { THUMBNAIL = 8, CHANNELS = 3, VALUES = THUMBNAIL * THUMBNAIL * CHANNELS };

static const float CHANGE_OF_CONTRAST = 0.25F; // squared change that is allowed, by variance
static const float NOISE = 0.01F;              // change that is always allowed, of 0 to 1

static int thumbnail(Picture picture, Point at, float side, float *values)
{
    View view = view_of_square((Point){at.x - side / 2, at.y - side / 2}, side, THUMBNAIL);
    return resample(picture, view, values, THUMBNAIL, THUMBNAIL);
}

static int resembles(const Anchor *anchor, Picture picture, Point at, float side)
{
    float then[VALUES];
    float now[VALUES];
    TRY(thumbnail(anchor->picture, anchor->at, side, then));
    TRY(thumbnail(picture, at, side, now));
    float means[CHANNELS] = {0};
    for (int i = 0; i < VALUES; i++)
        means[i % CHANNELS] += then[i] * CHANNELS / VALUES;
    float change = 0;
    float variance = 0;
    for (int i = 0; i < VALUES; i++) {
        change += (now[i] - then[i]) * (now[i] - then[i]);
        variance += (then[i] - means[i % CHANNELS]) * (then[i] - means[i % CHANNELS]);
    }
    return change < CHANGE_OF_CONTRAST * variance + NOISE * NOISE * VALUES;
}

int anchor_update(Anchor *anchor, Picture picture, Point at, float side)
{
    int kept = anchor->picture.data ? resembles(anchor, picture, at, side) : 0;
    if (kept)
        return kept;
    // Wide enough for the whole patches that the model reads around that square.
    float reach = 0.625F * side + 2;
    int x = (int)fmaxf(at.x - reach, 0);
    int y = (int)fmaxf(at.y - reach, 0);
    int width = (int)fminf(at.x + reach, picture.width) - x;
    int height = (int)fminf(at.y + reach, picture.height) - y;
    size_t line = (size_t)width * CHANNELS;
    uint8_t *copy = malloc(height * line);
    if (!copy)
        return FAIL("out of memory");
    for (size_t row = 0; row < (size_t)height; row++)
        memcpy(copy + row * line,
               (const uint8_t *)picture.data + ((y + row) * picture.width + x) * CHANNELS, line);
    anchor_free(anchor);
    *anchor = (Anchor){{copy, U8, height, width, CHANNELS}, {at.x - x, at.y - y}};
    return 0;
}

void anchor_free(Anchor *anchor)
{
    free((void *)anchor->picture.data);
    *anchor = (Anchor){0};
}
