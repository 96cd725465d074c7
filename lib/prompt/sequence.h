// Prompts: a record's codes laid out as a sequence of patches, some given and some asked for.
#pragma once

#include "lib/model/config.h"
#include "lib/stream/record.h"

// A row of the fields `sequence` and `sequence.pokes`. The modality is an index into the list
// `sequence.modalities`. The codes follow, padded with ASKED; a first code of ASKED asks for all.
enum { COLUMN_MODALITY, COLUMN_TIME, COLUMN_X, COLUMN_Y, COLUMN_CODES };
enum { ASKED = -1 };

// One part of a layout, such as rgb1:0.1.
typedef struct {
    char modality[MODALITY_NAME_SIZE];
    int time;
    double share; // of its patches that are given; negative when the layout does not say
} Term;

enum { MOST_TERMS = 32 };

typedef struct {
    Term terms[MOST_TERMS];
    int count;
} Layout;

MUST_CHECK int layout_parse(Layout *layout, const char *text);
// The layout for a record when the user names none.
const char *layout_default(const Record *record);

// Adds `sequence` and its companions, with each term's patches in an order drawn from the seed and
// the record's key.
MUST_CHECK int sequence_build(const Layout *layout, uint64_t seed, Record *record);
