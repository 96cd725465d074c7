#include "lib/stream/codec.h"

#include <msgpack.h>
#include <string.h>

typedef struct {
    msgpack_packer packer;
    CodecSink sink;
    void *context;
    size_t bytes, values;
} Packing;

static int emit(void *context, const char *bytes, size_t size)
{
    Packing *packing = context;
    packing->bytes += size;
    if (packing->bytes > LIMIT_RECORD_BYTES)
        return FAIL("the record is past the limit of %d MiB", LIMIT_RECORD_BYTES >> 20);
    return packing->sink(packing->context, bytes, size);
}

static int pack_name(msgpack_packer *packer, const char *name)
{
    return msgpack_pack_str_with_body(packer, name, strlen(name));
}

static int enter(Packing *packing, size_t values, int depth)
{
    packing->values += values;
    if (packing->values > LIMIT_RECORD_VALUES || (values && depth >= LIMIT_NESTING))
        return FAIL("the record is past the limit of %d values or %d levels of nesting",
                    LIMIT_RECORD_VALUES, LIMIT_NESTING);
    return 0;
}

static int pack_array(Packing *packing, const Array *array, int depth)
{
    enum { ENTRIES = 3 };
    msgpack_packer *packer = &packing->packer;
    TRY(enter(packing, (size_t)2 * ENTRIES, depth));
    TRY(enter(packing, array->rank, depth + 1));
    TRY(msgpack_pack_map(packer, ENTRIES));
    TRY(pack_name(packer, "dtype"));
    TRY(pack_name(packer, dtype_name(array->dtype)));
    TRY(pack_name(packer, "shape"));
    TRY(msgpack_pack_array(packer, array->rank));
    for (int i = 0; i < array->rank; i++)
        TRY(msgpack_pack_int(packer, array->shape[i]));
    TRY(pack_name(packer, "data"));
    return msgpack_pack_bin_with_body(packer, array->data, array_bytes(array));
}

static int pack_value(Packing *packing, const Value *value, int depth);

static int pack_items(Packing *packing, const Value *parent, int depth)
{
    bool map = parent->type == VALUE_MAP;
    TRY(enter(packing, parent->count << map, depth));
    TRY((map ? msgpack_pack_map : msgpack_pack_array)(&packing->packer, parent->count));
    for (const Item *item = parent->first; item; item = item->next) {
        if (map)
            TRY(pack_name(&packing->packer, item->name));
        TRY(pack_value(packing, &item->value, depth + 1));
    }
    return 0;
}

static int pack_value(Packing *packing, const Value *value, int depth)
{
    msgpack_packer *packer = &packing->packer;
    switch (value->type) {
    case VALUE_BOOL:
        return value->flag ? msgpack_pack_true(packer) : msgpack_pack_false(packer);
    case VALUE_INT:
        return msgpack_pack_int64(packer, value->integer);
    case VALUE_UINT:
        return msgpack_pack_uint64(packer, value->natural);
    case VALUE_FLOAT:
        return msgpack_pack_double(packer, value->real);
    case VALUE_TEXT:
        return msgpack_pack_str_with_body(packer, value->text, value->length);
    case VALUE_BYTES:
        return msgpack_pack_bin_with_body(packer, value->text, value->length);
    case VALUE_LIST:
    case VALUE_MAP:
        return pack_items(packing, value, depth);
    case VALUE_ARRAY:
        return pack_array(packing, &value->array, depth);
    default:
        return msgpack_pack_nil(packer);
    }
}

int codec_pack(const Value *value, CodecSink sink, void *context)
{
    Packing packing = {.sink = sink, .context = context};
    msgpack_packer_init(&packing.packer, &packing, emit);
    return pack_value(&packing, value, 0);
}
