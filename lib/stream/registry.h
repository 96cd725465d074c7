// The fields that psi knows: each one's axes, how it follows a crop, and what it is derived from.
// psi(5) lists them for users.
#pragma once

#include "lib/stream/record.h"

// What a field's numbers have to do with the picture, which decides how it is cropped and drawn.
typedef enum {
    GEOMETRY_NONE,       // nothing, or nothing that psi knows of
    GEOMETRY_COLOURS,    // a colour for each pixel
    GEOMETRY_SCALARS,    // a value for each pixel that no crop changes, such as a depth or a label
    GEOMETRY_FLOW,       // a displacement for each pixel
    GEOMETRY_UNOCCLUDED, // whether each pixel is seen in the next frame
    GEOMETRY_POINTS,     // x and y, and perhaps a frame
    GEOMETRY_TRACKS,     // x and y in each frame
    GEOMETRY_VISIBLE,    // whether each of those is seen
    GEOMETRY_ARROWS,     // x and y, and then a displacement or a box's size
    GEOMETRY_INTRINSICS,
    GEOMETRY_POSES, // of the camera, which no longer explain a picture whose window moves
} Geometry;

typedef struct {
    const char *name;
    // A letter for each axis: T counts frames, S the steps between them, and H and W pixels. A
    // digit is a fixed size, and any other letter a free one. Empty where the shape varies.
    const char *axes;
    Dtype dtype;
    Geometry geometry;
    // It and its family go stale when one of these changes. Each name is between spaces.
    const char *derived_from;
    bool structural; // it says which clip the record is, and the other fields depend on it
} FieldInfo;

// The entry for a whole name, or else for its last words, so that truth.flow is a flow. An unknown
// field gets an entry with an empty name.
const FieldInfo *field_info(const char *name);

// Whether it runs along the frames, and so is on every part of a long clip.
bool field_has_time(const FieldInfo *info);
// Fills in its shape for a clip of that size, with ANY for the free axes, and returns its rank.
int field_shape(const FieldInfo *info, int frames, int height, int width, int shape[LIMIT_RANK]);

// The name of the field that goes with another: for truth.tracks, "visible" gives truth.visible.
const char *field_sibling(Arena *arena, const char *name, const char *word);

// Removes the fields that were derived from this one. Call it before replacing the field.
void record_drop_derived(Record *record, const char *name);
// Whether psi-tokenize has encoded its picture.
bool record_has_codes(const Record *record);
// If psi-tokenize would encode this field, removes all the codes, since a prompt would otherwise
// leave the new field out. That fails where the frames are gone, and they could not be made again.
MUST_CHECK int record_drop_codes_for(Record *record, const char *name);
// Both, for any field that was not itself made from the record's codes.
MUST_CHECK int record_drop_stale(Record *record, const char *name);

// Maps that psi-tokenize leaves: each of the model's added modalities to its kind, and each
// modality that was taken from a field of another name to that name.
#define KINDS_FIELD "quantizers.kinds"
#define ORIGINS_FIELD "quantizers.origins"
