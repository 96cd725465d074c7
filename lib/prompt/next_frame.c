#include "lib/prompt/next_frame.h"

#include "lib/model/taught.h"
#include "lib/prompt/source.h"
#include "lib/token/patches.h"

#include <string.h>

static bool has_successor(const Succession *succession, Token pointer)
{
    return succession->terms.times[pointer.modality] >> (pointer.time + 1) & 1;
}

bool next_frame_recurs(const Succession *succession, Token pointer)
{
    const Modality *modality = &succession->config->modalities[pointer.modality];
    return !has_successor(succession, pointer) &&
           (modality_is_basic(modality) || modality->kind == KIND_VECTOR);
}

// A camera move that was stated, or is a clip's only one, goes on.
static int take_recorded(const Succession *succession, Group *vector, int step)
{
    const char *name = succession->config->modalities[vector->pointer.modality].name;
    TermCodes source, second;
    TRY(source_find(&source, succession->record, name, vector->pointer.time + step));
    TRY(source_find(&second, succession->record, name, 1));
    if (!strcmp(name, "camera") && !second.values)
        return 0;
    if (!source.values || source.codes != vector->count || (source.known && !*source.known))
        return FAIL("too few of '%s': generated frame %d needs row %d, which the record lacks",
                    name, step + 1, vector->pointer.time + step);
    memcpy(vector->codes, source.values, vector->count * sizeof *vector->codes);
    return 0;
}

static int take_candidate(const Succession *succession, Group *vector, int branch, int step)
{
    const Array *codes = record_array(
        succession->record, "codes.candidates", U16,
        SHAPE(succession->prompt->points * succession->prompt->pokes, ANY, vector->count));
    NEED(codes);
    if (step >= codes->shape[1])
        return FAIL("too few actions: generated frame %d needs one, but a candidate has %d",
                    step + 1, codes->shape[1]);
    size_t row = (size_t)branch * codes->shape[1] + step;
    memcpy(vector->codes, (const uint16_t *)codes->data + row * vector->count,
           vector->count * sizeof *vector->codes);
    return 0;
}

static bool is_vector(const Succession *succession, const Group *group)
{
    return succession->config->modalities[group->pointer.modality].kind == KIND_VECTOR;
}

static int check_vectors(const Succession *succession, int steps)
{
    const Prompt *prompt = succession->prompt;
    for (int step = 1; step < steps; step++) {
        for (const Group *group = prompt->groups; group < prompt->groups + prompt->count; group++)
            if (is_vector(succession, group) && !group->asked &&
                !has_successor(succession, group->pointer))
                TRY(take_recorded(succession, &(Group){group->pointer, .count = group->count},
                                  step));
        if (prompt->own_count && prompt->points * prompt->pokes > 0 &&
            is_vector(succession, prompt->own))
            TRY(take_candidate(succession, &(Group){.count = prompt->own->count}, 0, step));
    }
    return 0;
}

int next_frame_open(Succession *succession, const Prompt *prompt, const Config *config,
                    const Record *record, int steps)
{
    *succession = (Succession){prompt, config, record};
    int rgb = config_modality(config, "rgb"), patches = 0, last = 0;
    const Group *end = prompt->groups + prompt->count;
    for (const Group *group = prompt->groups; group < end; group++) {
        ModalityKind kind = config->modalities[group->pointer.modality].kind;
        if (kind == KIND_LIST || kind == KIND_FEATURES)
            return FAIL(
                "a list or features are about one frame, so they cannot be part of several");
        term_set_add(&succession->terms, group->pointer);
        patches += group->pointer.modality == rgb;
        last = group->pointer.modality == rgb && group->pointer.time > last ? group->pointer.time
                                                                            : last;
    }
    bool asked = false, fits = last && patches == (last + 1) * config_patches(config);
    for (const Group *group = prompt->groups; group < end; group++) {
        fits &= group->pointer.modality == rgb || group->pointer.time < last;
        asked |= group->pointer.time == last && group->asked;
    }
    if (!fits || !asked)
        return FAIL("several frames need a prompt that has rgb0, asks for its last frame, such as "
                    "rgb1, and has no later term");
    if (last + steps > MOST_FRAMES)
        return FAIL("given and generated frames are at most %d together", MOST_FRAMES);
    if (prompt->variants || (last > 1 && record_find(record, "pokes")))
        return FAIL("several frames go with no variants, and with pokes only after a single frame");
    return check_vectors(succession, steps);
}

// Moves a poke on by its own flow, trading places with the flow patch that it lands on.
static void follow(Rollout *rollout, Group *poke, const Group *first, int step,
                   const Engine *engine, const Config *config)
{
    float mean[SUMMARY_VALUES];
    engine_flow_meaning(engine, first->codes[0], mean);
    Point start = patch_centre(config, token_patch(first->pointer, config->grid));
    int patch = patch_at(
        config, (Point){start.x + step * mean[MEAN_FLOW_X], start.y + step * mean[MEAN_FLOW_Y]});
    Token left = poke->pointer;
    for (Group *group = rollout->groups; group < rollout->groups + rollout->count; group++) {
        if (group->pointer.modality == left.modality &&
            token_patch(group->pointer, config->grid) == patch) {
            poke->pointer = group->pointer;
            group->pointer = group == poke ? group->pointer : left;
            break;
        }
    }
    poke->asked = false;
}

// Each group takes the codes of the same patch one time later, where the rollout has that.
static int shift_back(const Succession *succession, Rollout *rollout)
{
    const Config *config = succession->config;
    size_t patches = config_patches(config);
    SCRATCH(arena);
    Group *made = arena_copy(&arena, rollout->groups, rollout->count * sizeof *made);
    int *places = ARENA_NEW(&arena, int, patches * config->frames * config->modality_count);
    NEED(made && places);
    for (int looking_up = 0; looking_up < 2; looking_up++) {
        for (int i = 0; i < rollout->count; i++) {
            Group *group = &rollout->groups[i];
            size_t term = (size_t)group->pointer.modality * config->frames + group->pointer.time;
            int *place = places + term * patches + token_patch(group->pointer, config->grid);
            if (!looking_up)
                *place = i;
            else if (has_successor(succession, group->pointer))
                memcpy(group->codes, made[place[patches]].codes, sizeof group->codes);
        }
    }
    return 0;
}

int next_frame_prepare(const Succession *succession, Rollout *rollout, int branch, int step,
                       const Engine *engine)
{
    const Prompt *prompt = succession->prompt;
    TRY(shift_back(succession, rollout));
    for (int i = 0; i < rollout->count; i++) {
        Group *group = &rollout->groups[i];
        bool latest = !has_successor(succession, group->pointer),
             vector = is_vector(succession, group);
        bool own = i >= prompt->fork && i < prompt->fork + prompt->own_count;
        group->asked = latest && (!vector || group->asked);
        group->revealable = false;
        group->summary = (Summary){0};
        if (vector && latest && !group->asked)
            TRY(own ? take_candidate(succession, group, branch, step)
                    : take_recorded(succession, group, step));
    }
    for (int i = 0; i < prompt->own_count; i++) {
        const Group *first = &prompt->own[branch * prompt->own_count + i];
        if (first->pointer.modality == config_modality(succession->config, "flow"))
            follow(rollout, &rollout->groups[prompt->fork + i], first, step, engine,
                   succession->config);
    }
    rollout->random = random_branch(rollout->random, step);
    return 0;
}
