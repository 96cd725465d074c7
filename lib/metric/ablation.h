// Any number of runs' scores, by the settings in which they differ.
#pragma once

#include "lib/metric/table.h"

typedef struct {
    char *const *paths; // of psi-eval's JSON Lines
    int count;
    bool shared_keys; // if not, a clip that some run lacks is an error
} RunFiles;

// For each score, a row for each run: its mean, with the 95% interval.
MUST_CHECK int ablation_tabulate(RunFiles files, TableForm form, Output *output);
// The same as SVG: each score against the numeric setting that takes the most values, with a line
// for each combination of the others.
MUST_CHECK int ablation_plot(RunFiles files, const char *path);
