#include "lib/token/cells.h"

enum { BLOCK_LAYERS = 3, CONVOLUTION = 3 };

// A stage is its first layer, `in` or `upsample`, and its blocks.
static int stage_layers(const Modality *modality, NetKind kind)
{
    return 1 + BLOCK_LAYERS *
                   (kind == NET_ENCODER ? modality->encoder_blocks : modality->decoder_blocks);
}

int cell_layer_count(const Modality *modality, NetKind kind)
{
    int stages = kind == NET_ENCODER ? 1 : 1 + __builtin_ctz(modality->cell);
    return stages * stage_layers(modality, kind) + 1;
}

static CellLayer place_layer(const Modality *modality, NetKind kind, int index)
{
    int each = stage_layers(modality, kind), steps = 1 + each / BLOCK_LAYERS;
    int stage = index / each, within = index % each;
    if (index == cell_layer_count(modality, kind) - 1)
        return (CellLayer){CELL_OUT, stage * steps - 1, .zoom = 1 << (stage - 1)};
    if (!within)
        return (CellLayer){stage ? CELL_UPSAMPLE : CELL_IN, stage ? stage * steps - 1 : 0,
                           .zoom = 1 << stage};
    return (CellLayer){CELL_NORM + (within - 1) % BLOCK_LAYERS,
                       stage * steps + (within - 1) / BLOCK_LAYERS, .zoom = 1 << stage};
}

CellLayer cell_layer(const Modality *modality, NetKind kind, int index)
{
    CellLayer layer = place_layer(modality, kind, index);
    bool encoder = kind == NET_ENCODER;
    int width = modality->hidden / layer.zoom, bits = __builtin_ctz(modality->vocabulary);
    int cell_values = modality->cell * modality->cell * modality->channels;
    const struct {
        const char *name;
        int inputs, outputs;
    } roles[] = {
        [CELL_IN] = {"in", encoder ? cell_values : bits, width},
        [CELL_NORM] = {"norm", width, width},
        [CELL_UP] = {"up", width, 2 * width},
        [CELL_DOWN] = {"down", 2 * width, width},
        [CELL_UPSAMPLE] = {"upsample", 2 * width, width},
        [CELL_OUT] = {"out", width, encoder ? bits : modality->channels},
    };
    layer.inputs = roles[layer.role].inputs;
    layer.outputs = roles[layer.role].outputs;
    layer.window = encoder || layer.role <= CELL_NORM ? 1 : CONVOLUTION;
    const char *net = encoder ? "enc" : "dec", *role = roles[layer.role].name;
    layer.bias = tensor_spec(SIZES(layer.outputs), "%s.%s.%d.%s.bias", modality->name, net,
                             layer.step, role);
    if (layer.role == CELL_NORM)
        layer.weight =
            tensor_spec(SIZES(width), "%s.%s.%d.norm.gain", modality->name, net, layer.step);
    else
        layer.weight = tensor_spec(SIZES(layer.outputs, layer.window * layer.window * layer.inputs),
                                   "%s.%s.%d.%s.weight", modality->name, net, layer.step, role);
    return layer;
}
