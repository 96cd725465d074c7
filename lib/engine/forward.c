// The forward pass. It only queues operations, so a back end can repeat one of the same shape.
#include "lib/engine/pass.h"

static void queue_pass(const void *arguments)
{
    const Pass *pass = arguments;
    const Kernels *kernels = pass->engine->device.kernels;
    const Transformer *transformer = &pass->engine->transformer;
    const Config *config = transformer->config;
    kernels->embed(pass->all.stream, pass->embeddings, pass->terms, (int)pass->all.count,
                   transformer->terms, config->width);
    int last = config->layers - 1;
    for (int layer = 0; layer < last; layer++) {
        Heads heads = engine_heads(pass->engine, layer);
        layer_qkv(&pass->work, &transformer->blocks[layer], &pass->all, heads);
        layer_attention_and_mlp(&pass->work, &transformer->blocks[layer], &pass->all, heads);
    }
    Heads heads = engine_heads(pass->engine, last);
    layer_qkv(&pass->work, &transformer->blocks[last], &pass->all, heads);
    int count = (int)pass->answered.count;
    if (!count)
        return;
    if (pass->answered.count < pass->all.count) {
        kernels->gather(pass->answered.stream, pass->all.stream, pass->kept, count,
                        sizeof(float) * config->width);
        kernels->gather(pass->answered.queries, pass->all.queries, pass->kept, count,
                        engine_row_bytes(pass->engine));
    }
    layer_attention_and_mlp(&pass->work, &transformer->blocks[last], &pass->answered, heads);
    layer_normalise(kernels, pass->answers, &pass->answered, &transformer->before_head);
}

static int note_heads(Engine *engine)
{
    TRY(list_reserve(&engine->answer_heads, &engine->answer_capacity, engine->queued_answers + 1,
                     1));
    uint8_t *next = engine->answer_heads;
    for (const QueuedToken *row = engine->queue; row < engine->queue + engine->queued; row++)
        if (row->answered)
            *next++ = engine->transformer.config->tables ? row->token.modality : 0;
    return 0;
}

int engine_run(Engine *engine)
{
    size_t queued = engine->queued;
    size_t row_bytes = engine_row_bytes(engine);
    NEED(engine->answers = device_reserve(&engine->device, &engine->answer_buffer,
                                          engine->queued_answers * row_bytes));
    TRY(note_heads(engine));
    engine->queued = 0;
    engine->queued_answers = 0;

    size_t most = engine->device.kernels->batch_rows;
    size_t passes = (queued + most - 1) / most;
    engine->counts.passes += (int64_t)passes;
    char *answers = engine->answers;
    for (size_t i = 0; i < passes; i++) {
        size_t first = queued * i / passes;
        size_t end = queued * (i + 1) / passes;
        Pass pass = {engine, {end - first}, .answers = answers};
        TRY(pass_prepare(&pass, engine, engine->queue + first));
        engine->device.kernels->repeat(queue_pass, &pass, sizeof pass);
        answers += pass.answered.count * row_bytes;
    }
    return 0;
}

int engine_run_ahead(Engine *engine)
{
    bool worth_a_pass = engine->queued >= (size_t)engine->device.kernels->batch_rows / 2;
    return worth_a_pass && !engine->queued_answers ? engine_run(engine) : 0;
}
