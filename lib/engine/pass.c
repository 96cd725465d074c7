// The host's part of a pass: all that the back end must be told goes to it in one upload.
#include "lib/engine/pass.h"

#include "kernels/pool.h"

#include <string.h>

enum { TASK_ROWS = 1024 };

static int reserve_buffers(Engine *engine, Pass *pass)
{
    const Config *config = engine->transformer.config;
    Device *device = &engine->device;
    size_t operands = pass->all.count * engine_row_bytes(engine);
    size_t floats = sizeof(float) * pass->all.count * config->width;
    size_t hidden = operands / config->width * config->hidden;
    NEED(pass->all.stream = device_reserve(device, &engine->stream, floats));
    NEED(pass->all.queries = device_reserve(device, &engine->queries, operands));
    NEED(pass->work.normed = device_reserve(device, &engine->normed, operands));
    NEED(pass->work.attended = device_reserve(device, &engine->attended, operands));
    NEED(pass->work.wide =
             device_reserve(device, &engine->wide, hidden > 3 * floats ? hidden : 3 * floats));
    if (pass->answered.count == pass->all.count) {
        pass->answered = pass->all;
        return 0;
    }
    pass->answered.queries = pass->work.normed; // attention has read them before the next norm
    NEED(pass->answered.stream = device_reserve(
             device, &engine->kept_stream, sizeof(float) * pass->answered.count * config->width));
    return 0;
}

// Each row's place and embeddings, on the host.
typedef struct {
    const Transformer *transformer;
    const QueuedToken *rows;
    size_t count;
    Place *places;
    int32_t *terms;
    float *inputs; // with tables: each row's sum of them, which is then its one term
} RowJob;

static void fill_rows(void *context, int task, int thread)
{
    (void)thread;
    const RowJob *job = context;
    const Transformer *transformer = job->transformer;
    size_t first = (size_t)task * TASK_ROWS;
    for (size_t r = first; r < first + TASK_ROWS && r < job->count; r++) {
        const QueuedToken *row = &job->rows[r];
        if (transformer->config->tables) {
            transformer_sum_tables(transformer, row->token,
                                   job->inputs + r * transformer->config->width);
            job->terms[r] = (int32_t)r;
        } else {
            transformer_terms(transformer, row->token, job->terms + r * transformer->terms);
        }
        if (row->feature_row >= 0)
            job->terms[(r + 1) * transformer->terms - 1] = row->feature_row;
        job->places[r] = (Place){row->node->pages[row->slot / PAGE_TOKENS], row->slot % PAGE_TOKENS,
                                 transformer_rope_row(transformer, row->token)};
    }
}

// Adds room to what will be sent, and gives where it starts.
static int staging_reserve(Engine *engine, size_t bytes, size_t *start)
{
    enum { ALIGNMENT = 16 };
    *start = (engine->staging_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    engine->staging_bytes = *start + bytes;
    return list_reserve(&engine->staging, &engine->staging_capacity, engine->staging_bytes + 1, 1);
}

static int staging_append(Engine *engine, const void *items, size_t bytes, size_t *start)
{
    TRY(staging_reserve(engine, bytes, start));
    memcpy(engine->staging + *start, items, bytes);
    return 0;
}

// Where each part of a pass's staging buffer starts. Only the last one's size depends on the cache.
typedef struct {
    size_t places, terms, inputs, kept, blocks, visits;
} StagingOffsets;

static int pack_rows(Engine *engine, const QueuedToken *rows, size_t count, StagingOffsets *offsets)
{
    engine->staging_bytes = 0;
    TRY(staging_reserve(engine, count * sizeof(Place), &offsets->places));
    TRY(staging_reserve(engine, count * engine->transformer.terms * sizeof(int32_t),
                        &offsets->terms));
    const Config *config = engine->transformer.config;
    TRY(staging_reserve(engine, config->tables ? count * config->width * sizeof(float) : 0,
                        &offsets->inputs));
    TRY(staging_reserve(engine, count * sizeof(int32_t), &offsets->kept));
    RowJob job = {&engine->transformer,
                  rows,
                  count,
                  (Place *)(engine->staging + offsets->places),
                  (int32_t *)(engine->staging + offsets->terms),
                  (float *)(engine->staging + offsets->inputs)};
    pool_run((int)((count + TASK_ROWS - 1) / TASK_ROWS), fill_rows, &job);
    return 0;
}

// It moves the answered rows to the front.
static int pack_plans(Engine *engine, QueuedToken *rows, Pass *pass, StagingOffsets *offsets)
{
    AttentionPlan *plan = &engine->plan;
    plan->block_count = plan->visit_count = 0;
    TRY(plan_add(plan, rows, (int)pass->all.count));
    pass->all.block_count = plan->block_count;
    int32_t *kept = (int32_t *)(engine->staging + offsets->kept);
    for (size_t r = 0; r < pass->all.count; r++) {
        if (rows[r].answered) {
            rows[pass->answered.count] = rows[r];
            kept[pass->answered.count++] = (int32_t)r;
        }
    }
    if (pass->answered.count < pass->all.count)
        TRY(plan_add(plan, rows, (int)pass->answered.count));
    pass->answered.block_count = plan->block_count - pass->all.block_count;
    TRY(staging_append(engine, plan->blocks, plan->block_count * sizeof(QueryBlock),
                       &offsets->blocks));
    return staging_append(engine, plan->visits, plan->visit_count * sizeof(Visit),
                          &offsets->visits);
}

int pass_prepare(Pass *pass, Engine *engine, QueuedToken *rows)
{
    StagingOffsets offsets;
    TRY(pack_rows(engine, rows, pass->all.count, &offsets));
    TRY(pack_plans(engine, rows, pass, &offsets));
    const char *staged =
        device_stage(&engine->device, &engine->staged, engine->staging, engine->staging_bytes);
    NEED(staged);
    const Transformer *transformer = &engine->transformer;
    pass->embeddings = transformer->config->tables ? (const float *)(staged + offsets.inputs)
                                                   : transformer->embeddings;
    pass->work.kernels = engine->device.kernels;
    pass->work.rope_table = transformer->rope_table;
    pass->work.places = (const Place *)(staged + offsets.places);
    pass->terms = (const int32_t *)(staged + offsets.terms);
    pass->kept = (const int32_t *)(staged + offsets.kept);
    pass->work.visits = (const Visit *)(staged + offsets.visits);
    pass->all.blocks = (const QueryBlock *)(staged + offsets.blocks);
    pass->answered.blocks = pass->all.blocks + pass->all.block_count;
    return reserve_buffers(engine, pass);
}
