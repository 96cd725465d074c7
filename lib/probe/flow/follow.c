// Tracking by flow tokens, on the tiles that KL tracing would zoom through.
#include "lib/probe/flow/query.h"

#include "lib/probe/flow/field.h"
#include "lib/probe/track/template.h"

static const float TEMPLATE_PATCHES = 2; // the side of the templates that give a response

typedef struct {
    const Config *config;
    const Tile *tiles;
    Tracer *tracers;
    int *firsts; // [tiles + 1]: the index of each tile's first tracer
} TileFollower;

// Asks for the patches between whose centres the tracers lie.
static int prepare(void *context, int index, FlowQuery *query)
{
    const TileFollower *follower = context;
    const Config *config = follower->config;
    Box asked = {config->grid, config->grid, 0, 0};
    for (int i = follower->firsts[index]; i < follower->firsts[index + 1]; i++) {
        Box near = box_around(config, follower->tracers[i].at, config->patch);
        asked = (Box){fmin(asked.x0, near.x0), fmin(asked.y0, near.y0), fmax(asked.x1, near.x1),
                      fmax(asked.y1, near.y1)};
    }
    query->asked = asked;
    return flow_query_show(query, config, &follower->tiles[index]);
}

static Point flow_at(const Config *config, const PatchFlow *flows, Point at)
{
    Corners corners = corners_of(point_times(at, 1.0F / config->patch), config->grid, config->grid);
    Point sum = {0, 0};
    for (int i = 0; i < 4; i++)
        sum = point_plus(sum, point_times(flows[corners.pixels[i]].flow, corners.weights[i]));
    return sum;
}

static int measure_similarity(const Config *config, const Tile *tile, Tracer *tracer)
{
    Template pair[2];
    for (int time = 0; time < 2; time++) {
        View view = tile->views[time];
        TRY(template_sample(&pair[time], tile->pictures[time],
                            view_undo(view, time ? tracer->found : tracer->at),
                            TEMPLATE_PATCHES * config->patch / view.scale.x));
    }
    tracer->peak = template_similarity(&pair[0], &pair[1]);
    return 0;
}

static int collect(void *context, int index, FlowQuery *query)
{
    const TileFollower *follower = context;
    for (int i = follower->firsts[index]; i < follower->firsts[index + 1]; i++) {
        Tracer *tracer = &follower->tracers[i];
        tracer->found = point_plus(tracer->at, flow_at(follower->config, query->flows, tracer->at));
        TRY(measure_similarity(follower->config, &follower->tiles[index], tracer));
    }
    return 0;
}

static int tiles_follow(const void *reader, Random random, const Tile *tiles, Tracer *tracers,
                        int count)
{
    const FlowReader *flow_reader = reader;
    int tile_count = count ? tracers[count - 1].tile + 1 : 0;
    SCRATCH(arena);
    TileFollower follower = {flow_reader->flow->config, tiles, tracers,
                             ARENA_NEW(&arena, int, tile_count + 1)};
    NEED(follower.firsts);
    for (int i = 0; i < count; i++)
        follower.firsts[tracers[i].tile + 1] = i + 1;
    return flow_queries_run(flow_reader, random, tile_count, prepare, collect, &follower);
}

Tracing tracing_by(const FlowReader *reader)
{
    Tracing tracing = reader->tracing;
    tracing.stand_in = reader->flow ? tiles_follow : NULL;
    tracing.reader = reader;
    return tracing;
}
