// Drawing a tracer, and reading its place from a map of responses.
#include "lib/probe/track/tile.h"

#include <math.h>

enum { CHANNELS = 3 };

static const float TRACER_SIGMAS = 2;     // a tracer changes patches within this many sigmas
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

Point peak_centroid(const Config *config, Box box, const float *weights)
{
    int peak = 0;
    for (int i = 1; i < box_area(box); i++)
        peak = weights[i] > weights[peak] ? i : peak;
    Point top = patch_centre(config, box_patch(box, peak, config->grid));
    Box near = box_around(config, top, config->patch);
    Point sum = {0, 0};
    float total = 0;
    for (int i = 0; i < box_area(box); i++) {
        float weight = weights[i] - CENTROID_FLOOR * weights[peak];
        int patch = box_patch(box, i, config->grid);
        if (weight > 0 && box_holds(near, patch, config->grid)) {
            sum.x += weight * patch_centre(config, patch).x;
            sum.y += weight * patch_centre(config, patch).y;
            total += weight;
        }
    }
    return total > 0 ? (Point){sum.x / total, sum.y / total} : top;
}

Box tracer_patches(const Tracing *tracing, const Tracer *tracer)
{
    const Config *config = tracing->config;
    float spread = tracer->group ? 0 : TRACER_SIGMAS * tracing->settings.sigma;
    return box_around(config, tracer->at, config->patch / 2.0F + spread);
}

// Fills in a patch's colours, and the tracer's height at each of its pixels.
static int sample_patch(const Tracing *tracing, const Tile *tile, Point at, int patch,
                        float *colours, float *bumps)
{
    const Config *config = tracing->config;
    int size = config->patch, left = patch % config->grid * size, top = patch / config->grid * size;
    float spread = (float)(2 * tracing->settings.sigma * tracing->settings.sigma);
    for (int y = top; y < top + size; y++) {
        for (int x = left; x < left + size; x++) {
            Point away = {x + 0.5F - at.x, y + 0.5F - at.y};
            *bumps++ = expf(-(away.x * away.x + away.y * away.y) / spread);
        }
    }
    return resample_part(tile->pictures[0], tile->views[0],
                         (Box){left, top, left + size, top + size}, colours,
                         (size_t)size * CHANNELS);
}

// A white dot would vanish on bright ground, so there it is dark.
static float signed_amplitude(float amplitude, const float *colours, const float *bumps,
                              size_t pixels)
{
    float brightness = 0;
    for (size_t i = 0; i < pixels * CHANNELS; i++)
        brightness += bumps[i / CHANNELS] * (colours[i] - 0.5F);
    return brightness > 0 ? -amplitude : amplitude;
}

// Adds the tracer to a patch, and returns the total change of its levels.
static float paint(float amplitude, float *colours, const float *bumps, size_t pixels)
{
    float change = 0;
    for (size_t i = 0; i < pixels * CHANNELS; i++) {
        float was = colours[i], level = was + amplitude * bumps[i / CHANNELS];
        colours[i] = level > 0 ? level < 1 ? level : 1 : 0;
        change += fabsf(colours[i] - was);
    }
    return change;
}

int tracer_draw(const Tracing *tracing, const Tile *tile, Tracer *tracer, float *values)
{
    const Config *config = tracing->config;
    Box box = tracer_patches(tracing, tracer);
    size_t count = box_area(box), each = (size_t)config->patch * config->patch;
    SCRATCH(arena);
    float *bumps = ARENA_NEW(&arena, float, count *each);
    float *changes = ARENA_NEW(&arena, float, count);
    NEED(bumps && changes);
    for (size_t i = 0; i < count; i++)
        TRY(sample_patch(tracing, tile, tracer->at, box_patch(box, (int)i, config->grid),
                         values + i * each * CHANNELS, bumps + i * each));
    float amplitude =
        signed_amplitude((float)tracing->settings.amplitude, values, bumps, count * each);
    for (size_t i = 0; i < count; i++)
        changes[i] = paint(amplitude, values + i * each * CHANNELS, bumps + i * each, each);
    tracer->found = count ? peak_centroid(config, box, changes) : tracer->at;
    return 0;
}
