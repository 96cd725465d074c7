// Scripts: prompts that a probe writes for itself from pictures, term by term, and reads back once
// the model has filled them in.
#pragma once

#include "lib/engine/rollout.h"
#include "lib/token/fields.h"

typedef struct {
    Arena *arena;
    Rollout rollout;
} Script;

// One grid at one time.
typedef struct {
    Quantizer *quantizer;
    int time;
    const uint8_t *listed; // [grid][grid], not 0 for the patches that take part
} Sheet;

static inline Script script_new(Arena *arena, Random random)
{
    return (Script){arena, {.random = random}};
}

// Lists the patches that show any of the picture.
uint8_t *patches_inside(Arena *arena, const Config *config, Framing framing);
// What the model's square shows of a picture: [side][side][channels].
float *framing_look(Arena *arena, Framing framing, Picture picture);

// Each of these lists its patches in a fresh random order.
MUST_CHECK int script_give(Script *script, Sheet sheet, const float *image);
MUST_CHECK int script_ask(Script *script, Sheet sheet);
// Asks for flow that nothing will follow, of which only the expectation is wanted.
MUST_CHECK int script_ask_means(Script *script, Sheet sheet, Pace pace);
// Gives one patch by its codes.
MUST_CHECK int script_give_patch(Script *script, Quantizer *quantizer, int time, int patch,
                                 const uint16_t *codes);
// Adds nothing when `camera` is NULL. A NULL pose holds it still.
MUST_CHECK int script_camera(Script *script, const Quantizer *camera, int time, const float *pose);

// Completes the scripts, each as a branch after `opening`, which asks for nothing.
MUST_CHECK int scripts_play(Engine *engine, const Script *opening, Script *scripts, int count,
                            Pace pace);
// The same in two steps, for an opening that serves again. It lasts until the engine is rewound.
const Segment *script_open(Engine *engine, const Script *opening);
MUST_CHECK int scripts_play_after(Engine *engine, const Segment *prefix, Script *scripts, int count,
                                  Pace pace);

// Makes all that was sampled given, so that more can be asked after it.
void script_settle(Script *script);

// Replaces an image by its decoded codes: the script's where it has any, and else its own.
MUST_CHECK int script_decode(const Script *script, Sheet sheet, float *image);
// Sets in [grid][grid] the summary of each patch that was asked for.
void script_summaries(const Script *script, Sheet sheet, Summary *summaries);
