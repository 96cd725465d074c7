// Finding the encoder's file, and packing its weights for a back end.
#include "lib/base/installed.h"
#include "lib/base/random.h"
#include "lib/model/round.h"
#include "lib/token/dinov2.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = ENCODER_WIDTH, HEAD_SIZE = WIDTH / ENCODER_HEADS, COLOURS = 3, MOST_STACKED = 3 };

static const float NORM_EPSILON = 1e-6F;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// fetch-encoder writes to the first or the last of these places, and `make install` to the other.
static const char *find_file(Arena *arena)
{
    const char *chosen = setting("PSI_ENCODER"), *cache = setting("XDG_CACHE_HOME");
    if (chosen)
        return arena_printf(arena, "%s/model.safetensors", chosen);
    const char *installed = installed_path(arena, "share/psi/dinov2-small/model.safetensors");
    if (!installed || access(installed, F_OK) == 0 || !(cache || setting("HOME")))
        return installed;
    return arena_printf(arena, "%s%s/psi/dinov2-small/model.safetensors",
                        cache ? cache : setting("HOME"), cache ? "" : "/.cache");
}

static const float *find_vector(Dinov2 *encoder, int size, const char *prefix, const char *name,
                                const char *suffix)
{
    return tensors_floats(&encoder->file, 1, size, "%s%s.%s", prefix, name, suffix);
}

static int load_norm(Dinov2 *encoder, LayerNorm *norm, const char *prefix, const char *name)
{
    Device *device = &encoder->device;
    const float *gain = find_vector(encoder, WIDTH, prefix, name, "weight");
    const float *bias = find_vector(encoder, WIDTH, prefix, name, "bias");
    NEED(gain && bias);
    *norm = (LayerNorm){device_copy(device, gain, sizeof(float[WIDTH])),
                        device_copy(device, bias, sizeof(float[WIDTH])), NORM_EPSILON, WIDTH};
    return norm->gain && norm->bias ? 0 : -1;
}

// Matrices of one shape, whose outputs are put side by side.
typedef struct {
    int count, outputs, inputs;
    const char *names[MOST_STACKED];
    const char *layer_scale; // the name of a factor for each output, or NULL
} Stack;

// A back end that multiplies integers gets int8 weights, with a scale for each output.
static int load_stack(Dinov2 *encoder, const Matrix **matrix, const char *prefix, Stack stack)
{
    Device *device = &encoder->device;
    Format format = device->kernels->input_bits ? FORMAT_I8 : FORMAT_F32;
    int outputs = stack.count * stack.outputs;
    SCRATCH(arena);
    void *data = arena_alloc(&arena, (size_t)outputs * stack.inputs, format_size(format));
    float *scale = ARENA_NEW(&device->arena, float, outputs);
    float *bias = ARENA_NEW(&device->arena, float, outputs);
    NEED(data && scale && bias);
    const float *factors = NULL;
    if (stack.layer_scale)
        NEED(factors = find_vector(encoder, outputs, prefix, stack.layer_scale, "lambda1"));
    for (size_t part = 0, row = 0; part < (size_t)stack.count; part++) {
        const char *name = stack.names[part];
        const float *own_bias = find_vector(encoder, stack.outputs, prefix, name, "bias");
        NEED(own_bias);
        Weights stored = {stack.outputs, stack.inputs, FORMAT_F32};
        NEED(stored.data = tensors_floats(&encoder->file, stack.outputs, stack.inputs,
                                          "%s%s.weight", prefix, name));
        if (format == FORMAT_I8)
            weights_round(&stored, (int8_t *)data + row * stack.inputs, scale + row);
        else
            memcpy((float *)data + row * stack.inputs, stored.data,
                   sizeof(float) * stack.outputs * stack.inputs);
        for (int i = 0; i < stack.outputs; i++, row++) {
            float factor = factors ? factors[row] : 1;
            scale[row] = format == FORMAT_I8 ? factor * scale[row] : factor;
            bias[row] = factor * own_bias[i];
        }
    }
    NEED(*matrix =
             device_pack(device, &(Weights){outputs, stack.inputs, format, data, scale, bias}));
    return 0;
}

static int load_layer(Dinov2 *encoder, int index)
{
    static const Stack QKV = {
        3,
        WIDTH,
        WIDTH,
        {"attention.attention.query", "attention.attention.key", "attention.attention.value"}};
    static const Stack OUT = {1, WIDTH, WIDTH, {"attention.output.dense"}, "layer_scale1"};
    static const Stack UP = {1, ENCODER_HIDDEN, WIDTH, {"mlp.fc1"}};
    static const Stack DOWN = {1, WIDTH, ENCODER_HIDDEN, {"mlp.fc2"}, "layer_scale2"};
    LayerWeights *layer = &encoder->layers[index];
    char prefix[TENSOR_NAME_SIZE];
    snprintf(prefix, sizeof prefix, "encoder.layer.%d.", index);
    TRY(load_norm(encoder, &layer->before_attention, prefix, "norm1"));
    TRY(load_stack(encoder, &layer->qkv, prefix, QKV));
    TRY(load_stack(encoder, &layer->out, prefix, OUT));
    TRY(load_norm(encoder, &layer->before_mlp, prefix, "norm2"));
    TRY(load_stack(encoder, &layer->up, prefix, UP));
    return load_stack(encoder, &layer->down, prefix, DOWN);
}

static int load_embeddings(Dinov2 *encoder)
{
    static const char PROJECTION[] = "embeddings.patch_embeddings.projection";
    const Tensors *file = &encoder->file;
    Weights weights = {WIDTH, COLOURS * ENCODER_PATCH * ENCODER_PATCH, FORMAT_F32, .exact = true};
    NEED(weights.data = tensors_floats(file, (size_t)WIDTH * COLOURS * ENCODER_PATCH, ENCODER_PATCH,
                                       "%s.weight", PROJECTION));
    NEED(weights.bias = find_vector(encoder, WIDTH, "", PROJECTION, "bias"));
    NEED(encoder->embedding = device_pack(&encoder->device, &weights));
    NEED(encoder->class_token = find_vector(encoder, WIDTH, "", "embeddings", "cls_token"));
    NEED(encoder->positions = tensors_floats(file, 1 + ENCODER_GRID * ENCODER_GRID, WIDTH,
                                             "embeddings.position_embeddings"));
    float cosines_and_sines[HEAD_SIZE] = {0};
    for (int i = 0; i < HEAD_SIZE / 2; i++)
        cosines_and_sines[i] = 1;
    NEED(encoder->no_rotation =
             device_copy(&encoder->device, cosines_and_sines, sizeof cosines_and_sines));
    return 0;
}

// The fingerprint is a hash of the class token, which any further training would have changed.
// Hashing the whole file would take longer than encoding a picture.
static int load(Dinov2 *encoder, const char *path, const char *wanted)
{
    TRY(tensors_open(&encoder->file, path));
    TRY(load_embeddings(encoder));
    TRY(load_norm(encoder, &encoder->final_norm, "", "layernorm"));
    char found[FINGERPRINT_SIZE];
    snprintf(found, sizeof found, "%016" PRIx64,
             hash_bytes(0, encoder->class_token, sizeof(float[WIDTH])));
    if (strcmp(found, wanted) != 0)
        return FAIL("its fingerprint is %s, but the model learned from %s", found, wanted);
    for (; encoder->outputs >> encoder->depth; encoder->depth++)
        TRY(load_layer(encoder, encoder->depth));
    return 0;
}

int dinov2_open(Dinov2 *encoder, const Kernels *kernels, unsigned outputs, const char *fingerprint)
{
    *encoder = (Dinov2){.device = {kernels}, .outputs = outputs};
    SCRATCH(arena);
    const char *path = find_file(&arena),
               *fetch = installed_path(&arena, "share/psi/fetch-encoder");
    NEED(path && fetch);
    if (access(path, F_OK) < 0)
        return FAIL("the encoder DINOv2-small is not at %s; fetch it with %s", path, fetch);
    if (load(encoder, path, fingerprint) == 0)
        return 0;
    dinov2_close(encoder);
    return FAIL_IN("encoder %s", path);
}

void dinov2_close(Dinov2 *encoder)
{
    device_free(&encoder->device);
    tensors_close(&encoder->file);
    *encoder = (Dinov2){0};
}
