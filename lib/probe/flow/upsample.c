// Cost-volume filtering, from patches to pixels. A candidate is the patches' flow shifted by some
// patches, or else the flow so far. Each pixel takes a soft minimum of the candidates by
// photometric cost, smoothed over nearby pixels of like colour. So motion gets the picture's edges,
// and every vector is a blend of the model's.
#include "lib/probe/flow/level.h"

#include "kernels/number.h"
#include "kernels/pool.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

// Work goes block by block, each with a margin in which the smoothing dies away.
enum { MARGIN = 16, SIDE = ROW_PIXELS, CORE = SIDE - 2 * MARGIN };
enum { BAND = 8 };     // rows that are smoothed together; it divides SIDE
enum { FARTHEST = 8 }; // shifts are of 1, 2, 4... patches, up to this, in eight directions

// Differences of colour are summed over the channels, where white is 1.
static const float REACH = 5; // pixels over which a cost is smoothed
static const float EDGE = 12; // pixels that a colour difference of 1 adds to a distance in that
// Errors of colour and of its gradient are capped, since a larger one means occlusion and not a
// worse match. The gradient counts for more because it survives a change of light.
static const float COLOUR_CAP = 0.12F, SLOPE_CAP = 0.16F;
static const float COLOUR_COST = 300, SLOPE_COST = 500; // nats for an error of 1
static const float SHIFT_COST = 0.2F;    // for each patch by which a candidate is shifted
static const float BEFORE_COST = 2;      // of keeping the flow so far
static const float NEGLIGIBLE_COST = 24; // caps a cost's excess over the least, against underflow

typedef float Plane[SIDE][SIDE];

typedef struct {
    const FlowLevel *level;
    int x, y, width, height;
    RowColours colours[SIDE];
    Plane links[2]; // how alike a pixel is to the one on its left, and to the one above

    // The current candidate
    RowPoints vectors[SIDE];
    Plane costs; // NaN where it leaves the picture, until compare_with_before

    Plane costs_before; // those of the flow so far
    Plane least, weights;
    RowPoints sums[SIDE];
} BlendBlock;

// exp(-power) for powers of 0 to 80, to a part in 100,000. Unlike expf, it vectorises.
INLINED float decay(float power)
{
    enum { BIAS = 127, FRACTION_BITS = 23 };
    static const float TERMS[] = {0.69312420F, 0.24022421F, 0.05590643F, 0.00967101F}; // of 2 ^ x
    int halvings = (int)(power * (float)M_LOG2E + 0.5F);
    float x = halvings - power * (float)M_LOG2E;
    return (1 + x * (TERMS[0] + x * (TERMS[1] + x * (TERMS[2] + x * TERMS[3])))) *
           float_from_bits((uint32_t)(BIAS - halvings) << FRACTION_BITS);
}

INLINED float distance(const RowColours *a, int i, const RowColours *b, int j)
{
    return fabsf(a->channels[0][i] - b->channels[0][j]) +
           fabsf(a->channels[1][i] - b->channels[1][j]) +
           fabsf(a->channels[2][i] - b->channels[2][j]);
}

INLINED void begin_block(BlendBlock *block)
{
    int width = block->width;
    for (int y = 0; y < block->height; y++) {
        RowColours *row = &block->colours[y];
        picture_row(block->level->pictures[0], block->x, block->y + y, width, row);
        for (int x = 1; x < width; x++)
            block->links[0][y][x] = decay((1 + EDGE * distance(row, x, row, x - 1)) / REACH);
        for (int x = 0; y && x < width; x++)
            block->links[1][y][x] = decay((1 + EDGE * distance(row, x, row - 1, x)) / REACH);
        for (int x = 0; x < width; x++) {
            block->least[y][x] = INFINITY;
            block->weights[y][x] = block->sums[y].x[x] = block->sums[y].y[x] = 0;
        }
    }
}

// Gives by how much the second picture, warped by the candidate, differs from the first.
INLINED void warp_row(BlendBlock *restrict block, int y, RowColours *restrict errors)
{
    RowPoints to;
    int width = block->width;
    row_move(&to, &block->vectors[y], block->x, block->y + y, width, 1);
    row_colours(&block->level->second, &to, width, errors);
    for (int c = 0; c < 3; c++)
        for (int x = 0; x < width; x++)
            errors->channels[c][x] -= block->colours[y].channels[c][x];
    for (int x = 0; x < width; x++)
        block->costs[y][x] = row_is_within(&to, x, &block->level->second) ? 0 : NAN;
}

INLINED float cost_at(const RowColours *above, const RowColours *row, const RowColours *below,
                      int x, int left, int right)
{
    float colour =
        fabsf(row->channels[0][x]) + fabsf(row->channels[1][x]) + fabsf(row->channels[2][x]);
    float slope = distance(row, left, row, right) + distance(above, x, below, x);
    return COLOUR_COST * clamp_to(colour, COLOUR_CAP) + SLOPE_COST * clamp_to(slope, SLOPE_CAP);
}

INLINED void measure_row(float *restrict costs, int width, const RowColours *above,
                         const RowColours *row, const RowColours *below)
{
    costs[0] += cost_at(above, row, below, 0, 0, width > 1);
    for (int x = 1; x < width - 1; x++)
        costs[x] += cost_at(above, row, below, x, x - 1, x + 1);
    if (width > 1)
        costs[width - 1] += cost_at(above, row, below, width - 1, width - 2, width - 1);
}

// The candidate is `field`, which has a vector every `spacing` pixels, read `shift` vectors away.
VECTORISED static void measure(BlendBlock *block, FlowField field, float spacing, Point shift)
{
    FieldRows rows;
    RowColours errors[3]; // of the last rows, by their number modulo 3
    int last = block->height - 1;
    field_rows_start(&rows, field, block->x, block->width, 1 / spacing, shift.x);
    for (int y = 0; y <= last + 1; y++) {
        if (y <= last) {
            field_rows_read(&rows, (block->y + y + 0.5F) / spacing + shift.y, &block->vectors[y]);
            warp_row(block, y, &errors[y % 3]);
        }
        if (y)
            measure_row(block->costs[y - 1], block->width, &errors[MAX(y - 2, 0) % 3],
                        &errors[(y - 1) % 3], &errors[MIN(y, last) % 3]);
    }
}

// A pixel that either flow takes out of the picture is no evidence for one or the other.
INLINED void compare_with_before(BlendBlock *block)
{
    for (int y = 0; y < block->height; y++) {
        for (int x = 0; x < block->width; x++) {
            float excess = block->costs[y][x] - block->costs_before[y][x];
            block->costs[y][x] = isnan(excess) ? 0 : excess;
        }
    }
}

// The filter is serial along a row, so BAND rows run together. Rows past the block's end are
// unused.
INLINED void smooth_across(BlendBlock *block, int top)
{
    float(*costs)[SIDE] = block->costs + top, (*links)[SIDE] = block->links[0] + top;
    float carried[BAND];
#pragma GCC unroll BAND
    for (int y = 0; y < BAND; y++)
        carried[y] = costs[y][0];
    for (int x = 1; x < block->width; x++)
#pragma GCC unroll BAND
        for (int y = 0; y < BAND; y++)
            carried[y] = costs[y][x] += links[y][x] * (carried[y] - costs[y][x]);
    for (int x = block->width - 2; x >= 0; x--)
#pragma GCC unroll BAND
        for (int y = 0; y < BAND; y++)
            carried[y] = costs[y][x] += links[y][x + 1] * (carried[y] - costs[y][x]);
}

INLINED void draw_towards(float *restrict costs, const float *other, const float *links, int width)
{
    for (int x = 0; x < width; x++)
        costs[x] += links[x] * (other[x] - costs[x]);
}

// The recursive edge-aware filter of Gastal and Oliveira's domain transform.
INLINED void smooth(BlendBlock *block)
{
    for (int top = 0; top < block->height; top += BAND)
        smooth_across(block, top);
    for (int y = 1; y < block->height; y++)
        draw_towards(block->costs[y], block->costs[y - 1], block->links[1][y], block->width);
    for (int y = block->height - 1; y > 0; y--)
        draw_towards(block->costs[y - 1], block->costs[y], block->links[1][y], block->width);
}

// Weights are kept relative to the least cost so far.
INLINED void blend_row(BlendBlock *block, int y, int width, float extra_cost)
{
    float gaps[SIDE], shares[2][SIDE]; // the weight of the sums so far, and of the candidate
    for (int x = 0; x < width; x++) {
        float cost = block->costs[y][x] + extra_cost, least = block->least[y][x];
        gaps[x] = cost - least;
        shares[0][x] = clamp_to(fabsf(gaps[x]), NEGLIGIBLE_COST);
        block->least[y][x] = cost < least ? cost : least;
    }
    for (int x = 0; x < width; x++)
        shares[0][x] = decay(shares[0][x]);
    for (int x = 0; x < width; x++) {
        float lesser = shares[0][x];
        shares[0][x] = gaps[x] < 0 ? lesser : 1;
        shares[1][x] = gaps[x] < 0 ? 1 : lesser;
    }
    for (int x = 0; x < width; x++) {
        float kept = shares[0][x], added = shares[1][x];
        block->weights[y][x] = block->weights[y][x] * kept + added;
        block->sums[y].x[x] = block->sums[y].x[x] * kept + block->vectors[y].x[x] * added;
        block->sums[y].y[x] = block->sums[y].y[x] * kept + block->vectors[y].y[x] * added;
    }
}

INLINED void blend(BlendBlock *block, float extra_cost)
{
    for (int y = 0; y < block->height; y++)
        blend_row(block, y, block->width, extra_cost);
}

VECTORISED static void try_before(BlendBlock *block)
{
    begin_block(block);
    measure(block, block->level->before, 1, (Point){0, 0});
    memcpy(block->costs_before, block->costs, sizeof(Plane));
    memset(block->costs, 0, sizeof(Plane));
    blend(block, BEFORE_COST);
}

VECTORISED static void try_shift(BlendBlock *block, int x, int y)
{
    measure(block, block->level->patches, block->level->spacing, (Point){x, y});
    compare_with_before(block);
    smooth(block);
    blend(block, SHIFT_COST * fmaxf(fabsf((float)x), fabsf((float)y)));
}

typedef struct {
    const FlowLevel *level;
    FlowField flow;
    int across;         // blocks in a row
    BlendBlock *blocks; // one for each thread
} Upsampling;

static bool was_read(const BlendBlock *block)
{
    const FlowLevel *level = block->level;
    float each = 1 / level->spacing;
    int right = MIN((int)ceilf((block->x + block->width) * each), level->patches.width);
    int bottom = MIN((int)ceilf((block->y + block->height) * each), level->patches.height);
    for (int y = (int)(block->y * each); y < bottom; y++)
        for (int x = (int)(block->x * each); x < right; x++)
            if (level->weights[(size_t)y * level->patches.width + x] > 0)
                return true;
    return false;
}

static void try_shifts(BlendBlock *block)
{
    try_shift(block, 0, 0);
    for (int far = 1; far <= FARTHEST; far *= 2)
        for (int y = -far; y <= far; y += far)
            for (int x = -far; x <= far; x += y ? far : 2 * far)
                try_shift(block, x, y);
}

static void upsample_block(void *context, int index, int thread)
{
    const Upsampling *upsampling = context;
    FlowField flow = upsampling->flow;
    int left = index % upsampling->across * CORE;
    int top = index / upsampling->across * CORE;
    BlendBlock *block = &upsampling->blocks[thread];
    block->level = upsampling->level;
    block->x = fmax(left - MARGIN, 0);
    block->y = fmax(top - MARGIN, 0);
    block->width = fmin(left + CORE + MARGIN, flow.width) - block->x;
    block->height = fmin(top + CORE + MARGIN, flow.height) - block->y;

    try_before(block);
    if (was_read(block))
        try_shifts(block);

    for (int y = top; y < top + CORE && y < flow.height; y++) {
        for (int x = left; x < left + CORE && x < flow.width; x++) {
            int row = y - block->y, column = x - block->x;
            Point sum = {block->sums[row].x[column], block->sums[row].y[column]};
            flow.vectors[(size_t)y * flow.width + x] =
                point_times(sum, 1 / block->weights[row][column]);
        }
    }
}

int level_upsample(const FlowLevel *level, FlowField flow)
{
    SCRATCH(arena);
    Upsampling upsampling = {level, flow, (flow.width + CORE - 1) / CORE};
    NEED(upsampling.blocks = ARENA_NEW(&arena, BlendBlock, pool_threads()));
    pool_run(upsampling.across * ((flow.height + CORE - 1) / CORE), upsample_block, &upsampling);
    return 0;
}
