// Variants of a prompt: other records, such as edits of the same clip, laid out in the same way.
#pragma once

#include "lib/prompt/layout.h"
#include "lib/stream/stream.h"

// Start from a zeroed one.
typedef struct {
    Record *records; // with their codes alone
    size_t count, capacity;
    int64_t prompts; // that they have been added to
    bool unmatched;  // the first of those took them all, whatever their keys
} VariantSet;

// Reads the first part of each clip of a stream.
MUST_CHECK int variants_read(VariantSet *set, const char *path, Losses *losses);
// Adds `sequence.variants` to a record that has its prompt: those with its key or, if it is the
// only record and none has, all.
MUST_CHECK int variants_add(VariantSet *set, const Layout *layout, uint64_t seed, Record *record);
void variants_free(VariantSet *set);
