#include "lib/stream/codec.h"

#include <limits.h>
#include <msgpack.h>
#include <string.h>

static int convert(Arena *arena, const msgpack_object *object, Value *value);

static char *copy_text(Arena *arena, const msgpack_object_str *text)
{
    char *copy = ARENA_NEW(arena, char, (size_t)text->size + 1);
    return copy && text->size ? memcpy(copy, text->ptr, text->size) : copy;
}

static int read_shape(const Value *list, int *shape)
{
    if (list->type != VALUE_LIST || list->count > LIMIT_RANK)
        return FAIL("an array's shape must be a list of at most %d sizes", LIMIT_RANK);
    for (const Item *item = list->first; item; item = item->next) {
        const Value *size = &item->value;
        if (size->type != VALUE_INT || size->integer < 0 || size->integer > INT_MAX)
            return FAIL("an array's shape holds something that is not a size");
        *shape++ = (int)size->integer;
    }
    return 0;
}

// Turns a map of exactly dtype, shape and data into an array. A dtype that this release does not
// know stays a map, and so passes through.
static int recognise_array(Arena *arena, Value *map)
{
    const Value *name = value_find(map, "dtype");
    const Value *sizes = value_find(map, "shape");
    const Value *data = value_find(map, "data");
    if (map->count != 3 || !name || !sizes || !data || name->type != VALUE_TEXT ||
        data->type != VALUE_BYTES)
        return 0;
    Dtype dtype = 0;
    while (dtype < DTYPE_COUNT && strcmp(dtype_name(dtype), name->text) != 0)
        dtype++;
    if (dtype == DTYPE_COUNT)
        return 0;
    int shape[LIMIT_RANK] = {0};
    Array array;
    TRY(read_shape(sizes, shape));
    TRY(array_describe(&array, dtype, (int)sizes->count, shape));
    if (array_bytes(&array) != data->length)
        return FAIL("an array of %s holds %zu bytes", array_label(&array).text, data->length);
    array.data = (void *)data->text;
    if ((uintptr_t)array.data % dtype_size(dtype)) {
        NEED(array.data = arena_alloc(arena, data->length, 1));
        memcpy(array.data, data->text, data->length);
    }
    *map = (Value){.type = VALUE_ARRAY, .array = array};
    return 0;
}

static int convert_map(Arena *arena, const msgpack_object_map *map, Value *value)
{
    *value = EMPTY_MAP;
    for (uint32_t i = 0; i < map->size; i++) {
        if (map->ptr[i].key.type != MSGPACK_OBJECT_STR)
            return FAIL("a map's key is not text");
        const char *name = copy_text(arena, &map->ptr[i].key.via.str);
        NEED(name);
        Value *item = value_append(arena, value, name, EMPTY_MAP);
        NEED(item);
        if (convert(arena, &map->ptr[i].val, item) < 0)
            return FAIL_IN("field '%s'", name);
    }
    return recognise_array(arena, value);
}

static int convert_list(Arena *arena, const msgpack_object_array *list, Value *value)
{
    *value = EMPTY_LIST;
    for (uint32_t i = 0; i < list->size; i++) {
        Value *item = value_append(arena, value, NULL, EMPTY_MAP);
        NEED(item);
        TRY(convert(arena, &list->ptr[i], item));
    }
    return 0;
}

static int convert(Arena *arena, const msgpack_object *object, Value *value)
{
    const msgpack_object_union *via = &object->via;
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        *value = BOOL_VALUE(via->boolean);
        return 0;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        *value = (Value){via->u64 > INT64_MAX ? VALUE_UINT : VALUE_INT, .natural = via->u64};
        return 0;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        *value = INT_VALUE(via->i64);
        return 0;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        *value = FLOAT_VALUE(via->f64);
        return 0;
    case MSGPACK_OBJECT_STR:
        *value = (Value){VALUE_TEXT, .text = copy_text(arena, &via->str), .length = via->str.size};
        return value->text ? 0 : -1;
    case MSGPACK_OBJECT_BIN:
        *value = (Value){VALUE_BYTES, .text = via->bin.ptr, .length = via->bin.size};
        return 0;
    case MSGPACK_OBJECT_ARRAY:
        return convert_list(arena, &via->array, value);
    case MSGPACK_OBJECT_MAP:
        return convert_map(arena, &via->map, value);
    default:
        *value = (Value){.type = VALUE_NIL};
        return 0;
    }
}

int codec_unpack(Record *record, uint8_t *bytes, size_t size)
{
    SCOPED(msgpack_unpacked_destroy) msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    size_t offset = 0;
    if (msgpack_unpack_next(&unpacked, (char *)bytes, size, &offset) != MSGPACK_UNPACK_SUCCESS)
        return FAIL("out of memory for a record");
    Value fields;
    TRY(convert(&record->arena, &unpacked.data, &fields));
    if (fields.type != VALUE_MAP)
        return FAIL("a record is not a map of fields");
    record->fields = fields;
    return 0;
}
