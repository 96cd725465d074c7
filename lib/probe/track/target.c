#include "lib/probe/track/target.h"

#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 3 };

static const float LEAST_SIMILARITY = 0.9F; // a keyframe less like the present frame is replaced
static const float MOST_SIDE = 8;           // of a keyframe, in template sides; it bounds memory
// The model reads whole patches, so a crop reaches further than half of what is read: this share of
// it, and some pixels for interpolation.
static const float CROP_REACH = 0.625F;
static const float CROP_PADDING = 2;

// The side of what the model reads of a keyframe at the last zoom, in the picture's pixels.
static float side_read(const ZoomPyramid *pyramid)
{
    float side = trace_side(pyramid, pyramid->settings->zooms) * (float)pyramid->settings->context;
    return fminf(side, MOST_SIDE * template_side(pyramid->second));
}

static int resembles(const Keyframe *keyframe, const ZoomPyramid *pyramid, Point at)
{
    float side = side_read(pyramid);
    Template then, now;
    TRY(template_sample(&then, keyframe->picture, keyframe->at, side));
    TRY(template_sample(&now, pyramid->second, at, side));
    return template_similarity(&then, &now) > LEAST_SIMILARITY;
}

static int keyframe_update(Keyframe *keyframe, const ZoomPyramid *pyramid, Point at)
{
    int kept = keyframe->picture.data ? resembles(keyframe, pyramid, at) : 0;
    if (kept)
        return kept < 0 ? -1 : 0;
    Picture picture = pyramid->second;
    float reach = CROP_REACH * side_read(pyramid) + CROP_PADDING;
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
    keyframe_free(keyframe);
    *keyframe = (Keyframe){{copy, U8, height, width, CHANNELS}, {at.x - x, at.y - y}};
    return 0;
}

int target_start(TrackTarget *target, const ZoomPyramid *pyramid, Point at, int age)
{
    Template template;
    TRY(template_sample(&template, pyramid->second, at, template_side(pyramid->second)));
    target->colour = template_colour(&template);
    target->mean_cost = 0;
    keyframe_free(&target->keyframe);
    return target_move(target, pyramid, at, age);
}

int target_move(TrackTarget *target, const ZoomPyramid *pyramid, Point at, int age)
{
    Template template;
    TRY(template_sample(&template, pyramid->second, at, template_side(pyramid->second)));
    target->colour = template_adapt_colour(&template, target->colour);
    target->at = at;
    target->age = age;
    return keyframe_update(&target->keyframe, pyramid, at);
}

void keyframe_free(Keyframe *keyframe)
{
    free((void *)keyframe->picture.data);
    *keyframe = (Keyframe){0};
}
