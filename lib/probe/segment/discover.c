// Every object in a picture: poke where things are likely to move, and group the places that move
// together by select, threshold, refine.
#include "lib/image/mask.h"
#include "lib/probe/segment/probes.h"
#include "lib/probe/segment/threshold.h"
#include "lib/stream/registry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// The IoU above which two masks are of one object. A support's mask holds its load, which may be
// the larger part, so the second is for a mask that has NESTED of its area within the other.
static const double SAME_OBJECT = 0.5, SAME_IF_NESTED = 0.7, NESTED = 0.8;
static const float DRAGS = 0.5F; // the response at an object's point that puts a probe on it
static const float LEAST_CONFIDENCE = 0.25F;
static const double MOVABLE = 0.75;    // of the least motion at a probe, which is on a peak of it
static const double LEAST_LEFT = 0.25; // of a mask, once smaller ones are taken out of it

typedef struct {
    Segment segment;
    size_t area;
} Found;

typedef struct {
    const psi_segment_params *settings;
    const Config *config;
    Arena *arena;
    CachedView cached;
    size_t pixels;
    Probes probes;
    Found *found;
    int found_count;
} Discovery;

// The open probe that is bound to the most of the picture, or NULL.
static Probe *select_probe(const Discovery *discovery)
{
    Probe *best = NULL;
    float most = 0;
    for (int p = 0; p < discovery->probes.count; p++) {
        float bound = 0;
        for (int i = 0; i < config_patches(discovery->config); i++)
            bound += discovery->probes.items[p].affinity[i];
        if (discovery->probes.items[p].open && (!best || bound > most)) {
            best = &discovery->probes.items[p];
            most = bound;
        }
    }
    return best;
}

// What rests on an object follows it, but not the other way round.
static bool are_mutual(const Probe *a, const Probe *b)
{
    return a == b || (a->response[b->patch] > FOLLOWS && b->response[a->patch] > FOLLOWS);
}

// Averages the rows of the open probes within the chosen one's thresholded row.
static int pool_rows(const Discovery *discovery, const Probe *chosen, float *map)
{
    Framing framing = discovery->cached.framing;
    SCRATCH(arena);
    ScoreMap score_map = {framing, ARENA_NEW(&arena, float, (size_t)framing.side *framing.side)};
    NEED(score_map.scores);
    TRY(score_map_add(&score_map, framing, chosen->affinity, discovery->config->grid, 1));
    TRY(score_map_threshold(&score_map, chosen->at, threshold_otsu(&score_map)));
    int pooled = 0;
    for (int p = 0; p < discovery->probes.count; p++) {
        const Probe *probe = &discovery->probes.items[p];
        if (probe != chosen &&
            !(probe->open && are_mutual(probe, chosen) && score_map_holds(&score_map, probe->at)))
            continue;
        pooled++;
        for (int i = 0; i < config_patches(discovery->config); i++)
            map[i] += (probe->affinity[i] - map[i]) / (float)pooled;
    }
    return 0;
}

static size_t overlap(const Discovery *discovery, const uint8_t *a, const uint8_t *b)
{
    size_t count = 0;
    for (size_t i = 0; i < discovery->pixels; i++)
        count += a[i] & b[i];
    return count;
}

static bool is_new(const Discovery *discovery, Found found)
{
    for (int i = 0; i < discovery->found_count; i++) {
        Found other = discovery->found[i];
        double both = overlap(discovery, found.segment.mask, other.segment.mask);
        bool nested = both > NESTED * MIN(found.area, other.area);
        if (both > (nested ? SAME_IF_NESTED : SAME_OBJECT) * (found.area + other.area - both))
            return false;
    }
    return found.area > 0;
}

// A probe on an object's rim or shadow may drag the ground along. Most of that is not likely to
// move, though what stands on it is.
static bool can_move(const Discovery *discovery, Found found)
{
    Framing framing = discovery->cached.framing;
    double least = MOVABLE * discovery->settings->least_motion;
    size_t movable = 0;
    for (int y = 0; y < framing.height; y++) {
        for (int x = 0; x < framing.width; x++) {
            if (!*found.segment.mask++)
                continue;
            Point at = view_apply(framing.view, (Point){x + 0.5F, y + 0.5F});
            movable += discovery->probes.motion[patch_at(discovery->config, at)] >= least;
        }
    }
    return 2 * movable > found.area;
}

// Motion is often likeliest on an object's rim, where a closer poke would land on the ground. So
// the closer pokes go to the patch beside the probe that lies deepest in what followed it.
static Point step_inwards(const Discovery *discovery, const Probe *probe)
{
    const Config *config = discovery->config;
    View view = discovery->cached.framing.view;
    Picture response = {probe->response, F32, config->grid, config->grid, 1};
    Point point = probe->at;
    float best = 0;
    for (int i = 0; i < config_patches(config); i++) {
        int x = i % config->grid;
        int y = i / config->grid;
        Point at = view_undo(view, patch_centre(config, i));
        if (abs(x - probe->patch % config->grid) > 1 || abs(y - probe->patch / config->grid) > 1 ||
            !picture_holds(discovery->cached.picture, at))
            continue;
        float depth = points_prominence(response, x, y, 1);
        point = depth > best ? at : point;
        best = depth > best ? depth : best;
    }
    return point;
}

static bool mask_holds(const Discovery *discovery, const uint8_t *mask, Point point)
{
    Picture picture = discovery->cached.picture;
    size_t x = MIN((int)point.x, picture.width - 1), y = MIN((int)point.y, picture.height - 1);
    return mask[y * picture.width + x];
}

// Closes the probes that would only find this segment again: those within it, and those on its rim.
static void close_probes(Discovery *discovery, const Probe *chosen, const Segment *segment)
{
    int patch =
        patch_at(discovery->config, view_apply(discovery->cached.framing.view, segment->point));
    for (int p = 0; p < discovery->probes.count; p++) {
        Probe *probe = &discovery->probes.items[p];
        bool within = are_mutual(probe, chosen) && mask_holds(discovery, segment->mask, probe->at);
        bool on_rim = segment->confidence >= LEAST_CONFIDENCE && probe->response[patch] > DRAGS &&
                      mask_holds(discovery, segment->mask, step_inwards(discovery, probe));
        probe->open &= !within && !on_rim;
    }
}

static int extract(Discovery *discovery, Probe *chosen)
{
    float *map = ARENA_NEW(discovery->arena, float, config_patches(discovery->config));
    Segment *next = &discovery->found[discovery->found_count].segment;
    if (!next->mask) // or else it is that of a segment that was dropped
        next->mask = ARENA_NEW(discovery->arena, uint8_t, discovery->pixels);
    Found found = {{step_inwards(discovery, chosen), next->mask}};
    NEED(map && found.segment.mask);
    TRY(pool_rows(discovery, chosen, map));
    TRY(segment_refine(&discovery->cached, discovery->settings, map, &found.segment));
    found.area = mask_area(found.segment.mask, discovery->pixels);
    close_probes(discovery, chosen, &found.segment);
    chosen->open = false;
    if (found.segment.confidence >= LEAST_CONFIDENCE && is_new(discovery, found) &&
        can_move(discovery, found))
        discovery->found[discovery->found_count++] = found;
    return 0;
}

static int by_falling_area(const void *a, const void *b)
{
    const Found *first = a;
    const Found *second = b;
    return (second->area > first->area) - (second->area < first->area);
}

// A mask of an object with its load gives up the load's pixels. What is left must be an object.
static void part_overlaps(Discovery *discovery)
{
    qsort(discovery->found, discovery->found_count, sizeof(Found), by_falling_area);
    const Found *end = discovery->found + discovery->found_count;
    int kept = 0;
    for (Found *found = discovery->found; found < end; found++) {
        for (const Found *smaller = found + 1; smaller < end; smaller++)
            for (size_t i = 0; i < discovery->pixels; i++)
                found->segment.mask[i] &= !smaller->segment.mask[i];
        Found left = {found->segment, mask_area(found->segment.mask, discovery->pixels)};
        if ((double)left.area >= LEAST_LEFT * (double)found->area && can_move(discovery, left))
            discovery->found[kept++] = left;
    }
    qsort(discovery->found, kept, sizeof(Found), by_falling_area);
    discovery->found_count = kept;
}

static int store_objects(const Discovery *discovery, Picture picture, Record *record)
{
    TRY(record_drop_stale(record, "segments"));
    int count = discovery->found_count;
    uint8_t *masks =
        record_add_array(record, "segments", U8, SHAPE(count, picture.height, picture.width));
    Point *points = record_add_array(record, "points", F32, SHAPE(count, 2));
    float *confidences = record_add_array(record, "segments.confidence", F32, SHAPE(count));
    NEED(masks && points && confidences);
    for (int i = 0; i < count; i++) {
        memcpy(masks + i * discovery->pixels, discovery->found[i].segment.mask, discovery->pixels);
        points[i] = discovery->found[i].segment.point;
        confidences[i] = discovery->found[i].segment.confidence;
    }
    return 0;
}

int segment_everything(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                       Picture picture, Record *record)
{
    SCRATCH(scratch);
    Discovery discovery = {settings, prober->config, &scratch,
                           .pixels = (size_t)picture.height * picture.width,
                           .found = ARENA_NEW(&scratch, Found, settings->probes)};
    NEED(discovery.found);
    size_t mark = engine_mark(prober->engine);
    TRY(segment_cache_whole(&discovery.cached, prober, seed, picture));
    TRY(probes_poke(&discovery.probes, &discovery.cached, settings, &scratch));
    for (Probe *chosen = NULL; (chosen = select_probe(&discovery));)
        TRY(extract(&discovery, chosen));
    engine_rewind(prober->engine, mark);
    part_overlaps(&discovery);
    return store_objects(&discovery, picture, record);
}
