#include "lib/base/installed.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// The file that this code was loaded from: a tool, libpsi or a plug-in. It is resolved on loading,
// since the loader's name for it may be relative to a folder that the program will leave.
static char own_file[PATH_MAX];

__attribute__((constructor)) static void find_own_file(void)
{
    Dl_info info;
    struct link_map *map = NULL;
    if (!dladdr1(own_file, &info, (void **)&map, RTLD_DL_LINKMAP) ||
        !realpath(*map->l_name ? map->l_name : "/proc/self/exe", own_file))
        *own_file = 0;
}

char *installed_path(Arena *arena, const char *relative)
{
    if (!*own_file) {
        error_set("cannot find the folder that psi is installed in");
        return NULL;
    }
    char *file = arena_printf(arena, "%s", own_file);
    if (!file)
        return NULL;
    char *folder = dirname(file);
    if (!strcmp(basename(folder), "psi")) // plug-ins lie in lib/psi
        folder = dirname(folder);
    return arena_printf(arena, "%s/%s", dirname(folder), relative);
}

void *installed_symbol(const char *plugin, const char *name)
{
    SCRATCH(arena);
    const char *path = installed_path(&arena, plugin);
    if (!path)
        return NULL;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol)
        error_set("%s", dlerror());
    return symbol;
}
