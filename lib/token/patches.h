// Patches of the model's square, and feeding them to the engine.
#pragma once

#include "lib/engine/engine.h"
#include "lib/image/view.h"
#include "lib/token/quantizer.h"

// The patch that holds a point of the model's square, or the nearest one.
int patch_at(const Config *config, Point point);
Point patch_centre(const Config *config, int patch);

// A new segment under `parent` with the listed patches and their codes, [count][codes].
Segment *patches_branch(Engine *engine, const Segment *parent, const Quantizer *quantizer, int time,
                        const int *patches, const uint16_t *codes, int count);
// The same for patches that it first encodes from an image.
Segment *patches_show(Engine *engine, const Segment *parent, Quantizer *quantizer, int time,
                      const float *image, const int *patches, int count);
// Asks for the first code of each, and returns as engine_ask does.
MUST_CHECK int patches_ask(Engine *engine, const Segment *parent, const Quantizer *quantizer,
                           int time, const int *patches, int count);
