// The head, and the reductions of its logits. Logits exist for a few rows at a time.
#include "kernels/train.h"
#include "lib/engine/state.h"

#include <math.h>

static int chunk_rows(const Engine *engine, int left)
{
    enum { SHARE_OF_BATCH = 4 };
    int most = engine->device.kernels->batch_rows / SHARE_OF_BATCH;
    return left < most ? left : most;
}

static float *apply_head(Engine *engine, DeviceBuffer *buffer, const void *answers, int count)
{
    size_t vocabulary = engine->transformer.config->vocabulary;
    float *logits = device_reserve(&engine->device, buffer, sizeof *logits * count * vocabulary);
    if (logits)
        engine->device.kernels->linear(logits, answers, engine->transformer.head, count,
                                       EPILOGUE_STORE);
    return logits;
}

static float *logits_from(Engine *engine, int first, int count)
{
    return apply_head(engine, &engine->logits, engine->answers + first * engine_row_bytes(engine),
                      count);
}

static float *logits_of(Engine *engine, DeviceBuffer *buffer, const int32_t *answers, int count)
{
    Device *device = &engine->device;
    const int32_t *chosen = device_stage(device, &engine->chosen, answers, count * sizeof *answers);
    void *gathered = device_reserve(device, &engine->gathered, count * engine_row_bytes(engine));
    if (!chosen || !gathered)
        return NULL;
    device->kernels->gather(gathered, engine->answers, chosen, count, engine_row_bytes(engine));
    return apply_head(engine, buffer, gathered, count);
}

static int check_finite(float result)
{
    return isfinite(result) ? 0 : FAIL("the model's answer is not finite; its file may be damaged");
}

void engine_flow_meaning(const Engine *engine, int code, float *mean)
{
    transformer_flow_meaning(&engine->transformer, code, mean);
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
        const float *logits = logits_from(engine, first + done, rows);
        NEED(logits);
        device->kernels->summarise(results + done, logits, draws + done,
                                   engine->transformer.code_values, sampling, rows,
                                   engine->transformer.config->vocabulary);
    }
    TRY(device_read(device, summaries, results, count * sizeof *results));
    for (int i = 0; i < count; i++)
        TRY(check_finite(summaries[i].entropy + summaries[i].mean[MEAN_FLOW_X] +
                         summaries[i].mean[MEAN_FLOW_Y]));
    return 0;
}

int engine_surprise(Engine *engine, int first, int count, const int32_t *codes, float *nats)
{
    Device *device = &engine->device;
    float *results = device_reserve(device, &engine->results, count * sizeof *results);
    const int32_t *targets = device_stage(device, &engine->chosen, codes, count * sizeof *codes);
    // Any weights will do, since they scale only the gradient that is left in the logits.
    const float *weights = device_reserve(device, &engine->uniforms, count * sizeof *weights);
    NEED(results && targets && weights);
    for (int done = 0, rows = 0; done < count; done += rows) {
        rows = chunk_rows(engine, count - done);
        float *logits = logits_from(engine, first + done, rows);
        NEED(logits);
        device->kernels->train->cross_entropy(results + done, logits, targets + done,
                                              weights + done, rows,
                                              engine->transformer.config->vocabulary);
    }
    TRY(device_read(device, nats, results, count * sizeof *results));
    for (int i = 0; i < count; i++)
        TRY(check_finite(nats[i]));
    return 0;
}

int engine_kl_divergence(Engine *engine, const int32_t *p, const int32_t *q, int count,
                         float *divergences)
{
    Device *device = &engine->device;
    float *results = device_reserve(device, &engine->results, count * sizeof *results);
    NEED(results);
    for (int done = 0, rows = 0; done < count; done += rows) {
        rows = chunk_rows(engine, count - done);
        const float *p_logits = logits_of(engine, &engine->logits, p + done, rows);
        const float *q_logits = logits_of(engine, &engine->other_logits, q + done, rows);
        NEED(p_logits && q_logits);
        device->kernels->kl_divergence(results + done, p_logits, q_logits, rows,
                                       engine->transformer.config->vocabulary);
    }
    TRY(device_read(device, divergences, results, count * sizeof *results));
    for (int i = 0; i < count; i++)
        TRY(check_finite(divergences[i]));
    return 0;
}

int engine_logits(Engine *engine, int first, int count, float *logits)
{
    const float *made = logits_from(engine, first, count);
    NEED(made);
    size_t vocabulary = engine->transformer.config->vocabulary;
    return device_read(&engine->device, logits, made, sizeof *made * count * vocabulary);
}
