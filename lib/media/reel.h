// The frames that wait to be written, and their passage into records, part by part.
#pragma once

#include "lib/media/video.h"
#include "lib/stream/record.h"

// Start from a zeroed Reel with the first three members set.
typedef struct {
    int (*emit)(void *context, Record *record);
    void *context;
    double budget; // bytes of frames in a part

    const char *source;
    bool numbered; // whether the key ends in the first frame's index
    Size size;
    int count;
    uint8_t *pixels;  // [count,height,width,3]
    double *times;    // [count]
    int64_t *indices; // [count], within the source
    size_t pixels_capacity, times_capacity, indices_capacity;
    int64_t start;       // of the first frame held, within its clip: 0 until a part is written
    int64_t first_index; // of the clip's first frame, within the source
} Reel;

// Draws the video's current frame at the reel's size, after the frames held.
MUST_CHECK int reel_add(Reel *reel, Video *video, double time, int64_t index);
// Forgets up to `count` of the oldest frames.
void reel_drop(Reel *reel, int count);
bool reel_fills_part(const Reel *reel);
// Writes the frames held as a part that more will follow, and keeps the last for the next part.
MUST_CHECK int reel_write_part(Reel *reel);
// Writes the frames held as the rest of the clip, in as many parts as it takes, and keeps them.
MUST_CHECK int reel_write_rest(Reel *reel);
void reel_free(Reel *reel);
