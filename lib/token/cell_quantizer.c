// Running the nets of lib/token/cells.h.
#include "lib/base/random.h"
#include "lib/token/cells.h"
#include "lib/token/grid.h"
#include "lib/token/quantizer.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { BAND_BYTES = 24 << 20 }; // of windows at a time; all of them would take 600 MB

static const float NORM_EPSILON = 1e-5F;

typedef struct {
    CellLayer shape;
    const Matrix *matrix;
    LayerNorm norm;
} PackedLayer;

typedef struct {
    PackedLayer *layers[NET_DECODER + 1]; // the decoder's are packed when they are first wanted
    DeviceBuffer stream, normed, hidden, windows, neighbours;
} CellNets;

static int pack_norm(Quantizer *quantizer, PackedLayer *layer, uint64_t *hash)
{
    size_t bytes = layer->shape.outputs * sizeof(float);
    Weights gain, bias;
    TRY(tensors_find(&quantizer->model->tensors, layer->shape.weight, &gain));
    TRY(tensors_find(&quantizer->model->tensors, layer->shape.bias, &bias));
    if (hash)
        *hash = hash_bytes(hash_bytes(*hash, gain.data, bytes), bias.data, bytes);
    layer->norm = (LayerNorm){device_copy(&quantizer->device, gain.data, bytes),
                              device_copy(&quantizer->device, bias.data, bytes), NORM_EPSILON,
                              layer->shape.outputs};
    return layer->norm.gain && layer->norm.bias ? 0 : -1;
}

static int pack_net(Quantizer *quantizer, NetKind kind, uint64_t *hash)
{
    int count = cell_layer_count(quantizer->modality, kind);
    PackedLayer *layers = ARENA_NEW(&quantizer->device.arena, PackedLayer, count);
    NEED(layers);
    for (int i = 0; i < count; i++) {
        CellLayer shape = layers[i].shape = cell_layer(quantizer->modality, kind, i);
        if (shape.role == CELL_NORM)
            TRY(pack_norm(quantizer, &layers[i], hash));
        else
            NEED(layers[i].matrix = quantizer_pack(quantizer, shape.weight, shape.bias, hash));
    }
    ((CellNets *)quantizer->nets)->layers[kind] = layers;
    return 0;
}

static int load(Quantizer *quantizer, uint64_t *hash)
{
    NEED(quantizer->nets = ARENA_NEW(&quantizer->device.arena, CellNets, 1));
    return pack_net(quantizer, NET_ENCODER, hash);
}

typedef struct {
    Quantizer *quantizer;
    CellNets *nets;
    size_t cells;
    // Zeros lie before each of these, so that row -1 is a convolution's padding.
    float *stream, *normed, *hidden;
} CellPass;

static float *reserve_padded(const CellPass *pass, DeviceBuffer *buffer, size_t floats)
{
    size_t padding = 2 * (size_t)pass->quantizer->modality->hidden;
    float *memory =
        device_reserve(&pass->quantizer->device, buffer, (padding + floats) * sizeof(float));
    return memory ? memory + padding : NULL;
}

// For each place of a square and each tap of its window, 1 more than the row that is read.
static const int32_t *stage_neighbours(const CellPass *pass, const CellLayer *layer, int side)
{
    int window = layer->window, taps = window * window, shrink = layer->role == CELL_UPSAMPLE;
    size_t count = (size_t)side * side * taps;
    SCRATCH(arena);
    int32_t *rows = ARENA_NEW(&arena, int32_t, count), *next = rows;
    if (!rows)
        return NULL;
    for (int place = 0; place < side * side; place++) {
        for (int tap = 0; tap < taps; tap++) {
            int x = place % side + tap % window - window / 2,
                y = place / side + tap / window - window / 2;
            bool inside = x >= 0 && x < side && y >= 0 && y < side;
            *next++ = inside ? 1 + (y >> shrink) * (side >> shrink) + (x >> shrink) : 0;
        }
    }
    return device_stage(&pass->quantizer->device, &pass->nets->neighbours, rows,
                        count * sizeof *rows);
}

static int convolve(const CellPass *pass, const PackedLayer *layer, float *out, const float *in,
                    Epilogue epilogue)
{
    const CellLayer *shape = &layer->shape;
    Device *device = &pass->quantizer->device;
    if (shape->window == 1) {
        device->kernels->linear(out, in, layer->matrix, (int)pass->cells, epilogue);
        return 0;
    }
    int side = config_side(pass->quantizer->config) / pass->quantizer->modality->cell * shape->zoom;
    size_t places = (size_t)side * side, taps = (size_t)shape->window * shape->window;
    size_t row_bytes = shape->inputs * sizeof(float);
    size_t band = MIN(places, howmany(BAND_BYTES, taps * row_bytes));
    const int32_t *neighbours = stage_neighbours(pass, shape, side);
    void *windows = device_reserve(device, &pass->nets->windows, band * taps * row_bytes);
    NEED(neighbours && windows);
    for (size_t first = 0; first < places; first += band) {
        size_t rows = MIN(band, places - first);
        device->kernels->gather(windows, in - shape->inputs, neighbours + first * taps,
                                (int)(rows * taps), row_bytes);
        device->kernels->linear(out + first * shape->outputs, windows, layer->matrix, (int)rows,
                                epilogue);
    }
    return 0;
}

// The net's input and its output are in `hidden`.
static int run_layer(CellPass *pass, const PackedLayer *layer, NetKind kind)
{
    float *stream = pass->stream;
    int zoom = layer->shape.zoom;
    switch (layer->shape.role) {
    case CELL_IN:
        return convolve(pass, layer, stream, pass->hidden,
                        kind == NET_ENCODER ? EPILOGUE_SILU : EPILOGUE_STORE);
    case CELL_NORM:
        pass->quantizer->device.kernels->layer_norm(pass->normed, FORMAT_F32, stream, &layer->norm,
                                                    (int)pass->cells * zoom * zoom);
        return 0;
    case CELL_UP:
        return convolve(pass, layer, pass->hidden, pass->normed, EPILOGUE_SILU);
    case CELL_DOWN:
        return convolve(pass, layer, stream, pass->hidden, EPILOGUE_ADD_SILU);
    case CELL_UPSAMPLE:
        pass->stream = pass->normed;
        pass->normed = stream;
        return convolve(pass, layer, pass->stream, stream, EPILOGUE_STORE);
    default:
        return convolve(pass, layer, pass->hidden, stream, EPILOGUE_STORE);
    }
}

static int run_net(Quantizer *quantizer, NetKind kind, const float *inputs, size_t cells,
                   float *outputs)
{
    CellNets *nets = quantizer->nets;
    CellPass pass = {quantizer, nets, cells};
    const PackedLayer *first = nets->layers[kind];
    const PackedLayer *last = first + cell_layer_count(quantizer->modality, kind) - 1;
    size_t zoom = last->shape.zoom, widest = cells * zoom * quantizer->modality->hidden;
    size_t in = cells * first->shape.inputs, out = cells * zoom * zoom * last->shape.outputs;
    NEED(pass.stream = reserve_padded(&pass, &nets->stream, widest));
    NEED(pass.normed = reserve_padded(&pass, &nets->normed, widest));
    NEED(pass.hidden = reserve_padded(&pass, &nets->hidden, MAX(2 * widest, MAX(in, out))));
    quantizer->device.kernels->upload(pass.hidden, inputs, in * sizeof *inputs);
    for (const PackedLayer *layer = first; layer <= last; layer++)
        TRY(run_layer(&pass, layer, kind));
    return device_read(&quantizer->device, outputs, pass.hidden, out * sizeof *outputs);
}

// From patches [count][patch][patch][channels] to their cells, each [cell][cell][channels].
static void cut_cells(const PatchBatch *batch, float *cells)
{
    const Modality *modality = batch->quantizer->modality;
    size_t cell = modality->cell, across = batch->quantizer->config->patch / cell;
    size_t line = cell * modality->channels;
    for (size_t row = 0; row < batch->count * across; row++) // of cells, in all the patches
        for (size_t column = 0; column < across; column++)
            for (size_t y = row * cell; y < (row + 1) * cell; y++, cells += line)
                memcpy(cells, batch->values + (y * across + column) * line, line * sizeof *cells);
}

static int code_of_signs(const float *numbers, int bits)
{
    int code = 0;
    for (int i = 0; i < bits; i++) {
        if (isnan(numbers[i]))
            return -1;
        code = 2 * code + (numbers[i] > 0);
    }
    return code;
}

static int encode(PatchBatch *batch)
{
    Quantizer *quantizer = batch->quantizer;
    size_t patches = batch->count, count = patches * quantizer->modality->codes;
    int bits = __builtin_ctz(quantizer->modality->vocabulary);
    SCRATCH(arena);
    float *cells = ARENA_NEW(&arena, float, patches *quantizer_patch_values(quantizer));
    float *numbers = ARENA_NEW(&arena, float, count *bits);
    NEED(cells && numbers);
    TRY(patch_batch_apply_curve(batch));
    cut_cells(batch, cells);
    TRY(run_net(quantizer, NET_ENCODER, cells, count, numbers));
    for (size_t i = 0; i < count; i++)
        TRY(patch_batch_store(batch, i, code_of_signs(numbers + i * bits, bits)));
    return 0;
}

static int decode(Quantizer *quantizer, const uint16_t *codes, float *image)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    if (!((CellNets *)quantizer->nets)->layers[NET_DECODER])
        TRY(pack_net(quantizer, NET_DECODER, NULL));
    size_t across = config->patch / modality->cell, side = config->grid * across;
    int bits = __builtin_ctz(modality->vocabulary);
    SCRATCH(arena);
    float *signs = ARENA_NEW(&arena, float, side *side *bits), *next = signs;
    NEED(signs);
    for (size_t y = 0; y < side; y++) {
        for (size_t x = 0; x < side; x++) {
            size_t patch = y / across * config->grid + x / across;
            int code = codes[(patch * across + y % across) * across + x % across];
            for (int bit = bits - 1; bit >= 0; bit--)
                *next++ = code >> bit & 1 ? 1 : -1;
        }
    }
    TRY(run_net(quantizer, NET_DECODER, signs, side * side, image));
    curve_undo(modality, image, config_patches(config) * quantizer_patch_values(quantizer));
    return 0;
}

const QuantizerMethods CELL_QUANTIZER = {load, encode, decode};
