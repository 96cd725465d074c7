// A record's arrays to codes, and back.
#pragma once

#include "lib/token/fields.h"

// All of a model's quantizers, each opened when it is first wanted. Set `model` in a zeroed one.
typedef struct {
    const Model *model;
    Quantizer quantizers[MOST_MODALITIES];
    bool clip_has_futures; // of the clip that was last decoded
} Tokenizer;

// The quantizer of a modality that must have so many channels (0 for a vector), unless that is ANY.
Quantizer *tokenizer_get(Tokenizer *tokenizer, const char *modality, int channels);
void tokenizer_close(Tokenizer *tokenizer);

// Encodes `frames`, and the flow, camera and pokes where the record has them. With `flow_field`
// NULL the flow is the field `flow`, if there is one.
MUST_CHECK int tokenizer_encode(Tokenizer *tokenizer, Record *record, const char *flow_field);
// The part of that which acts on psi-poke's fields, once the frames have their codes.
MUST_CHECK int tokenizer_intervene(Tokenizer *tokenizer, Record *record, Picture picture,
                                   View view);
// Decodes sampled codes to `futures` and `futures.flow`; if there are none, the record's own codes
// to `frames` and `flow`.
MUST_CHECK int tokenizer_decode(Tokenizer *tokenizer, Record *record);
