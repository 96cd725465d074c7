#include "lib/draw/patches.h"

#include "lib/token/fields.h"

enum { GRID_AXIS = 3, HEAT_RANK = 5 };

static const Array *in_picture_pixels(Arena *arena, const Array *flow, View view)
{
    Array *copy = ARENA_NEW(arena, Array, 1);
    float *vectors = ARENA_NEW(arena, float, flow->count);
    if (!copy || !vectors)
        return NULL;
    for (size_t i = 0; i < flow->count; i++)
        vectors[i] = ((const float *)flow->data)[i] / (i % 2 ? view.scale.y : view.scale.x);
    *copy = *flow;
    copy->data = vectors;
    return copy;
}

const Array *patches_load(Arena *arena, const Record *record, const char *field, bool flow)
{
    int shape[] = {ANY, ANY, ANY, ANY, ANY, 2};
    const Array *patches = record_array(record, field, F32, HEAT_RANK + flow, shape);
    Framing framing;
    if (!patches || framing_read(record, &framing) < 0)
        return NULL;
    shape[GRID_AXIS + 1] = patches->shape[GRID_AXIS];
    if (!record_array(record, field, F32, HEAT_RANK + flow, shape))
        return NULL;
    return flow ? in_picture_pixels(arena, patches, framing.view) : patches;
}

int patches_enlarge(Arena *arena, const Record *record, const Array *patches, size_t index,
                    Image image, Array *map)
{
    Framing framing;
    TRY(framing_read(record, &framing));
    int grid = patches->shape[GRID_AXIS], channels = patches->rank > HEAT_RANK ? 2 : 1;
    TRY(array_describe(map, F32, 1 + channels, (const int[]){image.height, image.width, 2}));
    NEED(map->data = ARENA_NEW(arena, float, map->count));
    View to_image = {{(float)image.width / framing.width, (float)image.height / framing.height}};
    const float *values = (const float *)patches->data + index * grid * grid * channels;
    return resample((Picture){values, F32, grid, grid, channels},
                    view_then(view_inverse(framing_grid_view(framing, grid)), to_image), map->data,
                    image.height, image.width);
}
