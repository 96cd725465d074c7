// The world model's task: records of codes, or psi-seq's training sequences, become tokens.
#pragma once

#include "lib/model/preset.h"
#include "lib/prompt/example.h"
#include "lib/train/run/task.h"

typedef struct {
    LayoutMix mixing; // with 0 frames for as many as the model knows
    int context;      // tokens at which a sequence is cut
    double feature_dropout;
    bool decoy; // frame 0 comes from another clip
} WorldSettings;

// The shape of a new model that takes the codes of `source`'s quantizers: that of `source`, but for
// a `preset` of 0 or more, and `frames` above 0. It has been taught nothing.
Config world_shape(const Config *source, int preset, int frames);
// `source` gives the quantizers, and must outlive the task. With NULL it can only be sized.
TrainingTask *world_task(const Config *config, const Model *source, const Kernels *kernels,
                         const WorldSettings *settings);
