#include "lib/draw/panel.h"

#include <string.h>

// Picture `index` of u8 [...,H,W,3].
static int draw_colours(const Array *array, size_t index, Image image)
{
    const int *size = array->shape + array->rank - 3;
    return image_resize(image, image_in(array->data, index, size[1], size[0], RGB));
}

int draw_clip_frame(const DrawState *state, int frame, Image image)
{
    return draw_colours(state->frames, frame, image);
}

Point to_panel_pixels(const DrawState *state, Image image, Point point)
{
    return (Point){point.x * image.width / state->frames->shape[2],
                   point.y * image.height / state->frames->shape[1]};
}

// Takes an array of pictures whose frames run along `axis`.
static int take_pictures(Panel *panel, const Array *array, int axis)
{
    NEED(panel->array = array);
    panel->length = array->shape[axis];
    return array->count ? 0 : FAIL("field '%s' is empty", panel->field);
}

// Colours or flow: [T,H,W,C] of the clip, or [N,F,H,W,C] of its futures.
static int load_pictures(Panel *panel, const Record *record)
{
    bool flow = panel->type->is_flow, futures = panel->type->timing == TIMING_FUTURE;
    const int shape[] = {ANY, ANY, ANY, ANY, flow ? 2 : 3};
    const Array *array =
        record_array(record, panel->field, flow ? F32 : U8, 4 + futures, shape + !futures);
    TRY(take_pictures(panel, array, futures));
    panel->futures = futures ? array->shape[0] : 0;
    panel->length += futures; // the real frame comes first
    return 0;
}

static int draw_pictures(Panel *panel, const DrawState *state, Image image)
{
    size_t index = state->frame;
    if (panel->futures)
        index = (size_t)state->future * panel->array->shape[1] + (index ? index - 1 : 0);
    if (panel->type->is_flow)
        return colourmap_flow(image, panel->array, index, state->max_flow);
    return panel->futures && !state->frame ? draw_clip_frame(state, 0, image)
                                           : draw_colours(panel->array, index, image);
}

static ColourRange heat_range(const char *name, const Array *values)
{
    if (!strcmp(name, "motion") || !strcmp(name, "unoccluded"))
        return (ColourRange){0, 1};
    ColourRange range = colourmap_range(values);
    return strcmp(name, "depth") ? range : (ColourRange){range.hot, range.cold};
}

static int load_heat(Panel *panel, const Record *record)
{
    const Value *value = record_find(record, panel->field);
    int rank = panel->type->timing == TIMING_STATIC ? 2 : 3;
    Dtype dtype = value->type == VALUE_ARRAY ? value->array.dtype : F32;
    const int shape[] = {ANY, ANY, ANY};
    TRY(take_pictures(panel, record_array(record, panel->field, dtype, rank, shape), 0));
    if (rank == 2)
        panel->length = 1;
    if (panel->range.cold == panel->range.hot)
        panel->range = heat_range(field_info(panel->field)->name, panel->array);
    return 0;
}

static int draw_heat(Panel *panel, const DrawState *state, Image image)
{
    return colourmap_heat(image, panel->array, state->frame, panel->range);
}

static const Array *points_of(const Record *record, const char *field)
{
    const Array *points = record_array(record, field, F32, SHAPE(ANY, ANY));
    if (!points || points->shape[1] == 2 || points->shape[1] == 3)
        return points;
    error_set("field '%s' is %s, not [P,2] or [P,3]", field, array_label(points).text);
    return NULL;
}

// Points that belong to a later frame are hollow.
static void mark_points(const Array *points, const DrawState *state, Image image)
{
    double radius = mark_radius(image, points->shape[0]);
    for (int i = 0; i < points->shape[0]; i++) {
        const float *point = (const float *)points->data + (size_t)i * points->shape[1];
        mark_dot(image, to_panel_pixels(state, image, (Point){point[0], point[1]}), radius,
                 mark_colour(i), points->shape[1] == 3 && point[2] > 0);
    }
}

static int load_points(Panel *panel, const Record *record)
{
    NEED(panel->array = points_of(record, panel->field));
    return 0;
}

static int draw_points(Panel *panel, const DrawState *state, Image image)
{
    TRY(draw_clip_frame(state, 0, image));
    mark_points(panel->array, state, image);
    return 0;
}

static int load_segments(Panel *panel, const Record *record)
{
    const int *size = record_frames(record)->shape;
    NEED(panel->array = record_array(record, panel->field, U8, SHAPE(ANY, size[1], size[2])));
    SCRATCH(scratch);
    const char *points = field_sibling(&scratch, panel->field, "points");
    NEED(points);
    if (record_find(record, points))
        NEED(panel->extra = points_of(record, points));
    return 0;
}

static int draw_segments(Panel *panel, const DrawState *state, Image image)
{
    const int *shape = panel->array->shape;
    TRY(draw_clip_frame(state, 0, image));
    for (int i = 0; i < shape[0]; i++)
        TRY(mark_mask(image, image_in(panel->array->data, i, shape[2], shape[1], GREY),
                      mark_colour(i)));
    if (panel->extra)
        mark_points(panel->extra, state, image);
    return 0;
}

static int load_masks(Panel *panel, const Record *record)
{
    const int *size = record_frames(record)->shape;
    NEED(panel->array =
             record_array(record, panel->field, U8, SHAPE(ANY, size[0], size[1], size[2])));
    panel->length = size[0];
    return 0;
}

static int draw_masks(Panel *panel, const DrawState *state, Image image)
{
    const int *shape = panel->array->shape;
    TRY(draw_clip_frame(state, state->frame, image));
    for (int i = 0; i < shape[0]; i++)
        TRY(mark_mask(image,
                      image_in(panel->array->data, (size_t)i * shape[1] + state->frame, shape[3],
                               shape[2], GREY),
                      mark_colour(i)));
    return 0;
}

static int load_pokes(Panel *panel, const Record *record)
{
    NEED(panel->array = record_array(record, panel->field, F32, SHAPE(ANY, ANY, 4)));
    return 0;
}

// Beside a future, only the poke that led to it.
static int draw_pokes(Panel *panel, const DrawState *state, Image image)
{
    const Point(*pokes)[2] = panel->array->data;
    int points = panel->array->shape[0], each = panel->array->shape[1];
    int first = 0, end = points * each;
    if (state->futures && end) {
        if (state->futures % end)
            return FAIL("%d futures cannot be shared among %d pokes", state->futures, end);
        first = state->future / (state->futures / end);
        end = first + 1;
    }
    TRY(draw_clip_frame(state, 0, image));
    double radius = mark_radius(image, state->futures ? 1 : points);
    for (int i = first; i < end; i++) {
        Point from = to_panel_pixels(state, image, pokes[i][0]);
        Point to = to_panel_pixels(state, image, point_plus(pokes[i][0], pokes[i][1]));
        mark_arrow(image, from, to, radius, mark_colour(i / each));
        mark_dot(image, from, radius * 0.7, mark_colour(i / each), false);
    }
    return 0;
}

// Arrows are laid out as pokes are, and join the masks that they come with.
static int load_arrows(Panel *panel, const Record *record)
{
    SCRATCH(scratch);
    Panel masks = {.field = field_sibling(&scratch, panel->field, "segments")};
    NEED(masks.field);
    if (record_find(record, masks.field))
        TRY(load_segments(&masks, record));
    panel->extra = masks.array;
    return load_pokes(panel, record);
}

static int draw_arrows(Panel *panel, const DrawState *state, Image image)
{
    TRY(panel->extra ? draw_segments(&(Panel){.array = panel->extra}, state, image)
                     : draw_clip_frame(state, 0, image));
    const Point(*arrows)[2] = panel->array->data;
    for (size_t i = 0; i < panel->array->count / 4; i++)
        mark_arrow(image, to_panel_pixels(state, image, arrows[i][0]),
                   to_panel_pixels(state, image, point_plus(arrows[i][0], arrows[i][1])),
                   mark_radius(image, 1), (Colour){UINT8_MAX, UINT8_MAX, UINT8_MAX});
    return 0;
}

static const PanelType FRAMES = {TIMING_FRAMES, false, load_pictures, draw_pictures};
static const PanelType FLOW = {TIMING_FRAMES, true, load_pictures, draw_pictures};
static const PanelType HEAT = {TIMING_STATIC, false, load_heat, draw_heat};
static const PanelType MOVING_HEAT = {TIMING_FRAMES, false, load_heat, draw_heat};
static const PanelType POINTS = {TIMING_STATIC, false, load_points, draw_points};
static const PanelType SEGMENTS = {TIMING_STATIC, false, load_segments, draw_segments};
static const PanelType MASKS = {TIMING_TRACKS, false, load_masks, draw_masks};
static const PanelType POKES = {TIMING_POKE, false, load_pokes, draw_pokes};
static const PanelType ARROWS = {TIMING_STATIC, false, load_arrows, draw_arrows};
static const PanelType FUTURES = {TIMING_FUTURE, false, load_pictures, draw_pictures};
static const PanelType FUTURE_FLOW = {TIMING_FUTURE, true, load_pictures, draw_pictures};

// Any other field goes by its shape, so that users can draw their own.
static const PanelType *type_by_name(const FieldInfo *info)
{
    if (info->geometry == GEOMETRY_TRACKS)
        return &TRACKS_PANEL;
    if (info->geometry == GEOMETRY_POINTS)
        return &POINTS;
    if (!strcmp(info->name, "pokes"))
        return &POKES;
    if (!strcmp(info->name, "masks"))
        return &MASKS;
    if (!strcmp(info->name, "arrows"))
        return &ARROWS;
    return strcmp(info->name, "segments") ? NULL : &SEGMENTS;
}

static const PanelType *type_by_shape(const FieldInfo *info, const Array *array)
{
    switch (array->rank) {
    case 2:
        return &HEAT;
    case 3:
        return &MOVING_HEAT;
    case 4:
        return array->dtype == U8 ? &FRAMES : &FLOW;
    case 5:
        if (array->dtype == U8)
            return &FUTURES;
        return array->shape[3] != array->shape[4] || info->geometry == GEOMETRY_FLOW
                   ? &FUTURE_FLOW
                   : &PATCH_HEAT_PANEL;
    case 6:
        return &PATCH_FLOW_PANEL;
    default:
        return NULL;
    }
}

int panel_open(Panel *panel, Arena *arena, const Record *record, const char *field)
{
    const Value *value = record_find(record, field);
    if (!value)
        return FAIL("no field '%s'", field);
    *panel = (Panel){.type = type_by_name(field_info(field)), .field = field, .arena = arena};
    if (field_in_family(field, "probabilities"))
        panel->type = &PATCH_HEAT_PANEL;
    if (!panel->type && value->type == VALUE_ARRAY)
        panel->type = type_by_shape(field_info(field), &value->array);
    return panel->type ? 0 : FAIL("field '%s' is not something to draw; try psi-dump", field);
}

int panel_load(Panel *panel, const Record *record)
{
    panel->record = record;
    panel->array = panel->extra = NULL;
    panel->length = 1;
    return record_find(record, panel->field) ? panel->type->load(panel, record) : 0;
}
