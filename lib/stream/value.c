#include "lib/stream/value.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} DTYPES[DTYPE_COUNT] = {
    [U8] = {"u8", 1},   [I8] = {"i8", 1},   [U16] = {"u16", 2}, [I16] = {"i16", 2},
    [U32] = {"u32", 4}, [I32] = {"i32", 4}, [U64] = {"u64", 8}, [I64] = {"i64", 8},
    [F32] = {"f32", 4}, [F64] = {"f64", 8},
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are stored as they lie");

size_t dtype_size(Dtype dtype)
{
    return DTYPES[dtype].size;
}

const char *dtype_name(Dtype dtype)
{
    return DTYPES[dtype].name;
}

int array_describe(Array *array, Dtype dtype, int rank, const int *shape)
{
    if (rank > LIMIT_RANK)
        return FAIL("an array has %d axes; the limit is %d", rank, LIMIT_RANK);
    *array = (Array){.dtype = dtype, .rank = rank, .count = 1};
    double bytes = (double)dtype_size(dtype); // counting empty axes as 1, so that strides fit too
    for (int i = 0; i < rank; i++) {
        if (shape[i] < 0)
            return FAIL("an array has a negative size");
        array->shape[i] = shape[i];
        array->count *= (size_t)shape[i];
        bytes *= shape[i] ? shape[i] : 1;
    }
    if (bytes > LIMIT_RECORD_BYTES)
        return FAIL("%s is past the limit of %d MiB a record", array_label(array).text,
                    LIMIT_RECORD_BYTES >> 20);
    return 0;
}

size_t array_bytes(const Array *array)
{
    return array->count * dtype_size(array->dtype);
}

double array_at(const Array *array, size_t index)
{
    switch (array->dtype) {
    case U8:
        return ((const uint8_t *)array->data)[index];
    case I8:
        return ((const int8_t *)array->data)[index];
    case U16:
        return ((const uint16_t *)array->data)[index];
    case I16:
        return ((const int16_t *)array->data)[index];
    case U32:
        return ((const uint32_t *)array->data)[index];
    case I32:
        return ((const int32_t *)array->data)[index];
    case U64:
        return (double)((const uint64_t *)array->data)[index];
    case I64:
        return (double)((const int64_t *)array->data)[index];
    case F32:
        return ((const float *)array->data)[index];
    default:
        return ((const double *)array->data)[index];
    }
}

ArrayLabel array_label(const Array *array)
{
    ArrayLabel label;
    int at = snprintf(label.text, sizeof label.text, "%s [", dtype_name(array->dtype));
    for (int i = 0; i < array->rank; i++)
        at += snprintf(label.text + at, sizeof label.text - at, i ? ",%d" : "%d", array->shape[i]);
    snprintf(label.text + at, sizeof label.text - at, "]");
    return label;
}

int utf8_length(const char *text)
{
    const unsigned char *s = (const unsigned char *)text;
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xc2 || s[0] > 0xf4)
        return 0;
    int length = 2 + (s[0] >= 0xe0) + (s[0] >= 0xf0);
    int low = s[0] == 0xe0 ? 0xa0 : s[0] == 0xf0 ? 0x90 : 0x80;
    int high = s[0] == 0xed ? 0x9f : s[0] == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (s[i] < low || s[i] > high)
            return 0;
    return length;
}

int value_text(Arena *arena, const char *text, Value *value)
{
    char *copy = ARENA_NEW(arena, char, strlen("\\xNN") * strlen(text) + 1);
    NEED(copy);
    size_t length = 0;
    for (const unsigned char *s = (const unsigned char *)text; *s;) {
        int size = utf8_length((const char *)s);
        memcpy(copy + length, s, size);
        length += size ? size : sprintf(copy + length, "\\x%02x", *s);
        s += size ? size : 1;
    }
    *value = (Value){.type = VALUE_TEXT, .text = copy, .length = length};
    return 0;
}

Value *value_append(Arena *arena, Value *parent, const char *name, Value value)
{
    size_t name_size = name ? strlen(name) + 1 : 0;
    Item *item = arena_alloc(arena, 1, sizeof *item + name_size);
    if (!item)
        return NULL;
    item->name = name ? memcpy(item + 1, name, name_size) : NULL;
    item->value = value;
    *(parent->count++ ? &parent->last->next : &parent->first) = item;
    parent->last = item;
    return &item->value;
}

Value *value_find(const Value *map, const char *name)
{
    if (!map || map->type != VALUE_MAP)
        return NULL;
    for (Item *item = map->first; item; item = item->next)
        if (!strcmp(item->name, name))
            return &item->value;
    return NULL;
}

Value *value_set(Arena *arena, Value *map, const char *name, Value value)
{
    Value *found = value_find(map, name);
    if (!found)
        return value_append(arena, map, name, value);
    *found = value;
    return found;
}

void value_remove(Value *map, const char *name)
{
    map->last = NULL;
    for (Item **link = &map->first; *link;) {
        if (!strcmp((*link)->name, name)) {
            *link = (*link)->next;
            map->count--;
        } else {
            map->last = *link;
            link = &(*link)->next;
        }
    }
}
