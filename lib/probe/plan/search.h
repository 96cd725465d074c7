// The cross-entropy method: draw candidates, and fit the next round's distribution to the best.
#pragma once

#include "lib/base/error.h"
#include "lib/base/random.h"

// Candidates are `size` numbers, each from -1 to 1.
typedef struct {
    int size, candidates, rounds;
    // Sets the cost of each of candidates [count][size].
    int (*evaluate)(void *context, const float *candidates, int count, float *costs);
    void *context;
} CrossEntropySearch;

// Gives the candidate of least cost among all that were tried. The first round is uniform.
MUST_CHECK int cross_entropy_minimise(const CrossEntropySearch *search, Random random, float *best,
                                      float *least);
