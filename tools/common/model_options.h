// The options that every model tool takes.
#pragma once

#include "tools/common/tool.h"

typedef struct {
    const char *path;
    psi_device device;
    int threads, jobs;
    uint64_t seed;
} ModelOptions;

// clang-format off
#define MODEL_OPTIONS(o)                                                                          \
    {"model", OPTION_PATH, &(o)->path, "FILE", NULL,                                              \
     "a model's file, or starter, photo or matcher; if not given, $PSI_MODEL, or else the one "   \
     "of those that suits", .letter = 'm'},                                                       \
    {"device", OPTION_CHOICE, &(o)->device, "auto|cpu|cuda", "auto", "where the model runs"},     \
    THREADS_OPTION(&(o)->threads), SEED_OPTION(&(o)->seed)
// For a filter that starts by model_tool_main.
#define MODEL_OPTIONS_WITH_JOBS(o)                                                                \
    MODEL_OPTIONS(o),                                                                             \
    {"jobs", OPTION_INT, &(o)->jobs, "N", NULL,                                                   \
     "records to work on at once; if not given, 1 on the CPU and what suits a GPU", 1, 256,       \
     .unnoted = true}
// clang-format on

// Opens the model that they name, which shows its progress on a terminal.
psi_model *model_options_open(const ModelOptions *options);
