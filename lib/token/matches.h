// Matches: features of a pair of frames that need no weights. Each patch gets a cost volume, which
// says how well the pixels about its centre fit the second frame at each nearby shift. A small
// model that reads these takes one token for a patch of both frames, where RGB codes take ten.
#pragma once

#include "lib/image/view.h"
#include "lib/model/config.h"

// Two frames as the model's square shows them.
typedef struct {
    float *images[2]; // [side][side][3]; only the shown patches are read
    Box shown[2];
} ShownPair;

// Sets those of `codes`, [grid][grid][MATCH_CHANNELS], that are of frame 0's shown patches.
MUST_CHECK int matches_encode(const Config *config, const ShownPair *pair, int8_t *codes);
