// A batch of rows on its way through the model.
#pragma once

#include "lib/engine/state.h"

// Past the last layer's keys and values nothing reads a token unless it is answered, so the pass
// then narrows to those that are. It has no padding, since back ends compare its bytes.
typedef struct {
    const Engine *engine;
    PassRows all, answered;
    const float *embeddings;
    const int32_t *terms, *kept; // each row's embeddings; the answered rows
    LayerWork work;
    void *answers;
} Pass;

// Fills in a pass whose `all.count` is set, and sends the back end what it will read. It reorders
// the rows.
MUST_CHECK int pass_prepare(Pass *pass, Engine *engine, QueuedToken *rows);
