#include "lib/model/weights.h"
#include "lib/token/cells.h"
#include "lib/train/modelfile/modelfile.h"

#include <string.h>

bool modelfile_has_transformer(const Model *model)
{
    return tensors_dtype(&model->tensors, "embed.x") || tensors_dtype(&model->tensors, "head.gain");
}

bool modelfile_codes_agree(const Config *a, const Config *b)
{
    return a->patch == b->patch && a->digits == b->digits &&
           !memcmp(a->levels, b->levels, a->digits * sizeof *a->levels);
}

static int list_stored(TensorList *list, const Model *model, TensorSpec spec)
{
    Weights found;
    if (tensors_find(&model->tensors, spec, &found) < 0)
        return FAIL_IN("model %s", model->path);
    TRY(tensor_list_add_as(list, (Tensor){.format = found.format, .data = found.data}, &spec));
    if (found.scale)
        TRY(tensor_list_add(list, (Tensor){.shape = {spec.rows}, found.scale}, "%.*s.scale",
                            matrix_stem_length(spec.name), spec.name));
    return 0;
}

static int list_tables(TensorList *list, const Model *model, const Modality *modality)
{
    for (int which = 0; which < MODALITY_TABLES; which++)
        TRY(list_stored(list, model, table_spec(&model->config, modality, which)));
    return modality->kind == KIND_GRID
               ? list_stored(list, model, own_head_spec(&model->config, modality))
               : 0;
}

static int list_cell_net(TensorList *list, const Model *model, const Modality *modality,
                         NetKind kind)
{
    for (int i = 0; i < cell_layer_count(modality, kind); i++) {
        CellLayer layer = cell_layer(modality, kind, i);
        TRY(list_stored(list, model, layer.weight));
        TRY(list_stored(list, model, layer.bias));
    }
    return 0;
}

int modelfile_list_transformer(TensorList *list, const Model *model)
{
    const Config *config = &model->config;
    for (int i = 0; config->tables && i < config->modality_count; i++)
        TRY(list_tables(list, model, &config->modalities[i]));
    for (int i = 0; !config->tables && i < embedding_count(config); i++)
        TRY(list_stored(list, model, embedding_spec(config, i)));
    for (int layer = 0; layer < config->layers; layer++)
        for (int i = 0; i < LAYER_TENSORS; i++)
            if (layer_has(config, i))
                TRY(list_stored(list, model, layer_spec(config, layer, i)));
    if (!config->tables)
        TRY(list_stored(list, model, head_spec(config)));
    return list_stored(list, model, head_gain_spec(config));
}

int modelfile_list_quantizer(TensorList *list, const Model *model, const Modality *modality)
{
    for (NetKind kind = 0; modality_has_nets(modality) && kind < NET_KINDS; kind++) {
        Net net = net_of(&model->config, modality, kind);
        bool absent = kind == NET_PREVIEW && !net_is_stored(&net, &model->tensors);
        for (int i = 0; !absent && i < net.layers; i++) {
            NetLayer layer = net_layer(&net, i);
            TRY(list_stored(list, model, layer.weight));
            TRY(list_stored(list, model, layer.bias));
        }
    }
    for (NetKind kind = NET_ENCODER; modality->cell && kind <= NET_DECODER; kind++)
        TRY(list_cell_net(list, model, modality, kind));
    bool flow = !strcmp(modality->name, "flow");
    return flow ? list_stored(list, model, flow_vectors_spec(&model->config)) : 0;
}
