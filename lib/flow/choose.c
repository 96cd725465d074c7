// From patches to pixels. A candidate is the field of the model's answers, shifted by some patches,
// or else the flow so far. Each pixel takes a soft minimum of the candidates, by how badly each
// matches the two pictures over the pixel's own surface. So motion gets the picture's edges, and
// no vector is made that is not a blend of the model's.
#include "lib/flow/level.h"

#include "kernels/pool.h"

#include <math.h>

// Work goes block by block, each with a margin in which the smoothing dies away.
enum { CORE = 128, MARGIN = 16, AREA = (CORE + 2 * MARGIN) * (CORE + 2 * MARGIN) };
enum { FARTHEST = 8 }; // shifts are of 1, 2, 4... patches, up to this, in eight directions

// Differences of colour are summed over the channels, where white is 1.
static const float REACH = 5;          // pixels over which a cost is smoothed
static const float EDGE = 12;          // pixels that a difference of 1 counts for in that
static const float COLOUR_CAP = 0.12F; // more than the caps is occlusion, not a worse match
static const float SLOPE_CAP = 0.16F;  // slopes count most, since they survive a change of light
static const float COLOUR_COST = 300;  // costs are in nats
static const float SLOPE_COST = 500;
static const float SHIFT_COST = 0.2F;    // for each patch
static const float BEFORE_COST = 2;      // of keeping the flow so far
static const float NEGLIGIBLE_COST = 16; // above the least; such a candidate gets no weight

typedef struct {
    const FlowLevel *level;
    int x, y, width, height;
    float colours[AREA][3];
    float links[2][AREA]; // how alike a pixel is to the one on its left, and to the one above

    // The candidate in hand
    Point vectors[AREA];
    float errors[AREA][3];
    float costs[AREA]; // NaN where it leaves the picture, until that is settled

    float costs_before[AREA]; // those of the flow so far
    float least[AREA], weights[AREA];
    Point sums[AREA];
} Block;

static inline float distance(const float *a, const float *b)
{
    return fabsf(a[0] - b[0]) + fabsf(a[1] - b[1]) + fabsf(a[2] - b[2]);
}

static inline Point place_of(const Block *block, int x, int y)
{
    return pixel_centre(block->x + x, block->y + y);
}

static float link_of(const float *a, const float *b)
{
    return expf(-(1 + EDGE * distance(a, b)) / REACH);
}

static void begin_block(Block *block)
{
    for (int y = 0, i = 0; y < block->height; y++) {
        for (int x = 0; x < block->width; x++, i++) {
            float *colour = block->colours[i];
            colour_at(block->level->pictures[0], place_of(block, x, y), colour);
            block->links[0][i] = x ? link_of(colour, block->colours[i - 1]) : 0;
            block->links[1][i] = y ? link_of(colour, block->colours[i - block->width]) : 0;
            block->least[i] = INFINITY;
            block->weights[i] = 0;
            block->sums[i] = (Point){0, 0};
        }
    }
}

// The candidate is `field`, which has a vector every `spacing` pixels, read `shift` vectors away.
static void warp(Block *block, Field field, float spacing, Point shift)
{
    for (int y = 0, i = 0; y < block->height; y++)
        for (int x = 0; x < block->width; x++, i++)
            block->vectors[i] =
                field_at(field, point_plus(point_times(place_of(block, x, y), 1 / spacing), shift));
    Picture second = block->level->pictures[1];
    for (int y = 0, i = 0; y < block->height; y++) {
        for (int x = 0; x < block->width; x++, i++) {
            Point to = point_plus(place_of(block, x, y), block->vectors[i]);
            colour_at(second, to, block->errors[i]);
            for (int c = 0; c < 3; c++)
                block->errors[i][c] -= block->colours[i][c];
            block->costs[i] = picture_holds(second, to) ? 0 : NAN;
        }
    }
}

static void measure(Block *block)
{
    static const float NO_ERROR[3];
    for (int y = 0, i = 0; y < block->height; y++) {
        int up = y ? block->width : 0;
        int down = y + 1 < block->height ? block->width : 0;
        for (int x = 0; x < block->width; x++, i++) {
            float slope =
                distance(block->errors[i - (x > 0)], block->errors[i + (x + 1 < block->width)]) +
                distance(block->errors[i - up], block->errors[i + down]);
            float colour = distance(block->errors[i], NO_ERROR);
            block->costs[i] += COLOUR_COST * clamp_to(colour, COLOUR_CAP) +
                               SLOPE_COST * clamp_to(slope, SLOPE_CAP);
        }
    }
}

// A pixel that either flow takes out of the picture is no evidence for one or the other.
static void compare_with_before(Block *block)
{
    for (int i = 0; i < block->width * block->height; i++) {
        float excess = block->costs[i] - block->costs_before[i];
        block->costs[i] = isnan(excess) ? 0 : excess;
    }
}

// The recursive edge-aware filter of Gastal and Oliveira's domain transform.
static void smooth(Block *block)
{
    float *costs = block->costs;
    int area = block->width * block->height;
    for (int axis = 0; axis < 2; axis++) {
        const float *links = block->links[axis];
        int step = axis ? block->width : 1;
        for (int i = step; i < area; i++)
            costs[i] += links[i] * (costs[i - step] - costs[i]);
        for (int i = area - 1; i >= step; i--)
            costs[i - step] += links[i] * (costs[i] - costs[i - step]);
    }
}

// Weights are kept relative to the least cost so far.
static void blend(Block *block, float extra_cost)
{
    for (int i = 0; i < block->width * block->height; i++) {
        float cost = block->costs[i] + extra_cost;
        float excess = cost - block->least[i];
        if (excess > NEGLIGIBLE_COST)
            continue;
        float lesser = expf(-fabsf(excess));
        float kept = excess < 0 ? lesser : 1;
        float added = excess < 0 ? 1 : lesser;
        block->least[i] = excess < 0 ? cost : block->least[i];
        block->weights[i] = block->weights[i] * kept + added;
        block->sums[i] =
            point_plus(point_times(block->sums[i], kept), point_times(block->vectors[i], added));
    }
}

static void try_before(Block *block)
{
    warp(block, block->level->before, 1, (Point){0, 0});
    measure(block);
    for (int i = 0; i < block->width * block->height; i++) {
        block->costs_before[i] = block->costs[i];
        block->costs[i] = 0;
    }
    blend(block, BEFORE_COST);
}

static void try_shift(Block *block, int x, int y)
{
    warp(block, block->level->patches, block->level->spacing, (Point){x, y});
    measure(block);
    compare_with_before(block);
    smooth(block);
    blend(block, SHIFT_COST * fmaxf(fabsf((float)x), fabsf((float)y)));
}

typedef struct {
    const FlowLevel *level;
    Field flow;
    int across;    // blocks in a row
    Block *blocks; // one for each thread
} Choosing;

static void choose_block(void *context, int index, int thread)
{
    const Choosing *choosing = context;
    Field flow = choosing->flow;
    int left = index % choosing->across * CORE;
    int top = index / choosing->across * CORE;
    Block *block = &choosing->blocks[thread];
    block->level = choosing->level;
    block->x = fmax(left - MARGIN, 0);
    block->y = fmax(top - MARGIN, 0);
    block->width = fmin(left + CORE + MARGIN, flow.width) - block->x;
    block->height = fmin(top + CORE + MARGIN, flow.height) - block->y;

    begin_block(block);
    try_before(block);
    try_shift(block, 0, 0);
    for (int far = 1; far <= FARTHEST; far *= 2)
        for (int y = -far; y <= far; y += far)
            for (int x = -far; x <= far; x += y ? far : 2 * far)
                try_shift(block, x, y);

    for (int y = top; y < top + CORE && y < flow.height; y++) {
        for (int x = left; x < left + CORE && x < flow.width; x++) {
            int i = (y - block->y) * block->width + x - block->x;
            flow.vectors[(size_t)y * flow.width + x] =
                point_times(block->sums[i], 1 / block->weights[i]);
        }
    }
}

int level_choose(const FlowLevel *level, Field flow)
{
    SCRATCH(arena);
    Choosing choosing = {level, flow, (flow.width + CORE - 1) / CORE};
    NEED(choosing.blocks = ARENA_NEW(&arena, Block, pool_threads()));
    pool_run(choosing.across * ((flow.height + CORE - 1) / CORE), choose_block, &choosing);
    return 0;
}
