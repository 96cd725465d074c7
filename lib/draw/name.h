// Output names with the placeholders {n}, {key} and {frame}. All else in a name is literal.
#pragma once

#include "lib/base/output.h"

#include <stdint.h>

typedef struct {
    const char *pattern; // NULL is standard output
    int64_t clips;       // how many have been named
    char *key;           // of the current one, made safe
    void *taken;         // a search tree of the names given out
    char *path;          // of the file last opened
} Namer;

bool name_has_frame(const char *pattern);
bool name_has_placeholder(const char *pattern);

// Moves to the next clip. Fails if it would take the name of an earlier one.
MUST_CHECK int namer_next_clip(Namer *namer, const char *key);
// Opens the file for a frame of the current clip, and makes the folders that placeholders need.
MUST_CHECK int namer_open(Namer *namer, int64_t frame, Output *output);
void namer_free(Namer *namer);
