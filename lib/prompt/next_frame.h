// Longer futures: a finished rollout's terms each go back one time, and the prompt is put again.
#pragma once

#include "lib/prompt/prompt.h"

typedef struct {
    const Prompt *prompt;
    const Config *config;
    const Record *record;
    TermSet terms; // that the prompt has
} Succession;

// Fails unless the prompt has whole frames from 0 on, asks for some of the last, and has no later
// term; and unless the record has each given vector for that many steps.
MUST_CHECK int next_frame_open(Succession *succession, const Prompt *prompt, const Config *config,
                               const Record *record, int steps);
// Whether each step makes a new time of the pointer's term.
bool next_frame_recurs(const Succession *succession, Token pointer);
// Readies a rollout, which must hold all its prompt's groups, for its `step`-th further frame.
// Vectors take that step's values, and the pokes follow what they poked.
MUST_CHECK int next_frame_prepare(const Succession *succession, Rollout *rollout, int branch,
                                  int step, const Engine *engine);
