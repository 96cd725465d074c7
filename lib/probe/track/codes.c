#include "lib/probe/track/codes.h"

#include "lib/base/parallel.h"

#include <math.h>
#include <sys/param.h>

static int clamp_between(float value, int least, int most)
{
    return (int)fminf(fmaxf(value, least), most);
}

Box tile_shown(const Config *config, const Tile *tile, int time)
{
    const Picture *picture = &tile->pictures[time];
    Point low = view_apply(tile->views[time], (Point){0, 0});
    Point high = view_apply(tile->views[time], (Point){picture->width, picture->height});
    Box box = tile->context;
    return (Box){clamp_between(floorf(low.x / config->patch), box.x0, box.x1),
                 clamp_between(floorf(low.y / config->patch), box.y0, box.y1),
                 clamp_between(ceilf(high.x / config->patch), box.x0, box.x1),
                 clamp_between(ceilf(high.y / config->patch), box.y0, box.y1)};
}

int tile_resample(const Config *config, const Tile *tile, int time, Box box, float *image)
{
    int size = config->patch;
    size_t stride = (size_t)config_side(config) * 3;
    Box part = {box.x0 * size, box.y0 * size, box.x1 * size, box.y1 * size};
    if (!box_area(box))
        return 0;
    return resample_part(tile->pictures[time], tile->views[time], part,
                         image + part.y0 * stride + (size_t)part.x0 * 3, stride);
}

// Masks are consecutive stretches of one shuffle, so that they reveal each patch equally often.
int masks_draw(RevealMasks *masking, const Tracing *tracing, Random random, Arena *arena)
{
    int patches = config_patches(tracing->config), masks = tracing->settings.masks;
    *masking = (RevealMasks){tracing, tracing->config, patches, ARENA_NEW(arena, int, patches),
                             ARENA_NEW(arena, bool, (size_t)masks *patches)};
    int *rank = ARENA_NEW(arena, int, patches);
    NEED(masking->order && masking->revealed && rank);
    random_order(&random, masking->order, patches);
    random_order(&random, rank, patches);
    int size = (int)lround(tracing->settings.reveal * patches);
    for (int i = 0; i < masks * patches; i++)
        masking->revealed[i] = (rank[i % patches] + i / patches * size) % patches < size;
    return 0;
}

typedef struct {
    TileCodes *encoded;
    const RevealMasks *masking;
    const Tile *tiles;
    Tracer *tracers;
    int tile_count;
    PatchBatch batch;
} TileEncoder;

// Lists the patches in the box that are `wanted`, or all, and cuts them out.
static void cut(TileEncoder *encoder, PatchList *list, Box box, const bool *wanted,
                const float *image)
{
    const RevealMasks *masking = encoder->masking;
    for (int i = 0; i < masking->patches; i++) {
        int patch = masking->order[i];
        if ((!wanted || wanted[patch]) && box_holds(box, patch, masking->config->grid))
            list->patches[list->count++] = patch;
    }
    list->codes = patch_batch_cut(&encoder->batch, image, list->patches, list->count);
}

static int cut_frame(TileEncoder *encoder, size_t index, int time)
{
    const RevealMasks *masking = encoder->masking;
    const Tile *tile = &encoder->tiles[encoder->tracers->tile + index];
    size_t side = config_side(masking->config), masks = masking->tracing->settings.masks;
    Box box = tile_shown(masking->config, tile, time);
    SCRATCH(arena);
    float *image = ARENA_NEW(&arena, float, side *side * 3);
    NEED(image);
    TRY(tile_resample(masking->config, tile, time, box, image));
    if (!time)
        cut(encoder, &encoder->encoded->frames[index], box, NULL, image);
    for (size_t mask = 0; time && mask < masks; mask++)
        cut(encoder, &encoder->encoded->reveals[index * masks + mask], box,
            masking->revealed + mask * masking->patches, image);
    return 0;
}

static int draw_tracer(TileEncoder *encoder, int index)
{
    const Tracing *tracing = encoder->masking->tracing;
    Tracer *tracer = &encoder->tracers[index];
    PatchList *list = &encoder->encoded->perturbed[index];
    Box box = tracer_patches(tracing, tracer);
    for (; list->count < box_area(box); list->count++)
        list->patches[list->count] = box_patch(box, list->count, encoder->masking->config->grid);
    return tracer_draw(tracing, &encoder->tiles[tracer->tile], tracer,
                       patch_batch_add(&encoder->batch, list->count, &list->codes));
}

static int encode_part(void *context, int index)
{
    TileEncoder *encoder = context;
    int frames = 2 * encoder->tile_count;
    return index < frames ? cut_frame(encoder, index / 2, index % 2)
                          : draw_tracer(encoder, index - frames);
}

// Lists that each have room for `each` patches.
static PatchList *make_lists(Arena *arena, size_t count, size_t each)
{
    PatchList *lists = ARENA_NEW(arena, PatchList, count);
    int *patches = lists ? ARENA_NEW(arena, int, count *each) : NULL;
    for (size_t i = 0; patches && i < count; i++)
        lists[i].patches = patches + i * each;
    return patches ? lists : NULL;
}

int tiles_encode(TileCodes *encoded, const RevealMasks *masking, const Tile *tiles, Tracer *tracers,
                 int count, Arena *arena)
{
    const Tracing *tracing = masking->tracing;
    TileEncoder encoder = {encoded, masking, tiles, tracers,
                           tracers[count - 1].tile - tracers->tile + 1};
    size_t tile_count = encoder.tile_count, masks = tracing->settings.masks;
    size_t context = 0, perturbed = 0,
           revealed = lround(tracing->settings.reveal * masking->patches);
    for (const Tracer *tracer = tracers; tracer < tracers + count; tracer++) {
        context = MAX(context, (size_t)box_area(tiles[tracer->tile].context));
        perturbed = MAX(perturbed, (size_t)box_area(tracer_patches(tracing, tracer)));
    }
    NEED(encoded->frames = make_lists(arena, tile_count, context));
    NEED(encoded->reveals = make_lists(arena, tile_count * masks, revealed));
    NEED(encoded->perturbed = make_lists(arena, count, perturbed));
    size_t most = tile_count * (context + masks * revealed) + count * perturbed;
    uint16_t *codes = ARENA_NEW(arena, uint16_t, most * tracing->rgb->modality->codes);
    NEED(codes);
    TRY(patch_batch_open(&encoder.batch, tracing->rgb, most, codes));
    TRY(parallel_for(2 * encoder.tile_count + count, encode_part, &encoder));
    return patch_batch_encode(&encoder.batch);
}
