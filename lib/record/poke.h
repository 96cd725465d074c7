// Interventions: pokes and camera moves, stated in a record for later tools to act on.
#pragma once

#include "lib/psi.h"
#include "lib/record/points.h"

enum { POSE_VALUES = 6 };
enum { POKE_LENGTH = 6 }; // in the model's pixels, unless its file states another

// A row of the field `pokes`.
typedef struct {
    Point at, move;
} Poke;

// clang-format off
#define POKE_OPTIONS(o)                                                                           \
    {"directions", OPTION_INT, &(o)->directions, "N", AS_SET,                                     \
     "poke each point in this many evenly spaced directions", 1, 360},                            \
    {"length", OPTION_FLOAT, &(o)->length, "PIXELS", NULL,                                        \
     "the length of those pokes, in the model's pixels; if not given, 6 or what the model's file states", 0.5, 40}
// clang-format on

Point poke_move(int direction, int directions, double length);

typedef struct {
    PointOptions points;
    psi_poke_pattern pattern;
    Tuples moves;                  // in picture pixels; when given they replace the pattern
    Tuples camera;                 // at most one
    Tuples pushes, copies, erased; // x, y and two more numbers, in picture pixels
    int erased_frame;
    Tuples dots; // x and y, in picture pixels

    // Candidates for a vector: each a text of steps such as 1,0/0,1, or else all in a field.
    const char *vector;
    Texts candidates;
    const char *candidates_field;
} PokeSettings;

bool poke_moves_something(const PokeSettings *settings);
// Replaces the record's `pokes` and the fields that continue that name.
MUST_CHECK int poke_record(const PokeSettings *settings, Record *record);
// The vector that `pokes.candidates`, f32 [K,steps,values], are for.
const char *candidates_vector(const Record *record);
// `pokes`, f32 [P,K,4].
const Array *record_pokes(const Record *record);
