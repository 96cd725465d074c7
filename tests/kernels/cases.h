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

    bool a_transposed, b_transposed; // of a product [rows][width] by [width][outputs]
    int variant;                     // its bits turn a case's options on
    int sequences;
} Shape;

typedef void Case(Trial *trial, Shape shape);

Case case_embed, case_gather, case_norm, case_linear, case_expand;
Case case_rotate, case_project, case_attend;
Case case_summarise, case_diverge;

// What rounding the rows to levels may add to a product of unit size: five times its deviation,
// for rows that span seven of their own.
static inline double level_tolerance(const Trial *trial, Shape shape)
{
    return trial->table->integers && shape.format == FORMAT_I8 && !shape.exact ? 0.04 : 0;
}

// Rows of `width`, their gain and a matrix of `outputs`, with products of unit size.
NormedProduct random_normed_product(Trial *trial, Shape shape);
// The part of it that a call takes.
NormedProduct normed_product_for(NormedProduct whole, Call call);

// The training operations, which take all their rows in one call.
Case case_product, case_blend, case_sum_squares, case_adamw, case_gelu, case_gelu_backward;
Case case_widen, case_embed_backward, case_train_norm, case_norm_backward, case_cross_entropy;
Case case_train_rotate, case_rotate_backward, case_train_attend, case_attend_backward;
Case case_unfold, case_fsq, case_charbonnier;
