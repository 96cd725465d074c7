// Temporary files, in $TMPDIR or else the system's folder for them.
#pragma once

#include "lib/base/arena.h"

// Makes an empty one and returns its descriptor. The caller unlinks `path`.
MUST_CHECK int temporary_open(Arena *arena, const char **path);
