#include "lib/record/poke.h"

#include "lib/stream/registry.h"

#include <math.h>

Point poke_move(psi_poke_pattern pattern, int direction)
{
    double angle = 2 * M_PI * direction / pattern.directions;
    return (Point){pattern.length * cos(angle), pattern.length * sin(angle)};
}

static int add_pokes(const PokeSettings *settings, Record *record)
{
    SCRATCH(arena);
    Query *queries = NULL;
    int count = points_take(&settings->points, record, false, &arena, &queries);
    TRY(count);
    const Tuples *moves = &settings->moves;
    int each = moves->count ? (int)moves->count : settings->pattern.directions;
    Poke *pokes = record_add_array(record, "pokes", F32, SHAPE(count, each, 4));
    NEED(pokes);
    for (int p = 0; p < count; p++)
        for (int k = 0; k < each; k++)
            *pokes++ = (Poke){queries[p].at,
                              moves->count ? (Point){moves->items[k].at[0], moves->items[k].at[1]}
                                           : poke_move(settings->pattern, k)};
    return record_set_text(record, "pokes.unit", moves->count ? "picture" : "model");
}

static int add_rows(Record *record, const char *name, const Tuples *tuples)
{
    if (!tuples->count)
        return 0;
    const Array *frames = record_frames(record);
    NEED(frames);
    Poke *rows = record_add_array(record, name, F32, SHAPE((int)tuples->count, 4));
    NEED(rows);
    for (size_t i = 0; i < tuples->count; i++) {
        const double *at = tuples->items[i].at;
        rows[i] = (Poke){{at[0], at[1]}, {at[2], at[3]}};
        TRY(picture_check_point(picture_of(frames, 0), rows[i].at));
    }
    return 0;
}

bool poke_moves_something(const PokeSettings *settings)
{
    return points_given(&settings->points) || settings->camera.count || settings->pushes.count ||
           settings->copies.count;
}

int poke_record(const PokeSettings *settings, Record *record)
{
    if (record_has_codes(record) && !record_find(record, "frames"))
        return FAIL("no field 'frames'; psi-poke goes before psi-tokenize");
    record_drop_derived(record, "pokes");
    record_remove_family(record, "pokes");
    if (points_given(&settings->points))
        TRY(add_pokes(settings, record));
    TRY(add_rows(record, "pokes.pushes", &settings->pushes));
    TRY(add_rows(record, "pokes.copies", &settings->copies));
    TRY(add_rows(record, "pokes.erased", &settings->erased));
    if (settings->erased.count)
        TRY(record_set(record, "pokes.erased_frame", INT_VALUE(settings->erased_frame)));
    if (!poke_moves_something(settings))
        return 0;
    float *pose = record_add_array(record, "pokes.camera", F32, SHAPE(POSE_VALUES));
    NEED(pose);
    for (int i = 0; settings->camera.count && i < POSE_VALUES; i++)
        pose[i] = (float)settings->camera.items[0].at[i];
    return 0;
}

const Array *record_pokes(const Record *record)
{
    return record_array(record, "pokes", F32, SHAPE(ANY, ANY, 4));
}
