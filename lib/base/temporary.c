#include "lib/base/temporary.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int temporary_open(Arena *arena, const char **path)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    char *name = arena_printf(arena, "%s/psi-XXXXXX", folder);
    NEED(*path = name);
    int descriptor = mkstemp(name);
    return descriptor < 0 ? FAIL_ERRNO("cannot make a temporary file in %s", folder) : descriptor;
}

static int make_nameless(Temporary *file)
{
    SCRATCH(arena);
    const char *path = NULL;
    TRY(file->descriptor = temporary_open(&arena, &path));
    unlink(path);
    file->made = true;
    return 0;
}

int temporary_write(Temporary *file, int64_t offset, const void *bytes, size_t size)
{
    if (!file->made)
        TRY(make_nameless(file));
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file->descriptor, (const char *)bytes + done, size - done, offset + (off_t)done);
        if (written < 0)
            return FAIL_ERRNO("cannot write a temporary file; TMPDIR names their folder");
        done += written;
    }
    return 0;
}

int temporary_read(const Temporary *file, int64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(file->descriptor, (char *)bytes + done, size - done, offset + (off_t)done);
        if (got <= 0)
            return FAIL_ERRNO("cannot read a temporary file");
        done += got;
    }
    return 0;
}

int temporary_shorten(const Temporary *file, int64_t size)
{
    return ftruncate(file->descriptor, size) < 0 ? FAIL_ERRNO("cannot shorten a temporary file")
                                                 : 0;
}

void temporary_close(Temporary *file)
{
    if (file->made)
        close(file->descriptor);
    *file = (Temporary){0};
}
