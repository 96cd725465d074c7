// How unlikely the model finds what a prompt gives.
#pragma once

#include "lib/prompt/prompt.h"
#include "lib/psi.h"

// Adds `surprise.TERM` and `given.TERM` for each given term that the model has learned to predict
// there. Asked patches are passed over.
MUST_CHECK int surprise_record(Engine *engine, Tokenizer *tokenizer,
                               const psi_sample_params *settings, Record *record);
// The nats of each of some given groups of one term, where each sees only `parent`.
MUST_CHECK int surprise_isolated(Engine *engine, const CacheNode *parent, const Group *groups, int count,
                                 float *nats);
