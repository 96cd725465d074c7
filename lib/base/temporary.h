// Temporary files, in $TMPDIR or else the system's folder for them.
#pragma once

#include "lib/base/arena.h"

#include <stdint.h>

// Makes an empty one and returns its descriptor. The caller unlinks `path`.
MUST_CHECK int temporary_open(Arena *arena, const char **path);

// A nameless one, made by the first write. Start from a zeroed Temporary.
typedef struct {
    int descriptor;
    bool made;
} Temporary;

MUST_CHECK int temporary_write(Temporary *file, int64_t offset, const void *bytes, size_t size);
MUST_CHECK int temporary_read(const Temporary *file, int64_t offset, void *bytes, size_t size);
// Gives back the disk space after the first `size` bytes.
MUST_CHECK int temporary_shorten(const Temporary *file, int64_t size);
void temporary_close(Temporary *file);
