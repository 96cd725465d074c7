#include "lib/probe/segment/score_map.h"

#include "kernels/pool.h"
#include "lib/base/vectorised.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { CHANNELS = 3 };

static const float SHARPEN_COLOURS = 0.15F; // this far apart count half, of 0 to 1

int score_map_add(ScoreMap *score_map, Framing from, const float *map, int grid, float weight)
{
    int side = score_map->framing.side;
    View view = view_then(view_inverse(framing_grid_view(from, grid)), score_map->framing.view);
    SCRATCH(arena);
    float *seen = ARENA_NEW(&arena, float, (size_t)side *side);
    NEED(seen);
    Picture picture = {map, F32, grid, grid, 1};
    TRY(resample(picture, view, seen, side, side));
    Box box = view_inside(picture, view, side, side);
    for (int y = box.y0; y < box.y1; y++)
        for (int i = y * side + box.x0; i < y * side + box.x1; i++)
            score_map->scores[i] += weight * seen[i];
    return 0;
}

Box score_map_inside(const ScoreMap *score_map)
{
    Framing framing = score_map->framing;
    return view_inside((Picture){.height = framing.height, .width = framing.width}, framing.view,
                       framing.side, framing.side);
}

typedef struct {
    int side;
    float reach;
    const float *before; // the scores
    const float *planes; // the colours, [CHANNELS][side][side]
    float *after, *totals;
} Sharpening;

// Adds to each pixel of a row the score that lies `offset` pixels on, weighted by likeness in
// colour.
VECTORISED static void add_neighbours(const Sharpening *sharpening, size_t first, size_t end,
                                      ptrdiff_t offset, float nearness, float *restrict after,
                                      float *restrict totals)
{
    size_t area = (size_t)sharpening->side * sharpening->side;
    const float *own = sharpening->planes + first, *other = own + offset;
    const float *before = sharpening->before + first + offset;
    for (size_t i = 0; i < end - first; i++) {
        float red = other[i] - own[i], green = other[area + i] - own[area + i];
        float blue = other[2 * area + i] - own[2 * area + i];
        float unlike =
            (red * red + green * green + blue * blue) * (1 / (SHARPEN_COLOURS * SHARPEN_COLOURS));
        float weight = nearness / (1 + unlike * unlike);
        after[first + i] += weight * before[i];
        totals[first + i] += weight;
    }
}

// The mean of the scores around each pixel, weighted by nearness in place and in colour.
static void sharpen_row(void *context, int y, int thread)
{
    enum { STRIDE = 2 }; // the scores are smooth, so every other one will do
    (void)thread;
    const Sharpening *sharpening = context;
    int side = sharpening->side, reach = (int)(sharpening->reach * side / STRIDE) * STRIDE;
    size_t row = (size_t)y * side;
    memset(sharpening->after + row, 0, side * sizeof(float));
    for (int down = -reach; down <= reach; down += STRIDE) {
        for (int right = -reach; right <= reach; right += STRIDE) {
            float far = (float)(right * right + down * down) / (reach * reach + 1);
            if (far < 1 && y + down >= 0 && y + down < side)
                add_neighbours(sharpening, row + MAX(-right, 0), row + side - MAX(right, 0),
                               down * side + right, 1 - far, sharpening->after, sharpening->totals);
        }
    }
    for (size_t i = row; i < row + side; i++)
        sharpening->after[i] /= sharpening->totals[i];
}

int score_map_sharpen(ScoreMap *score_map, Picture picture, float reach)
{
    int side = score_map->framing.side;
    size_t area = (size_t)side * side;
    SCRATCH(arena);
    float *image = ARENA_NEW(&arena, float, area *CHANNELS);
    float *planes = ARENA_NEW(&arena, float, area *CHANNELS);
    float *before = ARENA_NEW(&arena, float, area), *totals = ARENA_NEW(&arena, float, area);
    NEED(image && planes && before && totals);
    TRY(resample(picture, score_map->framing.view, image, side, side));
    for (size_t c = 0; c < CHANNELS; c++)
        for (size_t i = 0; i < area; i++)
            planes[c * area + i] = image[i * CHANNELS + c];
    memcpy(before, score_map->scores, area * sizeof *before);
    pool_run(side, sharpen_row,
             &(Sharpening){side, reach, before, planes, score_map->scores, totals});
    return 0;
}

// The nearest open pixel to a point, or -1.
static int nearest(const bool *open, int side, Point point)
{
    int found = -1;
    float least = INFINITY;
    for (int y = 0; y < side; y++) {
        float down = y + 0.5F - point.y;
        for (int x = 0; down * down < least && x < side; x++) {
            float right = x + 0.5F - point.x, squared = right * right + down * down;
            if (open[y * side + x] && squared < least) {
                found = y * side + x;
                least = squared;
            }
        }
    }
    return found;
}

// Closes every open pixel that is connected to `start`, a run of a row at a time.
static void flood(bool *open, int side, int start, int *stack)
{
    int count = 0;
    for (stack[count++] = start; count;) {
        int first = stack[--count], row = first - first % side, end = first;
        for (; end < row + side && open[end]; end++)
            open[end] = false;
        while (first < end && first > row && open[first - 1])
            open[--first] = false;
        for (int step = -side; step <= side; step += 2 * side)
            for (int i = first + step; i >= 0 && i < MIN(end + step, side * side); i++)
                if (open[i] && (i == first + step || !open[i - 1]))
                    stack[count++] = i;
    }
}

// `left_out` marks the pixels above the threshold that are not of the region.
static float expected_iou(const ScoreMap *score_map, const bool *left_out, float threshold)
{
    Box box = score_map_inside(score_map);
    double both = 0, either = 0;
    for (int y = box.y0, side = score_map->framing.side; y < box.y1; y++) {
        for (int i = y * side + box.x0; i < y * side + box.x1; i++) {
            float chance = MIN(MAX(score_map->scores[i] + threshold, 0), 1);
            bool inside = score_map->scores[i] > 0 && !left_out[i];
            both += inside ? chance : 0;
            either += inside ? 1 : chance;
        }
    }
    return either > 0 ? (float)(both / either) : 0;
}

int score_map_threshold(ScoreMap *score_map, Point point, float threshold)
{
    Framing framing = score_map->framing;
    int count = framing.side * framing.side;
    SCRATCH(arena);
    bool *open = ARENA_NEW(&arena, bool, count);
    int *stack = ARENA_NEW(&arena, int, 2 * (size_t)count);
    NEED(open && stack);
    for (int i = 0; i < count; i++) {
        score_map->scores[i] -= threshold;
        open[i] = score_map->scores[i] > 0;
    }
    int start = nearest(open, framing.side, view_apply(framing.view, point));
    if (start >= 0)
        flood(open, framing.side, start, stack);
    score_map->confidence = expected_iou(score_map, open, threshold);
    for (int i = 0; i < count; i++)
        score_map->scores[i] = open[i] ? -score_map->scores[i] : score_map->scores[i];
    return 0;
}

float score_map_cut(const ScoreMap *score_map)
{
    Framing framing = score_map->framing;
    int side = framing.side, last = side - 1, left = 0, right = 0, top = 0, bottom = 0;
    Point low = view_undo(framing.view, (Point){-1, -1});
    Point high = view_undo(framing.view, (Point){side + 1, side + 1});
    const float *scores = score_map->scores;
    for (size_t i = 0; i < (size_t)side; i++) {
        left += low.x > 0 && scores[i * side] > 0;
        right += high.x < framing.width && scores[i * side + last] > 0;
        top += low.y > 0 && scores[i] > 0;
        bottom += high.y < framing.height && scores[(size_t)last * side + i] > 0;
    }
    return (float)MAX(MAX(left, right), MAX(top, bottom)) / side;
}

bool score_map_holds(const ScoreMap *score_map, Point point)
{
    int side = score_map->framing.side;
    Point at = view_apply(score_map->framing.view, point);
    return picture_holds((Picture){.height = side - 1, .width = side - 1}, at) &&
           score_map->scores[(int)at.y * side + (int)at.x] > 0;
}

int score_map_mask(const ScoreMap *score_map, uint8_t *mask)
{
    Framing framing = score_map->framing;
    Picture seen = {score_map->scores, F32, framing.side, framing.side, 1};
    View back = view_inverse(framing.view);
    Box box = view_inside(seen, back, framing.height, framing.width);
    memset(mask, 0, (size_t)framing.height * framing.width);
    if (!box_area(box))
        return 0;
    SCRATCH(arena);
    float *scores = ARENA_NEW(&arena, float, box_area(box));
    NEED(scores);
    TRY(resample_part(seen, back, box, scores, box.x1 - box.x0));
    for (size_t y = box.y0; y < (size_t)box.y1; y++)
        for (int x = box.x0; x < box.x1; x++)
            mask[y * framing.width + x] = *scores++ > 0;
    return 0;
}
