#include "lib/api/model.h"

#include "kernels/pool.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)PSI_DEVICE_CPU == DEVICE_CPU && (int)PSI_DEVICE_CUDA == DEVICE_CUDA, "");

const char *psi_version(void)
{
    return PSI_VERSION;
}

const char *psi_error(void)
{
    return error_text();
}

psi_model_params psi_model_defaults(void)
{
    return (psi_model_params){.device = PSI_DEVICE_AUTO};
}

static int open_file(psi_model *model, psi_model_params params)
{
    if (params.device > PSI_DEVICE_CUDA || params.threads < 0 || params.threads > LIMIT_THREADS)
        return FAIL("the device or the number of threads is out of range");
    pool_start(params.threads);
    bool fell_back = false;
    const Kernels *kernels = device_choose((DeviceKind)params.device, &fell_back);
    NEED(kernels);
    if (fell_back)
        NEED(model->fallback = arena_printf(&model->arena, "%s", error_text()));
    if (params.path)
        NEED(params.path = arena_printf(&model->arena, "%s", params.path));
    model->shipped = !model_chosen(params.path);
    model->progress = params.progress;
    model->tokenizer.model = &model->file;
    return model_open(&model->file, params.path, kernels);
}

static void close_file(psi_model *model)
{
    engine_close(&model->engine);
    tokenizer_close(&model->tokenizer);
    model_close(&model->file);
    arena_free(&model->arena);
    free(model->nodes);
    free(model);
}

psi_model *psi_model_open(const psi_model_params *params)
{
    psi_model *model = allocate_zeroed(sizeof *model);
    if (model && open_file(model, params ? *params : psi_model_defaults()) == 0)
        return model;
    psi_model_close(model);
    return NULL;
}

void psi_model_close(psi_model *model)
{
    for (psi_model *next = NULL; model; model = next) {
        next = model->other;
        close_file(model);
    }
}

static psi_model *open_other(psi_model *model, const char *name)
{
    for (; model->other; model = model->other)
        if (!strcmp(model->other->name, name))
            return model->other;
    psi_model *other = allocate_zeroed(sizeof *other);
    if (!other)
        return NULL;
    other->name = name;
    other->tokenizer.model = &other->file;
    if (model_open(&other->file, name, model->file.kernels) == 0)
        return model->other = other;
    close_file(other);
    return NULL;
}

psi_model *model_for_pictures(psi_model *model)
{
    return model->shipped ? open_other(model, PHOTO_NAME) : model;
}

psi_model *model_for_flow(psi_model *model)
{
    return model->shipped ? open_other(model, MATCHER_NAME) : model;
}

psi_model *model_for_frames(psi_model *model)
{
    const Config *config = &model->file.config;
    bool draws = !config_features(config) || config_modality(config, "rgb") >= 0;
    return draws ? model : open_other(model, STARTER_NAME);
}

Engine *model_engine(psi_model *model)
{
    if (!model->engine)
        model->engine = engine_open(&model->file);
    return model->engine;
}

int engine_scope_open(EngineScope *scope, psi_model *model)
{
    *scope = engine_scope_of(model_engine(model));
    return scope->engine ? 0 : -1;
}

void engine_scope_close(EngineScope *scope)
{
    if (scope->engine)
        engine_rewind(scope->engine, scope->mark);
}

psi_model_info psi_model_describe(const psi_model *model)
{
    const Config *config = &model->file.config;
    return (psi_model_info){config->grid,
                            config->patch,
                            config->vocabulary,
                            model->file.kernels->free_bytes != NULL,
                            model->file.kernels->name,
                            model->fallback};
}

Quantizer *model_quantizer(psi_model *model, const char *modality)
{
    Quantizer *quantizer = tokenizer_get(&model->tokenizer, modality, ANY);
    ModalityKind kind = quantizer ? quantizer->modality->kind : KIND_GRID;
    if (kind == KIND_GRID || kind == KIND_VECTOR)
        return quantizer;
    error_set("'%s' %s; use psi_lay_out and psi_sample", modality,
              kind == KIND_LIST ? "is a list, which has no fixed patches" : "have no codes");
    return NULL;
}

int psi_modality_describe(psi_model *model, const char *modality, psi_modality_info *info)
{
    const Quantizer *quantizer = model_quantizer(model, modality);
    NEED(quantizer);
    const Modality *found = quantizer->modality;
    *info = (psi_modality_info){found->codes, found->channels, found->times};
    return 0;
}

int psi_encode(psi_model *model, const char *modality, const float *values, uint16_t *codes)
{
    Quantizer *quantizer = model_quantizer(model, modality);
    NEED(quantizer);
    if (quantizer->modality->kind == KIND_GRID)
        return quantizer_encode_given(quantizer, values, NULL, codes);
    TRY(quantizer_check_vector(quantizer, values));
    quantizer_encode_vector(quantizer, values, codes);
    return 0;
}

int psi_decode(psi_model *model, const char *modality, const uint16_t *codes, float *values)
{
    Quantizer *quantizer = model_quantizer(model, modality);
    NEED(quantizer);
    if (quantizer->modality->kind == KIND_GRID)
        return quantizer_decode(quantizer, codes, values);
    if (quantizer->modality->axis_angle)
        return FAIL("this model's camera is only ever given, and has no decoding");
    for (int i = 0; i < quantizer->modality->codes; i++)
        values[i] = vector_value(quantizer->config, quantizer->modality, i, codes[i]);
    return 0;
}
