#include "lib/model/preset.h"
#include "lib/model/taught.h"
#include "lib/token/means.h"
#include "lib/train/modelfile/modelfile.h"
#include "lib/train/nn/export.h"
#include "lib/train/nn/world.h"
#include "lib/train/run/world_task.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; at; at = strchr(at, ',')) {
        at += strspn(at, ", ");
        if (strcspn(at, ", ") == length && !strncmp(at, name, length))
            return true;
    }
    return false;
}

static int take_modalities(TensorList *list, Config *config, const Model *source, const char *only)
{
    if (config_check_trainable(&source->config) < 0)
        return FAIL_IN("model %s", source->path);
    if (!modelfile_codes_agree(config, &source->config))
        return FAIL("model %s: its patch or levels differ from the first model's", source->path);
    Config timed = world_shape(&source->config, -1, config->frames);
    for (int i = 0; i < timed.modality_count; i++) {
        Modality *modality = &timed.modalities[i];
        if (config_modality(config, modality->name) >= 0 ||
            (only && !is_among(modality->name, only)))
            continue;
        modality->untrained = false; // no more so than the others
        TRY(config_append(config, modality));
        TRY(modelfile_list_quantizer(list, source, modality));
    }
    return 0;
}

static int check_taken(const Config *config, const char *only)
{
    SCRATCH(arena);
    char *rest = arena_printf(&arena, "%s", only);
    NEED(rest);
    while (rest) {
        const char *name = strsep(&rest, ", ");
        if (*name && config_modality(config, name) < 0)
            return FAIL("none of the files has the modality '%s'", name);
    }
    return 0;
}

static int add_transformer(TensorList *list, Config *config, uint64_t seed)
{
    snprintf(config->origin, sizeof config->origin,
             "Assembled by psi-model, with an untrained transformer from seed %" PRIu64 ".", seed);
    TRY(tensor_list_configure(list, config));
    SCOPED(learner_close) Learner *learner = world_learner(config, kernels_cpu()[0], true);
    NEED(learner);
    TRY(learner->methods->start(learner, NULL, seed));
    return learner_list_tensors(learner, list);
}

static int set_side(Config *config, int side)
{
    if (side % config->patch || side > MOST_GRID * config->patch)
        return FAIL("the picture's size must be a multiple of the patch's %d pixels, up to %d",
                    config->patch, MOST_GRID * config->patch);
    config->grid = side ? side / config->patch : config->grid;
    return 0;
}

int modelfile_assemble_means(TensorList *list, const Assembly *assembly)
{
    Config config = preset_config(assembly->preset);
    TRY(set_side(&config, assembly->side));
    taught_clear(&config.taught);
    const Modality *flow = &config.modalities[config_modality(&config, "flow")];
    float(*vectors)[FLOW_CHANNELS] = arena_alloc(&list->arena, config.vocabulary, sizeof *vectors);
    NEED(vectors);
    for (int code = 0; code < config.vocabulary; code++)
        means_decode(&config, flow, code, vectors[code]);
    TensorSpec spec = flow_vectors_spec(&config);
    TRY(tensor_list_add_as(list, (Tensor){.data = vectors}, &spec));
    return add_transformer(list, &config, assembly->seed);
}

int modelfile_assemble(TensorList *list, const Model *sources, int count, const Assembly *assembly)
{
    const char *only = assembly->only;
    Config config = world_shape(&sources[0].config, assembly->preset, 0);
    TRY(set_side(&config, assembly->side));
    config.modality_count = 0;
    for (int i = 0; i < count; i++)
        TRY(take_modalities(list, &config, &sources[i], only));
    if (only)
        TRY(check_taken(&config, only));
    return add_transformer(list, &config, assembly->seed);
}
