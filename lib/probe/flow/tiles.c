// Reading a level: the model sees frame 1 warped by the flow so far, and gives the residual flow.
#include "lib/probe/flow/level.h"

#include "lib/base/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { OVERLAP = 2 }; // patches that neighbouring tiles share, over which their answers fade

// A tile's place among the level's patches.
typedef struct {
    Box box;
    float error; // the sum of its patches' mismatches beyond the tolerance
} TileRegion;

typedef struct {
    const FlowLevel *level;
    const Config *config;
    float pixel;    // the side of a model pixel
    FlowField warp; // the flow so far, averaged by patch; a warp by pixel would double edges
    TileRegion *regions;
    float *mismatches; // of each patch
} LevelTiles;

static Point warp_at(const LevelTiles *tiling, Point at)
{
    return field_at(tiling->warp, point_times(at, 1 / tiling->level->spacing));
}

// Each pixel's squared difference from what the flow so far says that it became, or -1 where that
// lies outside the picture.
static void compare_row(const FlowLevel *level, int left, int y, int count, float *squares)
{
    const Point *flow = level->before.vectors + (size_t)y * level->before.width + left;
    RowPoints vectors, to;
    RowColours was, became;
    for (int i = 0; i < count; i++) {
        vectors.x[i] = flow[i].x;
        vectors.y[i] = flow[i].y;
    }
    row_move(&to, &vectors, left, y, count, 1);
    picture_row(level->pictures[0], left, y, count, &was);
    row_colours(&level->second, &to, count, &became);
    for (int i = 0; i < count; i++) {
        float sum = 0;
        for (int c = 0; c < 3; c++)
            sum += (became.channels[c][i] - was.channels[c][i]) *
                   (became.channels[c][i] - was.channels[c][i]);
        squares[i] = row_is_within(&to, i, &level->second) ? sum / 3 : -1;
    }
}

static int patch_start(const FlowLevel *level, int patch)
{
    return (int)(patch * level->spacing);
}

static int patch_end(const FlowLevel *level, int patch, int size)
{
    return MIN((int)ceilf((patch + 1) * level->spacing), size);
}

// The root mean square photometric error of each patch in a row.
static int find_mismatches(void *context, int row)
{
    const LevelTiles *tiling = context;
    const FlowLevel *level = tiling->level;
    int width = level->before.width, top = patch_start(level, row);
    int height = MAX(patch_end(level, row, level->before.height) - top, 0);
    SCRATCH(arena);
    float *squares = ARENA_NEW(&arena, float, (size_t)height *width);
    NEED(squares);
    for (size_t y = 0; y < (size_t)height; y++)
        for (int x = 0; x < width; x += ROW_PIXELS)
            compare_row(level, x, top + (int)y, MIN(ROW_PIXELS, width - x),
                        squares + y * width + x);
    for (int column = 0; column < tiling->warp.width; column++) {
        float sum = 0;
        int count = 0, end = patch_end(level, column, width);
        for (const float *line = squares; line < squares + (size_t)height * width; line += width) {
            for (int x = patch_start(level, column); x < end; x++) {
                sum += line[x] >= 0 ? line[x] : 0;
                count += line[x] >= 0;
            }
        }
        tiling->mismatches[(size_t)row * tiling->warp.width + column] =
            count ? sqrtf(sum / count) : 0;
    }
    return 0;
}

static float excess_error(const LevelTiles *tiling, Box box, float tolerance)
{
    float error = 0;
    for (int y = box.y0; y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++)
            error += fmaxf(tiling->mismatches[(size_t)y * tiling->warp.width + x] - tolerance, 0);
    return error;
}

static int worse_first(const void *a, const void *b)
{
    const TileRegion *first = a;
    const TileRegion *second = b;
    if (first->error != second->error)
        return first->error < second->error ? 1 : -1;
    int rows = first->box.y0 - second->box.y0;
    return rows ? rows : first->box.x0 - second->box.x0;
}

// The fewest tiles that cover a line of patches. They share it evenly, and so may be under size.
typedef struct {
    int patches, overlap, tiles;
} AxisSplit;

static AxisSplit split_axis(int patches, int grid)
{
    int overlap = patches > grid && grid > 2 * OVERLAP ? OVERLAP : 0;
    return (AxisSplit){patches, overlap, (patches - overlap - 1) / (grid - overlap) + 1};
}

static int tile_start(AxisSplit line, int tile)
{
    return (int)((int64_t)(line.patches - line.overlap) * tile / line.tiles);
}

// Lists the tiles to read, and returns their count.
static int plan(LevelTiles *tiling, TileBudget budget, Arena *arena)
{
    AxisSplit across = split_axis(tiling->warp.width, tiling->config->grid);
    AxisSplit down = split_axis(tiling->warp.height, tiling->config->grid);
    NEED(tiling->regions = ARENA_NEW(arena, TileRegion, (size_t)across.tiles * down.tiles));
    int count = 0;
    for (int y = 0; y < down.tiles; y++) {
        for (int x = 0; x < across.tiles; x++) {
            Box box = {tile_start(across, x), tile_start(down, y),
                       tile_start(across, x + 1) + across.overlap,
                       tile_start(down, y + 1) + down.overlap};
            tiling->regions[count] = (TileRegion){box, excess_error(tiling, box, budget.tolerance)};
            count += tiling->regions[count].error > 0;
        }
    }
    qsort(tiling->regions, count, sizeof(TileRegion), worse_first);
    return count < budget.most ? count : budget.most;
}

// Fills in some columns of a tile, from `left` on. Where the flow leaves frame 1 the model is shown
// frame 0 twice, so that nothing is left to find.
static void warp_columns(const LevelTiles *tiling, Box box, int left, int count,
                         float *const *images)
{
    static const RowPoints STILL;
    const FlowLevel *level = tiling->level;
    int patch = tiling->config->patch, x = box.x0 * patch + left;
    FieldRows rows;
    field_rows_start(&rows, tiling->warp, x, count, 1.0F / patch, 0);
    for (int y = box.y0 * patch; y < box.y1 * patch; y++) {
        RowPoints vectors, from, to;
        RowColours colours[2];
        field_rows_read(&rows, (y + 0.5F) / patch, &vectors);
        row_move(&from, &STILL, x, y, count, tiling->pixel);
        row_move(&to, &vectors, x, y, count, tiling->pixel);
        row_colours(&level->first, &from, count, &colours[0]);
        row_colours(&level->second, &to, count, &colours[1]);
        size_t at = ((size_t)(y - box.y0 * patch) * config_side(tiling->config) + left) * 3;
        for (int i = 0; i < count; i++) {
            bool inside = row_is_within(&to, i, &level->second);
            for (int c = 0; c < 3; c++, at++) {
                images[0][at] = colours[0].channels[c][i];
                images[1][at] = colours[inside].channels[c][i];
            }
        }
    }
}

static int prepare(void *context, int index, FlowQuery *query)
{
    const LevelTiles *tiling = context;
    Box box = tiling->regions[index].box;
    Box own = {0, 0, box.x1 - box.x0, box.y1 - box.y0};
    query->pair.shown[0] = query->pair.shown[1] = query->asked = own;
    int width = own.x1 * tiling->config->patch;
    for (int left = 0; left < width; left += ROW_PIXELS)
        warp_columns(tiling, box, left, MIN(ROW_PIXELS, width - left), query->pair.images);
    return 0;
}

static float fade(int at, int begin, int end)
{
    return fminf(fminf(at - begin, end - 1 - at) + 0.5F, OVERLAP);
}

static int collect(void *context, int index, FlowQuery *query)
{
    const LevelTiles *tiling = context;
    const FlowLevel *level = tiling->level;
    Box box = tiling->regions[index].box;
    for (int y = box.y0; y < box.y1; y++) {
        for (int x = box.x0; x < box.x1; x++) {
            PatchFlow patch_flow = query->flows[(y - box.y0) * tiling->config->grid + x - box.x0];
            Point rest = point_times(patch_flow.flow, tiling->pixel);
            Point landed = point_plus(point_times(pixel_centre(x, y), level->spacing), rest);
            Point flow = point_plus(rest, warp_at(tiling, landed));
            size_t patch = (size_t)y * level->patches.width + x;
            float weight = patch_flow.weight * fade(x, box.x0, box.x1) * fade(y, box.y0, box.y1);
            level->weights[patch] += weight;
            float share = weight / level->weights[patch];
            Point *mean = &level->patches.vectors[patch];
            *mean = point_plus(point_times(*mean, 1 - share), point_times(flow, share));
        }
    }
    return 0;
}

int level_read(const FlowLevel *level, const FlowReader *reader, TileBudget budget, Random random)
{
    const Config *config = reader->tracing.config;
    FlowField patches = level->patches;
    size_t count = (size_t)patches.height * patches.width;
    SCRATCH(arena);
    LevelTiles tiling = {level, config, level->spacing / config->patch};
    TRY(field_make(&tiling.warp, patches.height, patches.width, &arena));
    TRY(field_resample(level->before, (View){{1 / level->spacing, 1 / level->spacing}}, patches));
    memcpy(tiling.warp.vectors, patches.vectors, count * sizeof(Point));
    NEED(tiling.mismatches = ARENA_NEW(&arena, float, count));
    TRY(parallel_for(patches.height, find_mismatches, &tiling));
    int tiles = plan(&tiling, budget, &arena);
    TRY(tiles);
    TRY(flow_queries_run(reader, random, tiles, prepare, collect, &tiling));
    return tiles;
}
