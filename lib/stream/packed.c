#include "lib/stream/stream.h"

#include <stdlib.h>
#include <string.h>

// No packer comes near this. Empty zstd blocks could, without ever filling a record.
static const size_t MOST_BYTES = (size_t)2 * LIMIT_RECORD_BYTES;

int packed_append(Packed *packed, const void *bytes, size_t size)
{
    if (!size)
        return 0;
    if (packed->size + size > MOST_BYTES)
        return FAIL("a record is past the limit of %d MiB", LIMIT_RECORD_BYTES >> 20);
    TRY(list_reserve(&packed->bytes, &packed->capacity, packed->size + size, 1));
    memcpy(packed->bytes + packed->size, bytes, size);
    packed->size += size;
    return 0;
}

void packed_free(Packed *packed)
{
    free(packed->bytes);
    *packed = (Packed){0};
}
