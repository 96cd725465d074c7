#include "lib/probe/flow/query.h"

#include "lib/base/parallel.h"

#include <math.h>

// A patch's weight is exp(-ENTROPY_WEIGHT * entropy).
static const float ENTROPY_WEIGHT = 0.5F;

// What is kept of a query while the model answers it.
typedef struct {
    PatchList frames[2];
    int8_t *matches;
    Box asked;
} EncodedQuery;

typedef struct {
    const FlowReader *reader;
    const Config *config;
    int *orders[2]; // of each frame's patches
    int *list;      // room for a list of patches
    PatchFlow *flows;
    FlowQueryHook prepare, collect;
    void *context;

    // The current batch
    int first;
    EncodedQuery *encoded;
    PatchBatch patches;
} QueryRunner;

static int list_box(const QueryRunner *runner, int time, Box box, int *list)
{
    int count = 0;
    for (int i = 0; i < config_patches(runner->config); i++)
        if (box_holds(box, runner->orders[time][i], runner->config->grid))
            list[count++] = runner->orders[time][i];
    return count;
}

static int prepare_query(const QueryRunner *runner, int index, FlowQuery *query, Arena *arena)
{
    size_t side = config_side(runner->config);
    *query = (FlowQuery){.flows = runner->flows};
    for (int time = 0; time < 2; time++)
        NEED(query->pair.images[time] = ARENA_NEW(arena, float, side *side * 3));
    return runner->prepare(runner->context, index, query);
}

static int cut_query(void *context, int index)
{
    QueryRunner *runner = context;
    EncodedQuery *encoded = &runner->encoded[index];
    SCRATCH(arena);
    FlowQuery query;
    TRY(prepare_query(runner, runner->first + index, &query, &arena));
    encoded->asked = query.asked;
    if (encoded->matches) {
        encoded->frames->count = list_box(runner, 0, query.pair.shown[0], encoded->frames->patches);
        return matches_encode(runner->config, &query.pair, encoded->matches);
    }
    for (int time = 0; time < 2; time++) {
        PatchList *frame = &encoded->frames[time];
        frame->count = list_box(runner, time, query.pair.shown[time], frame->patches);
        frame->codes = patch_batch_cut(&runner->patches, query.pair.images[time], frame->patches,
                                       frame->count);
    }
    return 0;
}

static int encode_batch(QueryRunner *runner, int count, Arena *arena)
{
    Quantizer *rgb = runner->reader->tracing.rgb;
    size_t patches = config_patches(runner->config), most = 2 * patches * count;
    int *lists = ARENA_NEW(arena, int, most);
    runner->encoded = ARENA_NEW(arena, EncodedQuery, count);
    NEED(lists && runner->encoded);
    for (int i = 0; i < 2 * count; i++)
        runner->encoded[i / 2].frames[i % 2].patches = lists + i * patches;
    if (runner->reader->matches) {
        for (int i = 0; i < count; i++)
            NEED(runner->encoded[i].matches = arena_alloc(arena, patches, MATCH_CHANNELS));
        return parallel_for(count, cut_query, runner);
    }
    uint16_t *codes = ARENA_NEW(arena, uint16_t, most * rgb->modality->codes);
    NEED(codes);
    TRY(patch_batch_open(&runner->patches, rgb, most, codes));
    TRY(parallel_for(count, cut_query, runner));
    return patch_batch_encode(&runner->patches);
}

static const CacheNode *show_pair(const FlowReader *reader, const EncodedQuery *encoded)
{
    Engine *engine = reader->tracing.engine;
    const Quantizer *rgb = reader->tracing.rgb;
    const CacheNode *first = reader->matches
                                 ? engine_root(engine, encoded->matches)
                                 : patches_branch(engine, NULL, rgb, 0, encoded->frames[0]);
    if (!first)
        return NULL;
    return reader->matches ? patches_branch(engine, first, reader->matches, 0, encoded->frames[0])
                           : patches_branch(engine, first, rgb, 1, encoded->frames[1]);
}

// Queues frames before pointers, since only frames can run ahead. Returns the number of pointers.
static int queue_batch(const QueryRunner *runner, int count)
{
    const FlowReader *reader = runner->reader;
    Engine *engine = reader->tracing.engine;
    SCRATCH(arena);
    const CacheNode **shown = arena_alloc(&arena, count, sizeof(void *));
    NEED(shown);
    for (int i = 0; i < count; i++) {
        NEED(shown[i] = show_pair(reader, &runner->encoded[i]));
        TRY(engine_run_ahead(engine));
    }
    int total = 0;
    for (int i = 0; i < count; i++) {
        int listed = list_box(runner, 0, runner->encoded[i].asked, runner->list);
        TRY(patches_ask(engine, shown[i], reader->flow, 0, runner->list, listed));
        total += listed;
    }
    return total;
}

static int ask_batch(QueryRunner *runner, int count)
{
    Engine *engine = runner->reader->tracing.engine;
    SCRATCH(arena);
    TRY(encode_batch(runner, count, &arena));
    size_t mark = engine_mark(engine);
    int total = queue_batch(runner, count);
    TRY(total);
    TRY(engine_run(engine));
    Summary *summary = ARENA_NEW(&arena, Summary, total);
    NEED(summary);
    TRY(engine_summarise(engine, 0, total, (Sampling){.top_p = 1}, NULL, summary));
    engine_rewind(engine, mark);
    for (int i = 0; i < count; i++) {
        FlowQuery query = {.asked = runner->encoded[i].asked, .flows = runner->flows};
        for (int j = 0, listed = list_box(runner, 0, query.asked, runner->list); j < listed;
             j++, summary++)
            query.flows[runner->list[j]] =
                (PatchFlow){{summary->mean[MEAN_FLOW_X], summary->mean[MEAN_FLOW_Y]},
                            expf(-ENTROPY_WEIGHT * summary->entropy)};
        TRY(runner->collect(runner->context, runner->first + i, &query));
    }
    return 0;
}

// One tile's tracers fill a batch by themselves.
static int trace_each(const QueryRunner *runner, Random random, int count)
{
    for (int i = 0; i < count; i++) {
        SCRATCH(arena);
        FlowQuery query;
        TRY(prepare_query(runner, i, &query, &arena));
        TRY(flow_query_trace(runner->reader, random, &query));
        TRY(runner->collect(runner->context, i, &query));
    }
    return 0;
}

int flow_queries_run(const FlowReader *reader, Random random, int count, FlowQueryHook prepare,
                     FlowQueryHook collect, void *context)
{
    const Config *config = reader->tracing.config;
    int patches = config_patches(config);
    SCRATCH(arena);
    QueryRunner runner = {reader, config, .prepare = prepare, .collect = collect,
                          .context = context};
    NEED(runner.list = ARENA_NEW(&arena, int, patches));
    NEED(runner.flows = ARENA_NEW(&arena, PatchFlow, patches));
    for (int time = 0; time < 2; time++) {
        NEED(runner.orders[time] = ARENA_NEW(&arena, int, patches));
        random_order(&random, runner.orders[time], patches);
    }
    if (!reader->flow)
        return trace_each(&runner, random, count);
    int room = reader->matches
                   ? MOST_PICTURES
                   : engine_room(reader->tracing.engine,
                                 patches * (2 * (1 + reader->tracing.rgb->modality->codes) + 1));
    for (; runner.first < count; runner.first += room)
        TRY(ask_batch(&runner, count - runner.first < room ? count - runner.first : room));
    return 0;
}

int flow_query_show(FlowQuery *query, const Config *config, const Tile *tile)
{
    for (int time = 0; time < 2; time++) {
        query->pair.shown[time] = tile_shown(config, tile, time);
        TRY(tile_resample(config, tile, time, query->pair.shown[time], query->pair.images[time]));
    }
    return 0;
}
