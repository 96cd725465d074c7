// Decoding all but rgb and flow. These are readings of the scene, and not futures of it, so a
// grid's samples are averaged into the field of its name, as are those of the object at a point.
#pragma once

#include "lib/token/tokenizer.h"

// Returns whether an added modality had any.
MUST_CHECK int recover_sampled(Tokenizer *tokenizer, Record *record, Framing framing);
// The record's own grids and lists.
MUST_CHECK int recover_own(Tokenizer *tokenizer, Record *record, Framing framing);
