#include "lib/prompt/builder.h"

#include "lib/prompt/source.h"
#include "lib/token/patches.h"

#include <math.h>
#include <string.h>

uint8_t *patches_inside(Arena *arena, const Config *config, Framing framing)
{
    uint8_t *inside = ARENA_NEW(arena, uint8_t, config_patches(config));
    Box box = patches_shown(config, framing);
    for (int y = box.y0; inside && y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++)
            inside[y * config->grid + x] = 1;
    return inside;
}

float *framing_resample(Arena *arena, Framing framing, Picture picture)
{
    int side = framing.side;
    float *image = ARENA_NEW(arena, float, (size_t)side *side *picture.channels);
    return image && resample(picture, framing.view, image, side, side) == 0 ? image : NULL;
}

static int append(PromptBuilder *builder, const Group *added, int count)
{
    Rollout *rollout = &builder->rollout;
    Group *groups = ARENA_NEW(builder->arena, Group, rollout->count + count);
    NEED(groups);
    for (int i = 0; i < rollout->count + count; i++)
        groups[i] = i < rollout->count ? rollout->groups[i] : added[i - rollout->count];
    rollout->groups = groups;
    rollout->count += count;
    return 0;
}

// Gives `codes`, [grid][grid][each], or if they are NULL asks for `each` codes.
static int add_grid(PromptBuilder *builder, GridTerm term, const uint16_t *codes, int each)
{
    const Config *config = term.quantizer->config;
    int modality = term.quantizer->index, grid = config->grid;
    TRY(config_check_place(config, modality, term.time, 0, 0));
    TermCodes source = {modality, term.time, KIND_GRID, grid, grid, each, codes, term.listed};
    Random random = random_branch(builder->rollout.random, builder->rollout.count);
    SCRATCH(arena);
    Group *groups = NULL;
    int count = source_groups(&source, grid * grid, &random, &arena, &groups);
    return count < 0 ? -1 : append(builder, groups, count);
}

static uint16_t *new_codes(Arena *arena, const Quantizer *quantizer)
{
    return ARENA_NEW(arena, uint16_t,
                     (size_t)config_patches(quantizer->config) * quantizer->modality->codes);
}

int builder_give(PromptBuilder *builder, GridTerm term, const float *image)
{
    uint16_t *codes = new_codes(builder->arena, term.quantizer);
    NEED(codes);
    TRY(quantizer_encode_given(term.quantizer, image, term.listed, codes));
    return add_grid(builder, term, codes, term.quantizer->modality->codes);
}

int builder_give_patch(PromptBuilder *builder, const Quantizer *quantizer, int time, int patch,
                       const uint16_t *codes)
{
    Token pointer = token_pointer(quantizer->index, time, patch, quantizer->config->grid);
    Group group = group_new(pointer, codes, quantizer->modality->codes);
    return append(builder, &group, 1);
}

void groups_move_forward(Group *groups, int from, int to)
{
    Group moved = groups[from];
    memmove(groups + to + 1, groups + to, (from - to) * sizeof *groups);
    groups[to] = moved;
}

int groups_hold_corners(Group *groups, int count, Quantizer *flow)
{
    if (!flow->config->prompting.still_corners)
        return 0;
    uint16_t still[MOST_CODES];
    TRY(quantizer_encode_flat(flow, (const float[FLOW_CHANNELS]){0}, still));
    for (int i = 0, first = -1, last = flow->config->grid - 1; i < count; i++) {
        Token at = groups[i].pointer;
        if (!groups[i].asked || at.modality != flow->index || at.time)
            continue;
        first = first < 0 ? i : first;
        if ((at.x && at.x != last) || (at.y && at.y != last))
            continue;
        groups[i] = group_new(at, still, flow->modality->codes);
        groups_move_forward(groups, i, first++);
    }
    return 0;
}

int builder_hold_corners(PromptBuilder *builder, Quantizer *flow, int poked, uint8_t *asked)
{
    for (int i = 0; flow->config->prompting.still_corners && i < CORNERS; i++) {
        int corner = corner_patch(flow->config, i);
        Group group = group_new(token_pointer(flow->index, 0, corner, flow->config->grid), NULL, 0);
        asked[corner] = false;
        TRY(groups_hold_corners(&group, 1, flow));
        TRY(append(builder, &group, corner != poked));
    }
    return 0;
}

int builder_give_features(PromptBuilder *builder, const Quantizer *features, const int8_t *codes)
{
    builder->features = codes;
    return append(builder, &(Group){{features->index}}, 1);
}

int builder_ask(PromptBuilder *builder, GridTerm term)
{
    return add_grid(builder, term, NULL, term.quantizer->modality->codes);
}

int builder_ask_means(PromptBuilder *builder, GridTerm term, Sampler sampler)
{
    // The first code holds the mean, and the others matter only to patches that get to see them.
    int first = builder->rollout.count;
    TRY(builder_ask(builder, term));
    for (int i = first; !sampler.parallel && i < builder->rollout.count; i++)
        if (i - first >= sampler.sequential)
            builder->rollout.groups[i].count = 1;
    return 0;
}

int builder_camera(PromptBuilder *builder, const Quantizer *camera, int time, const float *pose)
{
    static const float STILL[MOST_CODES];
    if (!camera)
        return 0;
    TRY(config_check_place(camera->config, camera->index, time, 0, 0));
    uint16_t codes[MOST_CODES];
    quantizer_encode_vector(camera, pose ? pose : STILL, codes);
    return builder_give_patch(builder, camera, time, 0, codes);
}

const CacheNode *builder_cache(Engine *engine, const PromptBuilder *prefix_builder)
{
    CacheNode *prefix = engine_root(engine, prefix_builder->features);
    if (!prefix || groups_feed(engine, prefix, prefix_builder->rollout.groups,
                               prefix_builder->rollout.count) < 0)
        return NULL;
    return prefix;
}

int builders_complete_after(Engine *engine, const CacheNode *prefix, PromptBuilder *builders,
                            int count, Sampler sampler)
{
    SCRATCH(arena);
    Rollout *rollouts = ARENA_NEW(&arena, Rollout, count);
    NEED(rollouts);
    for (int i = 0; i < count; i++)
        rollouts[i] = builders[i].rollout;
    size_t mark = engine_mark(engine);
    for (int done = 0, batch = 0; done < count; done += batch) {
        batch = (int)fmin(count - done, rollout_room(engine, rollouts + done, sampler));
        TRY(rollouts_complete(engine, prefix, rollouts + done, batch, sampler));
        engine_rewind(engine, mark);
    }
    return 0;
}

int builders_complete(Engine *engine, const PromptBuilder *prefix_builder, PromptBuilder *builders,
                      int count, Sampler sampler)
{
    size_t mark = engine_mark(engine);
    const CacheNode *prefix = builder_cache(engine, prefix_builder);
    NEED(prefix);
    TRY(builders_complete_after(engine, prefix, builders, count, sampler));
    engine_rewind(engine, mark);
    return 0;
}

void builder_mark_given(PromptBuilder *builder)
{
    for (int i = 0; i < builder->rollout.count; i++)
        builder->rollout.groups[i].asked = false;
}

// The group's patch, or -1 if it is not of the term's grid and time.
static int patch_in(GridTerm term, const Group *group)
{
    Token pointer = group->pointer;
    bool belongs = pointer.modality == term.quantizer->index && pointer.time == term.time;
    return belongs ? token_patch(pointer, term.quantizer->config->grid) : -1;
}

int builder_decode(const PromptBuilder *builder, GridTerm term, float *image)
{
    SCRATCH(arena);
    uint16_t *codes = new_codes(&arena, term.quantizer);
    NEED(codes);
    TRY(quantizer_encode(term.quantizer, image, NULL, config_patches(term.quantizer->config),
                         codes));
    for (int i = 0; i < builder->rollout.count; i++) {
        const Group *group = &builder->rollout.groups[i];
        int patch = patch_in(term, group);
        if (patch >= 0)
            memcpy(codes + (size_t)patch * term.quantizer->modality->codes, group->codes,
                   group->count * sizeof *codes);
    }
    return quantizer_decode(term.quantizer, codes, image);
}

void builder_summaries(const PromptBuilder *builder, GridTerm term, Summary *summaries)
{
    for (int i = 0; i < builder->rollout.count; i++) {
        const Group *group = &builder->rollout.groups[i];
        if (group->asked && patch_in(term, group) >= 0)
            summaries[patch_in(term, group)] = group->summary;
    }
}
