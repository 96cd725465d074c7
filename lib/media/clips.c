#include "lib/media/clips.h"

#include "lib/import/sources.h"
#include "lib/media/reel.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Matroska rounds times to milliseconds, so a frame may seem nearly that much early.
static const double TIME_SLACK = 0.00099;

// Besides -1, for a failure that ends the run, a step's result is one of these.
enum { GO_ON, ENOUGH_CLIPS, BAD_FILE };

// Where the reading of one source stands.
typedef struct {
    int64_t index;         // of the next frame
    double file_time;      // at which the current file begins
    double end_time;       // at which the next one will
    double first_time;     // of the first frame picked
    double wanted_time;    // the earliest of the next frame to pick
    int64_t picked;        // frames so far
    int passing;           // picked frames to leave out before the next clip
    Size shown;            // the displayed size of the frame before
    const char *last_file; // of the frame before
    bool gave_clip, had_bad_file;
} Progress;

typedef struct {
    const ClipPlan *plan;
    const ClipSink *sink;
    Reel reel;
    int64_t clips;
    Progress progress;
} Cutter;

static bool same_size(Size a, Size b)
{
    return a.width == b.width && a.height == b.height;
}

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

static int write_clip(Cutter *cutter)
{
    TRY(reel_write_rest(&cutter->reel));
    cutter->progress.gave_clip = cutter->reel.numbered = true;
    return ++cutter->clips == cutter->plan->count ? ENOUGH_CLIPS : GO_ON;
}

// Ends the clip in hand. One that is short of a fixed length is dropped.
static int break_clip(Cutter *cutter)
{
    int status = cutter->reel.count && !cutter->plan->frames ? write_clip(cutter) : GO_ON;
    cutter->reel.count = cutter->progress.passing = 0;
    return status;
}

// Picks the first frame at or after each multiple of the gap, so that errors do not add up. After
// a pause in the video that could be the very next frame, so half a gap must pass too.
static bool pick(Cutter *cutter, double time)
{
    Progress *progress = &cutter->progress;
    if (time + TIME_SLACK < progress->wanted_time)
        return false;
    if (progress->picked++ == 0)
        progress->first_time = time;
    double gap = cutter->plan->gap;
    if (gap > 0) {
        double gaps = floor((time + TIME_SLACK - progress->first_time) / gap) + 1;
        progress->wanted_time = fmax(progress->first_time + gaps * gap, time + gap / 2);
    }
    return true;
}

static int keep_frame(Cutter *cutter, Video *video, double time, int64_t index)
{
    const ClipPlan *plan = cutter->plan;
    Reel *reel = &cutter->reel;
    if (cutter->progress.passing > 0) {
        cutter->progress.passing--;
        return GO_ON;
    }
    // A part waits for the frame after it: only then is it known not to be the last.
    if (!plan->frames && reel_fills_part(reel))
        TRY(reel_write_part(reel));
    if (reel_add(reel, video, time, index) < 0)
        return BAD_FILE;
    if (reel->count != plan->frames)
        return GO_ON;
    int status = write_clip(cutter);
    int stride = plan->stride ? plan->stride : plan->frames;
    reel_drop(reel, stride);
    cutter->progress.passing = stride - plan->frames;
    return status;
}

// Ends the clip in hand if this frame cannot belong to it.
static int mind_changes(Cutter *cutter, const char *path, const FrameInfo *frame)
{
    const ClipPlan *plan = cutter->plan;
    Progress *progress = &cutter->progress;
    Size size, before = cutter->reel.size;
    if (scaling_apply(plan->scaling, frame->size, &size) < 0)
        return BAD_FILE;
    if (plan->join && progress->last_file && !same_size(size, before))
        return FAIL("%s is %dx%d but %s is %dx%d; --size WxH scales them to one size",
                    shown_name(progress->last_file), before.width, before.height, shown_name(path),
                    size.width, size.height);
    bool resized = !plan->join && !same_size(frame->size, progress->shown);
    int status = resized || frame->cut ? break_clip(cutter) : GO_ON;
    cutter->reel.size = size;
    progress->shown = frame->size;
    progress->last_file = path;
    return status;
}

static int take_frame(Cutter *cutter, Video *video, const char *path, const FrameInfo *frame)
{
    Progress *progress = &cutter->progress;
    double time = progress->file_time + frame->time;
    int64_t index = progress->index++;
    progress->end_time =
        time + (frame->duration > 0 ? frame->duration : 1 / cutter->plan->picture_rate);
    int status = mind_changes(cutter, path, frame);
    return status == GO_ON && pick(cutter, time) ? keep_frame(cutter, video, time, index) : status;
}

static int read_file(Cutter *cutter, const char *path)
{
    const ClipPlan *plan = cutter->plan;
    cutter->progress.file_time = cutter->progress.end_time;
    SCOPED(video_close)
    Video *video = video_open(path, plan->threads, plan->frames > 1 && !plan->span_cuts);
    int status = video ? GO_ON : BAD_FILE;
    while (status == GO_ON) {
        FrameInfo frame;
        int got = video_next(video, &frame);
        if (got <= 0)
            return got < 0 ? BAD_FILE : GO_ON;
        status = take_frame(cutter, video, path, &frame);
    }
    return status;
}

static int skip_input(void *context)
{
    const ClipSink *sink = ((Cutter *)context)->sink;
    return sink->skip(sink->context);
}

// A bad file's frames are taken back, unless some are out already: that clip needs its end.
static int skip_file(Cutter *cutter, const char *path, int64_t first_index)
{
    Reel *reel = &cutter->reel;
    Progress *progress = &cutter->progress;
    while (reel->count && reel->start == 0 &&
           (cutter->plan->frames || reel->indices[reel->count - 1] >= first_index))
        reel->count--;
    if (progress->index == first_index) { // the pictures after it keep their numbers
        progress->index++;
        progress->end_time += 1 / cutter->plan->picture_rate;
    }
    progress->had_bad_file = true;
    error_prefix("%s", shown_name(path));
    return skip_input(cutter);
}

static int read_files(void *context, const Source *source)
{
    Cutter *cutter = context;
    int status = GO_ON;
    for (int i = 0; i < source->file_count && status == GO_ON; i++) {
        int64_t first_index = cutter->progress.index;
        status = read_file(cutter, source->files[i]);
        if (status == BAD_FILE)
            status = skip_file(cutter, source->files[i], first_index);
    }
    return status;
}

static void begin_source(Cutter *cutter, const char *name)
{
    cutter->progress = (Progress){.wanted_time = cutter->plan->start};
    cutter->reel.source = name;
    cutter->reel.numbered = cutter->plan->frames > 0;
}

static int end_source(Cutter *cutter)
{
    const Progress *progress = &cutter->progress;
    const char *name = shown_name(cutter->reel.source);
    int status = break_clip(cutter);
    if (status != GO_ON || progress->gave_clip || progress->had_bad_file || !progress->index)
        return status;
    if (progress->picked == 0)
        error_set("%s: it ends at %.3g s, before --start", name, progress->end_time);
    else if (progress->picked < cutter->plan->frames)
        error_set("%s: too short for a clip of %d frames: it gives %" PRId64, name,
                  cutter->plan->frames, progress->picked);
    else
        error_set("%s: no %d frames in a row without a cut or a change of size", name,
                  cutter->plan->frames);
    return skip_input(cutter);
}

static int read_source(void *cutter, const Source *source)
{
    begin_source(cutter, source->name);
    int status = read_files(cutter, source);
    return status == GO_ON ? end_source(cutter) : status;
}

int clips_cut(const ClipPlan *plan, int count, char **paths, const ClipSink *sink)
{
    Cutter cutter = {plan, sink, {sink->emit, sink->context, plan->budget_mib * (1 << 20)}};
    SourceVisitor visitor = {plan->join ? read_files : read_source, skip_input, &cutter};
    if (plan->join)
        begin_source(&cutter, paths[0]);
    int status = GO_ON;
    for (int i = 0; i < count && status == GO_ON; i++)
        status = sources_walk(paths[i], &visitor);
    if (plan->join && status == GO_ON)
        status = end_source(&cutter);
    reel_free(&cutter.reel);
    return status < 0 ? -1 : 0;
}
