#include "lib/probe/points.h"

#include <limits.h>
#include <math.h>

bool points_given(const PointOptions *options)
{
    return options->given.count || options->field;
}

int points_check(const PointOptions *options)
{
    if (!points_given(options))
        return FAIL("no points; give --point or --points-from");
    if (options->given.count && options->field)
        return FAIL("give --point or --points-from, not both");
    return 0;
}

static const Array *find_table(const Record *record, const char *name)
{
    const Value *value = record_find(record, name);
    const Array *table = value && value->type == VALUE_ARRAY ? &value->array : NULL;
    if (!value)
        error_set("no field '%s'", name);
    else if (!table || table->rank != 2 || table->shape[1] < 2 || table->shape[1] > 3)
        error_set("field '%s' is not an array of x,y or x,y,frame rows", name);
    else if (table->shape[0] > LIMIT_POINTS)
        error_set("field '%s' is past the limit of %d points", name, LIMIT_POINTS);
    else
        return table;
    return NULL;
}

static int make_query(Tuple numbers, Picture picture, bool any_frame, Query *query)
{
    query->at = (Point){numbers.at[0], numbers.at[1]};
    TRY(picture_check_point(picture, query->at));
    double frame = numbers.at[2];
    if (!(frame >= 0 && frame <= INT_MAX) || frame != floor(frame))
        return FAIL("point %g,%g has the frame %g, which is no frame number", query->at.x,
                    query->at.y, frame);
    if (frame > 0 && !any_frame)
        return FAIL("point %g,%g is in frame %g, but only frame 0 is used", query->at.x,
                    query->at.y, frame);
    query->frame = (int)frame;
    return 0;
}

static int store(Record *record, const Query *queries, int count)
{
    int columns = 2;
    for (int i = 0; i < count; i++)
        columns = queries[i].frame ? 3 : columns;
    float *points = record_add_array(record, "points", F32, SHAPE(count, columns));
    NEED(points);
    for (int i = 0; i < count; i++) {
        *points++ = queries[i].at.x;
        *points++ = queries[i].at.y;
        if (columns == 3)
            *points++ = (float)queries[i].frame;
    }
    return count;
}

int points_take(const PointOptions *options, Record *record, bool any_frame, Arena *arena,
                Query **queries)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    const Array *table = NULL;
    if (options->field)
        NEED(table = find_table(record, options->field));
    int count = table ? table->shape[0] : (int)options->given.count;
    NEED(*queries = ARENA_NEW(arena, Query, count));
    for (int i = 0; i < count; i++) {
        Tuple numbers = table ? (Tuple){0} : options->given.items[i];
        for (int j = 0; table && j < table->shape[1]; j++)
            numbers.at[j] = array_at(table, (size_t)i * table->shape[1] + j);
        TRY(make_query(numbers, picture_of(frames, 0), any_frame, &(*queries)[i]));
    }
    return store(record, *queries, count);
}
