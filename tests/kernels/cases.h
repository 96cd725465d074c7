// One case for each operation. It serves every table, for comparing and for timing.
#pragma once

#include "tests/kernels/trial.h"

typedef enum {
    MASK_CAUSAL, // the prefix, then the queries up to itself
    MASK_LANES,  // the prefix, then a few slots of its own
    MASK_MIXED,  // runs of either, with and without the prefix
} MaskKind;

// Each case reads the fields that it needs.
typedef struct {
    int rows;
    int width; // of a row: a matrix's inputs, a vocabulary, or all heads together

    int outputs;
    Format format;
    Epilogue epilogue;
    bool exact, biased;

    int head_size, prefix;
    MaskKind mask;
    float spread; // the deviation of scores or logits

    Sampling sampling;
    bool ties;

    bool a_transposed, b_transposed; // of a product [rows][width] by [width][outputs]
    int variant;                     // its bits turn a case's options on
    int sequences;
} Shape;

typedef void Case(Trial *trial, Shape shape);

Case case_embed, case_gather, case_norm, case_layer_norm, case_linear, case_repeat,
    case_norm_mlp_up;
Case case_rope, case_norm_qkv, case_attend;
Case case_summarise, case_kl_divergence;

// What rounding the rows to levels may add to a product of unit size: five times its deviation,
// for rows that span seven of their own.
static inline double level_tolerance(const Trial *trial, Shape shape)
{
    if (shape.format != FORMAT_I8 || shape.exact || !trial->table->input_bits)
        return 0;
    return trial->table->input_bits == 8 ? 0.04 : 2e-3;
}

// The same for block floating point, in which both factors of a sum of up to 384 terms are rounded.
static inline double block_tolerance(const Trial *trial)
{
    return trial->table->block_float ? 1.3e-3 : 0;
}

// A score's error is relative to its size, and becomes that of a weight.
static inline double score_tolerance(const Trial *trial, Shape shape)
{
    return block_tolerance(trial) * (1 + shape.spread / 4);
}

// Rows of `width`, their gain and a matrix of `outputs`, with products of unit size.
NormGemmArgs random_normed_product(Trial *trial, Shape shape);
// The part of it that a call takes.
NormGemmArgs normed_product_for(NormGemmArgs whole, Call call);

// The bits of case_gemm's variant.
enum { TO_FLOATS, WITH_ADDEND, IN_PLACE, WITH_BIAS, WITH_GAPS, BATCHED };

// The training operations, which take all their rows in one call.
Case case_gemm, case_axpby, case_sum_squares, case_adamw, case_gelu, case_gelu_backward;
Case case_mlp_up, case_embed_backward, case_train_norm, case_norm_backward, case_cross_entropy;
Case case_train_rope, case_rope_backward, case_train_attend, case_attend_backward;
Case case_attend_fans, case_unfold, case_fsq, case_charbonnier;
