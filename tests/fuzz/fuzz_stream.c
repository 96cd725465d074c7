// The stream reader, and what each tool makes of a record. No changed byte would get past zstd's
// checksum, so an input that does not begin as a zstd frame is msgpack, and is put in frames here.
#include "tests/fuzz/commands.h"

#include "lib/base/random.h"
#include "lib/stream/codec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

size_t LLVMFuzzerMutate(uint8_t *input, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t most, unsigned seed);

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} Buffer;

static void buffer_free(Buffer *buffer)
{
    free(buffer->bytes);
}

static int append(void *context, const char *bytes, size_t size)
{
    Buffer *buffer = context;
    TRY(list_reserve(&buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1));
    if (size)
        memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return 0;
}

// The length of the first msgpack value, or all the bytes if it is not whole.
static size_t first_length(const uint8_t *bytes, size_t size)
{
    Guard guard = {0};
    return guard_scan(&guard, bytes, size) && guard.offset && !guard.depth ? guard.offset : size;
}

static void append_frame(Buffer *stream, const uint8_t *bytes, size_t size)
{
    static ZSTD_CCtx *zstd;
    if (!zstd)
        ZSTD_CCtx_setParameter(zstd = ZSTD_createCCtx(), ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(size);
    REQUIRE(!list_reserve(&stream->bytes, &stream->capacity, stream->size + room, 1));
    stream->size += ZSTD_compress2(zstd, stream->bytes + stream->size, room, bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (size < 2)
        return 0;
    if (input[1] == (uint8_t)ZSTD_MAGICNUMBER) {
        commands_run(input[0], input + 1, size - 1);
        return 0;
    }
    SCOPED(buffer_free) Buffer stream = {0};
    for (size_t at = 1, length = 0; at < size; at += length) {
        length = first_length(input + at, size - at);
        append_frame(&stream, input + at, length);
    }
    commands_run(input[0], stream.bytes, stream.size);
    return 0;
}

// Changed bytes seldom leave an array's shape and length in agreement. What follows changes a
// field and keeps the record well formed.

static const double ODD_NUMBERS[] = {0, -1, 1, 0.5, 1e-30, 65535, 3e9, -3e38, INFINITY, NAN};
static const int64_t ODD_INTEGERS[] = {0, -1, 1, 2, 16384, INT32_MAX, INT64_MAX, INT64_MIN};
#define PICK(random, list) (list)[random_below(random, COUNT_OF(list))]

static void reshape(Arena *arena, Array *array, Random *random)
{
    enum { MOST_SIZE = 9 };
    Array old = *array, next = *array;
    if (!random_below(random, 8))
        next.dtype = random_below(random, DTYPE_COUNT);
    else if (!old.rank || !random_below(random, 6))
        next.rank = random_below(random, LIMIT_RANK);
    else
        next.shape[random_below(random, old.rank)] = random_below(random, MOST_SIZE + 1);
    for (int axis = old.rank; axis < next.rank; axis++)
        next.shape[axis] = 1;
    if (array_describe(array, next.dtype, next.rank, next.shape) < 0 ||
        !(array->data = arena_alloc(arena, array_bytes(array), 1))) {
        *array = old;
        return;
    }
    for (size_t i = 0; old.count && i < array_bytes(array); i++)
        ((uint8_t *)array->data)[i] = ((uint8_t *)old.data)[i % array_bytes(&old)];
}

static void change_element(Array *array, Random *random)
{
    size_t size = dtype_size(array->dtype), index = random_below(random, (int)array->count);
    if (array->dtype == F32)
        ((float *)array->data)[index] = (float)PICK(random, ODD_NUMBERS);
    else if (array->dtype == F64)
        ((double *)array->data)[index] = PICK(random, ODD_NUMBERS);
    else
        memcpy((char *)array->data + index * size, &PICK(random, ODD_INTEGERS), size);
}

static void change_value(Arena *arena, Value *value, Random *random)
{
    if (value->type == VALUE_ARRAY && value->array.count && random_below(random, 2)) {
        change_element(&value->array, random);
    } else if (value->type == VALUE_ARRAY) {
        reshape(arena, &value->array, random);
    } else if ((value->type == VALUE_MAP || value->type == VALUE_LIST) && value->count) {
        Item *item = value->first;
        for (int skip = random_below(random, (int)value->count); skip; skip--)
            item = item->next;
        if (item->name && !random_below(random, 8))
            value_remove(value, item->name);
        else
            change_value(arena, &item->value, random);
    } else {
        *value = value->type == VALUE_FLOAT ? FLOAT_VALUE(PICK(random, ODD_NUMBERS))
                                            : INT_VALUE(PICK(random, ODD_INTEGERS));
    }
}

// Copies the msgpack values, with a change in most records.
static int change_records(Buffer *out, uint8_t *bytes, size_t size, Random *random)
{
    for (size_t at = 0, length = 0; at < size; at += length) {
        SCOPED(record_clear) Record record = EMPTY_RECORD;
        length = first_length(bytes + at, size - at);
        if (guard_scan(&(Guard){0}, bytes + at, length) != 1)
            return -1;
        TRY(codec_unpack(&record, bytes + at, length));
        if (!record_find(&record, "psi") && random_below(random, 4))
            change_value(&record.arena, &record.fields, random);
        TRY(codec_pack(&record.fields, append, out));
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t most, unsigned seed)
{
    Random random = random_for(seed, "");
    SCOPED(buffer_free) Buffer changed = {0};
    if (size < 2 || !random_below(&random, 3) ||
        change_records(&changed, input + 1, size - 1, &random) < 0 || !changed.size ||
        changed.size >= most)
        return LLVMFuzzerMutate(input, size, most);
    memcpy(input + 1, changed.bytes, changed.size);
    return 1 + changed.size;
}
