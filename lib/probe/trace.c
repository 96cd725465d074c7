#include "lib/probe/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Closer than this many pixels a view, there is no more detail to gain and less context to go by.
static const float LEAST_SIDE = 22;
// Views that span more of the shorter side than this lie on a lattice, so that neighbours share
// them. Closer ones, which few would share, put the tracer on a corner of four patches, where its
// centroid is read best.
static const float SHARED_ABOVE = 0.3F;
static const float LATTICE = 1.0F / 8; // as the rest, a share of the view's side
static const float FIRST_REACH = 0.3F; // how far a tracer is looked for in the whole picture
static const float REACH = 0.1875F;    // and around an estimate

float trace_side(const TraceSettings *settings, Picture picture, int level)
{
    float whole = fmaxf(picture.width, picture.height);
    float finest = fminf(picture.width, picture.height) * (float)settings->finest;
    finest = fminf(whole, fmaxf(finest, LEAST_SIDE));
    return level ? whole * powf(finest / whole, (float)level / settings->zooms) : whole;
}

// One point's views at one level: the centres of both, and whose it is.
typedef struct {
    Point centres[2];
    int trace;
} Aim;

static int compare_aims(const void *a, const void *b)
{
    int order = memcmp(a, b, sizeof(Point[2]));
    return order ? order : ((const Aim *)a)->trace - ((const Aim *)b)->trace;
}

static Point snap(Point point, float step)
{
    return (Point){roundf(point.x / step) * step + 0.0F, roundf(point.y / step) * step + 0.0F};
}

typedef struct {
    const TraceSettings *settings;
    const Config *config;
    Picture first, second;
    int index;
    float side;
} Level;

static bool is_shared(const Level *level)
{
    return !level->index ||
           level->side > SHARED_ABOVE * fminf(level->first.width, level->first.height);
}

static Aim aim_at(const Level *level, const Trace *trace, int index)
{
    Point centre = trace->from;
    Point move = {trace->to.x - centre.x, trace->to.y - centre.y};
    if (is_shared(level)) {
        centre = level->index ? snap(centre, level->side * LATTICE)
                              : (Point){level->first.width / 2.0F, level->first.height / 2.0F};
        move = snap(move, level->side / level->config->grid);
    }
    return (Aim){{centre, {centre.x + move.x, centre.y + move.y}}, index};
}

static Tile make_tile(const Level *level, Aim aim, const Trace *trace)
{
    int pixels = config_side(level->config);
    float half = level->side / 2;
    float context = level->index ? (float)level->settings->context : 1;
    Point middle = {pixels / 2.0F, pixels / 2.0F};
    Tile tile = {{level->first, level->second},
                 .context = box_around(level->config, middle, context * middle.x)};
    if (trace->anchor.data && level->index == level->settings->zooms && !is_shared(level)) {
        tile.pictures[0] = trace->anchor;
        aim.centres[0] = trace->anchor_at;
    }
    for (int i = 0; i < 2; i++)
        tile.views[i] = view_of_square((Point){aim.centres[i].x - half, aim.centres[i].y - half},
                                       level->side, pixels);
    return tile;
}

static Tracer make_tracer(const Level *level, const Tile *tiles, int tile, const Trace *trace)
{
    float pixels = config_side(level->config);
    Point at = is_shared(level) ? view_apply(tiles[tile].views[0], trace->from)
                                : (Point){pixels / 2, pixels / 2};
    Point expected = view_apply(tiles[tile].views[1], trace->to);
    return (Tracer){
        tile, at,
        box_around(level->config, expected, pixels * (level->index ? REACH : FIRST_REACH))};
}

static int trace_level(const Tracing *tracing, const Level *level, Random random, Trace *traces,
                       int count)
{
    SCRATCH(arena);
    Aim *aims = ARENA_NEW(&arena, Aim, count);
    Tile *tiles = ARENA_NEW(&arena, Tile, count);
    Tracer *tracers = ARENA_NEW(&arena, Tracer, count);
    NEED(aims && tiles && tracers);
    for (int i = 0; i < count; i++)
        aims[i] = aim_at(level, &traces[i], i);
    qsort(aims, count, sizeof *aims, compare_aims);
    for (int i = 0, tile = -1; i < count; i++) {
        const Trace *trace = &traces[aims[i].trace];
        if (!i || !is_shared(level) || memcmp(&aims[i], &aims[i - 1], sizeof aims->centres) != 0)
            tiles[++tile] = make_tile(level, aims[i], trace);
        tracers[i] = make_tracer(level, tiles, tile, trace);
    }
    TRY(tiles_trace(tracing, random, tiles, tracers, count));
    for (int i = 0; i < count; i++) {
        Trace *trace = &traces[aims[i].trace];
        trace->to = view_undo(tiles[tracers[i].tile].views[1], tracers[i].found);
        trace->response = tracers[i].peak;
    }
    return 0;
}

int trace_points(Engine *engine, Quantizer *rgb, const TraceSettings *settings, Random random,
                 Picture first, Picture second, Trace *traces, int count)
{
    Tracing tracing = {engine, rgb, settings->tracer};
    for (int i = 0; count && i <= settings->zooms; i++) {
        Level level = {settings, rgb->config, first, second, i, trace_side(settings, first, i)};
        TRY(trace_level(&tracing, &level, random_branch(random, i), traces, count));
    }
    return 0;
}
