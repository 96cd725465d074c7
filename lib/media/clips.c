#include "lib/media/clips.h"

#include "lib/base/random.h"
#include "lib/media/buffer.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Matroska rounds times to milliseconds, so a frame may seem nearly that much early.
static const double TIME_SLACK = 0.00099;

// A step's result may also be this.
enum { BAD_FILE = ENOUGH_CLIPS + 1 };

// Where the reading of one source stands.
typedef struct {
    int64_t index;    // of the next frame
    double time;      // of the frame before
    double file_time; // at which the current file begins
    double end_time;  // at which the next one will
    double gap;
    double first_time;        // of the frame from which gaps are counted
    double next_pick_time;    // the earliest of the next frame to pick
    int64_t picked;           // frames so far
    int to_skip;              // picked frames to leave out before the next clip
    Size shown;               // the displayed size of the frame before
    char last_file[PATH_MAX]; // of the frame before, when files are joined
    bool gave_clip, had_bad_file;
} ReadPosition;

struct ClipSplitter {
    const DecodeParams *params;
    const ClipSink *sink;
    Arena arena;
    FrameBuffer buffer;
    ReadPosition position;
};

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

static int write_clip(ClipSplitter *splitter)
{
    int status = frame_buffer_write_rest(&splitter->buffer);
    splitter->position.gave_clip = splitter->buffer.numbered = true;
    return status;
}

// Ends the current clip. One that is short of a fixed length is dropped.
static int break_clip(ClipSplitter *splitter)
{
    int status =
        splitter->buffer.count && !splitter->params->frames ? write_clip(splitter) : MORE_CLIPS;
    splitter->buffer.count = splitter->position.to_skip = 0;
    return status;
}

// Picks the first frame at or after each multiple of the gap, so that errors do not add up. After
// a pause in the video that could be the very next frame, so half a gap must pass too.
static void schedule_next_pick(ReadPosition *position, double time)
{
    double gap = position->gap;
    double gaps = gap > 0 ? floor((time + TIME_SLACK - position->first_time) / gap) + 1 : 0;
    position->next_pick_time = fmax(position->first_time + gaps * gap, time + gap / 2);
}

// Draws the gap of the frames that follow this one.
static void draw_gap(ClipSplitter *splitter, double time, int64_t index)
{
    const DecodeParams *params = splitter->params;
    if (params->max_gap <= params->gap)
        return;
    Random random = random_branch(random_for(params->seed, splitter->buffer.key), index);
    splitter->position.gap =
        params->gap + (params->max_gap - params->gap) * random_uniform(&random);
    splitter->position.first_time = time;
    schedule_next_pick(&splitter->position, time);
}

static bool pick(ClipSplitter *splitter, double time)
{
    ReadPosition *position = &splitter->position;
    if (time + TIME_SLACK < position->next_pick_time)
        return false;
    if (position->picked++ == 0)
        position->first_time = time;
    schedule_next_pick(position, time);
    return true;
}

static int write_fixed_clip(ClipSplitter *splitter)
{
    const DecodeParams *params = splitter->params;
    int status = write_clip(splitter);
    int stride = params->stride ? params->stride : params->frames;
    frame_buffer_drop(&splitter->buffer, stride);
    splitter->position.to_skip = stride - params->frames;
    return status;
}

static int keep_frame(ClipSplitter *splitter, Video *video, double time, int64_t index)
{
    const DecodeParams *params = splitter->params;
    FrameBuffer *buffer = &splitter->buffer;
    if (splitter->position.to_skip > 0) {
        splitter->position.to_skip--;
        return MORE_CLIPS;
    }
    // A part waits for the frame after it: only then is it known not to be the last.
    int status = !params->frames && frame_buffer_fills_part(buffer)
                     ? frame_buffer_write_part(buffer)
                     : MORE_CLIPS;
    if (status != MORE_CLIPS)
        return status;
    if (frame_buffer_draw(buffer, video) < 0)
        return BAD_FILE;
    TRY(frame_buffer_add(buffer, time, index));
    if (buffer->count == 1 || buffer->count == params->frames)
        draw_gap(splitter, time, index);
    return buffer->count == params->frames ? write_fixed_clip(splitter) : MORE_CLIPS;
}

// Ends the current clip if this frame cannot belong to it.
static int end_clip_on_change(ClipSplitter *splitter, const char *path, const FrameInfo *frame)
{
    const DecodeParams *params = splitter->params;
    ReadPosition *position = &splitter->position;
    Size size, before = splitter->buffer.size;
    if (scaling_apply(params->scaling, frame->size, &size) < 0)
        return BAD_FILE;
    if (*position->last_file && !size_equal(size, before))
        return FAIL("%s is %dx%d but %s is %dx%d; --size WxH scales them to one size",
                    shown_name(position->last_file), before.width, before.height, shown_name(path),
                    size.width, size.height);
    bool resized = !params->join && !size_equal(frame->size, position->shown);
    int status = resized || frame->cut ? break_clip(splitter) : MORE_CLIPS;
    bool mixed = *position->last_file && !size_equal(frame->size, splitter->buffer.shown);
    splitter->buffer.size = size;
    splitter->buffer.shown = mixed ? (Size){0} : frame->size;
    position->shown = frame->size;
    if (params->join)
        snprintf(position->last_file, sizeof position->last_file, "%s", path);
    return status;
}

static int take_frame(ClipSplitter *splitter, Video *video, const char *path,
                      const FrameInfo *frame)
{
    ReadPosition *position = &splitter->position;
    double time = position->time = position->file_time + frame->time;
    int64_t index = position->index++;
    position->end_time =
        time + (frame->duration > 0 ? frame->duration : 1 / splitter->params->picture_rate);
    int status = end_clip_on_change(splitter, path, frame);
    return status == MORE_CLIPS && pick(splitter, time) ? keep_frame(splitter, video, time, index)
                                                        : status;
}

static double file_start(ClipSplitter *splitter, const char *path)
{
    const ReadPosition *position = &splitter->position;
    double taken = splitter->params->rate_given ? 0 : path_unix_time(path);
    if (position->index == 0)
        splitter->buffer.clock = taken;
    double time = taken - splitter->buffer.clock;
    return splitter->buffer.clock && time > position->time ? time : position->end_time;
}

static int read_file(ClipSplitter *splitter, const char *path)
{
    const DecodeParams *params = splitter->params;
    splitter->position.file_time = file_start(splitter, path);
    SCOPED(video_close)
    Video *video = video_open(path, params->threads, params->frames > 1 && !params->span_cuts);
    int status = video ? MORE_CLIPS : BAD_FILE;
    double duration = video ? video_duration(video) : 0;
    splitter->buffer.duration = duration > 0 ? splitter->position.file_time + duration : 0;
    while (status == MORE_CLIPS) {
        if (splitter->sink->enough && *splitter->sink->enough)
            return ENOUGH_CLIPS;
        FrameInfo frame;
        int got = video_next(video, &frame);
        if (got <= 0)
            return got < 0 ? BAD_FILE : MORE_CLIPS;
        status = take_frame(splitter, video, path, &frame);
    }
    return status;
}

static int skip_input(const ClipSplitter *splitter)
{
    return splitter->sink->skip(splitter->sink->context);
}

// A bad file's frames are taken back, unless some are out already: that clip needs its end.
static int skip_file(ClipSplitter *splitter, const char *path, int64_t first_index)
{
    FrameBuffer *buffer = &splitter->buffer;
    ReadPosition *position = &splitter->position;
    while (buffer->count && buffer->start == 0 &&
           (splitter->params->frames || buffer->indices[buffer->count - 1] >= first_index))
        buffer->count--;
    if (position->index == first_index) { // the pictures after it keep their numbers
        position->index++;
        position->end_time += 1 / splitter->params->picture_rate;
    }
    position->had_bad_file = true;
    error_prefix("%s", shown_name(path));
    return skip_input(splitter);
}

int splitter_read(ClipSplitter *splitter, const Source *source)
{
    int status = MORE_CLIPS;
    for (int i = 0; i < source->file_count && status == MORE_CLIPS; i++) {
        int64_t first_index = splitter->position.index;
        TRY(frame_buffer_note_file(&splitter->buffer, source->files[i]));
        status = read_file(splitter, source->files[i]);
        if (status == BAD_FILE)
            status = skip_file(splitter, source->files[i], first_index);
    }
    return status;
}

int splitter_finish(ClipSplitter *splitter)
{
    const ReadPosition *position = &splitter->position;
    const char *name = shown_name(splitter->buffer.source);
    int status = break_clip(splitter);
    if (status != MORE_CLIPS || position->gave_clip || position->had_bad_file || !position->index)
        return status;
    if (position->picked == 0)
        error_set("%s: it ends at %.3g s, before --start", name, position->end_time);
    else if (position->picked < splitter->params->frames)
        error_set("%s: too short for a clip of %d frames: it gives %" PRId64, name,
                  splitter->params->frames, position->picked);
    else
        error_set("%s: no %d frames in a row without a cut or a change of size", name,
                  splitter->params->frames);
    return skip_input(splitter);
}

ClipSplitter *splitter_open(const DecodeParams *params, const ClipSink *sink, const char *source,
                            const char *key)
{
    ClipSplitter *splitter = allocate_zeroed(sizeof *splitter);
    if (!splitter)
        return NULL;
    *splitter = (ClipSplitter){params, sink,
                               .position = {.gap = params->gap, .next_pick_time = params->start}};
    splitter->buffer = (FrameBuffer){sink->emit,
                                     sink->context,
                                     params->budget_mib * (1 << 20),
                                     params->frames,
                                     arena_printf(&splitter->arena, "%s", source),
                                     arena_printf(&splitter->arena, "%s", key),
                                     .numbered = params->frames > 0};
    if (!splitter->buffer.source || !splitter->buffer.key)
        splitter_close(&splitter);
    return splitter;
}

void splitter_close(ClipSplitter **splitter)
{
    if (!*splitter)
        return;
    frame_buffer_free(&(*splitter)->buffer);
    arena_free(&(*splitter)->arena);
    free(*splitter);
    *splitter = NULL;
}

int clips_decode(const DecodeParams *params, const ClipSink *sink, const Source *source,
                 const char *key)
{
    SCOPED(splitter_close) ClipSplitter *splitter = splitter_open(params, sink, source->name, key);
    NEED(splitter);
    int status = splitter_read(splitter, source);
    return status == MORE_CLIPS ? splitter_finish(splitter) : status;
}
