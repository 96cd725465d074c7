// The quantizer without nets. A patch's one code states its mean, after the modality's curve, in
// even steps from -NET_REACH up. The channels share the code's digits equally, and zero has a step
// of its own.
#pragma once

#include "lib/model/config.h"

// The code of a patch [patch][patch][channels], in the modality's own units; -1 if it holds NaN.
// Where rounding is by chance, patches of one value are rounded apart by their `place`.
int means_encode(const Config *config, const Modality *modality, const float *patch, int place);
// What a code stands for, [channels].
void means_decode(const Config *config, const Modality *modality, int code, float *mean);
// The same for a grid of one channel, where the code may lie between whole ones.
float means_value(const Config *config, const Modality *modality, float code);
