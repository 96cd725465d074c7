#include "lib/cli/model_options.h"

#include "kernels/pool.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

// A probe makes and frees pictures by the thousand. Left alone, glibc gives each back to the
// system, and faulting it in again takes longer than a GPU's work on it.
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
    enum { LARGEST_KEPT = 2 << 20, ALL_KEPT = 16 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT);
    mallopt(M_TRIM_THRESHOLD, ALL_KEPT);
#endif
}

int model_start(Model *model, const ModelOptions *options)
{
    keep_freed_memory();
    pool_start(options->threads);
    static DeviceKind taken; // by the first job; the others must give the same results
    bool fell_back = false;
    const Kernels *kernels = device_choose(taken ? taken : (DeviceKind)options->device, &fell_back);
    NEED(kernels);
    if (!taken)
        taken = kernels->free_bytes ? DEVICE_CUDA : DEVICE_CPU;
    if (fell_back)
        tool_warn("a GPU is present, but %s; using the CPU", error_text());
    return model_open(model, options->path, kernels);
}

int model_jobs(const Model *model, const ModelOptions *options)
{
    enum { PACKED_GROWTH = 4 };                 // of weights, from the file to a back end, at most
    static const size_t LARGE_MODEL = 1U << 29; // bytes; it keeps a GPU busy with one record
    const Kernels *kernels = model->kernels;
    if (options->jobs)
        return options->jobs;
    if (!kernels->free_bytes || model->tensors.size > LARGE_MODEL)
        return 1;
    size_t each = PACKED_GROWTH * model->tensors.size + kernels->cache_bytes * 3 / 2;
    size_t jobs = MIN(kernels->free_bytes() / each, (size_t)MIN(kernels->queues, pool_threads()));
    return jobs ? (int)jobs : 1;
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
    const char *tallied = getenv("PSI_TALLY");
    if (runtime->engine && tallied && *tallied) {
        Tally tally = engine_tally(runtime->engine);
        tool_warn("%" PRId64 " passes, %" PRId64 " tokens, %.6g operations", tally.passes,
                  tally.tokens, tally.operations);
    }
    engine_close(&runtime->engine);
    tokenizer_close(&runtime->tokenizer);
    model_close(&runtime->model);
}
