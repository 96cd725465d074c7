// A flow query asks the model one thing: where did each patch of this view go?
// It is answered from flow tokens (rgb0,rgb1,flow or features,flow), or by KL tracing with many
// tracers a pass.
#pragma once

#include "lib/probe/track/tile.h"
#include "lib/token/matches.h"

typedef struct {
    Tracing tracing;
    const Quantizer *flow;    // NULL for KL tracing
    const Quantizer *matches; // if set, the model reads these features in place of RGB codes
    int spacing;              // patches between the tracers of one pass
    double share;             // of the patches that are traced, for sparse flow; 0 for dense
    double least_response;    // in nats; a tracer with a weaker one gives no answer
} FlowReader;

typedef struct {
    Point flow;   // in model pixels
    float weight; // confidence, up to 1; 0 for a patch that was not traced
} PatchFlow;

typedef struct {
    ShownPair pair;
    Box asked;
    PatchFlow *flows; // [grid][grid]; the asked ones are filled in
} FlowQuery;

// A `prepare` hook fills in the images and boxes of query `index`, and may be called on several
// threads at once. A `collect` hook reads its `asked` and `flows`.
typedef int (*FlowQueryHook)(void *context, int index, FlowQuery *query);

// Runs `count` queries, as many at a time as the cache holds. None depends on the others.
MUST_CHECK int flow_queries_run(const FlowReader *reader, Random random, int count,
                                FlowQueryHook prepare, FlowQueryHook collect, void *context);
// Fills in the images and the shown boxes with what a tile shows.
MUST_CHECK int flow_query_show(FlowQuery *query, const Config *config, const Tile *tile);
// Answers one query by KL tracing.
MUST_CHECK int flow_query_trace(const FlowReader *reader, Random random, FlowQuery *query);

// How tracks are to use a reader, which must last. Where flow tokens stand in for KL tracing, a
// tracer's `peak` is the template similarity of its two places: 1 when they are the same, and about
// 0 when unrelated.
Tracing tracing_by(const FlowReader *reader);
