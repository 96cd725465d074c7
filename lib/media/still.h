// Decodes still pictures with libvips. That library is slow to load, so it lies in a plug-in,
// lib/media/vips, which the first picture loads. Errors do not name the file.
#pragma once

#include "lib/stream/value.h"

#include <inttypes.h>

static inline int picture_check_size(int64_t width, int64_t height)
{
    if (width <= LIMIT_SIDE && height <= LIMIT_SIDE)
        return 0;
    return FAIL("%" PRId64 "x%" PRId64 " is past the limit of %d pixels a side", width, height,
                LIMIT_SIDE);
}

typedef enum {
    STILL_SHOWN,  // u8 [H,W,3]: upright and in sRGB, as a viewer shows it, without alpha
    STILL_STORED, // [H,W,C] in the file's own dtype: nothing is scaled, turned or converted
} StillForm;

enum { STILL_PADDING = 64 }; // spare bytes after the pixels, since swscale reads past their end

// Takes a whole JPEG, PNG, TIFF, WebP, HEIF, AVIF, JPEG XL or JPEG 2000 file. A palette gives its
// colours in either form. 1 for a picture, whose pixels are in `arena`; 0 for a format that is
// FFmpeg's to decode; -1 on failure.
MUST_CHECK int still_decode(const void *bytes, size_t size, StillForm form, Arena *arena,
                            Array *pixels);

// The plug-in's one export. It has an error text of its own, which it hands over in `cause`.
typedef int StillPlugin(const void *bytes, size_t size, StillForm form, Arena *arena, Array *pixels,
                        const char **cause);
