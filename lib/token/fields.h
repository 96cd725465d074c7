// The fields that tie a record's codes to a model and to the user's picture.
#pragma once

#include "lib/image/view.h"
#include "lib/stream/record.h"
#include "lib/token/quantizer.h"

// The picture's size, and the view from it to the model's square.
typedef struct {
    int height, width;
    View view;
    int side; // of that square
} Framing;

Framing framing_of_whole(Picture picture, int side);
MUST_CHECK int framing_store(Record *record, Framing framing);
MUST_CHECK int framing_read(const Record *record, Framing *framing);
// The view from the picture to a grid of patches over the same square.
View framing_grid_view(Framing framing, int grid);
// Brings a map with one value for each patch, [grid][grid], to the picture's size.
MUST_CHECK int framing_enlarge(Framing framing, const float *map, int grid, float *out);

// Notes in `quantizers` who made the record's codes of this modality.
MUST_CHECK int fingerprint_store(Record *record, const Quantizer *quantizer);
// Fails if the record names another quantizer for this modality; and, when `needed`, if none.
MUST_CHECK int fingerprint_check(const Record *record, const Quantizer *quantizer, bool needed);

// Notes in `quantizers.kinds` the model's modalities beyond rgb, flow and camera, so that layouts
// can be made without the model.
MUST_CHECK int kinds_store(Record *record, const Config *config);
// The first of those notes, each a modality's name and its kind as text, or NULL.
const Item *kinds_first(const Record *record);
// A modality's kind by the shape of its codes, or else by those notes; a grid if neither says.
ModalityKind kinds_find(const Record *record, const char *modality);

// Of flow, and of its codes, where they hold several futures: [N,F,...].
enum { FUTURES_RANK = 5 };

// In a field known.MODALITY, beside 0 and 1: the patch is known, but its codes fall short of it.
enum { KNOWN_PAST_RANGE = 2 };

// A field's name, such as codes.rgb or sampled.rgb1. A negative time is left out.
typedef struct {
    char text[2 * MODALITY_NAME_SIZE];
} FieldName;
FieldName field_name(const char *prefix, const char *modality, int time);
