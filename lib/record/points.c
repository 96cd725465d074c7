#include "lib/record/points.h"

#include <limits.h>
#include <math.h>

// Peaks are sought on a map of this many cells along the picture's longer side.
enum { PEAK_CELLS = 64, PEAKS_APART = PEAK_CELLS / 8 };

static int count_sources(const PointOptions *options)
{
    return !!options->given.count + !!options->field + !!options->grid + !!options->peaks;
}

bool points_given(const PointOptions *options)
{
    return count_sources(options) > 0;
}

int points_check(const PointOptions *options)
{
    if (count_sources(options) != 1)
        return FAIL("give points by one of --point, --points-from, --grid and --peaks");
    return 0;
}

float points_prominence(Picture map, int x, int y, int reach)
{
    const float *values = map.data;
    float sum = 0;
    for (int v = y < reach ? 0 : y - reach; v <= y + reach && v < map.height; v++)
        for (int u = x < reach ? 0 : x - reach; u <= x + reach && u < map.width; u++)
            sum += values[v * map.width + u];
    return values[y * map.width + x] * sum;
}

int points_next_peak(Picture map, bool *open, int apart)
{
    int cells = map.height * map.width, peak = -1;
    float best = 0;
    for (int i = 0; i < cells; i++) {
        float score = open[i] ? points_prominence(map, i % map.width, i / map.width, apart / 2) : 0;
        peak = score > best ? i : peak;
        best = fmaxf(best, score);
    }
    for (int i = 0; peak >= 0 && i < cells; i++)
        open[i] &= point_distance(pixel_place(i, map.width), pixel_place(peak, map.width)) >= apart;
    return peak;
}

static int table_of_peaks(Array *table, const Record *record, Picture picture, int most,
                          Arena *arena)
{
    const Array *motion = record_array(record, "motion", F32, SHAPE(picture.height, picture.width));
    NEED(motion);
    float shrink = PEAK_CELLS / fmaxf(picture.height, picture.width);
    int height = (int)ceilf(picture.height * shrink);
    int width = (int)ceilf(picture.width * shrink);
    View view = {{(float)width / picture.width, (float)height / picture.height}};
    float *cells = ARENA_NEW(arena, float, (size_t)height *width);
    Point *peaks = ARENA_NEW(arena, Point, most);
    bool *open = ARENA_NEW(arena, bool, (size_t)height *width);
    NEED(cells && peaks && open);
    TRY(resample((Picture){motion->data, F32, picture.height, picture.width, 1}, view, cells,
                 height, width));
    for (int i = 0; i < height * width; i++)
        open[i] = cells[i] > 0;
    int count = 0;
    while (count < most) {
        int peak = points_next_peak((Picture){cells, F32, height, width, 1}, open, PEAKS_APART);
        if (peak < 0)
            break;
        peaks[count++] = view_undo(view, pixel_place(peak, width));
    }
    TRY(array_describe(table, F32, SHAPE(count, 2)));
    table->data = peaks;
    return 0;
}

// Centred on the picture.
static int table_of_grid(Array *table, Picture picture, int step, Arena *arena)
{
    int columns = picture.width > step ? picture.width / step : 1;
    int rows = picture.height > step ? picture.height / step : 1;
    if (columns * rows > LIMIT_POINTS)
        return FAIL("the grid is past the limit of %d points", LIMIT_POINTS);
    TRY(array_describe(table, F32, SHAPE(columns * rows, 2)));
    Point *points = table->data = ARENA_NEW(arena, Point, (size_t)columns * rows);
    NEED(points);
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            *points++ = (Point){(picture.width + (2 * x + 1 - columns) * step) / 2.0F,
                                (picture.height + (2 * y + 1 - rows) * step) / 2.0F};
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
    Array made;
    const Array *table = options->grid || options->peaks ? &made : NULL;
    if (options->grid)
        TRY(table_of_grid(&made, picture_of(frames, 0), options->grid, arena));
    else if (options->peaks)
        TRY(table_of_peaks(&made, record, picture_of(frames, 0), options->peaks, arena));
    if (options->field)
        NEED(table = find_table(record, options->field));
    int count = table ? table->shape[0] : (int)options->given.count;
    Query *made_queries = ARENA_NEW(arena, Query, count);
    NEED(made_queries);
    if (queries)
        *queries = made_queries;
    for (int i = 0; i < count; i++) {
        Tuple numbers = table ? (Tuple){0} : options->given.items[i];
        for (int j = 0; table && j < table->shape[1]; j++)
            numbers.at[j] = array_at(table, (size_t)i * table->shape[1] + j);
        TRY(make_query(numbers, picture_of(frames, 0), any_frame, &made_queries[i]));
    }
    return store(record, made_queries, count);
}

int queries_latest(const Query *queries, int count)
{
    int latest = 0;
    for (int i = 0; i < count; i++)
        latest = queries[i].frame > latest ? queries[i].frame : latest;
    return latest;
}

int queries_check_frames(const Query *queries, int count, int frames)
{
    for (const Query *query = queries; query < queries + count; query++)
        if (query->frame >= frames)
            return FAIL("point %g,%g is in frame %d, but the clip's last frame is %d", query->at.x,
                        query->at.y, query->frame, frames - 1);
    return 0;
}
