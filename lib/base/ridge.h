// Ridge regression by conjugate gradients.
#pragma once

#include "lib/base/error.h"

#include <stddef.h>

typedef struct {
    const float *inputs; // [count][size]
    const float *targets;
    size_t count;
    float weight; // of each of these rows
} RidgeRows;

// `weights` has `size` values and then the bias.
float ridge_predict(const float *weights, const float *input, size_t size);
// Improves `weights` for the squared error over the sets, plus `penalty` times their own squares.
MUST_CHECK int ridge_fit(float *weights, size_t size, const RidgeRows *sets, int set_count,
                         float penalty, int steps);
