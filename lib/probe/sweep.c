#include "lib/probe/sweep.h"

#include <string.h>

static void end_clip(Sweep *sweep)
{
    sweep->methods->end(sweep);
    arena_free(&sweep->arena);
    sweep->key = NULL;
}

void sweep_free(Sweep *sweep)
{
    end_clip(sweep);
    stack_free(&sweep->waiting);
    stack_free(&sweep->finished);
}

int sweep_finish(const Sweep *sweep)
{
    return sweep->key ? FAIL("clip '%s' ends before its last part", sweep->key) : 0;
}

static int start_clip(Sweep *sweep, Record *record, Picture first)
{
    TRY(sweep_finish(sweep));
    sweep->height = first.height;
    sweep->width = first.width;
    sweep->start = 0;
    TRY(sweep->latest = sweep->methods->begin(sweep, record));
    NEED(sweep->key = arena_printf(&sweep->arena, "%s", record_key(record)));
    return 0;
}

static int check_part(const Sweep *sweep, const Record *record, Picture first)
{
    if (!sweep->key || strcmp(sweep->key, record_key(record)) != 0 ||
        record_int(record, "start", 0) != sweep->start)
        return FAIL("this part of a clip does not follow the one before it");
    if (first.height != sweep->height || first.width != sweep->width)
        return FAIL("the picture changes size within the clip");
    return 0;
}

// From the step's frame to its part's end or start. Returns the frame at which it stops.
static int run_through(Sweep *sweep, SweepStep step)
{
    const Array *frames = record_frames(step.part);
    NEED(frames);
    int by = step.direction == FORWARDS ? 1 : -1;
    step.times = frames->shape[0];
    for (; step.time >= 0 && step.time < step.times; step.time += by, step.frame += by) {
        step.picture = picture_of(frames, step.time);
        TRY(sweep->methods->visit(sweep, &step));
        step.seen = false;
    }
    return step.frame - by;
}

// From the latest frame, which is `time` in this part, to the clip's first.
static int run_backwards(Sweep *sweep, Record *part, int time)
{
    int frame = run_through(sweep, (SweepStep){BACKWARDS, sweep->latest, .part = part, time});
    TRY(frame);
    SCOPED(record_clear) Record earlier = EMPTY_RECORD;
    int got = 0;
    while ((got = stack_pop(&sweep->waiting, &earlier)) > 0) {
        int last = record_frames(&earlier)->shape[0] - 1;
        TRY(frame =
                run_through(sweep, (SweepStep){BACKWARDS, frame, true, .part = &earlier, last}));
        TRY(stack_push(&sweep->finished, &earlier));
    }
    return got;
}

int sweep_take(Sweep *sweep, Record *record)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    Picture first = picture_of(frames, 0);
    bool continues = record_continues_clip(record);
    TRY(continues ? check_part(sweep, record, first) : start_clip(sweep, record, first));
    int start = sweep->start, times = frames->shape[0];
    TRY(sweep->methods->prepare(sweep, record, times, start + times));
    TRY(sweep->start = run_through(sweep, (SweepStep){FORWARDS, start, continues, .part = record}));
    if (sweep->latest >= start + times)
        return stack_push(&sweep->waiting, record) < 0 ? -1 : 1;
    if (sweep->latest > start)
        TRY(run_backwards(sweep, record, sweep->latest - start));
    if (record_ends_clip(record))
        end_clip(sweep);
    return 0;
}

int sweep_give(Sweep *sweep, Record *record)
{
    return stack_pop(&sweep->finished, record);
}
