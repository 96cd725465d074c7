// Integration: a modality joins a model as new pointer addresses. No stored number changes.
#include "lib/train/modelfile/modelfile.h"
#include "lib/train/nn/world.h"
#include "lib/train/run/checkpoint.h"
#include "lib/train/run/world_task.h"

#include <string.h>

static int take_from(TensorList *list, Modality *modality, const Config *config, const Model *from,
                     int index)
{
    if (!modelfile_codes_agree(config, &from->config))
        return FAIL("model %s: its patch or levels differ from the model's", from->path);
    *modality = world_shape(&from->config, -1, config->frames).modalities[index];
    return modelfile_list_quantizer(list, from, modality);
}

static int add_modality(TensorList *list, Config *config, const char *name,
                        const Addition *addition)
{
    if (config_modality(config, name) >= 0)
        return FAIL("the model already has the modality '%s'", name);
    Modality modality;
    int index = addition->from ? config_modality(&addition->from->config, name) : -1;
    TRY(index >= 0 ? take_from(list, &modality, config, addition->from, index)
                   : declare_plain(&modality, config, name, &addition->declaration));
    return config_append(config, &modality);
}

static int add_embeddings(TensorList *list, const Model *model, Config *config, uint64_t seed)
{
    SCOPED(tensor_list_free) TensorList whole = {0}; // listed only to check that it is all there
    TRY(modelfile_list_transformer(&whole, model));
    for (int i = embedding_count(&model->config); i < embedding_count(config); i++) {
        TensorSpec spec = embedding_spec(config, i);
        Tensor tensor = {.data = world_draw_embedding(&list->arena, config, i, seed)};
        NEED(tensor.data);
        TRY(tensor_list_add_as(list, tensor, &spec));
        TRY(checkpoint_add_moments(list, &model->tensors, list->items[list->count - 1], spec.name));
    }
    for (int i = model->config.modality_count; i < config->modality_count; i++)
        config->modalities[i].untrained = true;
    return 0;
}

// Gives the tensor of that name more rows, of zeros, if the list has it.
static float *lengthen(TensorList *list, const char *prefix, TensorSpec spec)
{
    for (Tensor *tensor = list->items; tensor < list->items + list->count; tensor++) {
        if (strncmp(tensor->name, prefix, strlen(prefix)) != 0 ||
            strcmp(tensor->name + strlen(prefix), spec.name) != 0)
            continue;
        float *rows = ARENA_NEW(&list->arena, float, (size_t)spec.rows *spec.columns);
        if (!rows || tensor->format != FORMAT_F32 ||
            tensor_count(tensor) > (size_t)spec.rows * spec.columns)
            return NULL;
        memcpy(rows, tensor->data, tensor_count(tensor) * sizeof *rows);
        *tensor = (Tensor){tensor->name, FORMAT_F32, {spec.rows, spec.columns}, rows};
        return rows;
    }
    return NULL;
}

// Each new time starts as the last one is, and has yet to be taught.
static int add_frames(TensorList *list, const Model *model, Config *config, int frames)
{
    int known = config->frames;
    if (frames <= known)
        return FAIL("the model knows %d frames already", known);
    Taught taught = config->taught;
    *config = world_shape(config, -1, frames);
    config->taught = taught;
    if (!modelfile_has_transformer(model))
        return 0;
    config->taught.recorded = true;
    TensorSpec spec = embedding_spec(config, EMBED_TIME);
    for (int moment = 0; moment < MOMENTS; moment++)
        lengthen(list, checkpoint_moment_prefix(moment), spec);
    float *rows = lengthen(list, "", spec);
    if (!rows)
        return FAIL("model %s: tensor '%s' is missing or misshapen", model->path, spec.name);
    for (size_t time = known, width = config->width; time < (size_t)frames; time++)
        memcpy(rows + time * width, rows + (time - 1) * width, width * sizeof *rows);
    return 0;
}

int modelfile_add(TensorList *list, const Model *model, const Addition *addition)
{
    Config config = model->config;
    if (config_check_trainable(&config) < 0 || tensor_list_copy(list, &model->tensors, "") < 0)
        return FAIL_IN("model %s", model->path);
    TRY(checkpoint_carry_state(list, &model->tensors));
    if (addition->frames)
        TRY(add_frames(list, model, &config, addition->frames));
    for (size_t i = 0; i < addition->names.count; i++)
        TRY(add_modality(list, &config, addition->names.items[i], addition));
    if (modelfile_has_transformer(model))
        TRY(add_embeddings(list, model, &config, addition->seed));
    return tensor_list_configure(list, &config);
}
