#include "lib/token/patches.h"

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

Segment *patches_branch(Engine *engine, const Segment *parent, const Quantizer *quantizer, int time,
                        const int *patches, const uint16_t *codes, int count)
{
    Segment *segment = engine_branch(engine, parent);
    int each = quantizer->modality->codes;
    for (int i = 0; segment && i < count; i++, codes += each) {
        Token tokens[1 + MOST_CODES];
        token_group(tokens,
                    token_pointer(quantizer->index, time, patches[i], quantizer->config->grid),
                    codes, each);
        if (engine_feed(engine, segment, tokens, 1 + each, 0) < 0)
            return NULL;
    }
    return segment;
}

Segment *patches_show(Engine *engine, const Segment *parent, Quantizer *quantizer, int time,
                      const float *image, const int *patches, int count)
{
    SCRATCH(arena);
    uint16_t *codes = ARENA_NEW(&arena, uint16_t, (size_t)count * quantizer->modality->codes);
    if (!codes || (count && quantizer_encode(quantizer, image, patches, count, codes) < 0))
        return NULL;
    return patches_branch(engine, parent, quantizer, time, patches, codes, count);
}

int patches_ask(Engine *engine, const Segment *parent, const Quantizer *quantizer, int time,
                const int *patches, int count)
{
    SCRATCH(arena);
    Token *pointers = ARENA_NEW(&arena, Token, count);
    NEED(pointers);
    for (int i = 0; i < count; i++)
        pointers[i] = token_pointer(quantizer->index, time, patches[i], quantizer->config->grid);
    return engine_ask(engine, parent, pointers, count);
}
