#include "lib/probe/segment/segment.h"

#include "lib/probe/segment/threshold.h"
#include "lib/stream/registry.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { POINTS_AT_ONCE = 4 }; // more would only take memory

// Sides of a view, in the picture's pixels. Below the second, halving shows nothing new.
static const float LEAST_SIDE = 32, LEAST_SEARCHED = 100;
static const float MOST_STRETCH = 2; // of a zoomed view, to fit a long object
static const float CLOSER = 0.25F;   // the side of a first closer look, of the picture's longer one

// What suits a kind of model, and a kind of question.
typedef struct {
    float margin;   // unless the settings give one
    float sure;     // under this confidence, Otsu's threshold is in doubt
    float follows;  // before sharpening, a mask in doubt takes all that follows this much of a poke
    int rough;      // unless 0, the most directions in rounds before the last
    float most_cut; // a mask along more of its view's side than this has no confidence
} Tuning;

static const Tuning BY_COLOURS = {ZOOM_MARGIN, 0.55F, FOLLOWS, .most_cut = 1};
static const Tuning BY_FEATURES = {1.4F, 0.7F, 0.3F, .most_cut = 1};
// Among every object, what is doubtful or runs out of the view is likely to be a neighbour's.
static const Tuning AMONG_OBJECTS = {1.4F, .rough = 2, .most_cut = 0.25F};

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
    Tuning tuning;
    Round *rounds;
    int count, zooms_left;
    float motion; // the most that any round has made of the point's chance of moving
    ScoreMap score_map;
} Refinement;

psi_segment_params psi_segment_defaults(void)
{
    return (psi_segment_params){.pokes = {.directions = 4},
                                .zooms = 2,
                                .spread = 0.35,
                                .probes = 16,
                                .least_motion = 0.15,
                                .samples = 1,
                                .sampling = psi_sampling_defaults(),
                                .fixed = 0.05,
                                .scales = 3};
}

bool segment_draws(const psi_segment_params *settings)
{
    return settings->by == PSI_POKE_BY_RGB || sampling_draws_flow(&settings->sampling);
}

static PokeMethod segment_poke_method(const psi_segment_params *settings)
{
    return (PokeMethod){settings->by, sampler_from(&settings->sampling, false),
                        segment_draws(settings) ? settings->samples : 1};
}

int segment_poke_points(const CachedView *cached, const psi_segment_params *settings,
                        const Point *points, int count, float *maps)
{
    size_t directions = settings->pokes.directions,
           patches = config_patches(cached->prober->config);
    SCRATCH(arena);
    Poke *pokes = ARENA_NEW(&arena, Poke, count * directions);
    NEED(pokes);
    for (size_t i = 0; i < count * directions; i++)
        pokes[i] = (Poke){points[i / directions],
                          prober_move(cached->prober, settings->pokes, (int)(i % directions))};
    for (int i = 0; i < count; i += POINTS_AT_ONCE)
        TRY(view_poke(cached, segment_poke_method(settings), pokes + i * directions,
                      MIN(count - i, POINTS_AT_ONCE), (int)directions, maps + i * patches));
    return 0;
}

static int note_motion(Refinement *refinement, const CachedView *cached)
{
    const Config *config = refinement->prober->config;
    SCRATCH(arena);
    float *motion = ARENA_NEW(&arena, float, config_patches(config));
    NEED(motion);
    TRY(view_motion(cached, motion));
    int patch = patch_at(config, view_apply(cached->framing.view, refinement->point));
    refinement->motion = fmaxf(refinement->motion, motion[patch]);
    return 0;
}

// A lone poke on a label or a stripe tends to move just that. So in zoomed rounds, every poke but
// the first lands a little way off, on a ring around the point.
static int poke_round(Refinement *refinement, const CachedView *cached, float ring)
{
    psi_segment_params settings = *refinement->settings;
    if (!settings.rough && !segment_draws(&settings))
        settings.rough = MIN(refinement->tuning.rough, settings.pokes.directions);
    if (settings.rough && refinement->zooms_left) {
        settings.pokes.directions = settings.rough;
        settings.sampling = psi_sampling_defaults();
    }
    psi_poke_pattern pattern = settings.pokes;
    Round *round = &refinement->rounds[refinement->count];
    SCRATCH(arena);
    Poke *pokes = ARENA_NEW(&arena, Poke, pattern.directions);
    NEED(pokes);
    for (int k = 0; k < pattern.directions; k++) {
        double angle = M_PI * (2 * k + refinement->count) / fmax(pattern.directions - 1, 1);
        Point off = k ? (Point){ring * cos(angle), ring * sin(angle)} : (Point){0, 0};
        pokes[k] =
            (Poke){point_plus(refinement->point, off), prober_move(refinement->prober, pattern, k)};
        if (!score_map_holds(&refinement->score_map, pokes[k].at))
            pokes[k].at = refinement->point;
    }
    if (refinement->motion < refinement->settings->fixed)
        TRY(note_motion(refinement, cached));
    round->framing = cached->framing;
    refinement->count++;
    return view_poke(cached, segment_poke_method(&settings), pokes, 1, pattern.directions,
                     round->map);
}

View segment_view(Picture picture, Point middle, Point size, int side)
{
    size = (Point){fminf(fmaxf(size.x, LEAST_SIDE), picture.width),
                   fminf(fmaxf(size.y, LEAST_SIDE), picture.height)};
    size = (Point){fmaxf(size.x, size.y / MOST_STRETCH), fmaxf(size.y, size.x / MOST_STRETCH)};
    Point scale = {side / size.x, side / size.y};
    return (View){scale,
                  {-scale.x * stretch_start(middle.x, size.x, picture.width),
                   -scale.y * stretch_start(middle.y, size.y, picture.height)}};
}

static int look_closer(Refinement *refinement, Point middle, Point size, float ring)
{
    Picture picture = refinement->picture;
    View view = segment_view(picture, middle, size, refinement->score_map.framing.side);
    size_t mark = engine_mark(refinement->prober->engine);
    CachedView cached;
    TRY(view_cache(&cached, refinement->prober, picture, view,
                   random_branch(refinement->random, refinement->count)));
    TRY(poke_round(refinement, &cached, ring));
    engine_rewind(refinement->prober->engine, mark);
    return 0;
}

static float magnification(Framing framing)
{
    return framing.view.scale.x * framing.view.scale.y;
}

// Pools the rounds in the view of one of them. Each counts where it saw, and less if it was
// coarser.
static int decide(Refinement *refinement, int chosen, bool sharpen)
{
    ScoreMap *score_map = &refinement->score_map;
    Framing framing = score_map->framing = refinement->rounds[chosen].framing;
    size_t area = (size_t)framing.side * framing.side;
    int grid = refinement->prober->config->grid;
    SCRATCH(arena);
    ScoreMap weights = {framing, ARENA_NEW(&arena, float, area)};
    NEED(weights.scores);
    memset(score_map->scores, 0, sizeof(float) * area);
    for (const Round *round = refinement->rounds; round < refinement->rounds + refinement->count;
         round++) {
        float weight = fminf(magnification(round->framing) / magnification(framing), 1);
        TRY(score_map_add(score_map, round->framing, round->map, grid, weight));
        TRY(score_map_add(&weights, round->framing, &(float){1}, 1, weight));
    }
    for (size_t i = 0; i < area; i++)
        score_map->scores[i] /= weights.scores[i];
    if (sharpen)
        TRY(score_map_sharpen(score_map, refinement->picture, PATCH_REACH));
    ScoreMap by_otsu = {framing, memcpy(weights.scores, score_map->scores, sizeof(float) * area)};
    float threshold = threshold_otsu(score_map);
    TRY(score_map_threshold(&by_otsu, refinement->point, threshold));
    Tuning tuning = refinement->tuning;
    if (refinement->settings->by == PSI_POKE_BY_FLOW && by_otsu.confidence < tuning.sure)
        threshold = sharpen ? threshold_steepest(score_map) : fminf(threshold, tuning.follows);
    return score_map_threshold(score_map, refinement->point, threshold);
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
    extent.radius = sqrtf(area / M_PI / magnification(framing));
    return extent;
}

// In the whole picture a small object shares its patch with what lies behind it.
static int search_scales(Refinement *refinement)
{
    float side = (float)MAX(refinement->picture.width, refinement->picture.height);
    for (int i = 0; i < refinement->settings->scales && (side /= 2) >= LEAST_SEARCHED; i++)
        TRY(look_closer(refinement, refinement->point, (Point){side, side}, 0));
    return 0;
}

// A probe's patch may hold a small thing and its ground. So look closer, and move the point
// to what is likeliest to move there within that patch.
static int resolve_patch(Refinement *refinement)
{
    const Config *config = refinement->prober->config;
    Picture picture = refinement->picture;
    float side = CLOSER * (float)MAX(picture.width, picture.height);
    if (side < LEAST_SEARCHED)
        return 0;
    View view = segment_view(picture, refinement->point, (Point){side, side}, config_side(config));
    View whole = refinement->rounds[0].framing.view;
    size_t mark = engine_mark(refinement->prober->engine);
    CachedView cached;
    TRY(view_cache(&cached, refinement->prober, picture, view,
                   random_branch(refinement->random, 1)));
    float *motion = refinement->rounds[1].map, best = 0;
    TRY(view_motion(&cached, motion));
    int patch = patch_at(config, view_apply(whole, refinement->point));
    for (int i = 0; i < config_patches(config); i++) {
        Point at = view_undo(view, patch_centre(config, i));
        float depth = points_prominence((Picture){motion, F32, config->grid, config->grid, 1},
                                        i % config->grid, i / config->grid, 1);
        if (depth > best && picture_holds(picture, at) &&
            patch_at(config, view_apply(whole, at)) == patch) {
            best = depth;
            refinement->point = at;
        }
    }
    TRY(poke_round(refinement, &cached, 0));
    engine_rewind(refinement->prober->engine, mark);
    return 0;
}

static int zoom_round(Refinement *refinement, int chosen)
{
    TRY(decide(refinement, chosen, false));
    SegmentExtent extent = measure(refinement);
    float margin = (float)refinement->settings->margin;
    margin = margin ? margin : refinement->tuning.margin;
    return look_closer(refinement, point_times(point_plus(extent.low, extent.high), 0.5F),
                       point_times(point_minus(extent.high, extent.low), margin),
                       extent.radius * (float)refinement->settings->spread);
}

static bool is_cut(const Refinement *refinement)
{
    return score_map_cut(&refinement->score_map) > refinement->tuning.most_cut;
}

static int start_refinement(Refinement *refinement, Arena *arena)
{
    const Config *config = refinement->prober->config;
    int side = config_side(config),
        most = 3 + refinement->settings->scales + refinement->settings->zooms;
    refinement->score_map.framing = framing_of_whole(refinement->picture, side);
    NEED(refinement->score_map.scores = ARENA_NEW(arena, float, (size_t)side *side));
    NEED(refinement->rounds = ARENA_NEW(arena, Round, most));
    for (int i = 0; i < most; i++)
        NEED(refinement->rounds[i].map = ARENA_NEW(arena, float, config_patches(config)));
    return 0;
}

int segment_refine(const CachedView *whole, const psi_segment_params *settings, const float *map,
                   Segment *segment)
{
    SCRATCH(arena);
    Refinement refinement = {whole->prober, settings,       whole->picture,
                             whole->random, segment->point, BY_COLOURS};
    if (whole->prober->features)
        refinement.tuning = map ? AMONG_OBJECTS : BY_FEATURES;
    // A map is of a place that is likely to move, and moved patches say nothing of that.
    refinement.motion = map || settings->by != PSI_POKE_BY_FLOW;
    refinement.zooms_left = settings->zooms;
    TRY(start_refinement(&refinement, &arena));
    if (map)
        refinement.rounds[refinement.count++] = (Round){whole->framing, (float *)map};
    else
        TRY(poke_round(&refinement, whole, 0));
    if (settings->zooms)
        TRY(map ? resolve_patch(&refinement) : search_scales(&refinement));
    segment->point = refinement.point;
    if (refinement.motion < settings->fixed) {
        memset(segment->mask, 0, (size_t)whole->picture.height * whole->picture.width);
        segment->confidence = 0;
        return 0;
    }
    int chosen = 0;
    while (refinement.zooms_left) {
        refinement.zooms_left--;
        TRY(zoom_round(&refinement, chosen));
        chosen = refinement.count - 1;
    }
    TRY(decide(&refinement, chosen, !settings->coarse));
    if (is_cut(&refinement)) { // the next view is wider, and may hold it all
        TRY(zoom_round(&refinement, chosen));
        TRY(decide(&refinement, refinement.count - 1, !settings->coarse));
    }
    segment->confidence = is_cut(&refinement) ? 0 : refinement.score_map.confidence;
    return score_map_mask(&refinement.score_map, segment->mask);
}

int segment_cache_whole(CachedView *whole, const Prober *prober, uint64_t seed, Picture picture)
{
    Point size = {(float)picture.width, (float)picture.height};
    View view = segment_view(picture, point_times(size, 0.5F), size, config_side(prober->config));
    return view_cache(whole, prober, picture, view, random_for(seed, "segment"));
}

// Adds the masks as that field, and returns them. `confidences` may be NULL.
static uint8_t *add_masks(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                          Picture picture, Record *record, const char *field, float *confidences)
{
    const Array *points = &record_find(record, "points")->array;
    int count = points->shape[0];
    uint8_t *masks =
        record_add_array(record, field, U8, SHAPE(count, picture.height, picture.width));
    size_t mark = engine_mark(prober->engine);
    CachedView whole;
    if (!masks || (count && segment_cache_whole(&whole, prober, seed, picture) < 0))
        return NULL;
    for (size_t p = 0; p < (size_t)count; p++) {
        Segment segment = {((const Point *)points->data)[p],
                           masks + p * picture.height * picture.width};
        if (segment_refine(&whole, settings, NULL, &segment) < 0)
            return NULL;
        if (confidences)
            confidences[p] = segment.confidence;
    }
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
    float *confidences = record_add_array(record, "segments.confidence", F32, SHAPE(count));
    NEED(confidences);
    const uint8_t *masks =
        add_masks(prober, settings, seed, picture, record, "segments", confidences);
    NEED(masks);
    if (!settings->shadows)
        return 0;
    psi_segment_params by_rgb = *settings;
    by_rgb.by = PSI_POKE_BY_RGB;
    uint8_t *shadows = add_masks(prober, &by_rgb, seed, picture, record, "shadows.segments", NULL);
    NEED(shadows);
    for (size_t i = 0; i < (size_t)count * picture.height * picture.width; i++)
        shadows[i] &= !masks[i];
    return 0;
}
