#include "lib/probe/mark.h"

#include <math.h>
#include <string.h>

enum { CHANNELS = 3 };

static const float TRACER_SIGMAS = 2;     // a tracer marks the patches within this many of it
static const float CENTROID_FLOOR = 0.1F; // of the peak; less is taken for noise

static int clamp_to_grid(const Config *config, float patch)
{
    return (int)fminf(fmaxf(patch, 0), config->grid);
}

Box box_around(const Config *config, Point centre, float reach)
{
    float size = config->patch;
    return (Box){clamp_to_grid(config, ceilf((centre.x - reach) / size - 0.5F)),
                 clamp_to_grid(config, ceilf((centre.y - reach) / size - 0.5F)),
                 clamp_to_grid(config, floorf((centre.x + reach) / size + 0.5F)),
                 clamp_to_grid(config, floorf((centre.y + reach) / size + 0.5F))};
}

Point mark_locate(const Config *config, const float *weights)
{
    int peak = 0;
    for (int i = 1; i < config_patches(config); i++)
        peak = weights[i] > weights[peak] ? i : peak;
    Point top = patch_centre(config, peak);
    Box near = box_around(config, top, config->patch);
    Point sum = {0, 0};
    float total = 0;
    for (int i = 0; i < config_patches(config); i++) {
        float weight = weights[i] - CENTROID_FLOOR * weights[peak];
        if (weight > 0 && box_holds(near, i, config->grid)) {
            sum.x += weight * patch_centre(config, i).x;
            sum.y += weight * patch_centre(config, i).y;
            total += weight;
        }
    }
    return total > 0 ? (Point){sum.x / total, sum.y / total} : top;
}

// A pixel under a tracer.
typedef struct {
    float *colour;
    float was[CHANNELS];
    float bump;
    int patch;
} Pixel;

static void list_pixels(Pixel *pixel, const Tracing *tracing, float *image, Point at, Box box)
{
    const Config *config = tracing->rgb->config;
    float spread = (float)(2 * tracing->settings.sigma * tracing->settings.sigma);
    for (int y = box.y0 * config->patch; y < box.y1 * config->patch; y++) {
        for (int x = box.x0 * config->patch; x < box.x1 * config->patch; x++, pixel++) {
            Point away = {x + 0.5F - at.x, y + 0.5F - at.y};
            pixel->colour = image + ((size_t)y * config_side(config) + x) * CHANNELS;
            memcpy(pixel->was, pixel->colour, sizeof pixel->was);
            pixel->bump = expf(-(away.x * away.x + away.y * away.y) / spread);
            pixel->patch = y / config->patch * config->grid + x / config->patch;
        }
    }
}

// A white dot would vanish on bright ground, so there it is dark. `changes` gets each patch's.
static void paint(const Pixel *pixels, int count, float amplitude, float *changes)
{
    float brightness = 0;
    for (int i = 0; i < count; i++)
        for (int c = 0; c < CHANNELS; c++)
            brightness += pixels[i].bump * (pixels[i].was[c] - 0.5F);
    amplitude = brightness > 0 ? -amplitude : amplitude;
    for (int i = 0; i < count; i++) {
        for (int c = 0; c < CHANNELS; c++) {
            pixels[i].colour[c] = fminf(fmaxf(pixels[i].was[c] + amplitude * pixels[i].bump, 0), 1);
            changes[pixels[i].patch] += fabsf(pixels[i].colour[c] - pixels[i].was[c]);
        }
    }
}

int mark_draw(Mark *mark, const Tracing *tracing, float *image, const Tracer *tracer, Arena *arena)
{
    const Config *config = tracing->rgb->config;
    Point at = tracer->at;
    float spread = tracer->crowd ? 0 : TRACER_SIGMAS * tracing->settings.sigma;
    Box box = box_around(config, at, config->patch / 2.0F + spread);
    int count = box_area(box) * config->patch * config->patch;
    SCRATCH(scratch);
    Pixel *pixels = ARENA_NEW(&scratch, Pixel, count);
    float *changes = ARENA_NEW(&scratch, float, config_patches(config));
    *mark = (Mark){0, ARENA_NEW(arena, int, box_area(box)),
                   ARENA_NEW(arena, uint16_t, (size_t)box_area(box) * MOST_CODES)};
    NEED(pixels && changes && mark->patches && mark->codes);
    for (int patch = 0; patch < config_patches(config); patch++)
        if (box_holds(box, patch, config->grid))
            mark->patches[mark->count++] = patch;

    list_pixels(pixels, tracing, image, at, box);
    paint(pixels, count, (float)tracing->settings.amplitude, changes);
    mark->centre = mark_locate(config, changes);
    int status = quantizer_encode(tracing->rgb, image, mark->patches, mark->count, mark->codes);
    for (int i = 0; i < count; i++)
        memcpy(pixels[i].colour, pixels[i].was, sizeof pixels[i].was);
    return status;
}
