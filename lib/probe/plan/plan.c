#include "lib/probe/plan/plan.h"

#include "lib/probe/edit/inpaint.h"
#include "lib/probe/plan/imagine.h"
#include "lib/probe/plan/search.h"
#include "lib/record/columns.h"

// The search would otherwise find wherever the model wrongly thinks that the ground drags an
// object.
static const float DOUBT = 0.25F; // pixels of cost for each pixel between a poke and the point

typedef struct {
    Imagination imagination;
    const psi_plan_params *settings;
    Arena *arena;
    size_t frame_codes;
    Point target; // in the model's square
    int steps;

    // A search starts from this state, whose frame all its candidates share.
    ImaginedState state;
    const CacheNode *frame;
} Planning;

psi_plan_params psi_plan_defaults(void)
{
    return (psi_plan_params){.candidates = 32, .rounds = 4, .length = 10};
}

static uint16_t *encode_picture_codes(const Planning *planning, Picture picture)
{
    Quantizer *rgb = planning->imagination.prober->rgb;
    const float *image = framing_resample(planning->arena, planning->imagination.framing, picture);
    uint16_t *codes = ARENA_NEW(planning->arena, uint16_t, planning->frame_codes);
    return image && codes && quantizer_encode_given(rgb, image, NULL, codes) == 0 ? codes : NULL;
}

static int find_goal_picture(const psi_plan_params *settings, const Record *record, Picture *goal)
{
    const Array *frames = record_frames(record);
    if (settings->goal_frame >= frames->shape[0])
        return FAIL("there is no frame %d: the %s has %d", settings->goal_frame,
                    record_ends_clip(record) ? "clip" : "clip's first part", frames->shape[0]);
    *goal = picture_of(frames, settings->goal_frame);
    if (!settings->goal_from)
        return 0;
    const Array *picture = record_array(record, settings->goal_from, U8, SHAPE(ANY, ANY, 3));
    NEED(picture);
    if (picture->shape[0] != goal->height || picture->shape[1] != goal->width)
        return FAIL("the goal is %d by %d pixels, but the frames are %d by %d", picture->shape[1],
                    picture->shape[0], goal->width, goal->height);
    goal->data = picture->data;
    return 0;
}

static int set_goal(Planning *planning, const Record *record, Picture first)
{
    const psi_plan_params *settings = planning->settings;
    planning->steps = settings->steps ? settings->steps : 1;
    if (!settings->point) {
        Picture goal;
        TRY(find_goal_picture(settings, record, &goal));
        NEED(planning->imagination.goal = encode_picture_codes(planning, goal));
        return 0;
    }
    Point point = {settings->point[0], settings->point[1]},
          target = {settings->target[0], settings->target[1]};
    TRY(picture_check_point(first, point));
    TRY(picture_check_point(first, target));
    planning->state.point = view_apply(planning->imagination.framing.view, point);
    planning->target = view_apply(planning->imagination.framing.view, target);
    double needed =
        ceil(point_distance(planning->state.point, planning->target) / settings->length);
    if (!settings->steps && !settings->vector)
        planning->steps = (int)fmin(fmax(needed, 1), MOST_FRAMES - 1);
    return 0;
}

static int start(Planning *planning, const Prober *prober, const Record *record)
{
    const psi_plan_params *settings = planning->settings;
    const Array *frames = record_frames(record);
    NEED(frames);
    Picture first = picture_of(frames, 0);
    Imagination *imagination = &planning->imagination;
    *imagination = (Imagination){prober, NULL, POKE_CONTROLS,
                                 framing_of_whole(first, config_side(prober->config)),
                                 (float)settings->length};
    if (settings->vector) {
        NEED(imagination->vector = tokenizer_get(prober->tokenizer, settings->vector, ANY));
        if (imagination->vector->modality->kind != KIND_VECTOR)
            return FAIL("the model's '%s' is no vector", settings->vector);
        imagination->controls = imagination->vector->modality->codes;
    }
    if ((!settings->vector || settings->point) && prober_needs(prober, "flow") < 0)
        return FAIL_IN("pokes, and a point's target, take flow tokens");
    planning->frame_codes = (size_t)config_patches(prober->config) * prober->rgb->modality->codes;
    NEED(planning->state.frame = encode_picture_codes(planning, first));
    return set_goal(planning, record, first);
}

// Of one step each.
static int rate_approaches(void *context, const float *candidates, int count, float *costs)
{
    const Planning *planning = context;
    for (int i = 0; i < count; i++, candidates += planning->imagination.controls) {
        ImaginedState state = planning->state;
        TRY(imagine_step(&planning->imagination, planning->frame, candidates, false, &state));
        Point poked = planning->imagination.vector
                          ? planning->state.point
                          : imagined_poke(&planning->imagination, planning->state, candidates).at;
        costs[i] = point_distance(state.point, planning->target) +
                   DOUBT * point_distance(poked, planning->state.point);
    }
    return 0;
}

static int rate_plan(const Planning *planning, const float *controls, uint16_t *scratch,
                     float *cost)
{
    const Imagination *imagination = &planning->imagination;
    ImaginedState state = {scratch};
    const CacheNode *frame = planning->frame;
    for (int step = 1; step < planning->steps; step++, controls += imagination->controls) {
        TRY(imagine_step(imagination, frame, controls, true, &state));
        NEED(frame = imagine_frame(imagination, state));
    }
    return imagine_goal(imagination, frame, controls, state, cost);
}

static int rate_plans(void *context, const float *candidates, int count, float *costs)
{
    const Planning *planning = context;
    Engine *engine = planning->imagination.prober->engine;
    SCRATCH(arena);
    uint16_t *scratch = ARENA_NEW(&arena, uint16_t, planning->frame_codes);
    NEED(scratch);
    size_t mark = engine_mark(engine),
           size = (size_t)planning->steps * planning->imagination.controls;
    for (int i = 0; i < count; i++) {
        TRY(rate_plan(planning, candidates + i * size, scratch, &costs[i]));
        engine_rewind(engine, mark);
    }
    return 0;
}

static int add_controls(const Planning *planning, Record *record, int step, const float *controls)
{
    const Imagination *imagination = &planning->imagination;
    const Quantizer *vector = imagination->vector;
    FieldName name = field_name("plan", vector ? vector->modality->name : "arrows", -1);
    if (!step)
        NEED(vector ? record_add_array(record, name.text, F32,
                                       SHAPE(planning->steps, imagination->controls))
                    : record_add_array(record, name.text, F32,
                                       SHAPE(planning->steps, 1, POKE_CONTROLS)));
    float *row =
        (float *)record_find(record, name.text)->array.data + (size_t)step * imagination->controls;
    if (vector) {
        imagined_action(imagination, controls, row);
        return columns_set(record, name.text, vector->config->taught.columns[vector->index]);
    }
    Poke poke = imagined_poke(imagination, planning->state, controls);
    View back = view_inverse(imagination->framing.view);
    *(Poke *)row = (Poke){view_apply(back, poke.at), view_move(back, poke.move)};
    return 0;
}

static int draw_frame(const Planning *planning, uint8_t *frame)
{
    Framing framing = planning->imagination.framing;
    size_t values = (size_t)framing.height * framing.width * 3;
    SCRATCH(arena);
    float *image = arena_alloc(&arena, (size_t)framing.side * framing.side, sizeof(float[3]));
    float *full = ARENA_NEW(&arena, float, values);
    NEED(image && full);
    TRY(quantizer_decode(planning->imagination.prober->rgb, planning->state.frame, image));
    TRY(resample((Picture){image, F32, framing.side, framing.side, 3}, view_inverse(framing.view),
                 full, framing.height, framing.width));
    levels_to_bytes(frame, full, values);
    return 0;
}

// A picture rates only the last step, so all steps are sought together, before the first. The
// distance to a target rates every step, so each is sought in its turn, and no candidate needs a
// frame.
static int search_from(Planning *planning, int step, Random random, float *controls, float *cost)
{
    const Imagination *imagination = &planning->imagination;
    CrossEntropySearch search = {imagination->controls, planning->settings->candidates,
                                 planning->settings->rounds, rate_approaches, planning};
    if (imagination->goal) {
        search.size *= planning->steps;
        search.evaluate = rate_plans;
    }
    return imagination->goal && step
               ? 0
               : cross_entropy_minimise(&search, random_branch(random, step), controls, cost);
}

int plan_record(const Prober *prober, const psi_plan_params *settings, uint64_t seed,
                Record *record)
{
    SCRATCH(arena);
    Planning planning = {.settings = settings, &arena};
    TRY(start(&planning, prober, record));
    const Imagination *imagination = &planning.imagination;
    Framing framing = imagination->framing;
    inpaint_clear_record(record);
    record_remove_family(record, "plan");
    float *controls = ARENA_NEW(&arena, float, (size_t)planning.steps * imagination->controls),
          cost = 0;
    uint8_t *futures = record_add_array(record, "futures", U8,
                                        SHAPE(1, planning.steps, framing.height, framing.width, 3));
    NEED(controls && futures);
    size_t mark = engine_mark(prober->engine);
    for (int step = 0; step < planning.steps; step++, controls += imagination->controls) {
        NEED(planning.frame = imagine_frame(imagination, planning.state));
        TRY(search_from(&planning, step, random_for(seed, record_key(record)), controls, &cost));
        TRY(add_controls(&planning, record, step, controls));
        TRY(imagine_step(imagination, planning.frame, controls, true, &planning.state));
        engine_rewind(prober->engine, mark);
        TRY(draw_frame(&planning, futures + (size_t)step * framing.height * framing.width * 3));
    }
    if (!imagination->goal)
        cost = point_distance(planning.state.point, planning.target) / framing.view.scale.x;
    return record_set(record, "plan.cost", FLOAT_VALUE(cost));
}
