#include "lib/model/preset.h"

#include "lib/base/arena.h"

#include <math.h>
#include <string.h>

// What presets that take the same codes have in common.
typedef struct {
    Config config;
    int quantizer_hidden, quantizer_blocks;
} Codes;

static const Codes SMALL = {
    {.grid = 16, .patch = 8, .frames = 2, .digits = 4, .levels = {8, 8, 8, 8}, .vocabulary = 4096},
    .quantizer_hidden = 256,
};

static const Codes LARGE = {
    {.grid = 32,
     .patch = 16,
     .frames = 4,
     .digits = 6,
     .levels = {8, 8, 8, 8, 4, 4},
     .vocabulary = 65536},
    .quantizer_hidden = 1024,
    .quantizer_blocks = 6,
};

// A patch's one code states its mean, so there is no quantizer to train.
static const Codes MEANS = {
    {.grid = 16, .patch = 8, .frames = 1, .digits = 2, .levels = {16, 16}, .vocabulary = 256}};

static const struct {
    const Codes *codes;
    int width, layers, head_size, hidden;
} PRESETS[] = {
    [PRESET_MICRO] = {&SMALL, 64, 2, 64, 256},    [PRESET_TINY] = {&SMALL, 128, 4, 64, 512},
    [PRESET_SMALL] = {&SMALL, 256, 6, 64, 1024},  [PRESET_STARTER] = {&SMALL, 384, 8, 64, 1536},
    [PRESET_100M] = {&LARGE, 768, 12, 128, 3072}, [PRESET_1B] = {&LARGE, 2048, 18, 128, 8192},
    [PRESET_7B] = {&LARGE, 4096, 32, 128, 16384}, [PRESET_PHOTO] = {&MEANS, 256, 3, 64, 512},
    [PRESET_MATCHER] = {&MEANS, 128, 4, 64, 384},
};

enum { RGB, FLOW, CAMERA, DEPTH, SEGMENTS, FEATURES };

// Depth has one code a patch, so that one pass reads all of it.
static const Modality KNOWN[] = {
    [RGB] = {"rgb", KIND_GRID, .codes = 4, .channels = 3, .offset = 0.5, .gain = 4},
    [FLOW] = {"flow", KIND_GRID, .codes = 2, .channels = 2, .gain = 0.5, .asinh = true},
    [CAMERA] = {"camera", KIND_VECTOR, .codes = 6, .range = {0.4, -0.4, 0.4, -0.08, 0.08, -0.08}},
    [DEPTH] = {"depth", KIND_GRID, .codes = 1, .channels = 1, .gain = 3, .asinh = true,
               .relative = true},
    [SEGMENTS] = {"segments", KIND_LIST, .codes = LIST_CODES},
    // The middle layers carry over from generated scenes to photographs better than the last.
    [FEATURES] = {"features", KIND_FEATURES, .channels = 2 * ENCODER_WIDTH, .gain = 0.25,
                  .asinh = true, .encoder_layers = 1U << (6 - 1) | 1U << (9 - 1),
                  .encoder_fingerprint = "dd5bec78e19d1ad6"},
};

static const Modality MATCHES = {"features", KIND_FEATURES,  .times = 1, .channels = MATCH_CHANNELS,
                                 .gain = 1,  .matches = true};

// Means of flow reach 14 pixels, and of depth a factor of 11 each way from the median.
static const double MEAN_GAINS[COUNT_OF(KNOWN)] = {[FLOW] = 0.2, [DEPTH] = 1.5};

// Each axis has a falling series of rates, stated for a head of 64. A larger head spans the same
// rates more finely.
static void set_rotation(Config *config)
{
    static const struct {
        int pairs;
        double first, ratio;
    } SERIES[] = {[AXIS_X] = {12, 2, 0.7}, [AXIS_Y] = {12, 2, 0.7}, [AXIS_TIME] = {4, 1.5, 0.5}};
    static const double DECIMALS = 1e12; // so that the rates are short as text
    int fineness = config->head_size / 64;
    int pair = 0;
    for (Axis axis = AXIS_X; axis <= AXIS_TIME; axis++) {
        for (int i = 0; i < SERIES[axis].pairs * fineness; i++, pair++) {
            double rate = SERIES[axis].first * pow(SERIES[axis].ratio, (double)i / fineness);
            config->rope_axis[pair] = axis;
            config->rope_rate[pair] = round(rate * DECIMALS) / DECIMALS;
        }
    }
}

bool preset_modality(Modality *modality, const char *name, int frames)
{
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        if (strcmp(KNOWN[i].name, name) != 0)
            continue;
        bool between_frames = (i == FLOW || i == CAMERA) && frames > 1;
        *modality = KNOWN[i];
        modality->times = i >= SEGMENTS ? 1 : frames - between_frames;
        return true;
    }
    return false;
}

static void add_modality(Config *config, int known, const Codes *codes)
{
    Modality *modality = &config->modalities[config->modality_count++];
    preset_modality(modality, KNOWN[known].name, config->frames);
    if (modality->kind != KIND_GRID)
        return;
    modality->hidden = codes->quantizer_hidden;
    modality->encoder_blocks = modality->decoder_blocks = codes->quantizer_blocks;
    if (codes == &MEANS) {
        modality->codes = 1;
        modality->gain = MEAN_GAINS[known];
    }
}

Config preset_config(Preset preset)
{
    const Codes *codes = PRESETS[preset].codes;
    Config config = codes->config;
    config.width = PRESETS[preset].width;
    config.layers = PRESETS[preset].layers;
    config.head_size = PRESETS[preset].head_size;
    config.hidden = PRESETS[preset].hidden;
    config.norm_epsilon = 1e-6;
    set_rotation(&config);
    add_modality(&config, codes == &MEANS ? FEATURES : RGB, codes);
    add_modality(&config, FLOW, codes);
    if (preset == PRESET_MATCHER) {
        config.modalities[0] = MATCHES;
        config.modalities[1].centres = true;
    } else {
        add_modality(&config, codes == &MEANS ? DEPTH : CAMERA, codes);
    }
    return config;
}
