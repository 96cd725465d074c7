// psi-model(5) states the channels. They are part of the format: models are trained on them.
#include "lib/token/matches.h"

#include "lib/base/arena.h"
#include "lib/base/vectorised.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { COLOURS = 3, LANES = 8 }; // shifts along a row are compared so many at a time
enum { MOST_WINDOW = 8, MOST_SHIFTS = 2 * LANES, SUMMARY_CHANNELS = 6 };

// Lengths are in a scale's own pixels.
typedef struct {
    int pixel;  // its side, in the model's pixels
    int window; // the side of what is compared
    int reach;  // of the shifts, each way
} Scale;

static const Scale FINE = {1, 8, 3}, COARSE = {2, 6, 7};
_Static_assert(MATCH_CHANNELS == 7 * 7 + 15 * 15 + 2 * SUMMARY_CHANNELS + 2, "");

// Colours are rotated into brightness and two differences, which keeps their distances.
static const float NOISE = 1e-5F;        // the cost of about one level in 255
static const float ONE_SURFACE = 0.25F;  // a pixel this far from the centre's colour counts half
static const float CHANGED_LIGHT = 0.9F; // the share of a change in mean brightness that is free
static const float USUAL_COST = 1e-3F;   // logarithms are taken of costs over this
static const float MOST_SLANT = 0.9F;    // a correlation; at 1 a Newton step would be endless
static const float UNIT = 32, LIKELIEST = 32, UNSEEN = -8; // codes

typedef float Lanes __attribute__((vector_size(LANES * sizeof(float))));

// Part of a frame at one scale. Outside what is shown, the edge continues.
typedef struct {
    float *colours[COLOURS];
    int left, top, width;
    Box shown; // in the scale's pixels
} ScaledFrame;

// Costs by shift, and the least of those whose shift stays within what is shown.
typedef struct {
    float costs[MOST_SHIFTS][MOST_SHIFTS];
    Box seen;
    int x, y;
} Volume;

INLINED Box box_times(Box box, int factor)
{
    return (Box){box.x0 * factor, box.y0 * factor, box.x1 * factor, box.y1 * factor};
}

// `from` is the first pixel of the model's square that the row covers.
INLINED void fill_row(float *restrict bright, float *restrict warm, float *restrict green,
                      const float *from, size_t stride, int pixel, int count)
{
    for (size_t x = 0; x < (size_t)count; x++) {
        float rgb[COLOURS] = {0};
        for (size_t i = 0; i < (size_t)pixel * pixel; i++)
            for (size_t c = 0; c < COLOURS; c++)
                rgb[c] += from[i / pixel * stride + (x * pixel + i % pixel) * COLOURS + c];
        float share = 1 / (float)(pixel * pixel);
        bright[x] = (rgb[0] + rgb[1] + rgb[2]) * (share / sqrtf(3));
        warm[x] = (rgb[0] - rgb[2]) * (share / sqrtf(2));
        green[x] = (2 * rgb[1] - rgb[0] - rgb[2]) * (share / sqrtf(6));
    }
}

// The planes cover both frames' shown patches, and all that a window may reach from them.
INLINED int make_planes(ScaledFrame *planes, const ShownPair *pair, int time, int side, Scale scale,
                        Arena *arena)
{
    int each = MATCH_PATCH / scale.pixel, margin = scale.reach + scale.window / 2;
    Box shown = box_times(pair->shown[time], each), other = box_times(pair->shown[!time], each);
    int left = MIN(shown.x0, other.x0) - margin, top = MIN(shown.y0, other.y0) - margin;
    int width = MAX(shown.x1, other.x1) + margin - left;
    int height = MAX(shown.y1, other.y1) + margin - top;
    *planes = (ScaledFrame){.left = left, top, width, shown};
    for (int c = 0; c < COLOURS; c++)
        NEED(planes->colours[c] = ARENA_NEW(arena, float, (size_t)height *width));
    size_t stride = (size_t)side * COLOURS, first = shown.x0 - left, end = shown.x1 - left;
    for (size_t y = 0; y < (size_t)height; y++) {
        size_t row = MIN(MAX((int)y + top, shown.y0), shown.y1 - 1);
        float *lines[COLOURS];
        for (int c = 0; c < COLOURS; c++)
            lines[c] = planes->colours[c] + y * width;
        fill_row(lines[0] + first, lines[1] + first, lines[2] + first,
                 pair->images[time] + (row * stride + (size_t)shown.x0 * COLOURS) * scale.pixel,
                 stride, scale.pixel, shown.x1 - shown.x0);
        for (int c = 0; c < COLOURS; c++) {
            for (size_t x = 0; x < first; x++)
                lines[c][x] = lines[c][first];
            for (size_t x = end; x < (size_t)width; x++)
                lines[c][x] = lines[c][end - 1];
        }
    }
    return 0;
}

// A patch's pixels in frame 0. Those that are near its centre and like it in colour count most,
// since they are likeliest to move as it does.
typedef struct {
    ptrdiff_t corner; // its place in the planes
    float centre[COLOURS];
    float weights[MOST_WINDOW][MOST_WINDOW]; // they sum to 1
} Window;

INLINED void open_window(Window *window, const ScaledFrame *first, int centre_x, int centre_y,
                         int side)
{
    ptrdiff_t width = first->width, half = side / 2;
    ptrdiff_t centre = (centre_y - first->top) * width + centre_x - first->left;
    window->corner = centre - half * width - half;
    for (int c = 0; c < COLOURS; c++) {
        const float *at = first->colours[c] + centre;
        window->centre[c] = (at[0] + at[-1] + at[-width] + at[-width - 1]) / 4;
    }
    float totals[MOST_WINDOW] = {0}, total = 0;
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            float right = (float)(x - half) + 0.5F, down = (float)(y - half) + 0.5F, unlike = 0;
            for (int c = 0; c < COLOURS; c++) {
                float by = first->colours[c][window->corner + y * width + x] - window->centre[c];
                unlike += by * by * (1 / (ONE_SURFACE * ONE_SURFACE));
            }
            float far = (right * right + down * down) / (float)(half * half);
            totals[x] += window->weights[y][x] = 1 / ((1 + far) * (1 + unlike));
        }
    }
    for (int x = 0; x < side; x++)
        total += totals[x];
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            window->weights[y][x] /= total;
}

// The weighted mean squared difference, at LANES shifts along a row from `shift` on.
INLINED void compare(const Window *window, const ScaledFrame *planes, ptrdiff_t shift, int side,
                     float *costs)
{
    Lanes squares = {0}, brighter = {0};
    for (ptrdiff_t y = 0; y < side; y++) {
#pragma GCC unroll MOST_WINDOW
        for (int x = 0; x < side; x++) {
            ptrdiff_t at = window->corner + y * planes->width + x;
            Lanes by[COLOURS];
#pragma GCC unroll COLOURS
            for (int c = 0; c < COLOURS; c++) {
                memcpy(&by[c], planes[1].colours[c] + at + shift, sizeof *by);
                by[c] -= planes[0].colours[c][at];
            }
            squares += (by[0] * by[0] + by[1] * by[1] + by[2] * by[2]) * window->weights[y][x];
            brighter += by[0] * window->weights[y][x];
        }
    }
    squares += NOISE - CHANGED_LIGHT * brighter * brighter;
    memcpy(costs, &squares, sizeof squares);
}

// Of equal costs it takes the centre's, or else the first.
INLINED void find_least(Volume *volume, int reach)
{
    Box seen = volume->seen;
    volume->x = MIN(MAX(reach, seen.x0), seen.x1 - 1);
    volume->y = MIN(MAX(reach, seen.y0), seen.y1 - 1);
    float least = volume->costs[volume->y][volume->x];
    for (int y = seen.y0; y < seen.y1; y++) {
        for (int x = seen.x0; x < seen.x1; x++) {
            if (volume->costs[y][x] < least) {
                least = volume->costs[y][x];
                volume->x = x;
                volume->y = y;
            }
        }
    }
}

INLINED int8_t code_of(float value)
{
    float code = MIN(MAX(UNIT * value, -INT8_MAX), INT8_MAX);
    return (int8_t)(int)(code + copysignf(0.5F, code));
}

// A linear map cannot find a least value, so that is given too: its place between the shifts, by a
// Newton step on the costs about it; its cost; and how sharply the cost rises from there.
INLINED void summarise(const Volume *volume, Scale scale, int8_t *codes)
{
    int last = 2 * scale.reach;
    int x = MIN(MAX(volume->x, 1), last - 1), y = MIN(MAX(volume->y, 1), last - 1);
    const float *above = &volume->costs[y - 1][x], *row = &volume->costs[y][x];
    const float *below = &volume->costs[y + 1][x], least = volume->costs[volume->y][volume->x];
    float xx = fmaxf(row[1] + row[-1] - 2 * *row, 0) + NOISE;
    float yy = fmaxf(*below + *above - 2 * *row, 0) + NOISE;
    float slant = (below[1] + above[-1] - below[-1] - above[1]) / (4 * sqrtf(xx * yy));
    slant = MIN(MAX(slant, -MOST_SLANT), MOST_SLANT);
    float xy = slant * sqrtf(xx * yy), determinant = xx * yy - xy * xy;
    Point slope = {(row[1] - row[-1]) / 2, (*below - *above) / 2};
    Point step = {(xy * slope.y - yy * slope.x) / determinant,
                  (xy * slope.x - xx * slope.y) / determinant};
    *codes++ = code_of(((float)(x - scale.reach) + MIN(MAX(step.x, -1), 1)) / (float)scale.pixel);
    *codes++ = code_of(((float)(y - scale.reach) + MIN(MAX(step.y, -1), 1)) / (float)scale.pixel);
    *codes++ = code_of(logf(least / USUAL_COST) / 2);
    *codes++ = code_of(logf(xx / least));
    *codes++ = code_of(logf(yy / least));
    *codes = code_of(2 * slant);
}

// The patch's centre is in the scale's pixels. Returns where the next codes go.
INLINED int8_t *encode_scale(const ScaledFrame *planes, Scale scale, int x, int y, Window *window,
                             int8_t *codes)
{
    int reach = scale.reach, shifts = 2 * reach + 1;
    Box shown = planes[1].shown;
    Volume volume;
    volume.seen =
        (Box){MAX(shown.x0 - x + reach, 0), MAX(shown.y0 - y + reach, 0),
              MIN(shown.x1 - x + reach + 1, shifts), MIN(shown.y1 - y + reach + 1, shifts)};
    open_window(window, planes, x, y, scale.window);
    memset(codes, (int)UNSEEN, (size_t)shifts * shifts + SUMMARY_CHANNELS);
    if (volume.seen.x0 >= volume.seen.x1 || volume.seen.y0 >= volume.seen.y1)
        return codes + (size_t)shifts * shifts + SUMMARY_CHANNELS;
    for (int down = 0; down < shifts; down++)
        for (int right = 0; right < shifts; right += LANES)
            compare(window, planes, (ptrdiff_t)(down - reach) * planes->width + right - reach,
                    scale.window, &volume.costs[down][right]);
    find_least(&volume, reach);
    float least = LIKELIEST * volume.costs[volume.y][volume.x];
    for (int down = volume.seen.y0; down < volume.seen.y1; down++) {
        int8_t line[MOST_SHIFTS];
        for (int right = 0; right <= shifts; right++)
            line[right] = (int8_t)(int)MIN(least / volume.costs[down][right] + 0.5F, LIKELIEST);
        memcpy(codes + (size_t)down * shifts + volume.seen.x0, line + volume.seen.x0,
               volume.seen.x1 - volume.seen.x0);
    }
    codes += (size_t)shifts * shifts;
    summarise(&volume, scale, codes);
    return codes + SUMMARY_CHANNELS;
}

VECTORISED static int encode_patches(const ShownPair *pair, int grid, int8_t *codes)
{
    SCRATCH(arena);
    ScaledFrame fine[2], coarse[2];
    for (int time = 0; time < 2; time++) {
        TRY(make_planes(&fine[time], pair, time, grid * MATCH_PATCH, FINE, &arena));
        TRY(make_planes(&coarse[time], pair, time, grid * MATCH_PATCH, COARSE, &arena));
    }
    for (int y = pair->shown[0].y0; y < pair->shown[0].y1; y++) {
        for (int x = pair->shown[0].x0; x < pair->shown[0].x1; x++) {
            int across = x * MATCH_PATCH + MATCH_PATCH / 2,
                down = y * MATCH_PATCH + MATCH_PATCH / 2;
            int8_t *next = codes + ((size_t)y * grid + x) * MATCH_CHANNELS;
            Window window;
            next = encode_scale(fine, FINE, across, down, &window, next);
            next = encode_scale(coarse, COARSE, across / 2, down / 2, &window, next);
            // Patches of one colour tend to move together.
            *next++ = code_of(4 * window.centre[0] - 2 * sqrtf(3));
            *next = code_of(8 * window.centre[1]);
        }
    }
    return 0;
}

int matches_encode(const Config *config, const ShownPair *pair, int8_t *codes)
{
    if (!box_area(pair->shown[0]) || !box_area(pair->shown[1]))
        return 0;
    return encode_patches(pair, config->grid, codes);
}
