// The distribution of each asked patch's first code, given what the prompt gives before it. Nothing
// is drawn, so no asked patch sees another.
#pragma once

#include "lib/prompt/prompt.h"
#include "lib/psi.h"

bool distribution_is_asked(const psi_sample_params *settings);
// Adds `probabilities.TERM`, `likeliest.TERM` and `divergence.TERM`, as the settings ask.
MUST_CHECK int distribution_record(Engine *engine, Tokenizer *tokenizer,
                                   const psi_sample_params *settings, Record *record);
