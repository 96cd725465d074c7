// Sparse flow: some patches of the whole picture, traced in the view that psi-tokenize takes.
#include "lib/probe/flow/flow.h"

#include <math.h>

typedef struct {
    const Config *config;
    Tile tile;
    FlowField flow;
} SparseFlow;

static int prepare(void *context, int index, FlowQuery *query)
{
    (void)index;
    const SparseFlow *sparse = context;
    TRY(flow_query_show(query, sparse->config, &sparse->tile));
    query->asked = query->pair.shown[0];
    return 0;
}

// Only the middle of a patch is filled in, so that resampling spills none into its neighbours.
// The picture's outermost pixels are left out, since they continue into the padding.
static void paint(const SparseFlow *sparse, int patch, Point move)
{
    View back = view_inverse(sparse->tile.views[0]);
    FlowField flow = sparse->flow;
    Point centre = view_apply(back, patch_centre(sparse->config, patch));
    float half = fmaxf(sparse->config->patch * back.scale.x / 4, 0.5F);
    int right = (int)fminf(roundf(centre.x + half), flow.width - 1);
    int bottom = (int)fminf(roundf(centre.y + half), flow.height - 1);
    for (int y = (int)fmaxf(roundf(centre.y - half), 1); y < bottom; y++)
        for (int x = (int)fmaxf(roundf(centre.x - half), 1); x < right; x++)
            flow.vectors[(size_t)y * flow.width + x] = view_move(back, move);
}

static int collect(void *context, int index, FlowQuery *query)
{
    (void)index;
    const SparseFlow *sparse = context;
    for (int patch = 0; patch < config_patches(sparse->config); patch++)
        if (query->flows[patch].weight > 0)
            paint(sparse, patch, query->flows[patch].flow);
    return 0;
}

int flow_sparse(const FlowFinder *finder, const Picture *pictures, FlowField flow)
{
    const Config *config = finder->reader.tracing.config;
    size_t pixels = (size_t)flow.height * flow.width;
    for (size_t i = 0; i < pixels; i++)
        flow.vectors[i] = (Point){NAN, NAN};
    View view = view_of_whole(flow.height, flow.width, config_side(config));
    SparseFlow sparse = {
        config,
        {{pictures[0], pictures[1]}, {view, view}, {0, 0, config->grid, config->grid}},
        flow};
    // Labels must fall on other patches in other pictures, whatever their files are called.
    uint64_t content = hash_bytes(0, pictures->data, pixels * 3);
    Random random = random_branch(random_for(finder->seed, "flow"), content);
    return flow_queries_run(&finder->reader, random, 1, prepare, collect, &sparse);
}
