// A file's frames as they are stored. Errors do not name the file.
#pragma once

#include "lib/media/container.h"

#include <libavcodec/avcodec.h>

typedef struct {
    Container container;
    AVCodecContext *codec;
    AVPacket *packet;
    int64_t frames;
} Decoder;

// `decoder` must start zeroed and stay where it is. 0 threads means one for each CPU.
MUST_CHECK int decoder_open(Decoder *decoder, const char *path, int threads);
// 1 for a frame, 0 at the file's proper end, -1 on failure.
MUST_CHECK int decoder_next(Decoder *decoder, AVFrame *frame);
void decoder_close(Decoder *decoder);
