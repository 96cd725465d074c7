// The engine's state, shared by the files of this folder alone.
#pragma once

#include "lib/engine/plan.h"
#include "lib/engine/transformer.h"

struct Engine {
    Device device;
    Transformer transformer;
    bool checking; // see engine_check_questions

    // The tree (tree.c)
    CacheNode **nodes;
    size_t node_count, node_capacity;
    void **free_pages;
    size_t free_count, free_capacity;
    size_t page_total, page_bytes;
    QueuedToken *queue;
    size_t queued, queue_capacity;
    int queued_answers;
    int pictures; // the roots that have features
    DeviceBuffer features;

    // For engine_stats: tokens, those of them that were answered, and how many slots each kind saw
    struct {
        int64_t passes, tokens, answers, seen, seen_by_answers;
    } counts;

    // A pass (pass.c)
    AttentionPlan plan;
    char *staging;
    size_t staging_bytes, staging_capacity;
    DeviceBuffer staged, stream, kept_stream, normed, wide, queries, attended;

    // The last run's answers (reduce.c): the final norm's output, [answers][width] operands
    DeviceBuffer answer_buffer;
    char *answers;
    uint8_t *answer_heads; // the number of each one's head
    size_t answer_capacity;
    DeviceBuffer chosen, gathered, logits, other_logits, uniforms, results;
};

// Bytes of a row of `width` operands.
static inline size_t engine_row_bytes(const Engine *engine)
{
    return engine->transformer.config->width * format_size(engine->device.kernels->operand);
}

static inline Heads engine_heads(const Engine *engine, int layer)
{
    const Config *config = engine->transformer.config;
    return (Heads){layer, config->width / config->head_size, config->head_size};
}
