#include "lib/model/model.h"

#include "lib/base/installed.h"
#include "lib/model/round.h"
#include "lib/model/weights.h"

#include <stdlib.h>
#include <string.h>

static int read_file(Model *model)
{
    TRY(tensors_open(&model->tensors, model->path));
    const char *json = tensors_metadata(&model->tensors, "psi");
    if (!json)
        return FAIL("not a psi model: its metadata has no configuration");
    TRY(config_parse(&model->config, json));
    const char *untaught = getenv("PSI_UNTAUGHT");
    model->config.taught.waived = untaught && *untaught;
    Weights table; // a file may lack it if only its quantizers are used
    if (tensors_find(&model->tensors, flow_vectors_spec(&model->config), &table) == 0)
        model->flow_vectors = table.data;
    return 0;
}

const char *model_chosen(const char *path)
{
    const char *chosen = getenv("PSI_MODEL");
    return path ? path : chosen && *chosen ? chosen : NULL;
}

int model_open(Model *model, const char *path, const Kernels *kernels)
{
    path = model_chosen(path) ? model_chosen(path) : STARTER_NAME;
    *model = (Model){.path = path, .kernels = kernels};
    if (!strcmp(path, STARTER_NAME) || !strcmp(path, PHOTO_NAME) || !strcmp(path, MATCHER_NAME)) {
        NEED(path = arena_printf(&model->arena, "share/psi/%s.safetensors", path));
        NEED(model->path = installed_path(&model->arena, path));
    }
    return read_file(model) < 0 ? FAIL_IN("model %s", model->path) : 0;
}

const Matrix *model_pack(const Model *model, Device *device, TensorSpec spec, bool may_round)
{
    Weights stored;
    if (tensors_find(&model->tensors, spec, &stored) < 0)
        return NULL;
    SCRATCH(arena);
    Weights weights = stored;
    if (may_round && device->kernels->input_bits &&
        (stored.format == FORMAT_F32 || stored.format == FORMAT_F16)) {
        int8_t *integers = arena_alloc(&arena, stored.outputs, stored.inputs);
        float *scales = ARENA_NEW(&device->arena, float, stored.outputs);
        if (!integers || !scales)
            return NULL;
        weights_round(&stored, integers, scales);
        weights = (Weights){stored.outputs, stored.inputs, FORMAT_I8, integers, scales};
    }
    const Matrix *matrix = device_pack(device, &weights);
    tensors_release(&stored);
    return matrix;
}

void model_close(Model *model)
{
    tensors_close(&model->tensors);
    arena_free(&model->arena);
}
