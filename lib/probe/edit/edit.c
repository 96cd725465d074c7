#include "lib/probe/edit/edit.h"

#include <string.h>

psi_edit_params psi_edit_defaults(void)
{
    return (psi_edit_params){.samples = 1, .inpainting = inpainting_defaults()};
}

// One sample of the edited frame and of those after it.
typedef struct {
    const Prober *prober;
    const psi_edit_params *settings;
    Picture *frames; // the clip's up to the one to edit, with room for the future's
    uint8_t *futures;
    Point *flows;
    size_t pixels;
} EditSample;

static int make_frame(const EditSample *sample, int step, FrameHistory history,
                      const Displacement *moves, Random random)
{
    uint8_t *next = sample->futures + step * sample->pixels * 3;
    memcpy(sample->flows + step * sample->pixels, moves->flow, sample->pixels * sizeof(Point));
    TRY(inpaint(sample->prober, &sample->settings->inpainting, history, moves, random, next));
    sample->frames[sample->settings->frame + step] =
        (Picture){next, U8, moves->height, moves->width, 3};
    return 0;
}

// The edited frame takes its original's place in the clip, and the future follows from there.
static int draw_sample(const EditSample *sample, Picture original, const Displacement *edit,
                       Random random)
{
    TRY(make_frame(sample, 0, (FrameHistory){&original, 1}, edit, random_branch(random, 0)));
    for (int step = 1; step <= sample->settings->future; step++) {
        SCRATCH(arena);
        FrameHistory history = {sample->frames, sample->settings->frame + step};
        Random own = random_branch(random, step);
        Displacement moves;
        TRY(displacement_start(&moves, &arena, edit->height, edit->width));
        TRY(predict_flow(sample->prober, &sample->settings->inpainting, history,
                         random_branch(own, 0), &moves));
        TRY(make_frame(sample, step, history, &moves, random_branch(own, 1)));
    }
    return 0;
}

int edit_record(const Prober *seeing, const Prober *drawing, const psi_edit_params *settings,
                uint64_t seed, Record *record)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    if (settings->frame >= frames->shape[0])
        return FAIL("there is no frame %d: the %s has %d", settings->frame,
                    record_ends_clip(record) ? "clip" : "clip's first part", frames->shape[0]);
    SCRATCH(arena);
    Displacement moves;
    TRY(edit_plan(seeing, settings, seed, record, &arena, &moves));
    TRY(inpaint_prepare(&settings->inpainting, &moves));
    int samples = settings->samples, steps = 1 + settings->future;
    inpaint_clear_record(record);
    EditSample sample = {drawing, settings, .pixels = (size_t)moves.height * moves.width};
    NEED(sample.frames = ARENA_NEW(&arena, Picture, settings->frame + steps));
    NEED(sample.flows = record_add_array(record, "futures.flow", F32,
                                         SHAPE(samples, steps, moves.height, moves.width, 2)));
    NEED(sample.futures = record_add_array(record, "futures", U8,
                                           SHAPE(samples, steps, moves.height, moves.width, 3)));
    for (int t = 0; t < settings->frame; t++)
        sample.frames[t] = picture_of(frames, t);
    for (int n = 0; n < samples; n++) {
        TRY(draw_sample(&sample, picture_of(frames, settings->frame), &moves,
                        random_branch(random_for(seed, record_key(record)), n)));
        sample.futures += steps * sample.pixels * 3;
        sample.flows += steps * sample.pixels;
    }
    return 0;
}
