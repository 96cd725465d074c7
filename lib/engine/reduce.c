// The head, and the reductions of its logits. Logits exist for a few rows at a time.
#include "kernels/train.h"
#include "lib/engine/state.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

// Some answers that have one head.
typedef struct {
    const OutputHead *head;
    int rows;
} Chunk;

// It begins at answer `first`, or if `listed` is given, at entry `first` of that.
static int next_chunk(Engine *engine, const int32_t *listed, int first, int left, Chunk *chunk)
{
    enum { SHARE_OF_BATCH = 4 };
    int most = MIN(left, engine->device.kernels->batch_rows / SHARE_OF_BATCH), rows = 0;
    const uint8_t *heads = engine->answer_heads;
    int head = heads[listed ? listed[first] : first];
    while (rows < most && heads[listed ? listed[first + rows] : first + rows] == head)
        rows++;
    *chunk = (Chunk){transformer_head(&engine->transformer, &engine->device, head), rows};
    return chunk->head ? 0 : -1;
}

static float *apply_head(Engine *engine, DeviceBuffer *buffer, const void *answers, Chunk chunk)
{
    float *logits = device_reserve(&engine->device, buffer,
                                   sizeof *logits * chunk.rows * chunk.head->vocabulary);
    if (logits)
        engine->device.kernels->linear(logits, answers, chunk.head->matrix, chunk.rows,
                                       EPILOGUE_STORE);
    return logits;
}

// Of the chunk that begins at answer `first`.
static float *logits_from(Engine *engine, int first, int left, Chunk *chunk)
{
    if (next_chunk(engine, NULL, first, left, chunk) < 0)
        return NULL;
    return apply_head(engine, &engine->logits, engine->answers + first * engine_row_bytes(engine),
                      *chunk);
}

static float *logits_of(Engine *engine, DeviceBuffer *buffer, const int32_t *answers, Chunk chunk)
{
    Device *device = &engine->device;
    size_t row_bytes = engine_row_bytes(engine);
    const int32_t *chosen =
        device_stage(device, &engine->chosen, answers, chunk.rows * sizeof *answers);
    void *gathered = device_reserve(device, &engine->gathered, chunk.rows * row_bytes);
    if (!chosen || !gathered)
        return NULL;
    device->kernels->gather(gathered, engine->answers, chosen, chunk.rows, row_bytes);
    return apply_head(engine, buffer, gathered, chunk);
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
    Chunk chunk;
    for (int done = 0; done < count; done += chunk.rows) {
        const float *logits = logits_from(engine, first + done, count - done, &chunk);
        NEED(logits);
        device->kernels->summarise(results + done, logits, draws + done, chunk.head->code_values,
                                   sampling, chunk.rows, chunk.head->vocabulary);
    }
    TRY(device_read(device, summaries, results, count * sizeof *results));
    for (int i = 0; i < count; i++) {
        float *mean = summaries[i].mean;
        if (engine->transformer.heads[engine->answer_heads[first + i]].partial_flow &&
            mean[MEAN_CODE] > 0) {
            mean[MEAN_FLOW_X] /= mean[MEAN_CODE];
            mean[MEAN_FLOW_Y] /= mean[MEAN_CODE];
        }
        TRY(check_finite(summaries[i].entropy + mean[MEAN_FLOW_X] + mean[MEAN_FLOW_Y]));
    }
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
    Chunk chunk;
    for (int done = 0; done < count; done += chunk.rows) {
        float *logits = logits_from(engine, first + done, count - done, &chunk);
        NEED(logits);
        device->kernels->train->cross_entropy(results + done, logits, targets + done,
                                              weights + done, chunk.rows, chunk.head->vocabulary);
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
    Chunk chunk;
    for (int done = 0; done < count; done += chunk.rows) {
        TRY(next_chunk(engine, p, done, count - done, &chunk));
        const float *p_logits = logits_of(engine, &engine->logits, p + done, chunk);
        const float *q_logits = logits_of(engine, &engine->other_logits, q + done, chunk);
        NEED(p_logits && q_logits);
        device->kernels->kl_divergence(results + done, p_logits, q_logits, chunk.rows,
                                       chunk.head->vocabulary);
    }
    TRY(device_read(device, divergences, results, count * sizeof *results));
    for (int i = 0; i < count; i++)
        TRY(check_finite(divergences[i]));
    return 0;
}

// Spreads rows of `width` logits, which lie close together, to `stride` apart.
static void pad_rows(float *logits, size_t rows, size_t width, size_t stride)
{
    while (width < stride && rows--) {
        memmove(logits + rows * stride, logits + rows * width, width * sizeof *logits);
        for (size_t i = width; i < stride; i++)
            logits[rows * stride + i] = -INFINITY;
    }
}

int engine_logits(Engine *engine, int first, int count, float *logits)
{
    size_t stride = engine->transformer.config->vocabulary;
    Chunk chunk;
    for (int done = 0; done < count; done += chunk.rows, logits += chunk.rows * stride) {
        const float *made = logits_from(engine, first + done, count - done, &chunk);
        NEED(made);
        TRY(device_read(&engine->device, logits, made,
                        sizeof *made * chunk.rows * chunk.head->vocabulary));
        pad_rows(logits, chunk.rows, chunk.head->vocabulary, stride);
    }
    return 0;
}
