// A term's codes in a record, the groups that they become, and those as rows of a sequence.
#pragma once

#include "lib/engine/rollout.h"
#include "lib/stream/record.h"
#include "lib/token/mask_list.h"

// A row of the fields `sequence` and `sequence.pokes`. The modality is an index into the list
// `sequence.modalities`. The codes follow, padded with ASKED; a first code of ASKED asks for all.
enum { COLUMN_MODALITY, COLUMN_TIME, COLUMN_X, COLUMN_Y, COLUMN_CODES };
enum { ASKED = -1 };

typedef struct {
    int modality, time; // as its rows state them
    ModalityKind kind;
    int height, width; // in patches; 1 for a vector, and for features other than matches
    int codes;
    const uint16_t *values; // [height][width][codes], or NULL where the record has none
    const uint8_t *known;   // [height][width], or NULL for all
    int objects;            // of a list, whose values are its masks: [objects][height][width]
} TermCodes;

// The field `codes.rgb`, or without that `codes.features`, whose grid every other grid must have.
const Array *source_frames(const Record *record);
// Whether its features have a token for each patch, as those of lib/token/matches.h do.
bool source_has_matches(const Record *record);
// Finds a modality's codes at one time.
MUST_CHECK int source_find(TermCodes *source, const Record *record, const char *modality, int time);
// The place of a name in a list of modalities, to which it is added if it is new.
MUST_CHECK int source_number(Arena *arena, Value *modalities, const char *name);
// The one way in which a term enters a prompt or a training sequence: as a group for each patch, in
// a random order. Up to `most` known patches come first, with their codes if the term has any, and
// the others follow, asked for. A list gives up to `most` entries, and nothing follows them.
// Returns how many come first.
MUST_CHECK int source_groups(const TermCodes *source, int most, Random *random, Arena *arena,
                             Group **groups);
// Writes a row for each group, and returns the next.
int32_t *rows_write(int32_t *row, int columns, const Group *groups, int count);
