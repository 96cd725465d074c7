// The training operations that this folder builds for each instruction set; kernels/train.h
// describes them.
#pragma once

#include "kernels/cpu/vector/tuned.h"
#include "kernels/train.h"

#define DECLARE(member) __typeof__(*((Training *)0)->member) TUNED(train_##member)

DECLARE(product);
DECLARE(blend);
DECLARE(sum_squares);
DECLARE(adamw);
DECLARE(gelu);
DECLARE(gelu_backward);
DECLARE(embed_backward);
DECLARE(norm_backward);
DECLARE(rotate);
DECLARE(rotate_backward);
DECLARE(attend);
DECLARE(attend_backward);
DECLARE(cross_entropy);
DECLARE(unfold);
DECLARE(unfold_backward);
DECLARE(fsq);
DECLARE(fsq_backward);
DECLARE(charbonnier);

#define FILL(member) .member = TUNED(train_##member)

// These are plain C already, so the plain twin takes their portable build.
#define UNTUNED_TRAINING                                                                      \
    FILL(embed_backward), FILL(unfold), FILL(unfold_backward), FILL(fsq), FILL(fsq_backward), \
        FILL(charbonnier)
