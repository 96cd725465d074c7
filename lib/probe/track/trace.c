#include "lib/probe/track/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The least side of a view, in pixels. A closer one would show no more detail and less context.
static const float LEAST_SIDE = 22;
// Views that span more of the shorter side than this lie on a lattice, so that neighbours share
// them. Closer ones, which few would share, put the tracer on a corner of four patches, where its
// centroid is read best; or for a model that reads matches, on a patch's centre.
static const float SHARED_ABOVE = 0.3F;
// As shares of a view's side: the lattice's step, and how far from the estimate a tracer is
// searched for at level 0 and at later levels.
static const float LATTICE = 1.0F / 8;
static const float FIRST_REACH = 0.3F;
static const float REACH = 0.1875F;
// A draft has found the place, so the last level reads only this share of its context and reach.
static const float DRAFTED = 0.6F;

float trace_side(const ZoomPyramid *pyramid, int level)
{
    Picture picture = pyramid->second;
    float whole = fmaxf(picture.width, picture.height);
    float finest = fminf(picture.width, picture.height) * (float)pyramid->settings->finest;
    finest = fminf(whole, fmaxf(finest, LEAST_SIDE));
    return level ? whole * powf(finest / whole, (float)level / pyramid->settings->zooms) : whole;
}

bool trace_shares(const ZoomPyramid *pyramid, int level)
{
    return !level || trace_side(pyramid, level) >
                         SHARED_ABOVE * fminf(pyramid->second.width, pyramid->second.height);
}

int trace_near_level(const ZoomPyramid *pyramid)
{
    return pyramid->settings->zooms ? pyramid->settings->zooms - 1 : 0;
}

// One point's views at one level: the first picture, both views' centres, and the trace's index.
typedef struct {
    const void *pixels;
    Point centres[2];
    int trace;
} ViewPair;

static int compare_views(const ViewPair *a, const ViewPair *b)
{
    return memcmp(a, b, offsetof(ViewPair, trace));
}

static int compare_pairs(const void *a, const void *b)
{
    int order = compare_views(a, b);
    return order ? order : ((const ViewPair *)a)->trace - ((const ViewPair *)b)->trace;
}

static Point snap(Point point, float step)
{
    return (Point){roundf(point.x / step) * step + 0.0F, roundf(point.y / step) * step + 0.0F};
}

typedef struct {
    const ZoomPyramid *pyramid;
    const Tracing *tracing;
    int index;
    float side;
    bool shared;
    float context, reach; // as shares of the side
    Point middle;         // of a view, in the model's pixels
} ZoomLevel;

static ViewPair choose_views(const ZoomLevel *level, const Trace *trace, int index)
{
    Point centre = trace->from;
    Point move = point_minus(trace->to, centre);
    if (level->shared) {
        centre = level->index ? snap(centre, level->side * LATTICE)
                              : (Point){trace->first.width / 2.0F, trace->first.height / 2.0F};
        move = snap(move, level->side / level->tracing->config->grid);
    }
    return (ViewPair){trace->first.data, {centre, point_plus(centre, move)}, index};
}

static Tile make_tile(const ZoomLevel *level, ViewPair views, const Trace *trace)
{
    int pixels = config_side(level->tracing->config);
    Point before = point_times(level->middle, level->side / (float)pixels);
    Tile tile = {{trace->first, level->pyramid->second},
                 .context = box_around(level->tracing->config, level->middle,
                                       level->context * (float)pixels / 2)};
    for (int i = 0; i < 2; i++)
        tile.views[i] = view_of_square(point_minus(views.centres[i], before), level->side, pixels);
    return tile;
}

static Tracer make_tracer(const ZoomLevel *level, const Tile *tiles, int tile, const Trace *trace)
{
    float pixels = config_side(level->tracing->config);
    Point at = level->shared ? view_apply(tiles[tile].views[0], trace->from) : level->middle;
    Point expected = view_apply(tiles[tile].views[1], trace->to);
    return (Tracer){tile, at, box_around(level->tracing->config, expected, pixels * level->reach)};
}

static int trace_level(const ZoomLevel *level, Trace *traces, int count)
{
    const ZoomPyramid *pyramid = level->pyramid;
    SCRATCH(arena);
    ViewPair *pairs = ARENA_NEW(&arena, ViewPair, count);
    Tile *tiles = ARENA_NEW(&arena, Tile, count);
    Tracer *tracers = ARENA_NEW(&arena, Tracer, count);
    NEED(pairs && tiles && tracers);
    for (int i = 0; i < count; i++)
        pairs[i] = choose_views(level, &traces[i], i);
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (int i = 0, tile = -1; i < count; i++) {
        const Trace *trace = &traces[pairs[i].trace];
        if (!i || !level->shared || compare_views(&pairs[i], &pairs[i - 1]) != 0)
            tiles[++tile] = make_tile(level, pairs[i], trace);
        tracers[i] = make_tracer(level, tiles, tile, trace);
    }
    TRY(tiles_trace(level->tracing, random_branch(pyramid->random, level->index), tiles, tracers,
                    count));
    for (int i = 0; i < count; i++) {
        Trace *trace = &traces[pairs[i].trace];
        trace->to = view_undo(tiles[tracers[i].tile].views[1], tracers[i].found);
        trace->response = tracers[i].peak;
    }
    return 0;
}

const Tracing *trace_method(const ZoomPyramid *pyramid, int level)
{
    const Tracing *draft = pyramid->tracing.draft;
    return draft && level < pyramid->settings->zooms ? draft : &pyramid->tracing;
}

static ZoomLevel zoom_level(const ZoomPyramid *pyramid, int index)
{
    const Tracing *tracing = trace_method(pyramid, index);
    bool shared = trace_shares(pyramid, index);
    float narrowing = index && !shared && tracing->draft ? DRAFTED : 1;
    int middle = config_side(tracing->config) / 2;
    if (!shared && config_matches(tracing->config))
        middle += tracing->config->patch / 2;
    return (ZoomLevel){pyramid,
                       tracing,
                       index,
                       trace_side(pyramid, index),
                       shared,
                       index ? (float)pyramid->settings->context * narrowing : 1,
                       index ? REACH * narrowing : FIRST_REACH,
                       {(float)middle, (float)middle}};
}

int trace_points(const ZoomPyramid *pyramid, int first, int last, Trace *traces, int count)
{
    for (int i = first; count && i <= last; i++) {
        ZoomLevel level = zoom_level(pyramid, i);
        TRY(trace_level(&level, traces, count));
    }
    return 0;
}
