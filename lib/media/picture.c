#include "lib/media/picture.h"

#include "lib/media/sources.h"
#include "lib/media/still.h"

#include <fcntl.h>
#include <libavutil/intreadwrite.h>
#include <libswscale/swscale.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// An animated PNG, or anything in MP4's container, of which libvips would take one frame.
static bool may_be_video(const uint8_t *bytes, size_t size)
{
    // In bytes. FRAMING is what a PNG's chunk takes beside its data.
    enum { SIGNATURE = 8, TYPE_AT = 4, TYPE = 4, FRAMING = 12 };
    if (size < FRAMING || !memcmp(bytes + TYPE_AT, "ftyp", TYPE))
        return true;
    if (memcmp(bytes, "\x89PNG", TYPE) != 0)
        return false;
    for (size_t at = SIGNATURE; at + FRAMING <= size; at += (size_t)AV_RB32(bytes + at) + FRAMING)
        if (!memcmp(bytes + at + TYPE_AT, "acTL", TYPE))
            return true;
    return false;
}

int picture_read(const char *path, Arena *arena, Array *picture)
{
    struct stat status;
    if (!path_names_picture(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL_ERRNO("cannot be opened");
    size_t size = status.st_size;
    uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return FAIL_ERRNO("cannot be read");
    int got =
        may_be_video(bytes, size) ? 0 : still_decode(bytes, size, STILL_SHOWN, arena, picture);
    munmap(bytes, size);
    return got;
}

int picture_scale(const Array *picture, Size size, uint8_t *rgb)
{
    enum { PLANES = 4 };
    Size own = {picture->shape[1], picture->shape[0]};
    if (size_equal(own, size)) {
        memcpy(rgb, picture->data, array_bytes(picture));
        return 0;
    }
    // swscale may write a little past the last row, as it may read.
    SCRATCH(arena);
    size_t bytes = (size_t)size.height * size.width * 3;
    uint8_t *scaled = arena_alloc(&arena, bytes + STILL_PADDING, 1);
    NEED(scaled);
    av_log_set_level(AV_LOG_QUIET);
    struct SwsContext *scaler = sws_getContext(
        own.width, own.height, AV_PIX_FMT_RGB24, size.width, size.height, AV_PIX_FMT_RGB24,
        SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, NULL, NULL, NULL);
    int rows = scaler ? sws_scale(scaler, (const uint8_t *[PLANES]){picture->data},
                                  (int[PLANES]){3 * own.width}, 0, own.height,
                                  (uint8_t *[PLANES]){scaled}, (int[PLANES]){3 * size.width})
                      : 0;
    sws_freeContext(scaler);
    if (rows != size.height)
        return FAIL("cannot be scaled to %dx%d", size.width, size.height);
    memcpy(rgb, scaled, bytes);
    return 0;
}
