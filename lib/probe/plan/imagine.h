// One step of a plan in the model's imagination: a poke or an action, and what it leads to.
#pragma once

#include "lib/probe/view.h"

enum { POKE_CONTROLS = 4 }; // x and y, and then the move

typedef struct {
    const Prober *prober;
    const Quantizer *vector; // NULL for pokes
    int controls;            // numbers to a step, each from -1 to 1
    Framing framing;
    float length;         // of the longest poke
    const uint16_t *goal; // a frame's codes, or NULL where a point is to reach a target
} Imagination;

// Where a plan has come to.
typedef struct {
    uint16_t *frame; // [grid][grid][codes]
    Point point;     // in the model's square
} ImaginedState;

// What a step's controls stand for: a poke in the model's square, or the vector's values.
Poke imagined_poke(const Imagination *imagination, ImaginedState state, const float *controls);
void imagined_action(const Imagination *imagination, const float *controls, float *values);

// The state's frame in the cache, until the engine is rewound.
const CacheNode *imagine_frame(const Imagination *imagination, ImaginedState state);
// Each goes on from that frame. The first moves the state's point on and, if asked, replaces its
// frame by the likeliest next one. The second gives the nats of the goal as the next frame.
MUST_CHECK int imagine_step(const Imagination *imagination, const CacheNode *frame,
                            const float *controls, bool draw, ImaginedState *state);
MUST_CHECK int imagine_goal(const Imagination *imagination, const CacheNode *frame,
                            const float *controls, ImaginedState state, float *nats);
