// Prompts: a record's codes laid out as a sequence of patches, some given and some asked for.
#pragma once

#include "lib/prompt/layout.h"
#include "lib/prompt/source.h"

// Adds `sequence` and its companions, with each term's patches in an order drawn from the seed and
// the record's key.
MUST_CHECK int sequence_build(const Layout *layout, uint64_t seed, Record *record);
// Makes that prompt ask for the object at each of the record's `points`, in place of a whole list.
MUST_CHECK int sequence_point(const Layout *layout, Record *record);
