// How unlikely the model finds what a prompt gives.
#pragma once

#include "lib/prompt/prompt.h"
#include "lib/psi.h"

// Adds `surprise.TERM` and `given.TERM` for each given term that the model has learned to predict
// there. Asked patches are passed over.
MUST_CHECK int surprise_record(Engine *engine, Tokenizer *tokenizer,
                               const psi_sample_params *settings, Record *record);
