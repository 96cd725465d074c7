#include "lib/base/temporary.h"

#include <stdio.h>
#include <stdlib.h>

int temporary_open(Arena *arena, const char **path)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    char *name = arena_printf(arena, "%s/psi-XXXXXX", folder);
    NEED(*path = name);
    int descriptor = mkstemp(name);
    return descriptor < 0 ? FAIL_ERRNO("cannot make a temporary file in %s", folder) : descriptor;
}
