#include "lib/probe/edit/support.h"

#include "lib/image/mask.h"
#include "lib/probe/segment/score_map.h"
#include "lib/prompt/builder.h"

#include <math.h>

// An object's own patches are those that it covers this well, compared with its best one.
static const float OWN_COVER = 0.7F;
static const float CENTRING = 0.01F; // the cover that a poke gives up to be one patch more central

typedef struct {
    const Prober *prober;
    const psi_jenga_params *settings;
    ObjectMasks objects;
    Framing framing;
    Random random;
    const CacheNode *prefix;
    float *covers; // [count][grid][grid]: 0 outside each one's own patches
    SupportGraph *result;
} SupportProbe;

static const Config *config_of(const SupportProbe *probe)
{
    return probe->prober->flow->config;
}

static const uint8_t *mask_of(const SupportProbe *probe, int object)
{
    return probe->objects.masks + (size_t)object * probe->framing.height * probe->framing.width;
}

static float *cover_of(const SupportProbe *probe, int object)
{
    return probe->covers + (size_t)object * config_patches(config_of(probe));
}

static void find_own_patches(const SupportProbe *probe, int object)
{
    const Config *config = config_of(probe);
    Framing framing = probe->framing;
    const uint8_t *mask = mask_of(probe, object);
    float *cover = cover_of(probe, object);
    float best = 0;
    for (int i = 0; i < framing.height * framing.width; i++)
        if (mask[i])
            best = fmaxf(
                best,
                ++cover[patch_at(config, view_apply(framing.view, pixel_place(i, framing.width)))]);
    for (int i = 0; best > 0 && i < config_patches(config); i++)
        cover[i] = cover[i] >= OWN_COVER * best ? cover[i] / best : 0;
}

// The best of an object's patches that is not yet taken, or -1.
static int next_place(const SupportProbe *probe, int object, Point centre, const uint8_t *taken)
{
    const Config *config = config_of(probe);
    const float *cover = cover_of(probe, object);
    int found = -1;
    float best = -INFINITY;
    for (int i = 0; i < config_patches(config); i++) {
        Point at = patch_centre(config, i);
        float merit =
            cover[i] - CENTRING * hypotf(at.x - centre.x, at.y - centre.y) / config->patch;
        if (cover[i] > 0 && !taken[i] && merit > best) {
            best = merit;
            found = i;
        }
    }
    return found;
}

// Asks for the flow of every object but one, and of no patch that is poked.
static int ask_others(const SupportProbe *probe, PromptBuilder *builder, int object, int poked)
{
    int patches = config_patches(config_of(probe));
    uint8_t *asked = ARENA_NEW(builder->arena, uint8_t, patches);
    NEED(asked);
    for (int other = 0; other < probe->objects.count; other++)
        for (int i = 0; other != object && i < patches; i++)
            asked[i] |= cover_of(probe, other)[i] > 0 && i != poked;
    TRY(builder_hold_corners(builder, probe->prober->flow, poked, asked));
    return builder_ask_means(builder, (GridTerm){probe->prober->flow, 0, asked}, (Sampler){0});
}

static int give_poke(const SupportProbe *probe, PromptBuilder *builder, int patch, Point move)
{
    size_t pixels = (size_t)probe->framing.side * probe->framing.side;
    Point *image = ARENA_NEW(builder->arena, Point, pixels);
    uint8_t *given = ARENA_NEW(builder->arena, uint8_t, config_patches(config_of(probe)));
    NEED(image && given);
    for (size_t i = 0; i < pixels; i++)
        image[i] = move;
    given[patch] = 1;
    return builder_give(builder, (GridTerm){probe->prober->flow, 0, given}, &image->x);
}

// Adds each object's mean response in a completed prompt to `moves` and, unless NULL, `follows`.
static void add_responses(const SupportProbe *probe, const PromptBuilder *builder, Point poke,
                          float *follows, float *moves)
{
    for (int object = 0; object < probe->objects.count; object++) {
        float followed = 0, moved = 0, total = 0;
        for (int i = 0; i < builder->rollout.count; i++) {
            const Group *group = &builder->rollout.groups[i];
            int patch = token_patch(group->pointer, config_of(probe)->grid);
            float weight = group->asked ? cover_of(probe, object)[patch] : 0;
            const float *mean = group->summary.mean;
            followed += weight * agreement((Point){mean[MEAN_FLOW_X], mean[MEAN_FLOW_Y]}, poke);
            moved += weight * mean[MEAN_MOVES];
            total += weight;
        }
        moves[object] += total > 0 ? moved / total : 0;
        if (follows)
            follows[object] += total > 0 ? followed / total : 0;
    }
}

static int complete(const SupportProbe *probe, PromptBuilder *builders, int count)
{
    return builders_complete_after(probe->prober->engine, probe->prefix, builders, count,
                                   (Sampler){{.top_p = 1}});
}

// Pokes in each direction, and last holds the place still.
static int poke_place(const SupportProbe *probe, int object, int patch)
{
    psi_poke_pattern pattern = probe->settings->pokes;
    SCRATCH(arena);
    PromptBuilder *builders = ARENA_NEW(&arena, PromptBuilder, pattern.directions + 1);
    NEED(builders);
    for (int i = 0; i <= pattern.directions; i++) {
        builders[i] = builder_new(&arena, probe->random);
        Point move =
            i < pattern.directions ? prober_move(probe->prober, pattern, i) : (Point){0, 0};
        TRY(give_poke(probe, &builders[i], patch, move));
        TRY(ask_others(probe, &builders[i], object, patch));
    }
    TRY(complete(probe, builders, pattern.directions + 1));
    const SupportGraph *result = probe->result;
    size_t row = (size_t)object * result->count;
    for (int i = 0; i < pattern.directions; i++)
        add_responses(probe, &builders[i], prober_move(probe->prober, pattern, i),
                      result->follows + row, result->moves + row);
    add_responses(probe, &builders[pattern.directions], (Point){0, 0}, NULL, result->escapes + row);
    return 0;
}

static int poke_object(const SupportProbe *probe, int object)
{
    Framing framing = probe->framing;
    Point centre = view_apply(
        framing.view, mask_measure(mask_of(probe, object), framing.height, framing.width).centroid);
    SCRATCH(arena);
    uint8_t *taken = ARENA_NEW(&arena, uint8_t, config_patches(config_of(probe)));
    NEED(taken);
    int places = 0;
    for (int patch = 0; places < probe->settings->places &&
                        (patch = next_place(probe, object, centre, taken)) >= 0;
         places++) {
        taken[patch] = 1;
        TRY(poke_place(probe, object, patch));
    }
    const SupportGraph *result = probe->result;
    for (int other = 0; places && other < result->count; other++) {
        size_t at = (size_t)object * result->count + other;
        float share = other == object ? 0 : 1.0F / places;
        result->follows[at] *= share / probe->settings->pokes.directions;
        result->moves[at] *= share / probe->settings->pokes.directions;
        result->escapes[at] *= share;
    }
    return 0;
}

static int measure_unpoked(const SupportProbe *probe)
{
    SCRATCH(arena);
    PromptBuilder builder = builder_new(&arena, probe->random);
    TRY(ask_others(probe, &builder, -1, -1));
    TRY(complete(probe, &builder, 1));
    add_responses(probe, &builder, (Point){0, 0}, NULL, probe->result->unpoked_motion);
    return 0;
}

static int reach_in(const psi_jenga_params *settings, Picture picture)
{
    return (int)ceil(settings->reach * fmax(picture.height, picture.width));
}

uint8_t *support_surroundings(const psi_jenga_params *settings, Arena *arena, Picture picture,
                              const uint8_t *mask)
{
    return mask_grow(arena, mask, picture.height, picture.width, reach_in(settings, picture));
}

// A load goes where its carrier goes, and can also move without it.
static float influence(const SupportGraph *graph, int from, int to)
{
    size_t at = (size_t)from * graph->count + to;
    return (graph->follows[at] + graph->moves[at]) / 2 + graph->escapes[at];
}

// Of two objects that touch and move together, the one with more influence carries the other, if
// that stands on it: things that overlap in the picture often seem to move together too.
static int find_loads(const SupportProbe *probe, Picture picture, int object)
{
    SupportGraph *result = probe->result;
    size_t count = result->count;
    SCRATCH(arena);
    const uint8_t *near =
        support_surroundings(probe->settings, &arena, picture, mask_of(probe, object));
    NEED(near);
    for (int other = 0; other < result->count; other++) {
        float passed =
            fmaxf(result->follows[object * count + other], result->follows[other * count + object]);
        result->carries[object * count + other] =
            passed >= probe->settings->link &&
            influence(result, object, other) > influence(result, other, object) &&
            mask_iou(near, mask_of(probe, other), (size_t)picture.height * picture.width) > 0 &&
            mask_footing(mask_of(probe, other), mask_of(probe, object), picture.height,
                         picture.width,
                         reach_in(probe->settings, picture)) >= probe->settings->footing;
    }
    return 0;
}

int support_measure(const Prober *prober, const psi_jenga_params *settings, Random random,
                    Picture picture, ObjectMasks objects, Arena *arena, SupportGraph *graph)
{
    size_t count = objects.count;
    *graph = (SupportGraph){objects.count};
    NEED(graph->follows = ARENA_NEW(arena, float, count *count));
    NEED(graph->moves = ARENA_NEW(arena, float, count *count));
    NEED(graph->escapes = ARENA_NEW(arena, float, count *count));
    NEED(graph->carries = ARENA_NEW(arena, uint8_t, count * count));
    NEED(graph->unpoked_motion = ARENA_NEW(arena, float, count));
    const Config *config = prober->flow->config;
    SupportProbe probe = {
        prober,         settings,
        objects,        framing_of_whole(picture, config_side(config)),
        random,         .covers = ARENA_NEW(arena, float, count *config_patches(config)),
        .result = graph};
    NEED(probe.covers);
    int present = 0;
    for (int i = 0; i < objects.count; present += objects.present[i++])
        if (objects.present[i])
            find_own_patches(&probe, i);
    if (!present)
        return 0;
    size_t mark = engine_mark(prober->engine);
    CachedView cached;
    TRY(view_cache(&cached, prober, picture, probe.framing.view, random));
    probe.prefix = cached.segment;
    TRY(measure_unpoked(&probe));
    for (int i = 0; present > 1 && i < objects.count; i++)
        TRY(poke_object(&probe, i));
    engine_rewind(prober->engine, mark);
    for (int i = 0; i < objects.count; i++)
        TRY(find_loads(&probe, picture, i));
    return 0;
}

int support_freest(const SupportGraph *graph, const bool *present)
{
    int freest = -1, least_loads = 0;
    float least_pull = 0;
    for (int i = 0; i < graph->count; i++) {
        int loads = 0;
        float pull = 0;
        for (int other = 0; other < graph->count; other++) {
            loads += graph->carries[(size_t)i * graph->count + other];
            pull += influence(graph, i, other) - influence(graph, other, i);
        }
        if (present[i] &&
            (freest < 0 || loads < least_loads || (loads == least_loads && pull < least_pull))) {
            freest = i;
            least_loads = loads;
            least_pull = pull;
        }
    }
    return freest;
}
