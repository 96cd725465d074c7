// Finds psi's own files, such as its plug-ins and the starter model.
#pragma once

#include "lib/base/arena.h"

// A path below the prefix that this tool or libpsi is installed in, or built in.
char *installed_path(Arena *arena, const char *relative);
// Loads the plug-in at such a path, for good, and gives what it exports under that name.
void *installed_symbol(const char *plugin, const char *name);
