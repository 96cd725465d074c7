// KL tracing of many patches. A group is a lattice of tracers that are drawn together, and each is
// read in its own window. Shifting the lattice gives the other groups.
#include "lib/probe/flow/query.h"

#include <math.h>
#include <string.h>

static Box window_of(const FlowReader *reader, Box shown, int x, int y)
{
    int reach = (reader->spacing - 1) / 2;
    return (Box){fmax(x - reach, shown.x0), fmax(y - reach, shown.y0),
                 fmin(x + reach + 1, shown.x1), fmin(y + reach + 1, shown.y1)};
}

static int list_group(const FlowReader *reader, const FlowQuery *query, int shift, Tracer *tracers)
{
    const Config *config = reader->tracing.config;
    Box asked = query->asked;
    int count = 0;
    for (int y = asked.y0 + shift / reader->spacing; y < asked.y1; y += reader->spacing)
        for (int x = asked.x0 + shift % reader->spacing; x < asked.x1; x += reader->spacing)
            tracers[count++] = (Tracer){.at = patch_centre(config, y * config->grid + x),
                                        .window = window_of(reader, query->pair.shown[1], x, y),
                                        .group = 1 + shift};
    return count;
}

int flow_query_trace(const FlowReader *reader, Random random, FlowQuery *query)
{
    const Config *config = reader->tracing.config;
    int side = config_side(config);
    int groups = reader->spacing * reader->spacing;
    SCRATCH(arena);
    int *shifts = ARENA_NEW(&arena, int, groups);
    Tracer *tracers = ARENA_NEW(&arena, Tracer, config_patches(config));
    NEED(shifts && tracers);
    random_order(&random, shifts, groups);
    int count = 0;
    double wanted = (reader->share > 0 ? reader->share : 1) * box_area(query->asked);
    for (int i = 0; i < groups && count < wanted; i++)
        count += list_group(reader, query, shifts[i], tracers + count);

    Tile tile = {.context = query->pair.shown[0]};
    for (int time = 0; time < 2; time++) {
        tile.pictures[time] = (Picture){query->pair.images[time], F32, side, side, 3};
        tile.views[time] = view_of_whole(side, side, side);
    }
    TRY(tiles_trace(&reader->tracing, random, &tile, tracers, count));
    memset(query->flows, 0, config_patches(config) * sizeof(PatchFlow));
    for (const Tracer *tracer = tracers; tracer < tracers + count; tracer++)
        query->flows[patch_at(config, tracer->at)] =
            (PatchFlow){{tracer->found.x - tracer->at.x, tracer->found.y - tracer->at.y},
                        tracer->peak >= reader->least_response};
    return 0;
}
