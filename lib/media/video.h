// Reads a video or a picture frame by frame, as a player shows it. Errors do not name the file.
#pragma once

#include "lib/base/arena.h"
#include "lib/image/size.h"

#include <stdint.h>

typedef struct {
    Size size;       // as displayed
    double time;     // seconds from the first frame; always rising
    double duration; // a guess at how long it is shown; 0 for a picture file
    bool cut;        // begins a new shot
} FrameInfo;

typedef struct Video Video;

// "-" is standard input. 0 threads means one for each CPU. Cuts are marked only if `find_cuts`.
Video *video_open(const char *path, int threads, bool find_cuts);
// The seconds that its file claims to last, or 0.
double video_duration(const Video *video);
// Moves to the next frame. 1 for a frame, 0 at the file's proper end, -1 on failure.
MUST_CHECK int video_next(Video *video, FrameInfo *info);
// Draws that frame at any size into `rgb`, u8 [height,width,3]. Frames not drawn cost less.
MUST_CHECK int video_draw(Video *video, Size size, uint8_t *rgb);
void video_close(Video **video);
