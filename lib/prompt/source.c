#include "lib/prompt/source.h"

#include "lib/stream/registry.h"
#include "lib/token/fields.h"

#include <string.h>

// Features are there without codes, and a picture without objects still has its list.
static const uint16_t NO_CODES[1];

const Array *source_frames(const Record *record)
{
    if (!record_has_codes(record)) {
        error_set("no field 'codes.rgb'; psi-tokenize makes it");
        return NULL;
    }
    bool colours = record_find(record, "codes.rgb");
    const Array *rgb = record_array(record, colours ? "codes.rgb" : "codes.features",
                                    colours ? U16 : I8, SHAPE(ANY, ANY, ANY, ANY));
    if (!rgb || (double)rgb->shape[1] * rgb->shape[2] <= LIMIT_SEQUENCE_PATCHES)
        return rgb;
    error_set("a frame is past the limit of %d patches", LIMIT_SEQUENCE_PATCHES);
    return NULL;
}

bool source_has_matches(const Record *record)
{
    return record_find(record, "known.features");
}

static int find_known(TermCodes *source, const Record *record, const char *modality, int times,
                      size_t before)
{
    FieldName name = field_name("known", modality, -1);
    if (!record_find(record, name.text))
        return 0;
    const Array *known =
        record_array(record, name.text, U8, SHAPE(times, source->height, source->width));
    NEED(known);
    source->known = (const uint8_t *)known->data + before;
    return 0;
}

static int find_masks(TermCodes *source, const Record *record, const char *field)
{
    const Array *masks =
        record_array(record, field, U16, SHAPE(ANY, source->height, source->width));
    NEED(masks);
    if (source->height != source->width || source->width > LIST_MOST_GRID)
        return FAIL("field '%s' is not a square of at most %d patches a side", field,
                    LIST_MOST_GRID);
    source->codes = LIST_CODES;
    source->objects = masks->shape[0];
    source->values = source->time ? NULL : masks->count ? masks->data : NO_CODES;
    return 0;
}

int source_find(TermCodes *source, const Record *record, const char *modality, int time)
{
    const Array *rgb = source_frames(record);
    NEED(rgb);
    FieldName name = field_name("codes", modality, -1);
    const Value *value = record_find(record, name.text);
    ModalityKind kind = kinds_find(record, modality);
    bool vector = kind == KIND_VECTOR || (kind == KIND_FEATURES && !source_has_matches(record));
    *source =
        (TermCodes){.time = time, kind, vector ? 1 : rgb->shape[1], vector ? 1 : rgb->shape[2]};
    if (!value)
        return 0;
    if (kind == KIND_LIST)
        return find_masks(source, record, name.text);
    if (kind == KIND_FEATURES) {
        source->values = time ? NULL : NO_CODES;
        return find_known(source, record, modality, 1, 0);
    }
    if (!vector)
        NEED(record_array(record, name.text, U16, SHAPE(ANY, source->height, source->width, ANY)));
    const Array *codes = &value->array;
    source->codes = codes->shape[codes->rank - 1];
    if (codes->dtype != U16 || source->codes < 1 || source->codes > MOST_CODES)
        return FAIL("field '%s' is not u16 with 1 to %d codes a patch", name.text, MOST_CODES);
    if (time >= codes->shape[0])
        return 0;
    size_t before = (size_t)time * source->height * source->width;
    source->values = (const uint16_t *)codes->data + before * source->codes;
    return find_known(source, record, modality, codes->shape[0], before);
}

int source_number(Arena *arena, Value *modalities, const char *name)
{
    int index = 0;
    for (const Item *item = modalities->first; item; item = item->next, index++)
        if (!strcmp(item->value.text, name))
            return index;
    Value text;
    TRY(value_text(arena, name, &text));
    NEED(value_append(arena, modalities, NULL, text));
    return index;
}

static int list_groups(const TermCodes *source, int most, Random *random, Arena *arena,
                       Group **groups)
{
    SCRATCH(scratch);
    ListEntry *entries = NULL;
    int count = mask_list_build(source->values, source->objects, source->width, most, random,
                                &scratch, &entries);
    TRY(count);
    NEED(*groups = ARENA_NEW(arena, Group, count));
    for (int i = 0; i < count; i++)
        (*groups)[i] =
            group_new((Token){source->modality, 0, entries[i].x, entries[i].y, source->time},
                      entries[i].codes, LIST_CODES);
    return count;
}

int source_groups(const TermCodes *source, int most, Random *random, Arena *arena, Group **groups)
{
    if (source->kind == KIND_LIST)
        return list_groups(source, most, random, arena, groups);
    int all = source->height * source->width, known = 0;
    SCRATCH(scratch);
    int *order = ARENA_NEW(&scratch, int, all);
    NEED(order && (*groups = ARENA_NEW(arena, Group, all)));
    random_order(random, order, all);
    for (int patch = 0; patch < all; patch++)
        known += !source->known || source->known[patch];
    int first = known < most ? known : most;
    for (int i = 0, front = 0, back = first; i < all; i++) {
        int patch = order[i];
        bool leads = front < first && (!source->known || source->known[patch]);
        const uint16_t *codes =
            leads && source->values ? source->values + (size_t)patch * source->codes : NULL;
        (*groups)[leads ? front++ : back++] =
            group_new(token_pointer(source->modality, source->time, patch, source->width), codes,
                      source->codes);
    }
    return first;
}

int32_t *rows_write(int32_t *row, int columns, const Group *groups, int count)
{
    for (const Group *group = groups; group < groups + count; group++, row += columns) {
        row[COLUMN_MODALITY] = group->pointer.modality;
        row[COLUMN_TIME] = group->pointer.time;
        row[COLUMN_X] = group->pointer.x;
        row[COLUMN_Y] = group->pointer.y;
        for (int i = 0; COLUMN_CODES + i < columns; i++)
            row[COLUMN_CODES + i] = !group->asked && i < group->count ? group->codes[i] : ASKED;
    }
    return row;
}
