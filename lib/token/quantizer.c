#include "lib/token/quantizer.h"

#include "lib/base/random.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { NEIGHBOURHOOD = 3 };

// Keeps a level strictly inside the rounding intervals of its first and last digits.
static const float LEVEL_MARGIN = 0.005F;

static int patch_values(const Quantizer *quantizer)
{
    return quantizer->config->patch * quantizer->config->patch * quantizer->modality->channels;
}

static int patch_digits(const Quantizer *quantizer)
{
    return quantizer->modality->codes * quantizer->config->digits;
}

// Packs one of a net's layers and, if `hash` is given, mixes its numbers into that.
static const Matrix *load_layer(Quantizer *quantizer, const Model *model, const char *name,
                                int outputs, int inputs, uint64_t *hash)
{
    char full[2 * MODALITY_NAME_SIZE];
    snprintf(full, sizeof full, "%s.%s%s", quantizer->modality->name, hash ? "enc." : "dec.", name);
    Weights weights;
    if (tensors_weights(&model->tensors, full, outputs, inputs, true, &weights) < 0)
        return NULL;
    if (hash) {
        *hash = hash_bytes(*hash, weights.data, format_size(weights.format) * outputs * inputs);
        *hash = hash_bytes(*hash, weights.bias, sizeof(float) * outputs);
        *hash = hash_bytes(*hash, weights.scale, weights.scale ? sizeof(float) * outputs : 0);
    }
    return device_pack(&quantizer->device, &weights);
}

// Only the encoder is hashed: it alone says what a code means.
static int load_net(Quantizer *quantizer, const Model *model, Net *net, uint64_t *hash)
{
    int hidden = quantizer->modality->hidden;
    NEED(net->skip = load_layer(quantizer, model, "skip", net->outputs, net->inputs, hash));
    NEED(net->first = load_layer(quantizer, model, "l1", hidden, net->inputs, hash));
    NEED(net->second = load_layer(quantizer, model, "l2", hidden, hidden, hash));
    NEED(net->third = load_layer(quantizer, model, "l3", net->outputs, hidden, hash));
    return 0;
}

static int load(Quantizer *quantizer, const Model *model)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    const double curve[] = {modality->offset, modality->gain, modality->asinh};
    uint64_t hash = hash_bytes(0, config->levels, config->digits * sizeof *config->levels);
    hash = modality->grid ? hash_bytes(hash, curve, sizeof curve)
                          : hash_bytes(hash, modality->range, modality->codes * sizeof(double));
    if (modality->grid) {
        int values = patch_values(quantizer);
        int digits = patch_digits(quantizer);
        quantizer->encoder = (Net){.inputs = values, .outputs = digits};
        quantizer->decoder =
            (Net){.inputs = NEIGHBOURHOOD * NEIGHBOURHOOD * digits, .outputs = values};
        TRY(load_net(quantizer, model, &quantizer->encoder, &hash));
        TRY(load_net(quantizer, model, &quantizer->decoder, NULL));
    }
    snprintf(quantizer->fingerprint, sizeof quantizer->fingerprint, "%016" PRIx64, hash);
    return 0;
}

int quantizer_open(Quantizer *quantizer, const Model *model, const char *modality)
{
    *quantizer = (Quantizer){.config = &model->config, .device = {model->kernels}};
    TRY(quantizer->index = config_modality(&model->config, modality));
    quantizer->modality = &model->config.modalities[quantizer->index];
    return load(quantizer, model) < 0 ? FAIL_IN("model %s", model->path) : 0;
}

void quantizer_close(Quantizer *quantizer)
{
    device_free(&quantizer->device);
}

static int run_net(Quantizer *quantizer, const Net *net, const float *inputs, int rows,
                   float *outputs)
{
    Device *device = &quantizer->device;
    size_t bytes = rows * sizeof(float);
    size_t hidden_bytes = bytes * quantizer->modality->hidden;
    const void *in = device_stage(device, &quantizer->in, inputs, bytes * net->inputs);
    void *hidden = device_reserve(device, &quantizer->hidden, hidden_bytes);
    void *other_hidden = device_reserve(device, &quantizer->other_hidden, hidden_bytes);
    void *out = device_reserve(device, &quantizer->out, bytes * net->outputs);
    NEED(in && hidden && other_hidden && out);
    device->kernels->linear(hidden, in, net->first, rows, FINISH_GELU);
    device->kernels->linear(other_hidden, hidden, net->second, rows, FINISH_GELU);
    device->kernels->linear(out, in, net->skip, rows, FINISH_STORE);
    device->kernels->linear(out, other_hidden, net->third, rows, FINISH_ADD);
    return device_read(device, outputs, out, bytes * net->outputs);
}

// Where line `line` of a patch starts in an image.
static size_t line_start(const Quantizer *quantizer, int patch, int line)
{
    const Config *config = quantizer->config;
    size_t y = patch / config->grid * config->patch + line;
    size_t x = (size_t)(patch % config->grid) * config->patch;
    return (y * config_side(config) + x) * quantizer->modality->channels;
}

// Encodes patches [count][patch_values], which it overwrites.
static int encode_patches(Quantizer *quantizer, float *values, int count, uint16_t *codes)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    size_t total = (size_t)count * patch_values(quantizer);
    float offset = (float)modality->offset;
    float gain = (float)modality->gain;
    for (size_t i = 0; i < total; i++)
        values[i] = (values[i] - offset) * gain;
    for (size_t i = 0; modality->asinh && i < total; i++)
        values[i] = asinhf(values[i]);

    SCRATCH(arena);
    float *raw = ARENA_NEW(&arena, float, (size_t)count *patch_digits(quantizer));
    NEED(raw);
    TRY(run_net(quantizer, &quantizer->encoder, values, count, raw));
    for (int i = 0; i < count * modality->codes; i++) {
        int code = 0;
        for (int d = 0; d < config->digits; d++, raw++) {
            float span = (float)config->levels[d] - 2 * LEVEL_MARGIN;
            if (isnan(*raw))
                return FAIL("the encoder of '%s' met a value that is not a number", modality->name);
            code = code * config->levels[d] + (int)(span / (1 + expf(-*raw)) + LEVEL_MARGIN);
        }
        codes[i] = code;
    }
    return 0;
}

int quantizer_encode(Quantizer *quantizer, const float *image, const int *patches, int count,
                     uint16_t *codes)
{
    int lines = quantizer->config->patch;
    int line_values = lines * quantizer->modality->channels;
    SCRATCH(arena);
    float *values = ARENA_NEW(&arena, float, (size_t)count *patch_values(quantizer));
    NEED(values);
    float *to = values;
    for (int i = 0; i < count; i++) {
        for (int line = 0; line < lines; line++) {
            const float *from = image + line_start(quantizer, patches ? patches[i] : i, line);
            for (int j = 0; j < line_values; j++)
                *to++ = from[j];
        }
    }
    return encode_patches(quantizer, values, count, codes);
}

int quantizer_encode_flat(Quantizer *quantizer, const float *value, uint16_t *codes)
{
    SCRATCH(arena);
    float *values = ARENA_NEW(&arena, float, patch_values(quantizer));
    NEED(values);
    for (int i = 0; i < patch_values(quantizer); i++)
        values[i] = value[i % quantizer->modality->channels];
    return encode_patches(quantizer, values, 1, codes);
}

// Writes the digits of the patch at x, y, or the nearest in the grid, centred and scaled to about
// -2 to 2. Returns where the next go.
static float *spell_patch(const Quantizer *quantizer, const uint16_t *codes, int x, int y,
                          float *out)
{
    const Config *config = quantizer->config;
    x = x < 0 ? 0 : x < config->grid ? x : config->grid - 1;
    y = y < 0 ? 0 : y < config->grid ? y : config->grid - 1;
    for (int slot = 0; slot < quantizer->modality->codes; slot++) {
        int digits[MOST_DIGITS];
        config_digits(config, codes[(y * config->grid + x) * quantizer->modality->codes + slot],
                      digits);
        for (int d = 0; d < config->digits; d++)
            *out++ = (float)(4 * digits[d] - 2 * (config->levels[d] - 1)) / config->levels[d];
    }
    return out;
}

int quantizer_decode(Quantizer *quantizer, const uint16_t *codes, float *image)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    size_t count = config_patches(config);
    SCRATCH(arena);
    float *around = ARENA_NEW(&arena, float, count * quantizer->decoder.inputs);
    float *values = ARENA_NEW(&arena, float, count * quantizer->decoder.outputs);
    NEED(around && values);
    float *to = around;
    for (int patch = 0; patch < (int)count; patch++)
        for (int i = 0; i < NEIGHBOURHOOD * NEIGHBOURHOOD; i++)
            to = spell_patch(quantizer, codes, patch % config->grid + i % NEIGHBOURHOOD - 1,
                             patch / config->grid + i / NEIGHBOURHOOD - 1, to);
    TRY(run_net(quantizer, &quantizer->decoder, around, (int)count, values));
    for (int line = 0; line < (int)count * config->patch; line++) {
        float *out = image + line_start(quantizer, line / config->patch, line % config->patch);
        for (int j = 0; j < config->patch * modality->channels; j++, values++)
            out[j] =
                (modality->asinh ? sinhf(*values) : *values) / modality->gain + modality->offset;
    }
    return 0;
}

void quantizer_encode_vector(const Quantizer *quantizer, const float *values, uint16_t *codes)
{
    double middle = quantizer->config->vocabulary / 2.0;
    for (int i = 0; i < quantizer->modality->codes; i++) {
        double code = rint(values[i] / quantizer->modality->range[i] * middle) + middle;
        codes[i] = (uint16_t)fmin(fmax(code, 0), quantizer->config->vocabulary - 1);
    }
}
