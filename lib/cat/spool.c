#include "lib/cat/spool.h"

#include <unistd.h>

static int write_at(FILE **file, int64_t offset, const void *bytes, size_t size)
{
    if (!*file)
        NEED(*file = output_temporary());
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(fileno(*file), (const char *)bytes + done, size - done, offset + (off_t)done);
        if (written < 0)
            return FAIL_ERRNO("cannot write a temporary file; TMPDIR names its folder");
        done += written;
    }
    return 0;
}

static int read_at(FILE *file, int64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fileno(file), (char *)bytes + done, size - done, offset + (off_t)done);
        if (got <= 0)
            return FAIL_ERRNO("cannot read a temporary file");
        done += got;
    }
    return 0;
}

int spool_add(Spool *spool, const Packed *packed)
{
    int64_t body = spool->open.end + (int64_t)sizeof packed->size;
    TRY(write_at(&spool->records, spool->open.end, &packed->size, sizeof packed->size));
    TRY(write_at(&spool->records, body, packed->bytes, packed->size));
    spool->open.end = body + (int64_t)packed->size;
    return 0;
}

static int64_t index_place(int64_t clip)
{
    return clip * (int64_t)sizeof(SpoolClip);
}

int spool_end_clip(Spool *spool, bool hold)
{
    SpoolClip *open = &spool->open;
    if (hold)
        TRY(write_at(&spool->index, index_place(spool->clips++), open, sizeof *open));
    open->start = open->end = hold ? open->end : open->start;
    return 0;
}

// A step of the Fisher-Yates shuffle: the last clip fills the place of the one drawn.
int spool_draw(Spool *spool, Random *random)
{
    int64_t drawn = (int64_t)(random_bits(random) % (uint64_t)spool->clips--);
    SpoolClip last;
    TRY(read_at(spool->index, index_place(drawn), &spool->reading, sizeof spool->reading));
    TRY(read_at(spool->index, index_place(spool->clips), &last, sizeof last));
    if (spool->clips == 0)
        spool->open = (SpoolClip){0};
    return write_at(&spool->index, index_place(drawn), &last, sizeof last);
}

int spool_read(Spool *spool, Packed *packed)
{
    SpoolClip *rest = &spool->reading;
    if (rest->start == rest->end)
        return 0;
    int64_t body = rest->start + (int64_t)sizeof packed->size;
    TRY(read_at(spool->records, rest->start, &packed->size, sizeof packed->size));
    TRY(list_reserve(&packed->bytes, &packed->capacity, packed->size, 1));
    TRY(read_at(spool->records, body, packed->bytes, packed->size));
    rest->start = body + (int64_t)packed->size;
    return 1;
}

void spool_close(Spool *spool)
{
    if (spool->records)
        fclose(spool->records);
    if (spool->index)
        fclose(spool->index);
    *spool = (Spool){0};
}
