#include "lib/probe/track/codes.h"

#include "lib/base/parallel.h"

#include <math.h>
#include <string.h>

static const float NO_RESPONSE = 1e-3F; // nats; rounding alone can give this much KL

// A tile in the cache.
typedef struct {
    CacheNode **masks; // frame 0, then what each mask reveals
    // For early tracers: frame 0 without the patches that they change, those patches as they are,
    // and the reveals, which each group must read again.
    const CacheNode *untouched;
    PatchList touched;
    const PatchList *reveals;
} ShownTile;

// Tracers whose tiles are in the cache. `traced` and `clean` list the pairs of the engine's answers
// whose KL divergence is taken: by tracer, then patch of its window, then mask.
typedef struct {
    const RevealMasks *masking;
    Tracer *tracers;
    const PatchList *perturbed;
    int *firsts; // the index of each tracer's first pair
    int32_t *traced, *clean;
    float *divergences;
    int pairs;

    int *clean_answers, *traced_answers; // [masks][patches], for the current tile and group
    bool *wanted;                        // [patches]
    int *list;                           // room for a list of patches
    uint16_t *codes;                     // and for their codes
} TracerBatch;

// How many tracers share the first one's branch.
static int group_size(const Tracer *tracers, int count)
{
    int size = 1;
    while (size < count && tracers->group && tracers[size].group == tracers->group &&
           tracers[size].tile == tracers->tile)
        size++;
    return size;
}

static void want_windows(const TracerBatch *batch, int first, int end)
{
    memset(batch->wanted, 0, batch->masking->patches * sizeof *batch->wanted);
    for (int i = first; i < end; i++) {
        Box window = batch->tracers[i].window;
        for (int y = window.y0; y < window.y1; y++)
            for (int x = window.x0; x < window.x1; x++)
                batch->wanted[y * batch->masking->config->grid + x] = true;
    }
}

// Asks for the wanted patches that a mask hides, and notes each answer's number.
static int ask_hidden(const TracerBatch *batch, const CacheNode *parent, int mask, int *answers)
{
    const RevealMasks *masking = batch->masking;
    size_t start = (size_t)mask * masking->patches;
    int listed = 0;
    for (int patch = 0; patch < masking->patches; patch++) {
        batch->list[listed] = patch;
        listed += batch->wanted[patch] & !masking->revealed[start + patch];
    }
    int first = patches_ask(masking->tracing->engine, parent, masking->tracing->rgb, 1, batch->list,
                            listed);
    TRY(first);
    for (int i = 0; i < listed; i++)
        answers[start + batch->list[i]] = first + i;
    return 0;
}

static PatchList join_perturbed(const TracerBatch *batch, int first, int end)
{
    size_t each = batch->masking->tracing->rgb->modality->codes;
    PatchList all = {0, batch->list, batch->codes};
    for (const PatchList *one = batch->perturbed + first; one < batch->perturbed + end; one++) {
        memcpy(batch->list + all.count, one->patches, one->count * sizeof *one->patches);
        memcpy(batch->codes + all.count * each, one->codes, one->count * each * sizeof *one->codes);
        all.count += one->count;
    }
    return all;
}

static void pair_answers(TracerBatch *batch, int index)
{
    const RevealMasks *masking = batch->masking;
    Box window = batch->tracers[index].window;
    batch->firsts[index] = batch->pairs;
    for (int i = 0; i < box_area(window); i++) {
        int at = box_patch(window, i, masking->config->grid);
        for (int mask = 0; mask < masking->tracing->settings.masks;
             mask++, at += masking->patches) {
            if (masking->revealed[at])
                continue;
            batch->traced[batch->pairs] = batch->traced_answers[at];
            batch->clean[batch->pairs++] = batch->clean_answers[at];
        }
    }
}

// Frame 0 with the patches of those tracers in place of its own.
static const CacheNode *show_perturbed(const TracerBatch *batch, const ShownTile *tile, int first,
                                       int end)
{
    const Tracing *tracing = batch->masking->tracing;
    size_t each = tracing->rgb->modality->codes;
    PatchList list = {tile->touched.count, tile->touched.patches, batch->codes};
    memcpy(batch->codes, tile->touched.codes, list.count * each * sizeof *list.codes);
    for (const PatchList *one = batch->perturbed + first; one < batch->perturbed + end; one++)
        for (int i = 0; i < one->count; i++)
            for (int j = 0; j < list.count; j++)
                if (list.patches[j] == one->patches[i])
                    memcpy(batch->codes + j * each, one->codes + i * each,
                           each * sizeof *one->codes);
    return patches_branch(tracing->engine, tile->untouched, tracing->rgb, 0, list);
}

static int ask_group(TracerBatch *batch, const ShownTile *tile, int first, int end)
{
    const Tracing *tracing = batch->masking->tracing;
    want_windows(batch, first, end);
    const CacheNode *frame = NULL;
    if (tile->untouched)
        NEED(frame = show_perturbed(batch, tile, first, end));
    for (int mask = 0; mask < tracing->settings.masks; mask++) {
        const CacheNode *perturbed =
            frame ? patches_branch(tracing->engine, frame, tracing->rgb, 1, tile->reveals[mask])
                  : patches_branch(tracing->engine, tile->masks[mask], tracing->rgb, 0,
                                   join_perturbed(batch, first, end));
        NEED(perturbed);
        TRY(ask_hidden(batch, perturbed, mask, batch->traced_answers));
    }
    for (int i = first; i < end; i++)
        pair_answers(batch, i);
    return 0;
}

static int ask_tile(TracerBatch *batch, const ShownTile *tile, int first, int end)
{
    want_windows(batch, first, end);
    for (int mask = 0; mask < batch->masking->tracing->settings.masks; mask++)
        TRY(ask_hidden(batch, tile->masks[mask], mask, batch->clean_answers));
    for (int size = 0; first < end; first += size) {
        size = group_size(batch->tracers + first, end - first);
        TRY(ask_group(batch, tile, first, first + size));
    }
    return 0;
}

// Finds a tracer in its map of KL. The square root of KL grows about as the part of the tracer that
// falls in a patch does. The centroid is biased much as it is in frame 0, so that bias is taken
// off.
static int read_response(void *context, int index)
{
    const TracerBatch *batch = context;
    const RevealMasks *masking = batch->masking;
    Tracer *tracer = &batch->tracers[index];
    const float *divergence = batch->divergences + batch->firsts[index];
    int area = box_area(tracer->window);
    SCRATCH(arena);
    float *response = ARENA_NEW(&arena, float, area);
    NEED(response);
    tracer->peak = 0;
    for (int i = 0; i < area; i++) {
        const bool *revealed =
            masking->revealed + box_patch(tracer->window, i, masking->config->grid);
        float sum = 0;
        int times = 0;
        for (int mask = 0; mask < masking->tracing->settings.masks;
             mask++, revealed += masking->patches)
            sum += *revealed ? 0 : divergence[times++];
        float mean = times ? fmaxf(sum / (float)times, 0) : 0;
        tracer->peak = fmaxf(tracer->peak, mean);
        response[i] = sqrtf(mean);
        divergence += times;
    }
    Point own = tracer->found;
    Point seen =
        tracer->peak > NO_RESPONSE ? peak_centroid(masking->config, tracer->window, response) : own;
    tracer->found = (Point){tracer->at.x + seen.x - own.x, tracer->at.y + seen.y - own.y};
    return 0;
}

static int make_room(TracerBatch *batch, int count, Arena *arena)
{
    const Tracing *tracing = batch->masking->tracing;
    size_t masks = tracing->settings.masks, patches = batch->masking->patches, most = 0;
    for (int i = 0; i < count; i++)
        most += masks * box_area(batch->tracers[i].window);
    NEED(batch->firsts = ARENA_NEW(arena, int, count));
    NEED(batch->traced = ARENA_NEW(arena, int32_t, most));
    NEED(batch->clean = ARENA_NEW(arena, int32_t, most));
    NEED(batch->divergences = ARENA_NEW(arena, float, most));
    NEED(batch->clean_answers = ARENA_NEW(arena, int, masks *patches));
    NEED(batch->traced_answers = ARENA_NEW(arena, int, masks *patches));
    NEED(batch->wanted = ARENA_NEW(arena, bool, patches));
    NEED(batch->list = ARENA_NEW(arena, int, patches));
    NEED(batch->codes = ARENA_NEW(arena, uint16_t, patches * tracing->rgb->modality->codes));
    return 0;
}

// `tiles` start at the first tracer's.
static int trace_batch(TracerBatch batch, const ShownTile *tiles, int count)
{
    const Tracing *tracing = batch.masking->tracing;
    SCRATCH(arena);
    TRY(make_room(&batch, count, &arena));
    size_t mark = engine_mark(tracing->engine);
    for (int first = 0, end = 0; first < count; first = end) {
        int tile = batch.tracers[first].tile;
        while (end < count && batch.tracers[end].tile == tile)
            end++;
        TRY(ask_tile(&batch, tiles + (tile - batch.tracers->tile), first, end));
    }
    TRY(engine_run(tracing->engine));
    TRY(engine_kl_divergence(tracing->engine, batch.traced, batch.clean, batch.pairs,
                             batch.divergences));
    engine_rewind(tracing->engine, mark);
    return parallel_for(count, read_response, &batch);
}

// How many branches of so many tokens to queue at once. They take one part of the cache in
// CACHE_PARTS, since tiles and tracers share it. Each mask's two short nodes take a page each.
static int room_for(const Tracing *tracing, int tokens)
{
    enum { CACHE_PARTS = 4 };
    return engine_room(tracing->engine,
                       CACHE_PARTS * (tokens + tracing->settings.masks * 2 * PAGE_TOKENS));
}

// Moves the patches that the tile's tracers change from the frame's list to the tile's.
static int set_touched_apart(const Tracing *tracing, ShownTile *tile, PatchList *frame,
                             const Tracer *tracers, int count, Arena *arena)
{
    size_t each = tracing->rgb->modality->codes, all = frame->count;
    int *patches = ARENA_NEW(arena, int, 2 * all), sizes[2] = {0};
    uint16_t *codes = ARENA_NEW(arena, uint16_t, 2 * all * each);
    NEED(patches && codes);
    for (size_t i = 0; i < all; i++) {
        bool touched = false;
        for (int t = 0; t < count && !touched; t++)
            touched = box_holds(tracer_patches(tracing, &tracers[t]), frame->patches[i],
                                tracing->config->grid);
        size_t to = touched * all + sizes[touched]++;
        patches[to] = frame->patches[i];
        memcpy(codes + to * each, frame->codes + i * each, each * sizeof *codes);
    }
    *frame = (PatchList){sizes[0], patches, codes};
    tile->touched = (PatchList){sizes[1], patches + all, codes + all * each};
    return 0;
}

// The tile has its `reveals` already. The tracers are those on it.
static int show_tile(const Tracing *tracing, ShownTile *tile, PatchList frame,
                     const Tracer *tracers, int count, Arena *arena)
{
    if (tracing->config->prompting.early_tracers) {
        TRY(set_touched_apart(tracing, tile, &frame, tracers, count, arena));
        NEED(tile->untouched = patches_branch(tracing->engine, NULL, tracing->rgb, 0, frame));
        frame = tile->touched;
    }
    const CacheNode *first =
        patches_branch(tracing->engine, tile->untouched, tracing->rgb, 0, frame);
    NEED(first && (tile->masks = arena_alloc(arena, tracing->settings.masks, sizeof(void *))));
    for (int i = 0; i < tracing->settings.masks; i++)
        NEED(tile->masks[i] =
                 patches_branch(tracing->engine, first, tracing->rgb, 1, tile->reveals[i]));
    return engine_run_ahead(tracing->engine);
}

// The tokens of a group's branches, roughly.
static int group_tokens(const Tracing *tracing, const ShownTile *tile, const Tracer *tracer)
{
    int each = 1 + tracing->rgb->modality->codes, masks = tracing->settings.masks;
    int again = tile->untouched ? tile->touched.count + masks * tile->reveals->count : 0;
    return box_area(tracer->window) * masks + again * each;
}

// Shows the tiles that these tracers are on, and traces them all.
static int trace_tiles(const RevealMasks *masking, const Tile *tiles, Tracer *tracers, int count)
{
    const Tracing *tracing = masking->tracing;
    size_t tile_count = tracers[count - 1].tile - tracers->tile + 1, each = tracing->settings.masks;
    SCRATCH(arena);
    ShownTile *shown = ARENA_NEW(&arena, ShownTile, tile_count);
    NEED(shown);
    TileCodes encoded;
    TRY(tiles_encode(&encoded, masking, tiles, tracers, count, &arena));
    size_t mark = engine_mark(tracing->engine);
    for (int first = 0, end = 0; first < count; first = end) {
        size_t tile = tracers[first].tile - tracers->tile;
        while (end < count && tracers[end].tile == tracers[first].tile)
            end++;
        shown[tile].reveals = encoded.reveals + tile * each;
        TRY(show_tile(tracing, &shown[tile], encoded.frames[tile], tracers + first, end - first,
                      &arena));
    }
    int room = room_for(tracing, group_tokens(tracing, shown, tracers));
    for (int first = 0, end = 0; first < count; first = end) {
        for (int branches = 0; branches < room && end < count; branches++)
            end += group_size(tracers + end, count - end);
        TRY(trace_batch((TracerBatch){masking, tracers + first, encoded.perturbed + first},
                        shown + (tracers[first].tile - tracers->tile), end - first));
    }
    engine_rewind(tracing->engine, mark);
    return 0;
}

int tiles_trace(const Tracing *tracing, Random random, const Tile *tiles, Tracer *tracers,
                int count)
{
    if (tracing->stand_in)
        return tracing->stand_in(tracing->reader, random, tiles, tracers, count);
    SCRATCH(arena);
    RevealMasks masking;
    TRY(masks_draw(&masking, tracing, random, &arena));
    int room = room_for(tracing, box_area(tiles->context) * (1 + tracing->rgb->modality->codes));
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && tracers[end].tile < tracers[first].tile + room)
            end++;
        TRY(trace_tiles(&masking, tiles, tracers + first, end - first));
    }
    return 0;
}
