// One view of a picture in the engine's cache, with the camera held still, ready to be poked.
#pragma once

#include "lib/prompt/builder.h"
#include "lib/record/poke.h"
#include "lib/token/patches.h"
#include "lib/token/tokenizer.h"

typedef struct {
    Engine *engine;
    const Config *config;
    Tokenizer *tokenizer;
    // Each is NULL unless the model has it; and the last two, unless it has learned from it.
    Quantizer *rgb, *flow, *camera, *features;
} Prober;

MUST_CHECK int prober_open(Prober *prober, Engine *engine, Tokenizer *tokenizer);
// Fails unless the model has that modality.
MUST_CHECK int prober_needs(const Prober *prober, const char *modality);

// One of a pattern's moves, in the model's pixels.
Point prober_move(const Prober *prober, psi_poke_pattern pattern, int direction);

typedef struct {
    const Prober *prober;
    Picture picture;
    Framing framing;
    Random random;
    const CacheNode *segment;
    Box seen; // the patches of which the model knows anything
} CachedView;

// The view lasts until the engine is rewound past it.
MUST_CHECK int view_cache(CachedView *cached, const Prober *prober, Picture picture, View view,
                          Random random);
// Asks for each patch's first code of a grid at time 0, and summarises them, [grid][grid].
MUST_CHECK int view_ask(const CachedView *cached, Quantizer *grid, Summary *summaries);
// The probability that each patch moves, [grid][grid].
MUST_CHECK int view_motion(const CachedView *cached, float *motion);

typedef struct {
    psi_poke_by by;
    Sampler pace;
    int samples; // for each poke
} PokeMethod;

// Applies each poke of [places][count] alone, at a point of the picture and by a move in model
// pixels. Gives how well each patch follows a place's pokes on average, [places][grid][grid], from
// 0 for not at all to 1.
MUST_CHECK int view_poke(const CachedView *cached, PokeMethod method, const Poke *pokes, int places,
                         int count, float *maps);
