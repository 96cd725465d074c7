#include "lib/prompt/poke.h"

#include <math.h>

Point star_move(Star star, int direction)
{
    double angle = 2 * M_PI * direction / star.directions;
    return (Point){star.length * cos(angle), star.length * sin(angle)};
}

static int add_pokes(const PokeSettings *settings, Record *record)
{
    SCRATCH(arena);
    Query *queries = NULL;
    int count = points_take(&settings->points, record, false, &arena, &queries);
    TRY(count);
    const Tuples *moves = &settings->moves;
    int each = moves->count ? (int)moves->count : settings->star.directions;
    Poke *pokes = record_add_array(record, "pokes", F32, SHAPE(count, each, 4));
    NEED(pokes);
    for (int p = 0; p < count; p++)
        for (int k = 0; k < each; k++)
            *pokes++ = (Poke){queries[p].at,
                              moves->count ? (Point){moves->items[k].at[0], moves->items[k].at[1]}
                                           : star_move(settings->star, k)};
    return record_set_text(record, "pokes.unit", moves->count ? "picture" : "model");
}

int poke_record(const PokeSettings *settings, Record *record)
{
    // Codes made for earlier interventions would be taken for these.
    static const char *const STALE[] = {"pokes", "codes.pokes", "codes.camera"};
    for (size_t i = 0; i < COUNT_OF(STALE); i++)
        record_remove_family(record, STALE[i]);
    if (points_given(&settings->points))
        TRY(add_pokes(settings, record));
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
