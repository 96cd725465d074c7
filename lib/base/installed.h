// Finds psi's own files, such as its plug-ins and the starter model.
#pragma once

#include "lib/base/arena.h"

// A path below the prefix that this tool or libpsi is installed in, or built in.
char *installed_path(Arena *arena, const char *relative);
// Gives what the plug-in at such a path exports under that name. The first call loads it, for good.
void *installed_symbol(const char *plugin, const char *name);
