// The training operations that this folder builds for each instruction set; kernels/train.h
// describes them.
#pragma once

#include "kernels/cpu/vector/factor.h"
#include "kernels/cpu/vector/tuned.h"
#include "kernels/stepwise.h"

#define DECLARE(member) __typeof__(*((Training *)0)->member) TUNED(train_##member)

DECLARE(gemm);
DECLARE(axpby);
DECLARE(sum_squares);
DECLARE(adamw);
DECLARE(gelu);
DECLARE(gelu_backward);
DECLARE(embed_backward);
DECLARE(norm);
DECLARE(norm_backward);
DECLARE(rope);
DECLARE(rope_backward);
DECLARE(attend);
DECLARE(attend_backward);
DECLARE(attend_fans);
DECLARE(attend_fans_backward);
DECLARE(cross_entropy);
DECLARE(unfold);
DECLARE(unfold_backward);
DECLARE(fsq);
DECLARE(fsq_backward);
DECLARE(charbonnier);

// The axis of a matrix that a product sums over: the one that runs down its rows or along them.
typedef enum { SUMMED_DOWN, SUMMED_ALONG } Summed;

// `count` by `depth` operands, of which `depth` is the summed axis.
typedef struct {
    const Operand *data;
    size_t stride;
    Summed summed;
    int depth, count;
} Slab;

enum { MOST_SLAB_DEPTH = 192 * STEP_DEPTH };

// Lays it out as a tile's factor `b`: [steps_of(depth)][width][PAIR], padded with zeros. `width` is
// a multiple of 16.
void TUNED(pack_slab)(Operand *to, int width, Slab slab);

// Element `at` and those after it, as far as `left` go, in float32 or operands. The rest are zeros.
INLINE VecF numbers_load(const void *from, Format format, size_t at, size_t left)
{
    VecF part = {0};
    const void *first = (const char *)from + at * format_size(format);
    if (__builtin_expect(left < LANES, 0))
        first = memcpy(&part, first, left * format_size(format));
    return format == FORMAT_F32 ? vec_load(first) : operands_load(first);
}

INLINE void numbers_store(void *to, Format format, size_t at, size_t left, VecF v)
{
    VecF part;
    void *first = (char *)to + at * format_size(format);
    void *whole = __builtin_expect(left < LANES, 0) ? &part : first;
    if (format == FORMAT_F32)
        vec_store(whole, v);
    else
        operands_store(whole, v);
    if (whole != first)
        memcpy(first, whole, left * format_size(format));
}

#define FILL(member) .member = TUNED(train_##member)

// These are plain C already, so the plain reference takes their portable build.
#define UNTUNED_TRAINING                                                                      \
    FILL(embed_backward), FILL(unfold), FILL(unfold_backward), FILL(fsq), FILL(fsq_backward), \
        FILL(charbonnier), .mlp_up = stepwise_mlp_up, .mlp_up_backward = stepwise_mlp_up_backward
