#include "lib/token/quantizer.h"

#include "kernels/train.h"
#include "lib/base/parallel.h"
#include "lib/base/random.h"
#include "lib/token/grid.h"
#include "lib/token/means.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { TASK_PATCHES = 64 };

// An encoder gives all flow past what it was trained on the codes of the longest that it knows.
// These are the pixels by which a code's flow may fall short, unless a patch is wider. Measured
// flow has more room than a poke, since ordinary scenes hold a few patches that are coded badly.
enum { POKE_SHORTFALL = 8, MEASURED_SHORTFALL = 24 };
static const double ROUNDING_SHARE = 0.01; // by which a grid may pass its declared range

static uint64_t hash_weights(uint64_t hash, const Weights *weights)
{
    size_t outputs = weights->outputs;
    hash =
        hash_bytes(hash, weights->data, format_size(weights->format) * outputs * weights->inputs);
    hash = hash_bytes(hash, weights->bias, sizeof(float) * outputs);
    return hash_bytes(hash, weights->scale, weights->scale ? sizeof(float) * outputs : 0);
}

// Packs a net's layers and, if `hash` is given, mixes their numbers into that.
static int load_net(Quantizer *quantizer, const Model *model, NetKind kind, uint64_t *hash)
{
    PackedNet *net = kind == NET_ENCODER ? &quantizer->encoder : &quantizer->decoder;
    net->shape = net_of(quantizer->config, quantizer->modality, kind);
    NEED(net->layers = ARENA_NEW(&quantizer->device.arena, NetLayer, net->shape.layers));
    NEED(net->matrices = ARENA_NEW(&quantizer->device.arena, const Matrix *, net->shape.layers));
    for (int i = 0; i < net->shape.layers; i++) {
        NetLayer layer = net->layers[i] = net_layer(&net->shape, i);
        Weights weights, bias;
        TRY(tensors_find(&model->tensors, layer.weight, &weights));
        TRY(tensors_find(&model->tensors, layer.bias, &bias));
        weights.bias = bias.data;
        weights.exact = true;
        if (hash)
            *hash = hash_weights(*hash, &weights);
        NEED(net->matrices[i] = device_pack(&quantizer->device, &weights));
    }
    return 0;
}

// Only the encoder is hashed: it alone says what a code means.
static int load(Quantizer *quantizer, const Model *model)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    const double curve[] = {modality->offset, modality->gain, modality->asinh};
    uint64_t hash = hash_bytes(0, config->levels, config->digits * sizeof *config->levels);
    size_t bytes = modality->codes * sizeof(double);
    hash = modality->channels ? hash_bytes(hash, curve, sizeof curve)
                              : hash_bytes(hash, modality->range, bytes);
    if (modality_has_centre(modality))
        hash = hash_bytes(hash, modality->centre, bytes);
    if (modality->relative)
        hash = hash_bytes(hash, "relative", sizeof "relative");
    if (modality->kind == KIND_FEATURES) {
        const unsigned sizes[] = {modality->channels, modality->encoder_layers};
        hash = hash_bytes(hash, sizes, sizeof sizes);
        hash =
            hash_bytes(hash, modality->encoder_fingerprint, strlen(modality->encoder_fingerprint));
    }
    if (modality_has_nets(modality)) {
        TRY(load_net(quantizer, model, NET_ENCODER, &hash));
        TRY(load_net(quantizer, model, NET_DECODER, NULL));
    }
    snprintf(quantizer->fingerprint, sizeof quantizer->fingerprint, "%016" PRIx64, hash);
    return 0;
}

int quantizer_open(Quantizer *quantizer, const Model *model, const char *modality)
{
    *quantizer = (Quantizer){.config = &model->config, .device = {model->kernels}};
    TRY(quantizer->index = config_modality(&model->config, modality));
    quantizer->modality = &model->config.modalities[quantizer->index];
    quantizer->flow_vectors = strcmp(modality, "flow") != 0 ? NULL : model->flow_vectors;
    return load(quantizer, model) < 0 ? FAIL_IN("model %s", model->path) : 0;
}

void quantizer_close(Quantizer *quantizer)
{
    device_free(&quantizer->device);
}

// The stream of each patch of a grid beside its neighbours'.
static const void *stream_windows(Quantizer *quantizer, const void *stream, const int32_t *around)
{
    Device *device = &quantizer->device;
    int count = config_patches(quantizer->config) * WINDOW_CELLS;
    size_t bytes = quantizer->modality->hidden * sizeof(float);
    const int32_t *index =
        device_stage(device, &quantizer->neighbours, around, count * sizeof *around);
    void *windows = index ? device_reserve(device, &quantizer->windows, count * bytes) : NULL;
    if (windows)
        device->kernels->gather(windows, stream, index, count, bytes);
    return windows;
}

// A decoder takes its inputs as windows already, and `around`: each patch's neighbours.
static int run_net(Quantizer *quantizer, const PackedNet *net, const float *inputs, int rows,
                   const int32_t *around, float *outputs)
{
    Device *device = &quantizer->device;
    const Net *shape = &net->shape;
    const int widths[NET_PLACES] = {net->layers[0].inputs, shape->hidden, shape->hidden,
                                    shape->outputs};
    size_t bytes = rows * sizeof(float);
    void *at[NET_PLACES];
    for (NetPlace place = 0; place < NET_PLACES; place++)
        NEED(at[place] = device_reserve(device, &quantizer->places[place], bytes * widths[place]));
    device->kernels->upload(at[AT_INPUT], inputs, bytes * widths[AT_INPUT]);
    for (int i = 0; i < shape->layers; i++) {
        const NetLayer *layer = &net->layers[i];
        const void *in = at[layer->from];
        if (layer->window && layer->from == AT_STREAM)
            NEED(in = stream_windows(quantizer, in, around));
        device->kernels->linear(at[layer->to], in, net->matrices[i], rows, layer->epilogue);
    }
    return device_read(device, outputs, at[AT_OUTPUT], bytes * shape->outputs);
}

size_t quantizer_patch_values(const Quantizer *quantizer)
{
    return (size_t)quantizer->config->patch * quantizer->config->patch *
           quantizer->modality->channels;
}

int patch_batch_open(PatchBatch *batch, Quantizer *quantizer, size_t most, uint16_t *codes)
{
    size_t bytes = most * quantizer_patch_values(quantizer) * sizeof(float);
    *batch = (PatchBatch){quantizer, quantizer->device.kernels->staging_buffer(bytes), codes};
    return batch->values ? 0 : FAIL("out of memory for %zu patches", most);
}

float *patch_batch_add(PatchBatch *batch, int count, const uint16_t **codes)
{
    size_t first = atomic_fetch_add(&batch->count, count);
    if (codes)
        *codes = batch->codes + first * batch->quantizer->modality->codes;
    return batch->values + first * quantizer_patch_values(batch->quantizer);
}

const uint16_t *patch_batch_cut(PatchBatch *batch, const float *image, const int *patches,
                                int count)
{
    const Quantizer *quantizer = batch->quantizer;
    const uint16_t *codes = NULL;
    float *values = patch_batch_add(batch, count, &codes);
    for (int i = 0; i < count; i++, values += quantizer_patch_values(quantizer))
        patch_cut(quantizer->config, quantizer->modality->channels, image, patches ? patches[i] : i,
                  values);
    return codes;
}

typedef struct {
    const PatchBatch *batch;
    float *outputs; // the encoder's, [patches][codes][digits]
} Encoding;

static size_t task_end(const PatchBatch *batch, int task)
{
    return MIN((task + 1) * TASK_PATCHES, batch->count);
}

static int apply_curve(void *context, int task)
{
    const PatchBatch *batch = ((Encoding *)context)->batch;
    size_t first = (size_t)task * TASK_PATCHES, each = quantizer_patch_values(batch->quantizer);
    curve_apply(batch->quantizer->modality, batch->values + first * each,
                (task_end(batch, task) - first) * each);
    return 0;
}

static int store_code(const PatchBatch *batch, size_t index, int code)
{
    batch->codes[index] = code;
    return code < 0 ? FAIL("the encoder of '%s' met a value that is not a number",
                           batch->quantizer->modality->name)
                    : 0;
}

static int encode_means(const PatchBatch *batch)
{
    const Quantizer *quantizer = batch->quantizer;
    for (size_t i = 0; i < (size_t)batch->count; i++)
        TRY(store_code(batch, i,
                       means_encode(quantizer->config, quantizer->modality,
                                    batch->values + i * quantizer_patch_values(quantizer))));
    return 0;
}

static int round_patches(void *context, int task)
{
    const Encoding *encoding = context;
    const Quantizer *quantizer = encoding->batch->quantizer;
    size_t each = quantizer->modality->codes, end = task_end(encoding->batch, task) * each;
    for (size_t i = (size_t)task * TASK_PATCHES * each; i < end; i++)
        TRY(store_code(
            encoding->batch, i,
            code_round(quantizer->config, encoding->outputs + i * quantizer->config->digits)));
    return 0;
}

int patch_batch_encode(PatchBatch *batch)
{
    const PackedNet *encoder = &batch->quantizer->encoder;
    int count = batch->count, tasks = (count + TASK_PATCHES - 1) / TASK_PATCHES;
    if (!count || !modality_has_nets(batch->quantizer->modality))
        return encode_means(batch);
    SCRATCH(arena);
    Encoding encoding = {batch, ARENA_NEW(&arena, float, (size_t)count * encoder->shape.outputs)};
    NEED(encoding.outputs);
    TRY(parallel_for(tasks, apply_curve, &encoding));
    TRY(run_net(batch->quantizer, encoder, batch->values, count, NULL, encoding.outputs));
    return parallel_for(tasks, round_patches, &encoding);
}

int quantizer_encode(Quantizer *quantizer, const float *image, const int *patches, int count,
                     uint16_t *codes)
{
    PatchBatch batch;
    TRY(patch_batch_open(&batch, quantizer, count, codes));
    patch_batch_cut(&batch, image, patches, count);
    return patch_batch_encode(&batch);
}

static int check_flow(const Quantizer *quantizer, const float *flow, int code, int shortfall)
{
    const float *stated = quantizer->flow_vectors[code];
    float wanted = hypotf(flow[0], flow[1]), reached = hypotf(stated[0], stated[1]);
    if (!quantizer->config->taught.waived &&
        wanted - reached > (float)MAX(shortfall, quantizer->config->patch))
        return FAIL("a move of %.4g,%.4g in the model's pixels is past its flow codes, which reach "
                    "%.0f that way",
                    flow[0], flow[1], reached);
    return 0;
}

// Colours cannot leave their range, and a curve of asinh has no end but flow's.
int quantizer_check_patch(const Quantizer *quantizer, const float *image, const uint16_t *codes,
                          int patch)
{
    const Modality *modality = quantizer->modality;
    if (!quantizer->flow_vectors && (modality->asinh || modality_is_basic(modality)))
        return 0;
    float mean[MOST_CHANNELS];
    patch_mean(quantizer->config, modality->channels, image, patch, mean);
    if (quantizer->flow_vectors)
        return check_flow(quantizer, mean, codes[(size_t)patch * modality->codes],
                          MEASURED_SHORTFALL);
    for (int c = 0; c < modality->channels; c++)
        if (fabs((mean[c] - modality->offset) * modality->gain) > NET_REACH * (1 + ROUNDING_SHARE))
            return FAIL("%g is past the range of '%s'", mean[c], modality->name);
    return 0;
}

int quantizer_encode_given(Quantizer *quantizer, const float *image, const uint8_t *given,
                           uint16_t *codes)
{
    int patches = config_patches(quantizer->config);
    TRY(quantizer_encode(quantizer, image, NULL, patches, codes));
    for (int patch = 0; patch < patches; patch++)
        if (!given || given[patch])
            TRY(quantizer_check_patch(quantizer, image, codes, patch));
    return 0;
}

int quantizer_encode_flats(Quantizer *quantizer, const float *values, int count, uint16_t *codes)
{
    size_t each = quantizer_patch_values(quantizer), channels = quantizer->modality->channels;
    PatchBatch batch;
    TRY(patch_batch_open(&batch, quantizer, count, codes));
    float *patches = patch_batch_add(&batch, count, NULL);
    for (size_t i = 0; i < count * each; i++)
        patches[i] = values[i / each * channels + i % channels];
    TRY(patch_batch_encode(&batch));
    for (size_t i = 0; quantizer->flow_vectors && i < (size_t)count; i++)
        TRY(check_flow(quantizer, values + i * channels, codes[i * quantizer->modality->codes],
                       POKE_SHORTFALL));
    return 0;
}

static int within(int at, int grid)
{
    return at < 0 ? 0 : at < grid ? at : grid - 1;
}

// [patches][WINDOW_CELLS], where the nearest patch stands in for one beyond the edge.
static int32_t *list_neighbours(Arena *arena, int grid)
{
    int32_t *around = ARENA_NEW(arena, int32_t, (size_t)grid * grid * WINDOW_CELLS);
    for (int i = 0; around && i < grid * grid * WINDOW_CELLS; i++) {
        int patch = i / WINDOW_CELLS, cell = i % WINDOW_CELLS;
        around[i] = within(patch / grid + cell / WINDOW_SIDE - 1, grid) * grid +
                    within(patch % grid + cell % WINDOW_SIDE - 1, grid);
    }
    return around;
}

// Each mean stands at its patch's centre.
static int decode_means(const Quantizer *quantizer, const uint16_t *codes, float *image)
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

int quantizer_decode(Quantizer *quantizer, const uint16_t *codes, float *image)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    const Net *shape = &quantizer->decoder.shape;
    size_t count = config_patches(config);
    for (size_t i = 0; i < count * modality->codes; i++)
        if (codes[i] >= config->vocabulary)
            return FAIL("code %d is outside the model's vocabulary", codes[i]);
    if (!modality_has_nets(modality))
        return decode_means(quantizer, codes, image);
    SCRATCH(arena);
    const int32_t *around = list_neighbours(&arena, config->grid);
    float *windows = ARENA_NEW(&arena, float, count *WINDOW_CELLS * shape->inputs);
    float *values = ARENA_NEW(&arena, float, count * shape->outputs);
    NEED(around && windows && values);
    float *digits = windows;
    for (size_t i = 0; i < count * WINDOW_CELLS; i++)
        for (int slot = 0; slot < modality->codes; slot++, digits += config->digits)
            code_to_digits(config, codes[around[i] * modality->codes + slot], digits);
    TRY(run_net(quantizer, &quantizer->decoder, windows, (int)count, around, values));
    curve_undo(modality, values, count * shape->outputs);
    for (size_t patch = 0; patch < count; patch++)
        patch_paste(config, modality->channels, image, (int)patch, values + patch * shape->outputs);
    return 0;
}

void quantizer_encode_vector(const Quantizer *quantizer, const float *values, uint16_t *codes)
{
    const Modality *modality = quantizer->modality;
    double middle = quantizer->config->vocabulary / 2.0;
    for (int i = 0; i < modality->codes; i++) {
        double code =
            rint((values[i] - modality->centre[i]) / modality->range[i] * middle) + middle;
        codes[i] = (uint16_t)fmin(fmax(code, 0), quantizer->config->vocabulary - 1);
    }
}
