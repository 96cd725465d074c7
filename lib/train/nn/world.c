#include "lib/train/nn/linear.h"
#include "lib/train/nn/world_state.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_CHUNK_LOGITS = 1 << 27 };

static int list_parameters(World *world)
{
    Parameters *parameters = &world->learner.parameters;
    const Config *config = &world->config;
    // The width is a multiple of the tensors' alignment, so together the embeddings are one table.
    for (int i = 0; i < embedding_count(config); i++) {
        bool map = config_features(config) && i == features_embedding(config);
        TRY(parameters_add(parameters, map ? ROLE_MATRIX : ROLE_EMBEDDING,
                           embedding_spec(config, i)));
    }
    TRY(parameters_end_bucket(parameters));
    for (int layer = 0; layer < config->layers; layer++) {
        for (int i = 0; i < LAYER_TENSORS; i++)
            TRY(parameters_add(parameters, i <= DOWN ? ROLE_MATRIX : ROLE_VECTOR,
                               layer_spec(config, layer, i)));
        TRY(parameters_end_bucket(parameters));
    }
    TRY(parameters_add(parameters, ROLE_HEAD, head_spec(config)));
    TRY(parameters_add(parameters, ROLE_HEAD_DIGITS,
                       tensor_spec(SIZES(world->basis_count, config->width), "head.digits")));
    TRY(parameters_add(parameters, ROLE_VECTOR, head_gain_spec(config)));
    return parameters_end_bucket(parameters);
}

// Named as in a layout: the time is left out where a modality has only one.
static void list_tallies(World *world)
{
    Learner *learner = &world->learner;
    for (int m = 0; m < world->config.modality_count; m++) {
        Modality modality = world->config.modalities[m];
        world->first_tally[m] = learner->tally_count;
        for (int time = 0; time < modality.times; time++)
            snprintf(learner->tally_names[learner->tally_count++], TALLY_NAME_SIZE,
                     modality.times > 1 ? "%s%d" : "%s", modality.name, time);
    }
}

static Cost cost(const Learner *learner, Workload workload)
{
    const World *world = (const World *)learner;
    double rows = (double)workload.items, pairs = rows * ((double)workload.length + 1) / 2;
    return (Cost){world_bytes(world, workload.items), world_flops(world, rows, rows, pairs)};
}

static void refresh(Learner *learner)
{
    const World *world = (World *)learner;
    for (int layer = 0; !world->recompute && layer < world->config.layers; layer++)
        world_cast_layer(world, layer);
    if (carried_channels(world))
        cast_to_operands(world_kernels(world), world->feature_map,
                         parameter_values(&learner->parameters, features_embedding(&world->config)),
                         carried_channels(world) * world->config.width);
    world_fold_head(world);
}

static int start(Learner *learner, const Model *model, uint64_t seed)
{
    World *world = (World *)learner;
    TRY(world_allocate(world));
    TRY(world_make_basis(world));
    TRY(model ? world_load(world, model) : world_initialise(world, seed));
    refresh(learner);
    return 0;
}

static int learn(Learner *learner, const void *batch, Totals *totals, BucketHook hook)
{
    return world_run((World *)learner, batch, totals, &hook);
}

static int evaluate(Learner *learner, const void *batch, Totals *totals)
{
    return world_run((World *)learner, batch, totals, NULL);
}

static int export_tensors(Learner *learner, TensorSink sink)
{
    const World *world = (World *)learner;
    const Parameters *parameters = &learner->parameters;
    world_fold_head(world);
    for (int tensor = 0; tensor < parameters->tensor_count; tensor++) {
        bool folded = tensor == head_tensor(world, HEAD_TABLE);
        const float *values = folded ? world->logits : parameter_values(parameters, tensor);
        if (tensor != head_tensor(world, HEAD_DIGITS))
            TRY(parameters_export(parameters, tensor, values, sink));
    }
    return 0;
}

static void close_world(Learner *learner)
{
    device_free(&((World *)learner)->work.device);
    device_free(&learner->device);
    parameters_free(&learner->parameters);
    free(learner);
}

Learner *world_learner(const Config *config, const Kernels *kernels, bool recompute)
{
    static const LearnerMethods METHODS = {cost,     start,          refresh,    learn,
                                           evaluate, export_tensors, close_world};
    World *world = allocate_zeroed(sizeof *world);
    if (!world)
        return NULL;
    world->learner.methods = &METHODS;
    world->learner.device.kernels = world->work.device.kernels = kernels;
    world->config = *config;
    world->recompute = recompute;
    world->basis_count = world_basis_count(config);
    int fitting = MOST_CHUNK_LOGITS / config->vocabulary;
    world->chunk_rows = fitting < kernels->batch_rows ? fitting : kernels->batch_rows;
    transformer_lay_out(&world->layout, &world->config);
    list_tallies(world);
    if (list_parameters(world) < 0) {
        close_world(&world->learner);
        return NULL;
    }
    return &world->learner;
}
