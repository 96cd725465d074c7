#include "lib/probe/plan/imagine.h"

#include "lib/base/statistics.h"

#include <float.h>
#include <string.h>

static const float POKE_REACH = 1;   // patches: how far from the point a poke may land
static const float NATS_A_PATCH = 1; // the cost of finding part of the goal so far out of place

static const Sampler LIKELIEST_AT_ONCE = {{.top_p = 1}};

Poke imagined_poke(const Imagination *imagination, ImaginedState state, const float *controls)
{
    Framing framing = imagination->framing;
    Point place = {controls[0], controls[1]}, move = {controls[2], controls[3]};
    Point at =
        imagination->goal
            ? (Point){(place.x + 1) / 2 * framing.width, (place.y + 1) / 2 * framing.height}
            : view_undo(
                  framing.view,
                  point_plus(state.point,
                             point_times(place, POKE_REACH * imagination->prober->config->patch)));
    at = (Point){fminf(fmaxf(at.x, 0), framing.width), fminf(fmaxf(at.y, 0), framing.height)};
    at = view_apply(framing.view, at);
    // The model sees only the patch, and of the point's own patch the point is surest to be meant.
    const Config *config = imagination->prober->config;
    bool own = !imagination->goal && patch_at(config, at) == patch_at(config, state.point);
    return (Poke){own ? state.point : at,
                  point_times(move, imagination->length / fmaxf(hypotf(move.x, move.y), 1))};
}

// The controls span what the model was taught, within what its codes can state.
void imagined_action(const Imagination *imagination, const float *controls, float *values)
{
    const Quantizer *vector = imagination->vector;
    const Config *config = vector->config;
    for (int i = 0; i < vector->modality->codes; i++) {
        float ends[] = {vector_value(config, vector->modality, i, 1),
                        vector_value(config, vector->modality, i, config->vocabulary - 2)};
        ValueRange taught = config->taught.ranges[vector->index][i];
        float low = fminf(ends[0], ends[1]), high = fmaxf(ends[0], ends[1]);
        if (taught.low <= taught.high) {
            low = fmaxf(low, taught.low);
            high = fminf(high, taught.high);
        }
        values[i] = low + (controls[i] + 1) / 2 * (high - low);
    }
}

// Groups for every patch of a grid at one time: given, or asked for if `codes` is NULL.
static Group *add_grid(Group *next, const Quantizer *grid, int time, const uint16_t *codes, int but)
{
    size_t each = grid->modality->codes;
    for (int patch = 0; patch < config_patches(grid->config); patch++)
        if (patch != but)
            *next++ = group_new(token_pointer(grid->index, time, patch, grid->config->grid),
                                codes ? codes + patch * each : NULL, (int)each);
    return next;
}

static Group *new_groups(const Imagination *imagination, Arena *arena)
{
    return ARENA_NEW(arena, Group, 2 * config_patches(imagination->prober->config) + 2);
}

const CacheNode *imagine_frame(const Imagination *imagination, ImaginedState state)
{
    const Prober *prober = imagination->prober;
    SCRATCH(arena);
    PromptBuilder builder = builder_new(&arena, (Random){0});
    Group *groups = builder.rollout.groups = new_groups(imagination, &arena);
    if (!groups)
        return NULL;
    builder.rollout.count = (int)(add_grid(groups, prober->rgb, 0, state.frame, -1) - groups);
    if (!imagination->vector && builder_camera(&builder, prober->camera, 0, NULL) < 0)
        return NULL;
    return builder_cache(prober->engine, &builder);
}

static int give_controls(const Imagination *imagination, ImaginedState state, const float *controls,
                         Group *given)
{
    const Quantizer *vector = imagination->vector;
    Quantizer *flow = imagination->prober->flow;
    uint16_t codes[MOST_CODES];
    if (vector) {
        float values[MOST_CODES];
        imagined_action(imagination, controls, values);
        quantizer_encode_vector(vector, values, codes);
        *given = group_new((Token){vector->index}, codes, vector->modality->codes);
        return 0;
    }
    Poke poke = imagined_poke(imagination, state, controls);
    TRY(quantizer_encode_flat(flow, (const float[]){poke.move.x, poke.move.y}, codes));
    *given = group_new(
        token_pointer(flow->index, 0, patch_at(flow->config, poke.at), flow->config->grid), codes,
        flow->modality->codes);
    return 0;
}

// Lists the controls, and asks for the flow where a poke or a point needs that: all of it if a
// frame is to follow or the corners are to be held, and else the point's alone. Returns how many
// groups that makes.
static int write_step(const Imagination *imagination, ImaginedState state, const float *controls,
                      bool frame_follows, Group *groups)
{
    Quantizer *flow = imagination->prober->flow;
    TRY(give_controls(imagination, state, controls, groups));
    if (imagination->vector && imagination->goal)
        return 1;
    int poked = imagination->vector ? -1 : token_patch(groups->pointer, flow->config->grid);
    if (frame_follows || flow->config->prompting.still_corners) {
        int count = (int)(add_grid(groups + 1, flow, 0, NULL, poked) - groups);
        return groups_hold_corners(groups, count, flow) < 0 ? -1 : count;
    }
    int patch = patch_at(flow->config, state.point);
    groups[1] = group_new(token_pointer(flow->index, 0, patch, flow->config->grid), NULL, 1);
    return patch == poked ? 1 : 2;
}

static void read_step(const Imagination *imagination, const Rollout *rollout, ImaginedState *state)
{
    const Prober *prober = imagination->prober;
    int own = patch_at(prober->config, state->point);
    for (const Group *group = rollout->groups; group < rollout->groups + rollout->count; group++) {
        size_t patch = token_patch(group->pointer, prober->config->grid);
        if (group->pointer.modality == prober->rgb->index)
            memcpy(state->frame + patch * group->count, group->codes,
                   group->count * sizeof *group->codes);
        if (imagination->goal || group->pointer.modality != prober->flow->index ||
            (int)patch != own)
            continue;
        Summary summary = group->summary;
        if (!group->asked)
            engine_flow_meaning(prober->engine, group->codes[0], summary.mean);
        state->point =
            point_plus(state->point, (Point){summary.mean[MEAN_FLOW_X], summary.mean[MEAN_FLOW_Y]});
    }
}

int imagine_step(const Imagination *imagination, const CacheNode *frame, const float *controls,
                 bool draw, ImaginedState *state)
{
    const Prober *prober = imagination->prober;
    SCRATCH(arena);
    Rollout rollout = {new_groups(imagination, &arena)};
    NEED(rollout.groups);
    TRY(rollout.count = write_step(imagination, *state, controls, draw, rollout.groups));
    if (draw)
        rollout.count = (int)(add_grid(rollout.groups + rollout.count, prober->rgb, 1, NULL, -1) -
                              rollout.groups);
    size_t mark = engine_mark(prober->engine);
    TRY(rollouts_complete(prober->engine, frame, &rollout, 1, LIKELIEST_AT_ONCE));
    engine_rewind(prober->engine, mark);
    read_step(imagination, &rollout, state);
    return 0;
}

// Each of the goal's patches may be drawn from any patch of the prediction, though less likely from
// a far one. So a near miss costs less than a wide one, which leads the search. Only first codes
// count: they hold a patch's look, and the others its fine detail.
static float goal_nats(const Imagination *imagination, const float *chances)
{
    const Config *config = imagination->prober->config;
    size_t each = imagination->prober->rgb->modality->codes;
    double nats = 0;
    for (int i = 0, grid = config->grid; i < grid * grid; i++) {
        float chance = FLT_MIN, total = 0;
        for (size_t from = 0; from < (size_t)grid * grid; from++) {
            float apart = point_distance(pixel_place(i, grid), pixel_place((int)from, grid));
            float weight = expf(-NATS_A_PATCH * apart);
            chance += weight * chances[from * config->vocabulary + imagination->goal[i * each]];
            total += weight;
        }
        nats -= logf(chance / total);
    }
    return (float)nats;
}

int imagine_goal(const Imagination *imagination, const CacheNode *frame, const float *controls,
                 ImaginedState state, float *nats)
{
    const Prober *prober = imagination->prober;
    Engine *engine = prober->engine;
    size_t patches = config_patches(prober->config), vocabulary = prober->config->vocabulary;
    SCRATCH(arena);
    Rollout rollout = {new_groups(imagination, &arena)};
    Token *pointers = ARENA_NEW(&arena, Token, patches);
    float *chances = ARENA_NEW(&arena, float, patches *vocabulary);
    NEED(rollout.groups && pointers && chances);
    TRY(rollout.count = write_step(imagination, state, controls, true, rollout.groups));
    size_t mark = engine_mark(engine);
    TRY(rollouts_complete(engine, frame, &rollout, 1, LIKELIEST_AT_ONCE));
    CacheNode *step = engine_branch(engine, frame);
    NEED(step);
    TRY(groups_feed(engine, step, rollout.groups, rollout.count));
    for (int i = 0; i < (int)patches; i++)
        pointers[i] = token_pointer(prober->rgb->index, 1, i, prober->config->grid);
    int first = engine_ask(engine, step, pointers, (int)patches);
    TRY(first);
    TRY(engine_run(engine));
    TRY(engine_logits(engine, first, (int)patches, chances));
    engine_rewind(engine, mark);
    for (size_t i = 0; i < patches; i++)
        softmax(chances + i * vocabulary, (int)vocabulary);
    *nats = goal_nats(imagination, chances);
    return 0;
}
