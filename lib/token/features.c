#include "lib/token/features.h"

#include "lib/base/vectorised.h"
#include "lib/token/patches.h"

enum { CODES_PER_UNIT = 32 }; // after the curve, so that they reach twice as far as NET_REACH

// Each step of the codes, before the curve. A search among these is far quicker than asinh.
static void list_thresholds(const Modality *modality, float thresholds[INT8_MAX + 1])
{
    for (int code = 0; code <= INT8_MAX; code++) {
        float start = ((float)code - 0.5F) / CODES_PER_UNIT;
        thresholds[code] = modality->asinh ? sinhf(start) : start;
    }
}

VECTORISED static void encode_patch(int8_t *restrict codes, const float *restrict values,
                                    const Modality *modality, const float *restrict thresholds)
{
    float offset = (float)modality->offset, gain = (float)modality->gain;
    for (int i = 0, count = modality->channels; i < count; i++) {
        float value = (values[i] - offset) * gain;
        int code = 0;
#pragma GCC unroll 8
        for (int step = (INT8_MAX + 1) / 2; step; step /= 2)
            code += fabsf(value) >= thresholds[code + step] ? step : 0;
        codes[i] = (int8_t)(value < 0 ? -code : code);
    }
}

// `values` holds the patches of `box` alone.
static void encode_box(const Quantizer *features, Box box, const float *values, int8_t *codes)
{
    size_t channels = features->modality->channels, grid = features->config->grid;
    float thresholds[INT8_MAX + 1];
    list_thresholds(features->modality, thresholds);
    for (int y = box.y0; y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++, values += channels)
            encode_patch(codes + (y * grid + x) * channels, values, features->modality, thresholds);
}

// From the picture to the patches of `box`, with `cell` pixels to each.
static View view_of_box(const Config *config, View view, Box box, float cell)
{
    float scale = cell / (float)config->patch;
    return view_then(view, (View){{scale, scale}, {-cell * (float)box.x0, -cell * (float)box.y0}});
}

int features_open_encoder(Dinov2 *encoder, const Quantizer *features)
{
    const Modality *modality = features->modality;
    if (modality->matches)
        return FAIL("this model matches two frames, and says nothing of one picture");
    if (!modality->encoder_layers)
        return FAIL("the model's features are your own, so psi cannot make them from a picture; "
                    "attach them, and use psi-tokenize, psi-seq and psi-sample");
    return encoder->depth ? 0
                          : dinov2_open(encoder, features->device.kernels, modality->encoder_layers,
                                        modality->encoder_fingerprint);
}

int features_of_picture(Dinov2 *encoder, const Quantizer *features, Picture picture, View view,
                        int8_t *codes)
{
    const Config *config = features->config;
    const Modality *modality = features->modality;
    TRY(features_open_encoder(encoder, features));
    Box box = patches_shown(config, (Framing){picture.height, picture.width, view});
    if (!box_area(box))
        return 0;
    SCRATCH(arena);
    float *values = ARENA_NEW(&arena, float, (size_t)box_area(box) * modality->channels);
    NEED(values);
    TRY(dinov2_run(encoder, picture, view_of_box(config, view, box, ENCODER_PATCH), box.y1 - box.y0,
                   box.x1 - box.x0, values));
    encode_box(features, box, values, codes);
    return 0;
}

int features_of_cells(const Quantizer *features, Picture cells, Framing framing, int8_t *codes)
{
    Box box = patches_shown(features->config, framing);
    View spread = {{(float)framing.width / cells.width, (float)framing.height / cells.height}};
    SCRATCH(arena);
    float *values = ARENA_NEW(&arena, float, (size_t)box_area(box) * cells.channels);
    NEED(values);
    TRY(resample(cells, view_of_box(features->config, view_then(spread, framing.view), box, 1),
                 values, box.y1 - box.y0, box.x1 - box.x0));
    for (size_t i = 0; i < (size_t)box_area(box) * cells.channels; i++)
        if (!isfinite(values[i]))
            return FAIL("a feature is not a finite number");
    encode_box(features, box, values, codes);
    return 0;
}
