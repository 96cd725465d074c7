#include "lib/token/patches.h"

#include "lib/engine/rollout.h"
#include "lib/record/poke.h"

#include <math.h>

int patch_at(const Config *config, Point point)
{
    int x = (int)fminf(fmaxf(point.x / config->patch, 0), config->grid - 1);
    int y = (int)fminf(fmaxf(point.y / config->patch, 0), config->grid - 1);
    return y * config->grid + x;
}

Point patch_centre(const Config *config, int patch)
{
    int x = patch % config->grid;
    int y = patch / config->grid;
    return (Point){(x + 0.5F) * config->patch, (y + 0.5F) * config->patch};
}

static int within_grid(const Config *config, float patches)
{
    return (int)fminf(fmaxf(patches, 0), (float)config->grid);
}

Box patches_shown(const Config *config, Framing framing)
{
    float patch = (float)config->patch;
    Point low = view_apply(framing.view, (Point){0, 0});
    Point high = view_apply(framing.view, (Point){framing.width, framing.height});
    return (Box){
        within_grid(config, floorf(low.x / patch)), within_grid(config, floorf(low.y / patch)),
        within_grid(config, ceilf(high.x / patch)), within_grid(config, ceilf(high.y / patch))};
}

CacheNode *patches_branch(Engine *engine, const CacheNode *parent, const Quantizer *quantizer,
                          int time, PatchList list)
{
    int each = quantizer->modality->codes, grid = quantizer->config->grid;
    SCRATCH(arena);
    Group *groups = ARENA_NEW(&arena, Group, list.count);
    CacheNode *node = groups ? engine_branch(engine, parent) : NULL;
    for (int i = 0; node && i < list.count; i++)
        groups[i] = group_new(token_pointer(quantizer->index, time, list.patches[i], grid),
                              list.codes + (size_t)i * each, each);
    return node && groups_feed(engine, node, groups, list.count) == 0 ? node : NULL;
}

int patches_ask(Engine *engine, const CacheNode *parent, const Quantizer *quantizer, int time,
                const int *patches, int count)
{
    SCRATCH(arena);
    Token *pointers = ARENA_NEW(&arena, Token, count);
    NEED(pointers);
    for (int i = 0; i < count; i++)
        pointers[i] = token_pointer(quantizer->index, time, patches[i], quantizer->config->grid);
    return engine_ask(engine, parent, pointers, count);
}

int corner_patch(const Config *config, int corner)
{
    return (corner / 2 * config->grid + corner % 2) * (config->grid - 1);
}

double poke_length(const Config *config, double asked)
{
    return asked ?: config->prompting.poke_length ?: POKE_LENGTH;
}
