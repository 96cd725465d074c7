#include "lib/probe/segment/box.h"

#include "lib/probe/segment/threshold.h"
#include "lib/stream/registry.h"

#include <limits.h>

enum { PLACES_ACROSS = 4, PLACES = PLACES_ACROSS * PLACES_ACROSS, BOX_COLUMNS = 4 };

// A place counts by this power of how well what follows it fits the box, so the best few decide.
static const float SHARPNESS = 4;

static int read_box(const double *row, Picture picture, bool any_frame, ObjectBox *box,
                    Query *query)
{
    Point low = {fmax(row[0], 0), fmax(row[1], 0)};
    Point high = {fmin(row[0] + row[2], picture.width), fmin(row[1] + row[3], picture.height)};
    if (!isfinite(row[0] + row[1] + row[2] + row[3]) || !(high.x > low.x && high.y > low.y))
        return FAIL(
            "box %g,%g,%g,%g holds none of the picture; it is a corner, a width and a height",
            row[0], row[1], row[2], row[3]);
    double frame = row[BOX_COLUMNS];
    if (!(frame >= 0 && frame <= (any_frame ? INT_MAX : 0)) || frame != floor(frame))
        return FAIL("a box has the frame %g, which is %s", frame,
                    any_frame ? "no frame number" : "not frame 0");
    *box = (ObjectBox){low, point_minus(high, low)};
    *query = (Query){point_times(point_plus(low, high), 0.5F), (int)frame};
    return 0;
}

int boxes_read(const Record *record, bool any_frame, Arena *arena, ObjectBox **boxes,
               Query **queries)
{
    const Value *value = record_find(record, "boxes");
    const Array *rows = value && value->type == VALUE_ARRAY ? &value->array : NULL;
    if (!rows || rows->rank != 2 || rows->shape[1] < BOX_COLUMNS ||
        rows->shape[1] > BOX_COLUMNS + 1)
        return FAIL(
            "field 'boxes' is missing, or not rows of x,y,width,height and perhaps a frame");
    NEED(*boxes = ARENA_NEW(arena, ObjectBox, rows->shape[0]));
    NEED(*queries = ARENA_NEW(arena, Query, rows->shape[0]));
    for (size_t i = 0; i < (size_t)rows->shape[0]; i++) {
        double row[BOX_COLUMNS + 1] = {0};
        for (int j = 0; j < rows->shape[1]; j++)
            row[j] = array_at(rows, i * rows->shape[1] + j);
        TRY(read_box(row, picture_of(record_frames(record), 0), any_frame, *boxes + i,
                     *queries + i));
    }
    return rows->shape[0];
}

static bool box_has(ObjectBox box, Point point)
{
    Point at = point_minus(point, box.corner);
    return at.x >= 0 && at.y >= 0 && at.x <= box.size.x && at.y <= box.size.y;
}

static Point place_in(ObjectBox box, int place)
{
    Point share = point_times(pixel_place(place, PLACES_ACROSS), 1.0F / PLACES_ACROSS);
    return point_plus(box.corner, view_move((View){box.size}, share));
}

// The share of what follows that lies in the box, times the share of the box that it spans.
static float fit(const CachedView *cached, const float *map, ObjectBox box)
{
    const Config *config = cached->prober->config;
    Point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    float inside = 0, all = 0;
    for (int i = 0; i < config_patches(config); i++) {
        Point at = view_undo(cached->framing.view, patch_centre(config, i));
        all += map[i] > FOLLOWS && picture_holds(cached->picture, at) ? map[i] : 0;
        if (map[i] <= FOLLOWS || !box_has(box, at))
            continue;
        inside += map[i];
        low = (Point){fminf(low.x, at.x), fminf(low.y, at.y)};
        high = (Point){fmaxf(high.x, at.x), fmaxf(high.y, at.y)};
    }
    Point patch =
        view_move(view_inverse(cached->framing.view), (Point){config->patch, config->patch});
    Point span = point_plus(point_minus(high, low), patch);
    return inside ? inside / all * fminf(span.x / box.size.x, 1) * fminf(span.y / box.size.y, 1)
                  : 0;
}

// Pools the places' maps, and gives the place that fits best.
static int pool_places(const CachedView *cached, const psi_segment_params *settings, ObjectBox box,
                       ScoreMap *score_map, Point *best)
{
    int grid = cached->prober->config->grid;
    size_t patches = (size_t)grid * grid;
    SCRATCH(arena);
    float *maps = ARENA_NEW(&arena, float, PLACES *patches);
    NEED(maps);
    Point places[PLACES];
    for (int p = 0; p < PLACES; p++)
        places[p] = place_in(box, p);
    TRY(segment_poke_points(cached, settings, places, PLACES, maps));
    float weights[PLACES], total = 0, most = 0;
    for (int p = 0; p < PLACES; p++) {
        total += weights[p] = powf(fit(cached, maps + p * patches, box), SHARPNESS);
        *best = !p || weights[p] > most ? places[p] : *best;
        most = fmaxf(most, weights[p]);
    }
    for (int p = 0; total > 0 && p < PLACES; p++)
        TRY(score_map_add(score_map, cached->framing, maps + p * patches, grid,
                          weights[p] / total));
    return 0;
}

int segment_box(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                Picture picture, ObjectBox box, Segment *segment)
{
    int side = config_side(prober->config);
    View view = segment_view(
        picture, point_plus(box.corner, point_times(box.size, 0.5F)),
        point_times(box.size, settings->margin ? (float)settings->margin : ZOOM_MARGIN), side);
    size_t mark = engine_mark(prober->engine);
    CachedView cached;
    TRY(view_cache(&cached, prober, picture, view, random_for(seed, "segment")));
    SCRATCH(arena);
    ScoreMap score_map = {cached.framing, ARENA_NEW(&arena, float, (size_t)side *side)};
    NEED(score_map.scores);
    TRY(pool_places(&cached, settings, box, &score_map, &segment->point));
    engine_rewind(prober->engine, mark);
    if (!settings->coarse)
        TRY(score_map_sharpen(&score_map, picture, PATCH_REACH));
    for (int i = 0; i < side * side; i++)
        score_map.scores[i] *= (float)box_has(box, view_undo(view, pixel_place(i, side)));
    TRY(score_map_threshold(&score_map, segment->point,
                            fminf(threshold_otsu(&score_map), FOLLOWS)));
    segment->confidence = score_map.confidence;
    return score_map_mask(&score_map, segment->mask);
}

int segment_boxes(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                  Picture picture, Record *record)
{
    SCRATCH(arena);
    ObjectBox *boxes = NULL;
    Query *queries = NULL;
    int count = boxes_read(record, false, &arena, &boxes, &queries);
    TRY(count);
    TRY(record_drop_stale(record, "segments"));
    uint8_t *masks =
        record_add_array(record, "segments", U8, SHAPE(count, picture.height, picture.width));
    float *confidences = record_add_array(record, "segments.confidence", F32, SHAPE(count));
    NEED(masks && confidences);
    for (size_t i = 0; i < (size_t)count; i++) {
        Segment segment = {.mask = masks + i * picture.height * picture.width};
        TRY(segment_box(prober, settings, seed, picture, boxes[i], &segment));
        confidences[i] = segment.confidence;
    }
    return 0;
}
