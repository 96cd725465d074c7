// One case for each operation. It serves every table, for comparing and for timing.
#pragma once

#include "tests/kernels/trial.h"

typedef enum {
    SIGHT_CAUSAL, // the prefix, then the queries up to itself
    SIGHT_LANES,  // the prefix, then a few slots of its own
    SIGHT_MIXED,  // runs of either, with and without the prefix
} Sight;

// Each case reads the fields that it needs.
typedef struct {
    int rows;
    int width; // of a row: a matrix's inputs, a vocabulary, or all heads together

    int outputs;
    Format format;
    Finish finish;
    bool exact;

    int head_size, prefix;
    Sight sight;
    float spread; // the deviation of scores or logits

    Sampling sampling;
    bool ties;
} Shape;

typedef void Case(Trial *trial, Shape shape);

Case case_embed, case_gather, case_norm, case_linear;
Case case_rotate, case_attend;
Case case_summarise, case_diverge;
