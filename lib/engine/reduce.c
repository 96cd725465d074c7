// The head, and the reductions of its logits. Logits exist for a few rows at a time.
#include "lib/engine/state.h"

#include <math.h>

static int chunk_rows(const Engine *engine, int left)
{
    enum { SHARE_OF_BATCH = 4 };
    int most = engine->device.kernels->batch_rows / SHARE_OF_BATCH;
    return left < most ? left : most;
}

static float *make_logits(Engine *engine, DeviceBuffer *buffer, int first, int count)
{
    size_t vocabulary = engine->transformer.config->vocabulary;
    float *logits = device_reserve(&engine->device, buffer, sizeof *logits * count * vocabulary);
    if (logits)
        engine->device.kernels->linear(logits, engine->answers + first * engine_row_bytes(engine),
                                       engine->transformer.head, count, FINISH_STORE);
    return logits;
}

static int check_finite(float result)
{
    return isfinite(result) ? 0 : FAIL("the model's answer is not finite; its file may be damaged");
}

int engine_summarise(Engine *engine, int first, int count, Sampling sampling, const float *uniforms,
                     Summary *summaries)
{
    Device *device = &engine->device;
    size_t draw_bytes = count * sizeof(float);
    Summary *results = device_reserve(device, &engine->results, count * sizeof *results);
    const float *draws = uniforms ? device_stage(device, &engine->uniforms, uniforms, draw_bytes)
                                  : device_reserve(device, &engine->uniforms, draw_bytes);
    NEED(results && draws);
    for (int done = 0, rows = 0; done < count; done += rows) {
        rows = chunk_rows(engine, count - done);
        const float *logits = make_logits(engine, &engine->logits, first + done, rows);
        NEED(logits);
        device->kernels->summarise(results + done, logits, draws + done,
                                   engine->transformer.flow_values, sampling, rows,
                                   engine->transformer.config->vocabulary);
    }
    TRY(device_read(device, summaries, results, count * sizeof *results));
    for (int i = 0; i < count; i++)
        TRY(check_finite(summaries[i].entropy + summaries[i].mean[MEAN_FLOW_X] +
                         summaries[i].mean[MEAN_FLOW_Y]));
    return 0;
}

int engine_diverge(Engine *engine, int first, int other, int count, float *divergences)
{
    Device *device = &engine->device;
    float *results = device_reserve(device, &engine->results, count * sizeof *results);
    NEED(results);
    for (int done = 0, rows = 0; done < count; done += rows) {
        rows = chunk_rows(engine, count - done);
        const float *p = make_logits(engine, &engine->logits, first + done, rows);
        const float *q = make_logits(engine, &engine->other_logits, other + done, rows);
        NEED(p && q);
        device->kernels->diverge(results + done, p, q, rows,
                                 engine->transformer.config->vocabulary);
    }
    TRY(device_read(device, divergences, results, count * sizeof *results));
    for (int i = 0; i < count; i++)
        TRY(check_finite(divergences[i]));
    return 0;
}

int engine_logits(Engine *engine, int first, int count, float *logits)
{
    const float *made = make_logits(engine, &engine->logits, first, count);
    NEED(made);
    size_t vocabulary = engine->transformer.config->vocabulary;
    return device_read(&engine->device, logits, made, sizeof *made * count * vocabulary);
}
