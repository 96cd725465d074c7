// Examples: sequences for training. Each is a window of a clip in a layout drawn from a mix, with
// its patches in a fresh order and a weight for the loss of every code.
#pragma once

#include "lib/base/random.h"
#include "lib/prompt/layout.h"

typedef struct {
    const char *mix; // as mix_parse reads it; NULL for one that suits what each record holds
    int frames;      // at most, in that default mix
    double first_code_weight, first_frame_weight;
} LayoutMix;

// clang-format off
#define WEIGHT_OPTIONS(s)                                                                         \
    {"first-code-weight", OPTION_FLOAT, &(s)->first_code_weight, "W", "2",                        \
     "weight in the loss of a patch's first code; its others have 1", 0, 1000},                   \
    {"first-frame-weight", OPTION_FLOAT, &(s)->first_frame_weight, "W", "0.1",                    \
     "factor on the weights of frame 0 where other terms follow", 0, 1000}
// clang-format on

// How many windows a record gives: one from each frame at which a layout fits, and that for
// each future if its flow has several. It is an error if
// there are none, unless the record is the short end of a long clip.
MUST_CHECK int example_windows(const LayoutMix *mixing, const Record *clip);
// Sets `sequence`, `sequence.modalities`, `sequence.weights` and `quantizers` in `example`; and
// where the layout asks, `sequence.isolated` and `codes.features`, whose elements stay the clip's.
MUST_CHECK int example_draw(const LayoutMix *mixing, const Record *clip, int window, Random random,
                            Record *example);
// Gives an example a key of its own, and the clip's source and settings, for a place in a stream.
MUST_CHECK int example_name(const Record *clip, int window, int draw, Record *example);
