// Reads and scales a picture's file without FFmpeg's demuxers, codecs and filters, which take far
// longer to load than a photograph does to decode. Errors do not name the file.
#pragma once

#include "lib/image/size.h"
#include "lib/stream/value.h"

// 1 with the picture as a viewer shows it, u8 [H,W,3], in `arena`. 0 for what is FFmpeg's to read:
// anything but a regular file that is named as a picture, and in one of still_decode's formats.
MUST_CHECK int picture_read(const char *path, Arena *arena, Array *picture);
// Fills `rgb`, u8 [size.height,size.width,3], as it would be for a video's frame.
MUST_CHECK int picture_scale(const Array *picture, Size size, uint8_t *rgb);
