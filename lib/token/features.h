// Features: a vector for each patch of the first frame, from the frozen encoder or from the user.
// They are given and never predicted, so their codes are only a compact way to hold them: a signed
// byte for each channel, after the modality's curve. Zero adds nothing to a token.
#pragma once

#include "lib/token/dinov2.h"
#include "lib/token/fields.h"

// Opens the encoder of these features, unless it is open.
MUST_CHECK int features_open_encoder(Dinov2 *encoder, const Quantizer *features);
// Sets `codes`, [grid][grid][channels], from what the model's square shows of a picture. Patches
// that show none of it stay zero.
MUST_CHECK int features_of_picture(Dinov2 *encoder, const Quantizer *features, Picture picture,
                                   View view, int8_t *codes);
// The same from the user's own features, whose cells cover the framing's picture evenly.
MUST_CHECK int features_of_cells(const Quantizer *features, Picture cells, Framing framing,
                                 int8_t *codes);
