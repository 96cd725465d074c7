// Prompts: a record's codes laid out as a sequence of patches, some given and some asked for.
#pragma once

#include "lib/prompt/layout.h"
#include "lib/prompt/source.h"

// Adds `sequence` and its companions, with each term's patches in an order drawn from the seed and
// the record's key.
MUST_CHECK int sequence_build(const Layout *layout, uint64_t seed, Record *record);
