#include "lib/probe/script.h"

#include "lib/token/patches.h"

#include <math.h>
#include <string.h>

uint8_t *patches_inside(Arena *arena, const Config *config, Framing framing)
{
    uint8_t *inside = ARENA_NEW(arena, uint8_t, config_patches(config));
    Point low = view_apply(framing.view, (Point){0, 0});
    Point high = view_apply(framing.view, (Point){framing.width, framing.height});
    float half = config->patch / 2.0F;
    for (int i = 0; inside && i < config_patches(config); i++) {
        Point at = patch_centre(config, i);
        inside[i] = at.x + half > low.x && at.x - half < high.x && at.y + half > low.y &&
                    at.y - half < high.y;
    }
    return inside;
}

float *framing_look(Arena *arena, Framing framing, Picture picture)
{
    int side = framing.side;
    float *image = ARENA_NEW(arena, float, (size_t)side *side *picture.channels);
    return image && resample(picture, framing.view, image, side, side) == 0 ? image : NULL;
}

// Makes room for `count` more groups, and returns the first.
static Group *make_room(Script *script, int count)
{
    Rollout *rollout = &script->rollout;
    Group *groups = ARENA_NEW(script->arena, Group, rollout->count + count);
    if (!groups)
        return NULL;
    if (rollout->count)
        memcpy(groups, rollout->groups, rollout->count * sizeof *groups);
    rollout->groups = groups;
    return groups + rollout->count;
}

// Gives `codes`, [grid][grid][each], or if they are NULL asks for `each` codes.
static int add_sheet(Script *script, Sheet sheet, const uint16_t *codes, int each)
{
    const Config *config = sheet.quantizer->config;
    int patches = config_patches(config);
    TRY(config_check_place(config, sheet.quantizer->index, sheet.time, 0, 0));
    int *order = ARENA_NEW(script->arena, int, patches);
    Group *group = make_room(script, patches);
    NEED(order && group);
    Random random = random_branch(script->rollout.random, script->rollout.count);
    random_order(&random, order, patches);
    for (const int *patch = order; patch < order + patches; patch++) {
        if (!sheet.listed[*patch])
            continue;
        *group = (Group){token_pointer(sheet.quantizer->index, sheet.time, *patch, config->grid),
                         .asked = !codes, .count = each};
        if (codes)
            memcpy(group->codes, codes + (size_t)*patch * each, each * sizeof *codes);
        group++;
        script->rollout.count++;
    }
    return 0;
}

static uint16_t *encode_all(Arena *arena, Quantizer *quantizer, const float *image)
{
    int patches = config_patches(quantizer->config);
    uint16_t *codes = ARENA_NEW(arena, uint16_t, (size_t)patches * quantizer->modality->codes);
    return codes && quantizer_encode(quantizer, image, NULL, patches, codes) == 0 ? codes : NULL;
}

int script_give(Script *script, Sheet sheet, const float *image)
{
    const uint16_t *codes = encode_all(script->arena, sheet.quantizer, image);
    NEED(codes);
    return add_sheet(script, sheet, codes, sheet.quantizer->modality->codes);
}

int script_give_patch(Script *script, Quantizer *quantizer, int time, int patch,
                      const uint16_t *codes)
{
    Group *group = make_room(script, 1);
    NEED(group);
    *group = (Group){token_pointer(quantizer->index, time, patch, quantizer->config->grid),
                     .count = quantizer->modality->codes};
    memcpy(group->codes, codes, group->count * sizeof *codes);
    script->rollout.count++;
    return 0;
}

int script_ask(Script *script, Sheet sheet)
{
    return add_sheet(script, sheet, NULL, sheet.quantizer->modality->codes);
}

int script_ask_means(Script *script, Sheet sheet, Pace pace)
{
    // The first code holds the mean, and the others matter only to patches that get to see them.
    bool at_once = !pace.sequential && !pace.parallel;
    return at_once ? add_sheet(script, sheet, NULL, 1) : script_ask(script, sheet);
}

int script_camera(Script *script, const Quantizer *camera, int time, const float *pose)
{
    static const float STILL[MOST_CODES];
    if (!camera)
        return 0;
    TRY(config_check_place(camera->config, camera->index, time, 0, 0));
    Group *group = make_room(script, 1);
    NEED(group);
    *group = (Group){token_pointer(camera->index, time, 0, 1), .count = camera->modality->codes};
    quantizer_encode_vector(camera, pose ? pose : STILL, group->codes);
    script->rollout.count++;
    return 0;
}

const Segment *script_open(Engine *engine, const Script *opening)
{
    Segment *prefix = engine_branch(engine, NULL);
    if (!prefix || groups_feed(engine, prefix, opening->rollout.groups, opening->rollout.count) < 0)
        return NULL;
    return prefix;
}

int scripts_play_after(Engine *engine, const Segment *prefix, Script *scripts, int count, Pace pace)
{
    SCRATCH(arena);
    Rollout *rollouts = ARENA_NEW(&arena, Rollout, count);
    NEED(rollouts);
    for (int i = 0; i < count; i++)
        rollouts[i] = scripts[i].rollout;
    size_t mark = engine_mark(engine);
    for (int done = 0, batch = 0; done < count; done += batch) {
        batch = (int)fmin(count - done, rollout_room(engine, rollouts + done, pace));
        TRY(rollouts_complete(engine, prefix, rollouts + done, batch, pace));
        engine_rewind(engine, mark);
    }
    return 0;
}

int scripts_play(Engine *engine, const Script *opening, Script *scripts, int count, Pace pace)
{
    size_t mark = engine_mark(engine);
    const Segment *prefix = script_open(engine, opening);
    NEED(prefix);
    TRY(scripts_play_after(engine, prefix, scripts, count, pace));
    engine_rewind(engine, mark);
    return 0;
}

void script_settle(Script *script)
{
    for (int i = 0; i < script->rollout.count; i++)
        script->rollout.groups[i].asked = false;
}

// The group's patch, or -1 if it is not of the sheet's grid and time.
static int patch_in(Sheet sheet, const Group *group)
{
    Token pointer = group->pointer;
    bool belongs = pointer.modality == sheet.quantizer->index && pointer.time == sheet.time;
    return belongs ? pointer.y * sheet.quantizer->config->grid + pointer.x : -1;
}

int script_decode(const Script *script, Sheet sheet, float *image)
{
    SCRATCH(arena);
    uint16_t *codes = encode_all(&arena, sheet.quantizer, image);
    NEED(codes);
    for (int i = 0; i < script->rollout.count; i++) {
        const Group *group = &script->rollout.groups[i];
        int patch = patch_in(sheet, group);
        if (patch >= 0)
            memcpy(codes + (size_t)patch * sheet.quantizer->modality->codes, group->codes,
                   group->count * sizeof *codes);
    }
    return quantizer_decode(sheet.quantizer, codes, image);
}

void script_summaries(const Script *script, Sheet sheet, Summary *summaries)
{
    for (int i = 0; i < script->rollout.count; i++) {
        const Group *group = &script->rollout.groups[i];
        if (group->asked && patch_in(sheet, group) >= 0)
            summaries[patch_in(sheet, group)] = group->summary;
    }
}
