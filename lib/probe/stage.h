// A stage is one view of a picture in the cache, with the camera held still, ready to be poked.
#pragma once

#include "lib/base/random.h"
#include "lib/prompt/poke.h"
#include "lib/token/patches.h"
#include "lib/token/tokenizer.h"

typedef struct {
    Engine *engine;
    const Quantizer *camera; // NULL for a model without one
    Quantizer *rgb, *flow;
} Prober;

MUST_CHECK int prober_open(Prober *prober, Engine *engine, Tokenizer *tokenizer);

typedef struct {
    Framing framing;
    const Segment *segment;
} Stage;

// The stage lasts until the engine is rewound past it.
MUST_CHECK int stage_set(Stage *stage, const Prober *prober, Picture picture, View view,
                         Random random);
// Applies each poke alone, at a point of the picture and by a move in model pixels, and gives each
// patch's expected flow: responses [count][grid][grid].
MUST_CHECK int stage_poke(const Stage *stage, const Prober *prober, const Poke *pokes, int count,
                          Point *responses);
