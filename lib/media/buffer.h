// Holds decoded frames until they fill a record, and writes a long clip in parts.
#pragma once

#include "lib/base/temporary.h"
#include "lib/media/video.h"
#include "lib/stream/record.h"

// Start from a zeroed FrameBuffer with the first group set.
typedef struct {
    int (*emit)(void *context, Record *record); // any result but 0 ends the writing, and is its own
    void *context;
    double budget; // bytes of frames in a part
    int length;    // of each clip, or 0. A clip of fixed length is written only once it is whole.
    const char *source, *key;

    bool numbered;   // whether the key ends in the first frame's index
    double clock;    // the Unix time of the source's first frame, or 0
    double duration; // of the source, as far as its files state it, or 0
    Size size;       // of the frames held
    Size shown;      // of the same before scaling, or 0 where joined files differ
    int count;
    uint8_t *pixels;  // [count,height,width,3], or a part of them while they lie in `spill`
    double *times;    // [count]
    int64_t *indices; // [count], within the source
    size_t pixels_capacity, times_capacity, indices_capacity;
    Temporary spill;     // a ring of `length` frames, when they are more than a part
    int oldest;          // its first frame's place
    int64_t start;       // of the first frame held, within its clip: 0 until a part is written
    int64_t first_index; // of the clip's first frame, within the source
    char *joined;        // the other files that were opened since the last record, a line each
    size_t joined_size, joined_capacity;
} FrameBuffer;

// Notes a file that is joined to the source, so that no later tool writes over it.
MUST_CHECK int frame_buffer_note_file(FrameBuffer *buffer, const char *path);

// Draws the video's current frame at the buffer's size. A failure here is the video's.
MUST_CHECK int frame_buffer_draw(FrameBuffer *buffer, Video *video);
// Puts that frame after those held.
MUST_CHECK int frame_buffer_add(FrameBuffer *buffer, double time, int64_t index);
// Forgets up to `count` of the oldest frames.
void frame_buffer_drop(FrameBuffer *buffer, int count);
bool frame_buffer_fills_part(const FrameBuffer *buffer);
// Writes the frames held as a part that more will follow, and keeps the last for the next part.
MUST_CHECK int frame_buffer_write_part(FrameBuffer *buffer);
// Writes the frames held as the rest of the clip, in as many parts as it takes, and keeps them.
MUST_CHECK int frame_buffer_write_rest(FrameBuffer *buffer);
void frame_buffer_free(FrameBuffer *buffer);
