// Fields with a value for each patch of each future: f32 [P,K,S,G,G], or [P,K,S,G,G,2] for flow.
// Of `probabilities`, which have a last axis too, it shows the likeliest code's.
// Their grid covers the model's square, which the record's `view` places over the picture.
#include "lib/draw/panel.h"
#include "lib/token/fields.h"

#include <string.h>

enum { GRID_AXIS = 3, HEAT_RANK = 5 };

static const Array *in_picture_pixels(Arena *arena, const Array *flow, View view)
{
    Array *copy = arena_copy(arena, flow, sizeof *flow);
    float *vectors = ARENA_NEW(arena, float, flow->count);
    if (!copy || !vectors)
        return NULL;
    for (size_t i = 0; i < flow->count; i++)
        vectors[i] = ((const float *)flow->data)[i] / (i % 2 ? view.scale.y : view.scale.x);
    copy->data = vectors;
    return copy;
}

// The greatest of each patch's values.
static const Array *peaks_of(Arena *arena, const Array *values)
{
    size_t each = values->shape[HEAT_RANK];
    Array *peaks = arena_copy(arena, values, sizeof *values);
    float *greatest = ARENA_NEW(arena, float, values->count / each);
    if (!peaks || !greatest)
        return NULL;
    for (size_t i = 0; i < values->count; i++)
        greatest[i / each] = fmaxf(greatest[i / each], ((const float *)values->data)[i]);
    *peaks = (Array){F32, HEAT_RANK, .count = values->count / each, greatest};
    memcpy(peaks->shape, values->shape, sizeof(int[HEAT_RANK]));
    return peaks;
}

static int load_patches(Panel *panel, const Record *record)
{
    if (panel->futures) // a later part's are never drawn
        return 0;
    bool flow = panel->type->is_flow;
    bool chances = field_in_family(panel->field, "probabilities");
    int rank = HEAT_RANK + (flow || chances), shape[] = {ANY, ANY, ANY, ANY, ANY, flow ? 2 : ANY};
    const Array *array = record_array(record, panel->field, F32, rank, shape);
    NEED(array);
    Framing framing;
    TRY(framing_read(record, &framing));
    shape[GRID_AXIS + 1] = array->shape[GRID_AXIS];
    NEED(record_array(record, panel->field, F32, rank, shape));
    if (!array->count)
        return FAIL("field '%s' is empty", panel->field);
    if (chances)
        NEED(array = peaks_of(panel->arena, array));
    NEED(panel->array = flow ? in_picture_pixels(panel->arena, array, framing.view) : array);
    panel->futures = array->shape[0] * array->shape[1] * array->shape[2];
    panel->length = 2; // as a future of one frame
    panel->range = colourmap_range(panel->array);
    return 0;
}

static int draw_patches(Panel *panel, const DrawState *state, Image image)
{
    SCRATCH(scratch);
    Framing framing;
    TRY(framing_read(panel->record, &framing));
    int grid = panel->array->shape[GRID_AXIS], channels = panel->type->is_flow ? 2 : 1;
    Array map;
    TRY(array_describe(&map, F32, 1 + channels, (const int[]){image.height, image.width, 2}));
    NEED(map.data = ARENA_NEW(&scratch, float, map.count));
    View to_image = {{(float)image.width / framing.width, (float)image.height / framing.height}};
    const float *values = panel->array->data;
    values += (size_t)state->future * grid * grid * channels;
    TRY(resample((Picture){values, F32, grid, grid, channels},
                 view_then(view_inverse(framing_grid_view(framing, grid)), to_image), map.data,
                 image.height, image.width));
    return panel->type->is_flow ? colourmap_flow(image, &map, 0, state->max_flow)
                                : colourmap_heat(image, &map, 0, panel->range);
}

const PanelType PATCH_HEAT_PANEL = {TIMING_FUTURE, false, load_patches, draw_patches};
const PanelType PATCH_FLOW_PANEL = {TIMING_FUTURE, true, load_patches, draw_patches};
