// A model file, opened for one back end. Its parts (lib/engine, lib/token) pack the tensors that
// they need when they are made, so a tool pays only for what it uses.
#pragma once

#include "lib/model/config.h"
#include "lib/model/device.h"
#include "lib/model/tensors.h"

typedef struct {
    Arena arena;
    const char *path;
    Tensors tensors;
    Config config;
    const Kernels *kernels;
    // Epigraphy: the mean flow of the patches that have each first code. It may be NULL, and
    // is NaN for a code that has no known flow.
    const float (*flow_vectors)[FLOW_CHANNELS];
} Model;

// The names that stand for the shipped models in place of a path.
#define STARTER_NAME "starter"
#define PHOTO_NAME "photo"
#define MATCHER_NAME "matcher"

// `path` itself, or else $PSI_MODEL; NULL if neither is given.
const char *model_chosen(const char *path);
// Opens the chosen model, or else the starter.
MUST_CHECK int model_open(Model *model, const char *path, const Kernels *kernels);
// Packs one of its matrices for a device, and keeps no second copy in memory. With `may_round`, a
// back end that multiplies integers gets int8, as in an export; but bf16 is only there by choice.
const Matrix *model_pack(const Model *model, Device *device, TensorSpec spec, bool may_round);
// Safe on a zeroed Model and after a failed open.
void model_close(Model *model);
