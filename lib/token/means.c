#include "lib/token/means.h"

#include "lib/base/random.h"
#include "lib/token/grid.h"
#include "lib/token/quantizer.h"

static int channel_levels(const Config *config, const Modality *modality, int channel)
{
    int each = config->digits / modality->channels, levels = 1;
    for (int i = 0; i < each; i++)
        levels *= config->levels[channel * each + i];
    return levels;
}

static float level_value(const Modality *modality, float level, int levels)
{
    int middle = levels / 2;
    float value = (level - (float)middle) * 2 * NET_REACH / (float)levels;
    curve_undo(modality, &value, 1);
    return value;
}

// Of the whole patch, or of the pixels about its centre.
static float channel_mean(const Config *config, const Modality *modality, const float *values)
{
    int size = config->patch, first = modality->centres ? (size - 1) / 2 : 0, end = size - first;
    float mean = 0, pixels = (float)((end - first) * (end - first));
    for (int y = first; y < end; y++)
        for (int x = first; x < end; x++)
            mean += values[(size_t)(y * size + x) * modality->channels] / pixels;
    return mean;
}

// Takes the level above with the chance that makes the expected value exact.
static float round_by_chance(const Modality *modality, float value, float below, int levels,
                             int place)
{
    Random random = {hash_bytes(place, &value, sizeof value)};
    float low = level_value(modality, below, levels),
          high = level_value(modality, below + 1, levels);
    return below + (float)(random_uniform(&random) < (value - low) / (high - low));
}

int means_encode(const Config *config, const Modality *modality, const float *patch, int place)
{
    int code = 0;
    for (int c = 0; c < modality->channels; c++) {
        float mean = channel_mean(config, modality, patch + c), curved = mean;
        curve_apply(modality, &curved, 1);
        if (isnan(curved))
            return -1;
        int levels = channel_levels(config, modality, c), middle = levels / 2;
        float steps = curved * (float)levels / (2 * NET_REACH);
        float level = modality->centres
                          ? round_by_chance(modality, mean, floorf(steps) + (float)middle, levels,
                                            place * modality->channels + c)
                          : rintf(steps) + (float)middle;
        code = code * levels + (int)fminf(fmaxf(level, 0), (float)levels - 1);
    }
    return code;
}

void means_decode(const Config *config, const Modality *modality, int code, float *mean)
{
    for (int c = modality->channels - 1; c >= 0; c--) {
        int levels = channel_levels(config, modality, c);
        mean[c] = level_value(modality, (float)(code % levels), levels);
        code /= levels;
    }
}

float means_value(const Config *config, const Modality *modality, float code)
{
    return level_value(modality, code, config->vocabulary);
}

static int encode(PatchBatch *batch)
{
    const Quantizer *quantizer = batch->quantizer;
    for (size_t i = 0; i < (size_t)batch->count; i++)
        TRY(patch_batch_store(batch, i,
                              means_encode(quantizer->config, quantizer->modality,
                                           batch->values + i * quantizer_patch_values(quantizer),
                                           (int)i)));
    return 0;
}

// Each mean stands at its patch's centre.
static int decode(Quantizer *quantizer, const uint16_t *codes, float *image)
{
    const Config *config = quantizer->config;
    int grid = config->grid, side = config_side(config), channels = quantizer->modality->channels;
    SCRATCH(arena);
    float *means = ARENA_NEW(&arena, float, (size_t)config_patches(config) * channels);
    NEED(means);
    for (size_t i = 0; i < (size_t)config_patches(config); i++)
        means_decode(config, quantizer->modality, codes[i], means + i * channels);
    return resample((Picture){means, F32, grid, grid, channels}, view_of_whole(grid, grid, side),
                    image, side, side);
}

const QuantizerMethods MEAN_QUANTIZER = {NULL, encode, decode};
