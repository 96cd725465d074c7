#include "lib/token/fields.h"

#include "lib/stream/registry.h"

#include <stdio.h>
#include <string.h>

Framing framing_of_whole(Picture picture, int side)
{
    return (Framing){picture.height, picture.width,
                     view_of_whole(picture.height, picture.width, side), side};
}

int framing_store(Record *record, Framing framing)
{
    int32_t *size = record_add_array(record, "size", I32, SHAPE(2));
    View *view = record_add_array(record, "view", F32, SHAPE(4));
    NEED(size && view);
    size[0] = framing.height;
    size[1] = framing.width;
    *view = framing.view;
    return record_set(record, "view.side", INT_VALUE(framing.side));
}

int framing_read(const Record *record, Framing *framing)
{
    const Array *view = record_array(record, "view", F32, SHAPE(4));
    NEED(view);
    const Array *size = record_array(record, "size", I32, SHAPE(2));
    NEED(size);
    const int32_t *sides = size->data;
    int64_t side = record_int(record, "view.side", 0);
    if (side < 1 || side > LIMIT_SIDE)
        return FAIL("field 'view.side' is missing, or outside 1 to %d", LIMIT_SIDE);
    *framing = (Framing){sides[0], sides[1], *(const View *)view->data, (int)side};
    if (sides[0] < 1 || sides[1] < 1 || sides[0] > LIMIT_SIDE || sides[1] > LIMIT_SIDE)
        return FAIL("field 'size' is outside 1 to %d pixels a side", LIMIT_SIDE);
    if (!view_is_usable(framing->view))
        return FAIL("field 'view' is not a usable scale and shift");
    return 0;
}

View framing_grid_view(Framing framing, int grid)
{
    float shrink = (float)grid / (float)framing.side;
    View view = framing.view;
    return (View){{view.scale.x * shrink, view.scale.y * shrink},
                  {view.shift.x * shrink, view.shift.y * shrink}};
}

int framing_enlarge(Framing framing, const float *map, int grid, float *out)
{
    return resample((Picture){map, F32, grid, grid, 1},
                    view_inverse(framing_grid_view(framing, grid)), out, framing.height,
                    framing.width);
}

int fingerprint_store(Record *record, const Quantizer *quantizer)
{
    Value *map = record_map(record, "quantizers");
    NEED(map);
    Value text;
    TRY(value_text(&record->arena, quantizer->fingerprint, &text));
    return value_set(&record->arena, map, quantizer->modality->name, text) ? 0 : -1;
}

int fingerprint_check(const Record *record, const Quantizer *quantizer, bool needed)
{
    const char *name = quantizer->modality->name;
    const Value *found = value_find(record_find(record, "quantizers"), name);
    if (!found || found->type != VALUE_TEXT)
        return needed ? FAIL("field 'quantizers' does not say who made the %s codes", name) : 0;
    if (strcmp(found->text, quantizer->fingerprint) != 0)
        return FAIL("wrong model: the %s codes are from quantizer %s, and this model's is %s", name,
                    found->text, quantizer->fingerprint);
    int side = config_side(quantizer->config);
    if (record_int(record, "view.side", side) != side)
        return FAIL("wrong model: the codes are of a picture of %d pixels, and this model's has %d",
                    (int)record_int(record, "view.side", side), side);
    return 0;
}

int kinds_store(Record *record, const Config *config)
{
    for (const Modality *m = config->modalities; m < config->modalities + config->modality_count;
         m++) {
        if (modality_is_basic(m))
            continue;
        Value *map = record_map(record, KINDS_FIELD);
        NEED(map);
        Value text;
        TRY(value_text(&record->arena, KIND_NAMES[m->kind], &text));
        NEED(value_set(&record->arena, map, m->name, text));
    }
    return 0;
}

const Item *kinds_first(const Record *record)
{
    const Value *map = record_find(record, KINDS_FIELD);
    return map && map->type == VALUE_MAP ? map->first : NULL;
}

ModalityKind kinds_find(const Record *record, const char *modality)
{
    const Value *codes = record_find(record, field_name("codes", modality, -1).text);
    int rank = codes && codes->type == VALUE_ARRAY ? codes->array.rank : 0;
    if (codes && rank == 4 && codes->array.dtype == I8)
        return KIND_FEATURES;
    if (codes)
        return rank == 2 ? KIND_VECTOR : rank == 3 ? KIND_LIST : KIND_GRID;
    const Value *noted = value_find(record_find(record, KINDS_FIELD), modality);
    if (noted && noted->type == VALUE_TEXT && kind_named(noted->text) != MODALITY_KINDS)
        return kind_named(noted->text);
    return strcmp(modality, "camera") != 0 ? KIND_GRID : KIND_VECTOR;
}

FieldName field_name(const char *prefix, const char *modality, int time)
{
    FieldName name;
    if (time < 0)
        snprintf(name.text, sizeof name.text, "%s.%s", prefix, modality);
    else
        snprintf(name.text, sizeof name.text, "%s.%s%d", prefix, modality, time);
    return name;
}
