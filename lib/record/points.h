// The points that a user asks about, from the command line or from a record's own field.
#pragma once

#include "lib/image/view.h"
#include "lib/stream/option.h"

typedef struct {
    Tuples given;
    const char *field;
    int grid, peaks; // 0 when not given
} PointOptions;

// Takes the points that the record already has.
static const PointOptions RECORD_POINTS = {.field = "points"};

// `form` is "X,Y" with `numbers` 2, or "X,Y[,FRAME]" with 3.
// clang-format off
#define POINT_OPTIONS(o, form, numbers)                                                           \
    {"point", OPTION_NUMBERS, &(o)->given, form, NULL,                                            \
     "a point, in pixels from the picture's top left corner; repeatable", 2, numbers, 'p'},       \
    {"points-from", OPTION_TEXT, (void *)&(o)->field, "FIELD", NULL,                              \
     "take each record's points from this field"},                                                \
    {"grid", OPTION_INT, &(o)->grid, "PIXELS", NULL,                                              \
     "take points on a grid with this spacing", 1, LIMIT_SIDE},                                   \
    {"peaks", OPTION_INT, &(o)->peaks, "N", NULL,                                                 \
     "take up to N peaks of the field motion, which psi-sample makes", 1, 256}
// clang-format on

typedef struct {
    Point at;
    int frame;
} Query;

int queries_latest(const Query *queries, int count);
// Fails if any lies past a clip of that many frames.
MUST_CHECK int queries_check_frames(const Query *queries, int count, int frames);

bool points_given(const PointOptions *options);
// Fails unless exactly one source of points was named.
MUST_CHECK int points_check(const PointOptions *options);
// Checks the points against the record's picture, stores them as its field `points`, and returns
// their count. Unless `any_frame`, they must lie in frame 0. `queries` may be NULL.
MUST_CHECK int points_take(const PointOptions *options, Record *record, bool any_frame,
                           Arena *arena, Query **queries);

// A cell's value times the mean around it, so that the middle of a region beats its rim, and the
// map's edge counts as a rim.
float points_prominence(Picture map, int x, int y, int reach);
// The most prominent cell of a small map of one float channel, among those that are `open`; or -1.
// Closes the cells that are nearer to it than `apart`.
int points_next_peak(Picture map, bool *open, int apart);
