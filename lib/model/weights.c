#include "lib/model/weights.h"

#include <string.h>

const Modality *embedding_digits_of(const Config *config, int embedding)
{
    int index = embedding - EMBED_MODALITIES;
    return index >= 0 && index % 2 ? &config->modalities[index / 2] : NULL;
}

int config_largest_level(const Config *config)
{
    int largest = 0;
    for (int i = 0; i < config->digits; i++)
        largest = config->levels[i] > largest ? config->levels[i] : largest;
    return largest;
}

TensorSpec embedding_spec(const Config *config, int embedding)
{
    int width = config->width;
    if (embedding == EMBED_TIME)
        return tensor_spec(SIZES(config->frames, width), "embed.time");
    if (embedding < EMBED_TIME)
        return tensor_spec(SIZES(config->grid, width), "embed.%c", "xy"[embedding]);
    const Modality *modality = &config->modalities[(embedding - EMBED_MODALITIES) / 2];
    if (!embedding_digits_of(config, embedding))
        return tensor_spec(SIZES(1 + modality->codes, width), "embed.%s.slot", modality->name);
    if (modality->kind == KIND_FEATURES)
        return tensor_spec(SIZES(width, modality->channels), "embed.features.map");
    return tensor_spec(SIZES(modality->codes, config->digits, config_largest_level(config), width),
                       "embed.%s.digit", modality->name);
}

TensorSpec layer_spec(const Config *config, int layer, int which)
{
    int width = config->width, hidden = config->hidden;
    const struct {
        const char *name;
        int shape[TENSOR_RANK];
    } tensors[LAYER_TENSORS] = {
        [QKV] = {"qkv.weight", {3 * width, width}},
        [OUT] = {"out.weight", {width, width}},
        [UP] = {"up.weight", {hidden, width}},
        [DOWN] = {"down.weight", {width, hidden}},
        [ATTENTION_GAIN] = {"attn_gain", {width}},
        [MLP_GAIN] = {"mlp_gain", {width}},
        [QUERY_GAIN] = {"q_gain", {config->head_size}},
        [KEY_GAIN] = {"k_gain", {config->head_size}},
    };
    return tensor_spec(tensors[which].shape, "blocks.%d.%s", layer, tensors[which].name);
}

bool layer_has(const Config *config, int which)
{
    return !config->raw_heads || (which != QUERY_GAIN && which != KEY_GAIN);
}

TensorSpec table_spec(const Config *config, const Modality *modality, int which)
{
    static const char *const NAMES[MODALITY_TABLES] = {"pointer", "code", "position"};
    int side = modality_side(config, modality), places = modality->times * side * side;
    const int rows[MODALITY_TABLES] = {places, modality->vocabulary,
                                       places * (1 + modality->codes)};
    return tensor_spec(SIZES(rows[which], config->width), "embed.%s.%s.weight", modality->name,
                       NAMES[which]);
}

TensorSpec own_head_spec(const Config *config, const Modality *grid)
{
    return tensor_spec(SIZES(grid->vocabulary, config->width), "head.%s.weight", grid->name);
}

TensorSpec head_spec(const Config *config)
{
    return tensor_spec(SIZES(config->vocabulary, config->width), "head.weight");
}

TensorSpec head_gain_spec(const Config *config)
{
    return tensor_spec(SIZES(config->width), "head.gain");
}

TensorSpec flow_vectors_spec(const Config *config)
{
    int vocabulary = config->vocabulary;
    for (int i = 0; i < config->modality_count; i++)
        if (!strcmp(config->modalities[i].name, "flow"))
            vocabulary = modality_vocabulary(config, &config->modalities[i]);
    return tensor_spec(SIZES(vocabulary, FLOW_CHANNELS), "flow.vectors");
}
