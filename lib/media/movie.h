// What FFmpeg reads for lib/media/video.h. Its libraries are slow to load, so they lie in a
// plug-in, lib/media/ffmpeg, which the first video loads.
#pragma once

#include "lib/media/video.h"

typedef struct Movie Movie;

// The plug-in's one export. Each call is as that of a Video, but leaves its cause in `error_text`.
typedef struct {
    Movie *(*open)(const char *path, int threads, bool find_cuts);
    double (*duration)(const Movie *movie);
    int (*next)(Movie *movie, FrameInfo *info);
    int (*draw)(Movie *movie, Size size, uint8_t *rgb);
    void (*close)(Movie *movie);
    const char *(*error_text)(void);
} MoviePlugin;
