// Reading a level: the model sees frame 1 warped by the flow so far, and answers with what is left.
#include "lib/flow/level.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OVERLAP = 2 }; // patches that neighbouring tiles share, over which their answers fade

// A tile's place among the level's patches.
typedef struct {
    Box box;
    float need; // the sum of its patches' mismatches beyond the tolerance
} Plot;

typedef struct {
    const FlowLevel *level;
    const Config *config;
    float pixel;    // the side of a model pixel
    Field warp;     // each patch's mean of the flow so far; the pixels' own would double edges
    float *weights; // of the answers so far, for each patch
    Plot *plots;
} Reading;

static Point warp_at(const Reading *reading, Point at)
{
    return field_at(reading->warp, point_times(at, 1 / reading->level->spacing));
}

// The root mean square difference between a patch and what the flow so far says that it became.
static float mismatch_of(const FlowLevel *level, int column, int row)
{
    Field flow = level->before;
    int right = (int)fminf(ceilf((column + 1) * level->spacing), flow.width);
    int bottom = (int)fminf(ceilf((row + 1) * level->spacing), flow.height);
    float sum = 0;
    int count = 0;
    for (int y = (int)(row * level->spacing); y < bottom; y++) {
        for (int x = (int)(column * level->spacing); x < right; x++) {
            Point to = point_plus(pixel_centre(x, y), flow.vectors[(size_t)y * flow.width + x]);
            if (!picture_holds(level->pictures[1], to))
                continue;
            float colours[2][3];
            colour_at(level->pictures[0], pixel_centre(x, y), colours[0]);
            colour_at(level->pictures[1], to, colours[1]);
            for (int c = 0; c < 3; c++, count++)
                sum += (colours[1][c] - colours[0][c]) * (colours[1][c] - colours[0][c]);
        }
    }
    return count ? sqrtf(sum / count) : 0;
}

static float need_of(const FlowLevel *level, Box box, float tolerance)
{
    float need = 0;
    for (int y = box.y0; y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++)
            need += fmaxf(mismatch_of(level, x, y) - tolerance, 0);
    return need;
}

static int needier_first(const void *a, const void *b)
{
    const Plot *first = a;
    const Plot *second = b;
    if (first->need != second->need)
        return first->need < second->need ? 1 : -1;
    int rows = first->box.y0 - second->box.y0;
    return rows ? rows : first->box.x0 - second->box.x0;
}

// The fewest tiles that cover a line of patches. They share it evenly, and so may be under size.
typedef struct {
    int patches, overlap, tiles;
} Line;

static Line line_of(int patches, int grid)
{
    int overlap = patches > grid && grid > 2 * OVERLAP ? OVERLAP : 0;
    return (Line){patches, overlap, (patches - overlap - 1) / (grid - overlap) + 1};
}

static int line_start(Line line, int tile)
{
    return (int)((int64_t)(line.patches - line.overlap) * tile / line.tiles);
}

// Lists the tiles to read, and returns their count.
static int plan(Reading *reading, TileBudget budget, Arena *arena)
{
    Line across = line_of(reading->warp.width, reading->config->grid);
    Line down = line_of(reading->warp.height, reading->config->grid);
    NEED(reading->plots = ARENA_NEW(arena, Plot, (size_t)across.tiles * down.tiles));
    int count = 0;
    for (int y = 0; y < down.tiles; y++) {
        for (int x = 0; x < across.tiles; x++) {
            Box box = {line_start(across, x), line_start(down, y),
                       line_start(across, x + 1) + across.overlap,
                       line_start(down, y + 1) + down.overlap};
            reading->plots[count] = (Plot){box, need_of(reading->level, box, budget.tolerance)};
            count += reading->plots[count].need > 0;
        }
    }
    qsort(reading->plots, count, sizeof(Plot), needier_first);
    return count < budget.most ? count : budget.most;
}

// Where the flow leaves frame 1 the model is shown frame 0 twice, so that nothing is left to find.
static int pose(void *context, int index, Question *question)
{
    const Reading *reading = context;
    const Picture *pictures = reading->level->pictures;
    Box box = reading->plots[index].box;
    Box own = {0, 0, box.x1 - box.x0, box.y1 - box.y0};
    question->shown[0] = question->shown[1] = question->asked = own;
    int patch = reading->config->patch;
    for (int y = 0; y < own.y1 * patch; y++) {
        for (int x = 0; x < own.x1 * patch; x++) {
            Point from =
                point_times(pixel_centre(box.x0 * patch + x, box.y0 * patch + y), reading->pixel);
            Point to = point_plus(from, warp_at(reading, from));
            bool inside = picture_holds(pictures[1], to);
            size_t at = ((size_t)y * config_side(reading->config) + x) * 3;
            colour_at(pictures[0], from, question->images[0] + at);
            colour_at(pictures[inside], inside ? to : from, question->images[1] + at);
        }
    }
    return 0;
}

static float fade(int at, int begin, int end)
{
    return fminf(fminf(at - begin, end - 1 - at) + 0.5F, OVERLAP);
}

static int take(void *context, int index, Question *question)
{
    const Reading *reading = context;
    const FlowLevel *level = reading->level;
    Box box = reading->plots[index].box;
    for (int y = box.y0; y < box.y1; y++) {
        for (int x = box.x0; x < box.x1; x++) {
            Answer answer = question->answers[(y - box.y0) * reading->config->grid + x - box.x0];
            Point rest = point_times(answer.flow, reading->pixel);
            Point landed = point_plus(point_times(pixel_centre(x, y), level->spacing), rest);
            Point flow = point_plus(rest, warp_at(reading, landed));
            size_t patch = (size_t)y * level->patches.width + x;
            float weight = answer.weight * fade(x, box.x0, box.x1) * fade(y, box.y0, box.y1);
            reading->weights[patch] += weight;
            float share = weight / reading->weights[patch];
            Point *mean = &level->patches.vectors[patch];
            *mean = point_plus(point_times(*mean, 1 - share), point_times(flow, share));
        }
    }
    return 0;
}

int level_read(const FlowLevel *level, const FlowReader *reader, TileBudget budget, Random random)
{
    const Config *config = reader->tracing.rgb->config;
    Field patches = level->patches;
    size_t count = (size_t)patches.height * patches.width;
    SCRATCH(arena);
    Reading reading = {level, config, level->spacing / config->patch};
    NEED(reading.weights = ARENA_NEW(&arena, float, count));
    TRY(field_make(&reading.warp, patches.height, patches.width, &arena));
    TRY(field_resample(level->before, (View){{1 / level->spacing, 1 / level->spacing}}, patches));
    memcpy(reading.warp.vectors, patches.vectors, count * sizeof(Point));
    int tiles = plan(&reading, budget, &arena);
    TRY(tiles);
    TRY(questions_ask(reader, random, tiles, pose, take, &reading));
    return tiles;
}
