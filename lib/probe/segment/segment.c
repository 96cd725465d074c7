#include "lib/probe/segment/segment.h"

#include "lib/probe/segment/score_map.h"
#include "lib/stream/registry.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

static const float LEAST_SIDE = 32; // of a zoomed view, in the picture's pixels

// One round's agreement of each patch with the pokes.
typedef struct {
    Framing framing;
    float *map;
} Round;

// The segment so far, in the picture's pixels.
typedef struct {
    Point low, high;
    float radius; // of a disc of its area
} SegmentExtent;

typedef struct {
    const Prober *prober;
    const psi_segment_params *settings;
    Picture picture;
    Random random;
    Point point;
    Round *rounds;
    ScoreMap score_map;
} Refinement;

psi_segment_params psi_segment_defaults(void)
{
    return (psi_segment_params){.pokes = {.directions = 4, .length = POKE_LENGTH},
                                .zooms = 2,
                                .margin = 1.3,
                                .spread = 0.35,
                                .probes = 16,
                                .least_motion = 0.25,
                                .samples = 1,
                                .sampling = psi_sampling_defaults()};
}

bool segment_draws(const psi_segment_params *settings)
{
    return settings->by == PSI_POKE_BY_RGB || sampling_draws_flow(&settings->sampling);
}

PokeMethod segment_poke_method(const psi_segment_params *settings)
{
    return (PokeMethod){settings->by, sampler_from(&settings->sampling, false),
                        segment_draws(settings) ? settings->samples : 1};
}

// A lone poke on a label or a stripe tends to move just that. So in zoomed rounds, every poke but
// the first lands a little way off, on a ring around the point.
static int poke_round(Refinement *refinement, const CachedView *cached, int index, float ring)
{
    psi_poke_pattern pattern = refinement->settings->pokes;
    SCRATCH(arena);
    Poke *pokes = ARENA_NEW(&arena, Poke, pattern.directions);
    NEED(pokes);
    for (int k = 0; k < pattern.directions; k++) {
        double angle = M_PI * (2 * k + index) / fmax(pattern.directions - 1, 1);
        Point off = k ? (Point){ring * cos(angle), ring * sin(angle)} : (Point){0, 0};
        pokes[k] = (Poke){{refinement->point.x + off.x, refinement->point.y + off.y},
                          poke_move(pattern, k)};
        if (!score_map_holds(&refinement->score_map, pokes[k].at))
            pokes[k].at = refinement->point;
    }
    refinement->rounds[index].framing = cached->framing;
    return view_poke(cached, segment_poke_method(refinement->settings), pokes, 1,
                     pattern.directions, refinement->rounds[index].map);
}

// Pools the rounds up to `last` in its view; the whole picture's counts only while it is alone.
static int decide(Refinement *refinement, int last, bool sharpen)
{
    ScoreMap *score_map = &refinement->score_map;
    score_map->framing = refinement->rounds[last].framing;
    memset(score_map->scores, 0, sizeof(float) * score_map->framing.side * score_map->framing.side);
    for (int i = last ? 1 : 0; i <= last; i++)
        TRY(score_map_add(score_map, refinement->rounds[i].framing, refinement->rounds[i].map,
                          refinement->prober->config->grid, last ? 1.0F / last : 1));
    if (sharpen)
        TRY(score_map_sharpen(score_map, refinement->picture));
    return score_map_threshold(score_map, refinement->point);
}

static SegmentExtent measure(const Refinement *refinement)
{
    Framing framing = refinement->score_map.framing;
    Box inside = score_map_inside(&refinement->score_map),
        bounds = {framing.side, framing.side, 0, 0};
    int area = 0;
    for (int y = inside.y0; y < inside.y1; y++) {
        for (int x = inside.x0; x < inside.x1; x++) {
            if (refinement->score_map.scores[y * framing.side + x] <= 0)
                continue;
            bounds = (Box){MIN(bounds.x0, x), MIN(bounds.y0, y), MAX(bounds.x1, x + 1), y + 1};
            area++;
        }
    }
    Point point = refinement->point;
    Point low = area ? view_undo(framing.view, (Point){bounds.x0 + 0.5F, bounds.y0 + 0.5F}) : point;
    Point high =
        area ? view_undo(framing.view, (Point){bounds.x1 - 0.5F, bounds.y1 - 0.5F}) : point;
    SegmentExtent extent = {{fminf(low.x, point.x), fminf(low.y, point.y)},
                            {fmaxf(high.x, point.x), fmaxf(high.y, point.y)}};
    extent.radius = sqrtf(area / M_PI) / framing.view.scale.x;
    return extent;
}

static int zoom_round(Refinement *refinement, int index)
{
    TRY(decide(refinement, index - 1, false));
    SegmentExtent extent = measure(refinement);
    Picture picture = refinement->picture;
    float side = fmaxf(extent.high.x - extent.low.x, extent.high.y - extent.low.y);
    side = fminf(fmaxf(side * refinement->settings->margin, LEAST_SIDE),
                 fmaxf(picture.width, picture.height));
    Point corner = {stretch_start((extent.low.x + extent.high.x) / 2, side, picture.width),
                    stretch_start((extent.low.y + extent.high.y) / 2, side, picture.height)};
    size_t mark = engine_mark(refinement->prober->engine);
    CachedView cached;
    TRY(view_cache(&cached, refinement->prober, picture,
                   view_of_square(corner, side, refinement->score_map.framing.side),
                   random_branch(refinement->random, index)));
    TRY(poke_round(refinement, &cached, index,
                   extent.radius * (float)refinement->settings->spread));
    engine_rewind(refinement->prober->engine, mark);
    return 0;
}

static int start_refinement(Refinement *refinement, Arena *arena)
{
    const Config *config = refinement->prober->config;
    int side = config_side(config);
    refinement->score_map.framing = framing_of_whole(refinement->picture, side);
    NEED(refinement->score_map.scores = ARENA_NEW(arena, float, (size_t)side *side));
    NEED(refinement->rounds = ARENA_NEW(arena, Round, refinement->settings->zooms + 1));
    for (int i = 0; i <= refinement->settings->zooms; i++)
        NEED(refinement->rounds[i].map = ARENA_NEW(arena, float, config_patches(config)));
    return 0;
}

int segment_refine(const CachedView *whole, const psi_segment_params *settings, Point point,
                   const float *map, uint8_t *mask)
{
    SCRATCH(arena);
    Refinement refinement = {whole->prober, settings, whole->picture, whole->random, point};
    TRY(start_refinement(&refinement, &arena));
    if (map)
        refinement.rounds[0] = (Round){whole->framing, (float *)map};
    else
        TRY(poke_round(&refinement, whole, 0, 0));
    for (int i = 1; i <= settings->zooms; i++)
        TRY(zoom_round(&refinement, i));
    TRY(decide(&refinement, settings->zooms, !settings->coarse));
    return score_map_mask(&refinement.score_map, mask);
}

int segment_cache_whole(CachedView *whole, const Prober *prober, uint64_t seed, Picture picture)
{
    View view = view_of_whole(picture.height, picture.width, config_side(prober->config));
    return view_cache(whole, prober, picture, view, random_for(seed, "segment"));
}

// Adds the masks as that field, and returns them.
static uint8_t *add_masks(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                          Picture picture, Record *record, const char *field)
{
    const Array *points = &record_find(record, "points")->array;
    int count = points->shape[0];
    uint8_t *masks =
        record_add_array(record, field, U8, SHAPE(count, picture.height, picture.width));
    size_t mark = engine_mark(prober->engine);
    CachedView whole;
    if (!masks || (count && segment_cache_whole(&whole, prober, seed, picture) < 0))
        return NULL;
    for (size_t p = 0; p < (size_t)count; p++)
        if (segment_refine(&whole, settings, ((const Point *)points->data)[p], NULL,
                           masks + p * picture.height * picture.width) < 0)
            return NULL;
    engine_rewind(prober->engine, mark);
    return masks;
}

int segment_points(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                   Picture picture, Record *record)
{
    SCRATCH(arena);
    int count = points_take(&RECORD_POINTS, record, false, &arena, NULL);
    TRY(count);
    TRY(record_drop_stale(record, "segments"));
    const uint8_t *masks = add_masks(prober, settings, seed, picture, record, "segments");
    NEED(masks);
    if (!settings->shadows)
        return 0;
    psi_segment_params by_rgb = *settings;
    by_rgb.by = PSI_POKE_BY_RGB;
    uint8_t *shadows = add_masks(prober, &by_rgb, seed, picture, record, "shadows.segments");
    NEED(shadows);
    for (size_t i = 0; i < (size_t)count * picture.height * picture.width; i++)
        shadows[i] &= !masks[i];
    return 0;
}
