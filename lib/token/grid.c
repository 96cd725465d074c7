#include "lib/token/grid.h"

#include "kernels/train.h"

#include <math.h>
#include <string.h>

// Where line `line` of a patch starts in an image.
static size_t line_start(const Config *config, int channels, int patch, int line)
{
    size_t y = patch / config->grid * config->patch + line;
    size_t x = (size_t)(patch % config->grid) * config->patch;
    return (y * config_side(config) + x) * channels;
}

void patch_cut(const Config *config, int channels, const float *image, int patch, float *values)
{
    size_t count = (size_t)config->patch * channels;
    for (int line = 0; line < config->patch; line++, values += count)
        memcpy(values, image + line_start(config, channels, patch, line), count * sizeof *image);
}

void patch_paste(const Config *config, int channels, float *image, int patch, const float *values)
{
    size_t count = (size_t)config->patch * channels;
    for (int line = 0; line < config->patch; line++, values += count)
        memcpy(image + line_start(config, channels, patch, line), values, count * sizeof *image);
}

void curve_apply(const Modality *modality, float *values, size_t count)
{
    float offset = (float)modality->offset;
    float gain = (float)modality->gain;
    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - offset) * gain;
    for (size_t i = 0; modality->asinh && i < count; i++)
        values[i] = asinhf(values[i]);
}

void curve_undo(const Modality *modality, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] =
            (modality->asinh ? sinhf(values[i]) : values[i]) / modality->gain + modality->offset;
}

int code_round(const Config *config, const float *outputs)
{
    int code = 0;
    for (int d = 0; d < config->digits; d++) {
        float span = (float)config->levels[d] - 2 * FSQ_MARGIN;
        if (isnan(outputs[d]))
            return -1;
        code = code * config->levels[d] + (int)(span / (1 + expf(-outputs[d])) + FSQ_MARGIN);
    }
    return code;
}

void code_spell(const Config *config, int code, float *digits)
{
    int levels[MOST_DIGITS];
    config_digits(config, code, levels);
    for (int d = 0; d < config->digits; d++)
        digits[d] = (float)(4 * levels[d] - 2 * (config->levels[d] - 1)) / config->levels[d];
}

// Flow where it is known, times that weight, so that averages leave the unknown out.
typedef struct {
    float x, y, weight;
} Weighed;

int view_flow(const Config *config, Picture flow, View view, Point *image, uint8_t *known)
{
    int side = config_side(config);
    size_t pixels = (size_t)flow.height * flow.width;
    SCRATCH(arena);
    Weighed *full = ARENA_NEW(&arena, Weighed, pixels);
    Weighed *seen = ARENA_NEW(&arena, Weighed, (size_t)side * side);
    Weighed *means = ARENA_NEW(&arena, Weighed, config_patches(config));
    NEED(full && seen && means);
    const Point *moves = flow.data;
    for (size_t i = 0; i < pixels; i++)
        if (isfinite(moves[i].x + moves[i].y))
            full[i] = (Weighed){moves[i].x * view.scale.x, moves[i].y * view.scale.y, 1};
    TRY(resample((Picture){full, F32, flow.height, flow.width, 3}, view, &seen->x, side, side));
    TRY(resample((Picture){seen, F32, side, side, 3}, view_of_whole(side, side, config->grid),
                 &means->x, config->grid, config->grid));
    for (int i = 0; i < side * side; i++) {
        int patch = i / side / config->patch * config->grid + i % side / config->patch;
        Weighed sum = seen[i].weight > 0 ? seen[i] : means[patch];
        known[patch] = sum.weight > 0;
        image[i] = known[patch] ? (Point){sum.x / sum.weight, sum.y / sum.weight} : (Point){0, 0};
    }
    return 0;
}
