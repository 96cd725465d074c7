// A record's arrays to codes, and back.
#pragma once

#include "lib/token/features.h"

// All of a model's quantizers, each opened when it is first wanted. Set `model` in a zeroed one.
typedef struct {
    const Model *model;
    Quantizer quantizers[MOST_MODALITIES];
    Dinov2 encoder;
    bool clip_has_futures; // of the clip that was last decoded
    size_t clamped_poses;  // recorded ones that were past the range, and took the nearest codes
} Tokenizer;

// The quantizer of a modality that must have so many channels (0 for a vector), unless that is ANY.
Quantizer *tokenizer_get(Tokenizer *tokenizer, const char *modality, int channels);
// The same, if the record says that it made its codes of that modality.
Quantizer *tokenizer_for_codes(Tokenizer *tokenizer, const Record *record, const char *modality,
                               int channels);
void tokenizer_close(Tokenizer *tokenizer);

// The field that each of the model's modalities is taken from, or NULL for the one of its own name,
// if the record has that.
typedef struct {
    const char *fields[MOST_MODALITIES];
} Origins;

MUST_CHECK int origins_set(Origins *origins, const Config *config, const char *modality,
                           const char *field);

// Encodes `frames`, and the pokes and the other modalities that the record has. With `codes_only`
// it then drops the pictures and masks.
MUST_CHECK int tokenizer_encode(Tokenizer *tokenizer, Record *record, const Origins *origins,
                                bool codes_only);
// The part of that which acts on psi-poke's fields, once the frames have their codes.
MUST_CHECK int tokenizer_intervene(Tokenizer *tokenizer, Record *record, Picture picture,
                                   View view);
// Decodes sampled codes to `futures`, `futures.flow` and the fields of added modalities; if there
// are none, the record's own codes to the fields that they came from.
MUST_CHECK int tokenizer_decode(Tokenizer *tokenizer, Record *record);
