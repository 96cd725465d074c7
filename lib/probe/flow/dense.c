// Dense flow, coarse to fine: the whole picture in one view, and then tiles at doubling scales.
#include "lib/probe/flow/flow.h"

#include <math.h>
#include <string.h>

// The first pass over the whole picture takes out large motion, which is read less exactly.
enum { WHOLE_PASSES = 2 };
// A level less than this much finer than the whole view is not worth its tiles.
static const float LEAST_GAIN = 1.4F;

static View view_between(FlowField from, FlowField to)
{
    return (View){{(float)to.width / from.width, (float)to.height / from.height}};
}

// The same flow for the same picture at another size.
static int resize_flow(FlowField from, FlowField to)
{
    View view = view_between(from, to);
    TRY(field_resample(from, view, to));
    for (size_t i = 0; i < (size_t)to.height * to.width; i++)
        to.vectors[i] = view_move(view, to.vectors[i]);
    return 0;
}

static int shrink(Picture *picture, FlowField size, Arena *arena)
{
    if (picture->height == size.height && picture->width == size.width)
        return 0;
    size_t count = (size_t)size.height * size.width * 3;
    SCRATCH(scratch);
    float *levels = ARENA_NEW(&scratch, float, count);
    uint8_t *bytes = ARENA_NEW(arena, uint8_t, count);
    NEED(levels && bytes);
    View view = view_between((FlowField){NULL, picture->height, picture->width}, size);
    TRY(resample(*picture, view, levels, size.height, size.width));
    levels_to_bytes(bytes, levels, count);
    *picture = (Picture){bytes, U8, size.height, size.width, 3};
    return 0;
}

// Rounding must not add a patch to a side that its patches fit exactly.
static int patches_along(int pixels, float spacing)
{
    static const float ROUNDING = 0.01F;
    return (int)ceilf(pixels / spacing - ROUNDING);
}

typedef struct {
    const FlowFinder *finder;
    const Picture *pictures;
    // The flow so far. It is never larger than the result, whose memory it uses.
    FlowField flow;
} FlowPyramid;

static int make_level(FlowLevel *level, const FlowPyramid *pyramid, float scale, Arena *arena)
{
    const Picture *pictures = pyramid->pictures;
    int height = (int)fmaxf(roundf(pictures->height * fminf(scale, 1)), 1);
    int width = (int)fmaxf(roundf(pictures->width * fminf(scale, 1)), 1);
    float spacing = pyramid->finder->reader.tracing.config->patch / fmaxf(scale, 1);
    *level = (FlowLevel){{pictures[0], pictures[1]}, spacing};
    TRY(field_make(&level->before, height, width, arena));
    TRY(field_make(&level->patches, patches_along(height, spacing), patches_along(width, spacing),
                   arena));
    NEED(level->weights =
             ARENA_NEW(arena, float, (size_t)level->patches.height * level->patches.width));
    for (int time = 0; time < 2; time++)
        TRY(shrink(&level->pictures[time], level->before, arena));
    TRY(picture_pack(&level->first, level->pictures[0], arena));
    TRY(picture_pack(&level->second, level->pictures[1], arena));
    return resize_flow(pyramid->flow, level->before);
}

// `scale` is in model pixels to each of the picture's.
static int refine(FlowPyramid *pyramid, float scale, TileBudget budget, Random random)
{
    SCRATCH(arena);
    FlowLevel level;
    TRY(make_level(&level, pyramid, scale, &arena));
    int tiles = level_read(&level, &pyramid->finder->reader, budget, random);
    if (tiles <= 0)
        return tiles;
    pyramid->flow.height = level.before.height;
    pyramid->flow.width = level.before.width;
    if (pyramid->finder->settings.plain)
        return field_resample(level.patches, (View){{level.spacing, level.spacing}}, pyramid->flow);
    return level_upsample(&level, pyramid->flow);
}

static int enlarge(FlowField found, FlowField flow)
{
    if (found.height == flow.height && found.width == flow.width)
        return 0;
    SCRATCH(arena);
    FlowField copy;
    TRY(field_make(&copy, found.height, found.width, &arena));
    memcpy(copy.vectors, found.vectors, sizeof(Point) * found.height * found.width);
    return resize_flow(copy, flow);
}

int flow_dense(const FlowFinder *finder, const Picture *pictures, FlowField flow)
{
    const psi_flow_params *settings = &finder->settings;
    float whole = config_side(finder->reader.tracing.config) / fmaxf(flow.height, flow.width);
    Random random = random_for(finder->seed, "flow");
    FlowPyramid pyramid = {finder, pictures, {flow.vectors, 1, 1}};
    *flow.vectors = (Point){0, 0};
    // Matches reach only a ninth of a view, so they begin with the picture at half the size.
    int passes = finder->reader.matches ? -1 : 0;
    for (; passes < WHOLE_PASSES; passes++)
        TRY(refine(&pyramid, passes < 0 ? whole / 2 : whole, (TileBudget){1, 0},
                   random_branch(random, passes)));
    int levels = 0;
    while (ldexp(settings->detail, -levels) >= LEAST_GAIN * whole)
        levels++;
    while (levels--)
        TRY(refine(&pyramid, ldexp(settings->detail, -levels),
                   (TileBudget){settings->tiles, settings->tolerance},
                   random_branch(random, passes++)));
    return enlarge(pyramid.flow, flow);
}
