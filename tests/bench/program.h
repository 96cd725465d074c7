// What the benchmarks' programs share.
#pragma once

#include "lib/model/model.h"

#include <string.h>
#include <time.h>

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// `device` is "cpu" or "cuda".
static inline const Kernels *kernels_on(const char *device)
{
    bool fell_back = false;
    return device_choose(strcmp(device, "cuda") ? DEVICE_CPU : DEVICE_CUDA, &fell_back);
}

// Opens the default model there.
static inline int open_on(Model *model, const char *device)
{
    const Kernels *kernels = kernels_on(device);
    NEED(kernels);
    return model_open(model, NULL, kernels);
}
