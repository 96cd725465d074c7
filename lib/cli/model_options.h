// The options that every model tool takes.
#pragma once

#include "lib/cli/tool.h"
#include "lib/model/model.h"

typedef struct {
    const char *path;
    int device; // a DeviceKind
    int threads;
    uint64_t seed;
} ModelOptions;

// clang-format off
#define MODEL_OPTIONS(o)                                                                          \
    {"model", OPTION_PATH, &(o)->path, "FILE", NULL,                                              \
     "the model; if not given, $PSI_MODEL, or else the starter", .letter = 'm'},                  \
    {"device", OPTION_CHOICE, &(o)->device, "auto|cpu|cuda", "auto", "where the model runs"},     \
    THREADS_OPTION(&(o)->threads), SEED_OPTION(&(o)->seed)
// clang-format on

// Starts the threads, chooses the back end and opens the model.
MUST_CHECK int model_start(Model *model, const ModelOptions *options);
