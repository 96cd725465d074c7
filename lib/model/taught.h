// What a transformer was taught: noting it during training, and refusing what lies outside it.
//
// A term is a modality at one time, such as rgb1. A question asks for one term after some others.
// It was taught if that term has been predicted after each of those, and without each that it
// lacks. The record so stays small however many layouts there were. psi-model(5) is its format.
#pragma once

#include "lib/model/model.h"
#include "lib/model/token.h"

static inline void term_set_add(TermSet *set, Token token)
{
    set->times[token.modality] |= 1U << token.time;
}

// Whether the token carries its patch's features, after those terms.
static inline bool features_are_carried(const Config *config, Token token, const TermSet *before)
{
    const Modality *features = config_features(config);
    return features && before->times[features - config->modalities] && !token.time &&
           modality_has_patches(&config->modalities[token.modality]);
}

// The record of a transformer that has yet to learn anything.
void taught_clear(Taught *taught);
bool taught_is_blank(const Taught *taught);
// Whether it has predicted the modality, or anything after it.
bool taught_knows(const Taught *taught, int modality);
// Whether a prompt that is free to leave the modality out should give it.
bool taught_takes(const Config *config, int modality);

// Adds a training sequence, in which the codes that have a weight are predicted.
void taught_note(Taught *taught, const Model *model, const Token *tokens, const float *weights,
                 int count);
void taught_merge(Taught *taught, const Taught *other);

// Fails unless the model has learned to predict the token's term after just these terms.
MUST_CHECK int taught_check_question(const Config *config, Token token, const TermSet *before);
// Fails if the token gives a vector's value, or a flow, of a size that the model never saw.
MUST_CHECK int taught_check_token(const Model *model, Token token);
// The same for value `index` of a vector, before it is encoded.
MUST_CHECK int taught_check_value(const Config *config, const Modality *modality, int index,
                                  double value);

// Sets config->taught once the modalities are read. Without `json`, as in files from before there
// was a record, the model is taken to know whatever its modalities do not rule out.
MUST_CHECK int taught_parse(Config *config, const json_t *json);
// The caller owns the result.
json_t *taught_json(const Config *config);
