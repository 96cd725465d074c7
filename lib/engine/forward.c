// The forward pass.
#include "lib/engine/state.h"

// A batch of rows on its way through the model.
typedef struct {
    Row *rows;
    int count;
    float *stream; // the residual stream, [count][width]
    void *normed, *queries, *attended;
    void *wide; // the projections to queries, keys and values, then the MLP's hidden layer
    const Place *places;
    const QueryBlock *blocks;
    const Visit *visits;
} Pass;

static int reserve_buffers(Engine *engine, Pass *pass)
{
    const Config *config = engine->transformer.config;
    Device *device = &engine->device;
    size_t operands = pass->count * engine_row_bytes(engine);
    size_t floats = sizeof(float) * pass->count * config->width;
    size_t hidden = operands / config->width * config->hidden;
    NEED(pass->stream = device_reserve(device, &engine->stream, floats));
    NEED(pass->normed = device_reserve(device, &engine->normed, operands));
    NEED(pass->queries = device_reserve(device, &engine->queries, operands));
    NEED(pass->attended = device_reserve(device, &engine->attended, operands));
    NEED(pass->wide =
             device_reserve(device, &engine->wide, hidden > 3 * floats ? hidden : 3 * floats));
    return 0;
}

static int stage_plan(Engine *engine, Pass *pass)
{
    Plan *plan = &engine->plan;
    TRY(plan_build(plan, pass->rows, pass->count));
    NEED(pass->blocks = device_stage(&engine->device, &engine->blocks, plan->blocks,
                                     plan->block_count * sizeof *plan->blocks));
    NEED(pass->visits = device_stage(&engine->device, &engine->visits, plan->visits,
                                     plan->visit_count * sizeof *plan->visits));
    return 0;
}

static int embed(Engine *engine, Pass *pass)
{
    const Transformer *transformer = &engine->transformer;
    size_t count = pass->count;
    SCRATCH(arena);
    int32_t *terms = ARENA_NEW(&arena, int32_t, count * transformer->terms);
    Place *places = ARENA_NEW(&arena, Place, count);
    NEED(terms && places);
    for (size_t r = 0; r < count; r++) {
        const Row *row = &pass->rows[r];
        transformer_terms(transformer, row->token, terms + r * transformer->terms);
        places[r] = (Place){row->segment->pages[row->slot / PAGE_TOKENS], row->slot % PAGE_TOKENS,
                            transformer_turn(transformer, row->token)};
    }
    Device *device = &engine->device;
    NEED(pass->places = device_stage(device, &engine->places, places, count * sizeof *places));
    const int32_t *index =
        device_stage(device, &engine->terms, terms, count * transformer->terms * sizeof *terms);
    NEED(index);
    device->kernels->embed(pass->stream, transformer->embeddings, index, pass->count,
                           transformer->terms, transformer->config->width);
    return 0;
}

static void norm(const Engine *engine, const Pass *pass, void *out, const float *gain)
{
    const Config *config = engine->transformer.config;
    engine->device.kernels->norm(out, pass->stream, gain, (float)config->norm_epsilon, pass->count,
                                 config->width);
}

// The first half of a layer: it makes the queries, and puts the keys and values in the cache.
static void remember(const Engine *engine, const Pass *pass, int layer)
{
    const Kernels *kernels = engine->device.kernels;
    const Transformer *transformer = &engine->transformer;
    const Block *block = &transformer->blocks[layer];
    norm(engine, pass, pass->normed, block->attention_gain);
    kernels->linear(pass->wide, pass->normed, block->qkv, pass->count, FINISH_STORE);
    kernels->rotate(pass->queries, pass->wide, pass->places, block->head_gains, transformer->turns,
                    (float)transformer->config->norm_epsilon, pass->count,
                    engine_heads(engine, layer));
}

// The second half: attention, then the MLP.
static void advance(const Engine *engine, const Pass *pass, int layer)
{
    const Kernels *kernels = engine->device.kernels;
    const Block *block = &engine->transformer.blocks[layer];
    kernels->attend(pass->attended, pass->queries, pass->blocks, (int)engine->plan.block_count,
                    pass->visits, engine_heads(engine, layer));
    kernels->linear(pass->stream, pass->attended, block->out, pass->count, FINISH_ADD);
    norm(engine, pass, pass->normed, block->mlp_gain);
    kernels->linear(pass->wide, pass->normed, block->up, pass->count, FINISH_GELU);
    kernels->linear(pass->stream, pass->wide, block->down, pass->count, FINISH_ADD);
}

// Past the last layer's keys and values nothing reads a token unless it is answered, so the pass
// narrows to those that are.
static int keep_answered(Engine *engine, Pass *pass)
{
    SCRATCH(arena);
    int32_t *kept = ARENA_NEW(&arena, int32_t, pass->count);
    NEED(kept);
    int count = 0;
    for (int r = 0; r < pass->count; r++) {
        if (pass->rows[r].answered) {
            pass->rows[count] = pass->rows[r];
            kept[count++] = r;
        }
    }
    bool unchanged = count == pass->count;
    pass->count = count;
    if (unchanged || !count)
        return 0;

    Device *device = &engine->device;
    size_t stream_bytes = sizeof(float) * engine->transformer.config->width;
    const int32_t *index = device_stage(device, &engine->kept, kept, count * sizeof *kept);
    float *stream = device_reserve(device, &engine->kept_stream, count * stream_bytes);
    NEED(index && stream);
    device->kernels->gather(stream, pass->stream, index, count, stream_bytes);
    device->kernels->gather(pass->normed, pass->queries, index, count, engine_row_bytes(engine));
    void *spare = pass->queries;
    pass->stream = stream;
    pass->queries = pass->normed;
    pass->normed = spare;
    return stage_plan(engine, pass);
}

// Returns how many answers it wrote.
static int run_pass(Engine *engine, Row *rows, int count, void *answers)
{
    Pass pass = {rows, count};
    TRY(reserve_buffers(engine, &pass));
    TRY(stage_plan(engine, &pass));
    TRY(embed(engine, &pass));
    int last = engine->transformer.config->layers - 1;
    for (int layer = 0; layer < last; layer++) {
        remember(engine, &pass, layer);
        advance(engine, &pass, layer);
    }
    remember(engine, &pass, last);
    TRY(keep_answered(engine, &pass));
    if (pass.count) {
        advance(engine, &pass, last);
        norm(engine, &pass, answers, engine->transformer.head_gain);
    }
    return pass.count;
}

int engine_run(Engine *engine)
{
    size_t queued = engine->queued;
    size_t row_bytes = engine_row_bytes(engine);
    NEED(engine->answers = device_reserve(&engine->device, &engine->answer_buffer,
                                          engine->queued_answers * row_bytes));
    engine->queued = 0;
    engine->queued_answers = 0;

    size_t most = engine->device.kernels->batch_rows;
    size_t passes = (queued + most - 1) / most;
    char *answers = engine->answers;
    for (size_t i = 0; i < passes; i++) {
        size_t first = queued * i / passes;
        size_t end = queued * (i + 1) / passes;
        int answered = run_pass(engine, engine->queue + first, (int)(end - first), answers);
        TRY(answered);
        answers += answered * row_bytes;
    }
    return 0;
}
