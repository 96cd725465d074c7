#include "lib/cli/model_options.h"

#include "kernels/pool.h"

int model_start(Model *model, const ModelOptions *options)
{
    pool_start(options->threads);
    bool fell_back = false;
    const Kernels *kernels = device_choose(options->device, &fell_back);
    NEED(kernels);
    if (fell_back)
        tool_warn("a GPU is present, but %s; using the CPU", error_text());
    return model_open(model, options->path, kernels);
}

int runtime_start(Runtime *runtime, const ModelOptions *options)
{
    TRY(model_start(&runtime->model, options));
    runtime->tokenizer.model = &runtime->model;
    NEED(runtime->engine = engine_open(&runtime->model));
    return 0;
}

void runtime_stop(Runtime *runtime)
{
    engine_close(&runtime->engine);
    tokenizer_close(&runtime->tokenizer);
    model_close(&runtime->model);
}
