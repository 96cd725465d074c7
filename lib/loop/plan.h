// Fitting a run into memory before it starts.
#pragma once

#include "lib/loop/settings.h"

typedef struct {
    int ranks;
    bool gpu;
    double room; // bytes on each rank

    int micro_batch; // examples in a pass
    bool recompute;
    double learner_bytes, optimizer_bytes;
} Plan;

// Starts from this machine, or the one that the settings describe.
Plan plan_machine(const Settings *settings, const Kernels *kernels, int ranks);
// Takes the largest passes that fit, and recomputes if none does. Plans the optimizer too.
MUST_CHECK int plan_passes(Plan *plan, const Settings *settings, Course *course,
                           Optimizer *optimizer);
MUST_CHECK int plan_check(const Plan *plan);
MUST_CHECK int plan_print(const Plan *plan, const Settings *settings, const Course *course);
