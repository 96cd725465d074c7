// Running the nets of lib/token/net.h.
#include "kernels/train.h"
#include "lib/base/parallel.h"
#include "lib/token/grid.h"
#include "lib/token/quantizer.h"

#include <sys/param.h>

enum { TASK_CODES = 256 };

typedef struct {
    Net shape;
    NetLayer *layers;
    const Matrix **matrices;
} PackedNet;

typedef struct {
    PackedNet encoder, decoder;
    DeviceBuffer places[NET_PLACES], windows, neighbours;
} PatchNets;

static PatchNets *nets_of(const Quantizer *quantizer)
{
    return quantizer->nets;
}

static int load_net(Quantizer *quantizer, PackedNet *net, NetKind kind, uint64_t *hash)
{
    net->shape = net_of(quantizer->config, quantizer->modality, kind);
    NEED(net->layers = ARENA_NEW(&quantizer->device.arena, NetLayer, net->shape.layers));
    NEED(net->matrices = ARENA_NEW(&quantizer->device.arena, const Matrix *, net->shape.layers));
    for (int i = 0; i < net->shape.layers; i++) {
        NetLayer layer = net->layers[i] = net_layer(&net->shape, i);
        NEED(net->matrices[i] = quantizer_pack(quantizer, layer.weight, layer.bias, hash));
    }
    return 0;
}

static int load(Quantizer *quantizer, uint64_t *hash)
{
    NEED(quantizer->nets = ARENA_NEW(&quantizer->device.arena, PatchNets, 1));
    TRY(load_net(quantizer, &nets_of(quantizer)->encoder, NET_ENCODER, hash));
    return load_net(quantizer, &nets_of(quantizer)->decoder, NET_DECODER, NULL);
}

// The stream of each patch of a grid beside its neighbours'.
static const void *stream_windows(Quantizer *quantizer, const void *stream, const int32_t *around)
{
    Device *device = &quantizer->device;
    int count = config_patches(quantizer->config) * WINDOW_CELLS;
    size_t bytes = quantizer->modality->hidden * sizeof(float);
    const int32_t *index =
        device_stage(device, &nets_of(quantizer)->neighbours, around, count * sizeof *around);
    void *windows =
        index ? device_reserve(device, &nets_of(quantizer)->windows, count * bytes) : NULL;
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
        NEED(at[place] =
                 device_reserve(device, &nets_of(quantizer)->places[place], bytes * widths[place]));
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

typedef struct {
    const PatchBatch *batch;
    size_t count;   // of codes
    float *outputs; // the encoder's, [count][digits]
} Encoding;

static int round_codes(void *context, int task)
{
    const Encoding *encoding = context;
    const Config *config = encoding->batch->quantizer->config;
    size_t first = (size_t)task * TASK_CODES;
    for (size_t i = first; i < MIN(first + TASK_CODES, encoding->count); i++)
        TRY(patch_batch_store(encoding->batch, i,
                              code_round(config, encoding->outputs + i * config->digits)));
    return 0;
}

static int encode(PatchBatch *batch)
{
    Quantizer *quantizer = batch->quantizer;
    const PackedNet *encoder = &nets_of(quantizer)->encoder;
    size_t count = batch->count;
    SCRATCH(arena);
    Encoding encoding = {batch, count * quantizer->modality->codes,
                         ARENA_NEW(&arena, float, count * encoder->shape.outputs)};
    NEED(encoding.outputs);
    TRY(patch_batch_apply_curve(batch));
    TRY(run_net(quantizer, encoder, batch->values, (int)count, NULL, encoding.outputs));
    return parallel_for((int)howmany(encoding.count, TASK_CODES), round_codes, &encoding);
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

static int decode(Quantizer *quantizer, const uint16_t *codes, float *image)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    const PackedNet *decoder = &nets_of(quantizer)->decoder;
    const Net *shape = &decoder->shape;
    size_t count = config_patches(config);
    SCRATCH(arena);
    const int32_t *around = list_neighbours(&arena, config->grid);
    float *windows = ARENA_NEW(&arena, float, count *WINDOW_CELLS * shape->inputs);
    float *values = ARENA_NEW(&arena, float, count * shape->outputs);
    NEED(around && windows && values);
    float *digits = windows;
    for (size_t i = 0; i < count * WINDOW_CELLS; i++)
        for (int slot = 0; slot < modality->codes; slot++, digits += config->digits)
            code_to_digits(config, codes[around[i] * modality->codes + slot], digits);
    TRY(run_net(quantizer, decoder, windows, (int)count, around, values));
    curve_undo(modality, values, count * shape->outputs);
    for (size_t patch = 0; patch < count; patch++)
        patch_paste(config, modality->channels, image, (int)patch, values + patch * shape->outputs);
    return 0;
}

const QuantizerMethods PATCH_QUANTIZER = {load, encode, decode};
