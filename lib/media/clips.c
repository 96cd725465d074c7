#include "lib/media/clips.h"

#include "lib/base/random.h"
#include "lib/media/reel.h"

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
    double wanted_time;       // the earliest of the next frame to pick
    int64_t picked;           // frames so far
    int passing;              // picked frames to leave out before the next clip
    Size shown;               // the displayed size of the frame before
    char last_file[PATH_MAX]; // of the frame before, when files are joined
    bool gave_clip, had_bad_file;
} Progress;

struct Cutter {
    const ClipPlan *plan;
    const ClipSink *sink;
    Arena arena;
    Reel reel;
    Progress progress;
};

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

static int write_clip(Cutter *cutter)
{
    int status = reel_write_rest(&cutter->reel);
    cutter->progress.gave_clip = cutter->reel.numbered = true;
    return status;
}

// Ends the clip in hand. One that is short of a fixed length is dropped.
static int break_clip(Cutter *cutter)
{
    int status = cutter->reel.count && !cutter->plan->frames ? write_clip(cutter) : GO_ON;
    cutter->reel.count = cutter->progress.passing = 0;
    return status;
}

// Wants the first frame at or after each multiple of the gap, so that errors do not add up. After
// a pause in the video that could be the very next frame, so half a gap must pass too.
static void want_next(Progress *progress, double time)
{
    double gap = progress->gap;
    double gaps = gap > 0 ? floor((time + TIME_SLACK - progress->first_time) / gap) + 1 : 0;
    progress->wanted_time = fmax(progress->first_time + gaps * gap, time + gap / 2);
}

// Draws the gap of the frames that follow this one.
static void draw_gap(Cutter *cutter, double time, int64_t index)
{
    const ClipPlan *plan = cutter->plan;
    if (plan->max_gap <= plan->gap)
        return;
    Random random = random_branch(random_for(plan->seed, cutter->reel.key), index);
    cutter->progress.gap = plan->gap + (plan->max_gap - plan->gap) * random_uniform(&random);
    cutter->progress.first_time = time;
    want_next(&cutter->progress, time);
}

static bool pick(Cutter *cutter, double time)
{
    Progress *progress = &cutter->progress;
    if (time + TIME_SLACK < progress->wanted_time)
        return false;
    if (progress->picked++ == 0)
        progress->first_time = time;
    want_next(progress, time);
    return true;
}

static int write_fixed_clip(Cutter *cutter)
{
    const ClipPlan *plan = cutter->plan;
    int status = write_clip(cutter);
    int stride = plan->stride ? plan->stride : plan->frames;
    reel_drop(&cutter->reel, stride);
    cutter->progress.passing = stride - plan->frames;
    return status;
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
    int status = !plan->frames && reel_fills_part(reel) ? reel_write_part(reel) : GO_ON;
    if (status != GO_ON)
        return status;
    if (reel_draw(reel, video) < 0)
        return BAD_FILE;
    TRY(reel_add(reel, time, index));
    if (reel->count == 1 || reel->count == plan->frames)
        draw_gap(cutter, time, index);
    return reel->count == plan->frames ? write_fixed_clip(cutter) : GO_ON;
}

// Ends the clip in hand if this frame cannot belong to it.
static int mind_changes(Cutter *cutter, const char *path, const FrameInfo *frame)
{
    const ClipPlan *plan = cutter->plan;
    Progress *progress = &cutter->progress;
    Size size, before = cutter->reel.size;
    if (scaling_apply(plan->scaling, frame->size, &size) < 0)
        return BAD_FILE;
    if (*progress->last_file && !size_equal(size, before))
        return FAIL("%s is %dx%d but %s is %dx%d; --size WxH scales them to one size",
                    shown_name(progress->last_file), before.width, before.height, shown_name(path),
                    size.width, size.height);
    bool resized = !plan->join && !size_equal(frame->size, progress->shown);
    int status = resized || frame->cut ? break_clip(cutter) : GO_ON;
    bool mixed = *progress->last_file && !size_equal(frame->size, cutter->reel.shown);
    cutter->reel.size = size;
    cutter->reel.shown = mixed ? (Size){0} : frame->size;
    progress->shown = frame->size;
    if (plan->join)
        snprintf(progress->last_file, sizeof progress->last_file, "%s", path);
    return status;
}

static int take_frame(Cutter *cutter, Video *video, const char *path, const FrameInfo *frame)
{
    Progress *progress = &cutter->progress;
    double time = progress->time = progress->file_time + frame->time;
    int64_t index = progress->index++;
    progress->end_time =
        time + (frame->duration > 0 ? frame->duration : 1 / cutter->plan->picture_rate);
    int status = mind_changes(cutter, path, frame);
    return status == GO_ON && pick(cutter, time) ? keep_frame(cutter, video, time, index) : status;
}

static double file_start(Cutter *cutter, const char *path)
{
    const Progress *progress = &cutter->progress;
    double taken = cutter->plan->timed_names ? path_unix_time(path) : 0;
    if (progress->index == 0)
        cutter->reel.clock = taken;
    double time = taken - cutter->reel.clock;
    return cutter->reel.clock && time > progress->time ? time : progress->end_time;
}

static int read_file(Cutter *cutter, const char *path)
{
    const ClipPlan *plan = cutter->plan;
    cutter->progress.file_time = file_start(cutter, path);
    SCOPED(video_close)
    Video *video = video_open(path, plan->threads, plan->frames > 1 && !plan->span_cuts);
    int status = video ? GO_ON : BAD_FILE;
    while (status == GO_ON) {
        if (cutter->sink->enough && *cutter->sink->enough)
            return ENOUGH_CLIPS;
        FrameInfo frame;
        int got = video_next(video, &frame);
        if (got <= 0)
            return got < 0 ? BAD_FILE : GO_ON;
        status = take_frame(cutter, video, path, &frame);
    }
    return status;
}

static int skip_input(const Cutter *cutter)
{
    return cutter->sink->skip(cutter->sink->context);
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

int cutter_read(Cutter *cutter, const Source *source)
{
    int status = GO_ON;
    for (int i = 0; i < source->file_count && status == GO_ON; i++) {
        int64_t first_index = cutter->progress.index;
        status = read_file(cutter, source->files[i]);
        if (status == BAD_FILE)
            status = skip_file(cutter, source->files[i], first_index);
    }
    return status;
}

int cutter_finish(Cutter *cutter)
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

Cutter *cutter_open(const ClipPlan *plan, const ClipSink *sink, const char *source, const char *key)
{
    Cutter *cutter = malloc(sizeof *cutter);
    if (!cutter) {
        error_set("out of memory");
        return NULL;
    }
    *cutter = (Cutter){plan, sink, .progress = {.gap = plan->gap, .wanted_time = plan->start}};
    cutter->reel = (Reel){sink->emit,
                          sink->context,
                          plan->budget_mib * (1 << 20),
                          plan->frames,
                          arena_printf(&cutter->arena, "%s", source),
                          arena_printf(&cutter->arena, "%s", key),
                          .numbered = plan->frames > 0};
    if (!cutter->reel.source || !cutter->reel.key)
        cutter_close(&cutter);
    return cutter;
}

void cutter_close(Cutter **cutter)
{
    if (!*cutter)
        return;
    reel_free(&(*cutter)->reel);
    arena_free(&(*cutter)->arena);
    free(*cutter);
    *cutter = NULL;
}

int clips_cut(const ClipPlan *plan, const ClipSink *sink, const Source *source, const char *key)
{
    SCOPED(cutter_close) Cutter *cutter = cutter_open(plan, sink, source->name, key);
    NEED(cutter);
    int status = cutter_read(cutter, source);
    return status == GO_ON ? cutter_finish(cutter) : status;
}
