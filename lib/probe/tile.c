#include "lib/probe/mark.h"

#include <math.h>
#include <string.h>

static const float NO_RESPONSE = 1e-3F; // nats; arithmetic alone moves the answers this much

// What all tiles of a pass share.
typedef struct {
    const Tracing *tracing;
    const Config *config;
    int patches;
    int *order; // of the patches in a sequence
    int *rank;  // of each patch in the draw of the masks
    int *list;  // room for a list of patches
} Pass;

// A tile in the cache.
typedef struct {
    float *image; // frame 0
    Segment **masks;
    int *clean; // [masks][patches]: the number of each clean answer in the current run
} Shown;

// Masks are consecutive stretches of one shuffle, so that they reveal each patch equally often.
static bool is_revealed(const Pass *pass, int mask, int patch)
{
    int size = (int)lround(pass->tracing->settings.reveal * pass->patches);
    return (pass->rank[patch] + mask * size) % pass->patches < size;
}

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

// Frame 0's patches, or those of frame 1 that a mask reveals.
static Segment *show(const Pass *pass, const Tile *tile, const Segment *parent, const float *image,
                     int time, int mask)
{
    Box box = tile_shown(pass->config, tile, time);
    int count = 0;
    for (int i = 0; i < pass->patches; i++) {
        int patch = pass->order[i];
        if (box_holds(box, patch, pass->config->grid) && (!time || is_revealed(pass, mask, patch)))
            pass->list[count++] = patch;
    }
    return patches_show(pass->tracing->engine, parent, pass->tracing->rgb, time, image, pass->list,
                        count);
}

static int show_tile(const Pass *pass, const Tile *tile, Shown *shown, Arena *arena)
{
    int masks = pass->tracing->settings.masks;
    int side = config_side(pass->config);
    SCRATCH(scratch);
    float *second = ARENA_NEW(&scratch, float, (size_t)side *side * 3);
    shown->image = ARENA_NEW(arena, float, (size_t)side *side * 3);
    shown->masks = arena_alloc(arena, masks, sizeof(void *));
    shown->clean = ARENA_NEW(arena, int, (size_t)masks * pass->patches);
    NEED(second && shown->image && shown->masks && shown->clean);
    TRY(resample(tile->pictures[0], tile->views[0], shown->image, side, side));
    TRY(resample(tile->pictures[1], tile->views[1], second, side, side));
    const Segment *first = show(pass, tile, NULL, shown->image, 0, 0);
    NEED(first);
    for (int mask = 0; mask < masks; mask++)
        NEED(shown->masks[mask] = show(pass, tile, first, second, 1, mask));
    return 0;
}

// Lists the patches that a mask hides in any of the tracers' windows.
static int list_hidden(const Pass *pass, int mask, const Tracer *tracers, int count)
{
    int listed = 0;
    for (int patch = 0; patch < pass->patches; patch++) {
        bool wanted = false;
        for (int i = 0; i < count && !wanted; i++)
            wanted = box_holds(tracers[i].window, patch, pass->config->grid);
        if (wanted && !is_revealed(pass, mask, patch))
            pass->list[listed++] = patch;
    }
    return listed;
}

// The pairs of answers to compare, by tracer, mask and patch.
typedef struct {
    int32_t *traced, *clean;
    int count;
} Pairs;

// How many tracers share the first one's branch.
static int crowd_size(const Tracer *tracers, int count)
{
    int size = 1;
    while (size < count && tracers->crowd && tracers[size].crowd == tracers->crowd &&
           tracers[size].tile == tracers->tile)
        size++;
    return size;
}

static int draw_crowd(const Pass *pass, const Shown *shown, Tracer *tracers, int count, Mark *all,
                      Arena *arena)
{
    size_t codes = pass->tracing->rgb->modality->codes;
    *all = (Mark){0, ARENA_NEW(arena, int, pass->patches),
                  ARENA_NEW(arena, uint16_t, codes * pass->patches)};
    NEED(all->patches && all->codes);
    for (Tracer *tracer = tracers; tracer < tracers + count; tracer++) {
        Mark mark;
        TRY(mark_draw(&mark, pass->tracing, shown->image, tracer, arena));
        tracer->found = mark.centre; // until the answers come
        memcpy(all->patches + all->count, mark.patches, mark.count * sizeof *mark.patches);
        memcpy(all->codes + all->count * codes, mark.codes, mark.count * codes * sizeof(uint16_t));
        all->count += mark.count;
    }
    return 0;
}

// Asks for the patches that a mask hides in the tracers' windows, and notes each answer's number.
static int ask_hidden(const Pass *pass, const Segment *parent, int mask, const Tracer *tracers,
                      int count, int *answers)
{
    int listed = list_hidden(pass, mask, tracers, count);
    int first =
        patches_ask(pass->tracing->engine, parent, pass->tracing->rgb, 1, pass->list, listed);
    TRY(first);
    for (int i = 0; i < listed; i++)
        answers[mask * pass->patches + pass->list[i]] = first + i;
    return 0;
}

static int ask_traced(const Pass *pass, const Shown *shown, Tracer *tracers, int count,
                      Pairs *pairs)
{
    const Tracing *tracing = pass->tracing;
    int masks = tracing->settings.masks;
    SCRATCH(arena);
    int *traced = ARENA_NEW(&arena, int, (size_t)masks * pass->patches);
    NEED(traced);
    Mark mark;
    TRY(draw_crowd(pass, shown, tracers, count, &mark, &arena));
    for (int mask = 0; mask < masks; mask++) {
        const Segment *marked = patches_branch(tracing->engine, shown->masks[mask], tracing->rgb, 0,
                                               mark.patches, mark.codes, mark.count);
        NEED(marked);
        TRY(ask_hidden(pass, marked, mask, tracers, count, traced));
    }
    for (const Tracer *tracer = tracers; tracer < tracers + count; tracer++) {
        for (int mask = 0; mask < masks; mask++) {
            for (int i = 0, listed = list_hidden(pass, mask, tracer, 1); i < listed; i++) {
                pairs->traced[pairs->count] = traced[mask * pass->patches + pass->list[i]];
                pairs->clean[pairs->count++] = shown->clean[mask * pass->patches + pass->list[i]];
            }
        }
    }
    return 0;
}

// The square root of KL grows about as the part of the tracer that falls in a patch does. The
// centroid's bias is much the same as that of the tracer's own, which is taken off.
// Returns how many divergences were the tracer's.
static int read_response(const Pass *pass, Tracer *tracer, const float *divergences)
{
    SCRATCH(arena);
    float *response = ARENA_NEW(&arena, float, pass->patches);
    int *times = ARENA_NEW(&arena, int, pass->patches);
    NEED(response && times);
    int used = 0;
    for (int mask = 0; mask < pass->tracing->settings.masks; mask++) {
        for (int i = 0, listed = list_hidden(pass, mask, tracer, 1); i < listed; i++) {
            response[pass->list[i]] += divergences[used++];
            times[pass->list[i]]++;
        }
    }
    tracer->peak = 0;
    for (int patch = 0; patch < pass->patches; patch++) {
        float mean = times[patch] ? fmaxf(response[patch] / (float)times[patch], 0) : 0;
        tracer->peak = fmaxf(tracer->peak, mean);
        response[patch] = sqrtf(mean);
    }
    Point own = tracer->found;
    Point seen = tracer->peak > NO_RESPONSE ? mark_locate(pass->config, response) : own;
    tracer->found = (Point){tracer->at.x + seen.x - own.x, tracer->at.y + seen.y - own.y};
    return used;
}

// `shown` starts at the first tracer's tile.
static int trace_batch(const Pass *pass, Shown *shown, Tracer *tracers, int count)
{
    Engine *engine = pass->tracing->engine;
    size_t most = (size_t)count * pass->tracing->settings.masks * pass->patches;
    SCRATCH(arena);
    Pairs pairs = {ARENA_NEW(&arena, int32_t, most), ARENA_NEW(&arena, int32_t, most)};
    float *divergences = ARENA_NEW(&arena, float, most);
    NEED(pairs.traced && pairs.clean && divergences);
    size_t mark = engine_mark(engine);
    for (int first = 0, end = 0; first < count; first = end, shown++) {
        while (end < count && tracers[end].tile == tracers[first].tile)
            end++;
        for (int mask = 0; mask < pass->tracing->settings.masks; mask++)
            TRY(ask_hidden(pass, shown->masks[mask], mask, tracers + first, end - first,
                           shown->clean));
        for (int i = first, size; i < end; i += size) {
            size = crowd_size(tracers + i, end - i);
            TRY(ask_traced(pass, shown, tracers + i, size, &pairs));
        }
    }
    TRY(engine_run(engine));
    TRY(engine_diverge(engine, pairs.traced, pairs.clean, pairs.count, divergences));
    engine_rewind(engine, mark);
    for (int i = 0, used = 0; i < count; i++, divergences += used)
        TRY(used = read_response(pass, &tracers[i], divergences));
    return 0;
}

// The cache is shared between tiles and tracers, whose many short segments fill pages loosely.
static int room_for(const Pass *pass, int tokens)
{
    return engine_room(pass->tracing->engine,
                       4 * (tokens + pass->tracing->settings.masks * 2 * PAGE_TOKENS));
}

// Shows the tiles that these tracers are on, and traces them all.
static int trace_tiles(const Pass *pass, const Tile *tiles, Tracer *tracers, int count)
{
    int first_tile = tracers[0].tile;
    int tile_count = tracers[count - 1].tile - first_tile + 1;
    SCRATCH(arena);
    Shown *shown = ARENA_NEW(&arena, Shown, tile_count);
    NEED(shown);
    size_t mark = engine_mark(pass->tracing->engine);
    for (int i = 0; i < tile_count; i++)
        TRY(show_tile(pass, &tiles[first_tile + i], &shown[i], &arena));
    int room = room_for(pass, box_area(tracers->window) * pass->tracing->settings.masks);
    for (int first = 0, end = 0; first < count; first = end) {
        for (int branches = 0; branches < room && end < count; branches++)
            end += crowd_size(tracers + end, count - end);
        TRY(trace_batch(pass, shown + tracers[first].tile - first_tile, tracers + first,
                        end - first));
    }
    engine_rewind(pass->tracing->engine, mark);
    return 0;
}

int tiles_trace(const Tracing *tracing, Random random, const Tile *tiles, Tracer *tracers,
                int count)
{
    if (tracing->settings.stand_in)
        return tracing->settings.stand_in(tracing->settings.reader, random, tiles, tracers, count);
    const Config *config = tracing->rgb->config;
    int patches = config_patches(config);
    SCRATCH(arena);
    Pass pass = {tracing,
                 config,
                 patches,
                 ARENA_NEW(&arena, int, patches),
                 ARENA_NEW(&arena, int, patches),
                 ARENA_NEW(&arena, int, patches)};
    NEED(pass.order && pass.rank && pass.list);
    random_order(&random, pass.order, patches);
    random_order(&random, pass.rank, patches);
    int room = room_for(&pass, box_area(tiles->context) * (1 + tracing->rgb->modality->codes));
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && tracers[end].tile < tracers[first].tile + room)
            end++;
        TRY(trace_tiles(&pass, tiles, tracers + first, end - first));
    }
    return 0;
}
