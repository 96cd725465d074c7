// Completes a record's prompt, and reports what was drawn and how sure the model was.
#pragma once

#include "lib/prompt/prompt.h"

typedef struct {
    double temperature, top_p;
    int top_k;
    int samples;    // for each poke
    int sequential; // negative: all, unless flow alone is asked for, and then none
    int parallel;
    int reveal;
    double certain;
    int frames; // to generate, each from the last
} SampleSettings;

// Adds `sampled.TERM`, `given.TERM`, `entropy.TERM` and `logprob.TERM` for each term that is asked
// for, and `response` and `motion` when flow is.
MUST_CHECK int sample_record(Engine *engine, Tokenizer *tokenizer, const SampleSettings *settings,
                             uint64_t seed, Record *record);
