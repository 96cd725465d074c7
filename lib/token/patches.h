// Patches of the model's square, and feeding them to the engine.
#pragma once

#include "lib/engine/engine.h"
#include "lib/token/fields.h"

// The patch that holds a point of the model's square, or the nearest one.
int patch_at(const Config *config, Point point);
Point patch_centre(const Config *config, int patch);
// The patches that show any of the picture.
Box patches_shown(const Config *config, Framing framing);

typedef struct {
    int count;
    int *patches;
    const uint16_t *codes; // [count][codes]
} PatchList;

// A new node under `parent` with those patches.
CacheNode *patches_branch(Engine *engine, const CacheNode *parent, const Quantizer *quantizer,
                          int time, PatchList list);
// Asks for the first code of each, and returns as engine_ask does.
MUST_CHECK int patches_ask(Engine *engine, const CacheNode *parent, const Quantizer *quantizer,
                           int time, const int *patches, int count);

// The top left, top right, bottom left or bottom right patch.
enum { CORNERS = 4 };
int corner_patch(const Config *config, int corner);
// The length of a poke, in the model's pixels: `asked`, or if that is 0, the model's own.
double poke_length(const Config *config, double asked);
