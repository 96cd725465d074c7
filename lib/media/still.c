#include "lib/media/still.h"

#include "lib/base/installed.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

// A short number from a TIFF's first directory, or 0.
static unsigned tiff_tag(const uint8_t *bytes, size_t size, unsigned tag)
{
    enum { HEAD_BYTES = 8, DIRECTORY_AT = 4, ENTRY_BYTES = 12, VALUE_AT = 8 };
    bool big = size >= HEAD_BYTES && !memcmp(bytes, "MM\0*", DIRECTORY_AT);
    if (!big && (size < HEAD_BYTES || memcmp(bytes, "II*\0", DIRECTORY_AT) != 0))
        return 0;
    size_t first = (big ? AV_RB32(bytes + DIRECTORY_AT) : AV_RL32(bytes + DIRECTORY_AT));
    // Entries follow their count, and are sorted by tag.
    for (size_t at = first + sizeof(uint16_t); at + ENTRY_BYTES <= size; at += ENTRY_BYTES) {
        unsigned found = big ? AV_RB16(bytes + at) : AV_RL16(bytes + at);
        const uint8_t *value = bytes + at + VALUE_AT;
        if (found >= tag)
            return found > tag ? 0 : big ? AV_RB16(value) : AV_RL16(value);
    }
    return 0;
}

// ffmpeg(1) saves a video's frames so. libvips 8.14 takes them for RGB, and gives no sign of it.
static bool is_plain_ycbcr_tiff(const void *bytes, size_t size)
{
    enum { COMPRESSION_TAG = 259, PHOTOMETRIC_TAG = 262, JPEG = 7, YCBCR = 6 };
    return tiff_tag(bytes, size, PHOTOMETRIC_TAG) == YCBCR &&
           tiff_tag(bytes, size, COMPRESSION_TAG) != JPEG;
}

int still_decode(const void *bytes, size_t size, StillForm form, Arena *arena, Array *pixels)
{
    enum { TILE_WIDTH_TAG = 322 };
    if (is_plain_ycbcr_tiff(bytes, size))
        return tiff_tag(bytes, size, TILE_WIDTH_TAG) ? FAIL("a tiled YCbCr TIFF: save it as RGB")
                                                     : 0;
    StillPlugin *decode = installed_symbol("lib/psi/libpsi-vips.so", "psi_vips_decode");
    if (!decode)
        return FAIL_IN("pictures need libvips");
    const char *cause = NULL;
    int got = decode(bytes, size, form, arena, pixels, &cause);
    return got < 0 ? FAIL("%s", cause) : got;
}
