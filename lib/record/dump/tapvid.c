#include "lib/image/view.h"
#include "lib/record/dump/export.h"

enum { SIDE = 256 }; // of the picture in which TAP-Vid measures

static const char *const NAMES[] = {"query_points", "tracks", "occluded"};
const FieldNames TAPVID_FIELDS = {NAMES, COUNT_OF(NAMES)};

static int add_queries(Record *part, int count, View view)
{
    const Array *points = record_array(part, "points", F32, SHAPE(count, ANY));
    NEED(points);
    size_t columns = points->shape[1];
    if (columns != 2 && columns != 3)
        return FAIL("field 'points' is %s, not [P,2] or [P,3]", array_label(points).text);
    float *query = record_add_array(part, "query_points", F32, SHAPE(count, 3));
    NEED(query);
    for (size_t i = 0; i < (size_t)count; i++) {
        const float *row = (const float *)points->data + i * columns;
        Point at = view_apply(view, (Point){row[0], row[1]});
        *query++ = columns == 3 ? row[2] : 0;
        *query++ = at.y;
        *query++ = at.x;
    }
    return 0;
}

int tapvid_restate(Record *part)
{
    const Array *frames = record_frames(part);
    NEED(frames && record_array(part, "tracks", F32, SHAPE(ANY, frames->shape[0], 2)));
    Array old = record_find(part, "tracks")->array;
    const Array *visible = record_array(part, "visible", U8, 2, old.shape);
    NEED(visible);
    View view = {{(float)SIDE / frames->shape[2], (float)SIDE / frames->shape[1]}};
    Point *tracks = record_add_array(part, "tracks", F32, old.rank, old.shape);
    uint8_t *occluded = record_add_array(part, "occluded", U8, 2, old.shape);
    NEED(tracks && occluded);
    for (size_t i = 0; i < visible->count; i++) {
        tracks[i] = view_apply(view, ((const Point *)old.data)[i]);
        occluded[i] = !array_at(visible, i);
    }
    return record_continues_clip(part) ? 0 : add_queries(part, old.shape[0], view);
}
