// Rounds weights to int8, with a scale for each row.
#pragma once

#include "kernels/kernels.h"

// `from` is in any format but int8. Sets `integers`, [outputs][inputs], and `scales`, [outputs]; a
// row with a value that is not finite gets such a scale. Either may be NULL.
void weights_round(const Weights *from, int8_t *integers, float *scales);
