// Layouts: which modalities a sequence lists, and in what order. psi-seq(1) is the notation.
#pragma once

#include "lib/model/config.h"
#include "lib/stream/record.h"

// One part of a layout, such as rgb1:0.1.
typedef struct {
    char modality[MODALITY_NAME_SIZE];
    int time;
    double share; // of its patches that are given; negative when the layout does not say

    // For training alone.
    double least, most; // the range of the share of its patches that are listed at all
    double emphasis;    // a factor on its weights in the loss
    bool poke;          // it opens with one given patch, chosen where the field stands out
    bool late;          // some blocks of it come after part of the next grid
    bool isolated;      // each patch that is not given sees only what is, and none of the others
} Term;

// As if only its time were written. The caller names its modality.
static inline Term term_at(int time)
{
    return (Term){.time = time, .share = -1, .least = 1, .most = 1, .emphasis = 1};
}

enum { MOST_TERMS = 48, MOST_LAYOUTS = 16 };

typedef struct {
    Term terms[MOST_TERMS];
    int count;
    double weight; // in a mix
} Layout;

// Layouts that training sequences are drawn from.
typedef struct {
    Layout layouts[MOST_LAYOUTS];
    int count;
} Mix;

MUST_CHECK int mix_parse(Mix *mix, const char *text);
// The layout of a prompt, which has no use for a mix or for the terms of training.
MUST_CHECK int layout_parse(Layout *layout, const char *text);
// The layout for a record's prompt when the user names none.
const char *layout_default(const Record *record, Arena *arena);
