// Prompts that a probe writes for itself from pictures, term by term, and reads back once
// the model has filled them in.
#pragma once

#include "lib/engine/rollout.h"
#include "lib/token/fields.h"

typedef struct {
    Arena *arena;
    Rollout rollout;
    const int8_t *features;
} PromptBuilder;

// One grid at one time.
typedef struct {
    Quantizer *quantizer;
    int time;
    const uint8_t *listed; // [grid][grid], not 0 for the patches that take part
} GridTerm;

static inline PromptBuilder builder_new(Arena *arena, Random random)
{
    return (PromptBuilder){arena, {.random = random}};
}

// Lists the patches that show any of the picture.
uint8_t *patches_inside(Arena *arena, const Config *config, Framing framing);
// What the model's square shows of a picture: [side][side][channels].
float *framing_resample(Arena *arena, Framing framing, Picture picture);

// Each of these lists its patches in a fresh random order.
MUST_CHECK int builder_give(PromptBuilder *builder, GridTerm term, const float *image);
MUST_CHECK int builder_ask(PromptBuilder *builder, GridTerm term);
// Asks for flow that nothing will follow, of which only the expectation is wanted.
MUST_CHECK int builder_ask_means(PromptBuilder *builder, GridTerm term, Sampler sampler);
// Gives one patch by its codes.
MUST_CHECK int builder_give_patch(PromptBuilder *builder, const Quantizer *quantizer, int time,
                                  int patch, const uint16_t *codes);
// If the model's pokes come with still corners, gives those that are not `poked`, and takes them
// out of `asked`, [grid][grid].
MUST_CHECK int builder_hold_corners(PromptBuilder *builder, Quantizer *flow, int poked,
                                    uint8_t *asked);
// Gives features, which come first in a prefix. `codes` must last until that is cached.
MUST_CHECK int builder_give_features(PromptBuilder *builder, const Quantizer *features,
                                     const int8_t *codes);
// Adds nothing when `camera` is NULL. A NULL pose holds it still.
MUST_CHECK int builder_camera(PromptBuilder *builder, const Quantizer *camera, int time,
                              const float *pose);

// Completes the prompts, each as a branch after `prefix_builder`, which asks for nothing.
MUST_CHECK int builders_complete(Engine *engine, const PromptBuilder *prefix_builder,
                                 PromptBuilder *builders, int count, Sampler sampler);
// The same in two steps, for a prefix that is used again. It lasts until the engine is rewound.
const CacheNode *builder_cache(Engine *engine, const PromptBuilder *prefix_builder);
MUST_CHECK int builders_complete_after(Engine *engine, const CacheNode *prefix,
                                       PromptBuilder *builders, int count, Sampler sampler);

// Makes all that was sampled given, so that more can be asked after it.
void builder_mark_given(PromptBuilder *builder);

// Replaces an image by its decoded codes: the prompt's where it has any, and else its own.
MUST_CHECK int builder_decode(const PromptBuilder *builder, GridTerm term, float *image);
// Sets in [grid][grid] the summary of each patch that was asked for.
void builder_summaries(const PromptBuilder *builder, GridTerm term, Summary *summaries);

// Those between go one place back.
void groups_move_forward(Group *groups, int from, int to);
// If the model's pokes come with still corners: gives as still those whose flow is asked for, ahead
// of the other patches that are.
MUST_CHECK int groups_hold_corners(Group *groups, int count, Quantizer *flow);
