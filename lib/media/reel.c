#include "lib/media/reel.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t frame_bytes(const Reel *reel)
{
    return (size_t)reel->size.width * reel->size.height * 3;
}

static int part_length(const Reel *reel)
{
    size_t bytes = frame_bytes(reel) + sizeof *reel->times + sizeof *reel->indices;
    return (int)fmax(2, reel->budget / (double)bytes);
}

static bool spills(const Reel *reel)
{
    return reel->length > part_length(reel);
}

static int64_t spill_place(const Reel *reel, int frame)
{
    return ((int64_t)reel->oldest + frame) % reel->length * (int64_t)frame_bytes(reel);
}

int reel_draw(Reel *reel, Video *video)
{
    if (reel->count && 2 * frame_bytes(reel) >= LIMIT_RECORD_BYTES)
        return FAIL("two of its frames are past the limit of %d MiB a record; try --size",
                    LIMIT_RECORD_BYTES >> 20);
    size_t at = spills(reel) ? 0 : reel->count * frame_bytes(reel);
    TRY(list_reserve(&reel->pixels, &reel->pixels_capacity, at + frame_bytes(reel), 1));
    return video_draw(video, reel->size, reel->pixels + at);
}

int reel_add(Reel *reel, double time, int64_t index)
{
    size_t count = (size_t)reel->count + 1;
    TRY(list_reserve(&reel->times, &reel->times_capacity, count, sizeof time));
    TRY(list_reserve(&reel->indices, &reel->indices_capacity, count, sizeof index));
    if (spills(reel))
        TRY(temporary_write(&reel->spill, spill_place(reel, reel->count), reel->pixels,
                            frame_bytes(reel)));
    reel->times[reel->count] = time;
    reel->indices[reel->count++] = index;
    return 0;
}

void reel_drop(Reel *reel, int count)
{
    reel->count = count < reel->count ? reel->count - count : 0;
    if (reel->count == 0)
        return;
    if (spills(reel))
        reel->oldest = (int)(((int64_t)reel->oldest + count) % reel->length);
    else
        memmove(reel->pixels, reel->pixels + count * frame_bytes(reel),
                reel->count * frame_bytes(reel));
    memmove(reel->times, reel->times + count, reel->count * sizeof *reel->times);
    memmove(reel->indices, reel->indices + count, reel->count * sizeof *reel->indices);
}

bool reel_fills_part(const Reel *reel)
{
    return reel->count >= part_length(reel);
}

static int lend_array(Record *record, const char *name, void *data, Dtype dtype, int rank,
                      const int *shape)
{
    Value value = {.type = VALUE_ARRAY};
    TRY(array_describe(&value.array, dtype, rank, shape));
    value.array.data = data;
    return record_set(record, name, value);
}

static uint8_t *fetch_frames(Reel *reel, int first, int count)
{
    size_t bytes = frame_bytes(reel);
    if (!spills(reel))
        return reel->pixels + first * bytes;
    if (list_reserve(&reel->pixels, &reel->pixels_capacity, count * bytes, 1) < 0)
        return NULL;
    for (int i = 0; i < count; i++)
        if (temporary_read(&reel->spill, spill_place(reel, first + i), reel->pixels + i * bytes,
                           bytes) < 0)
            return NULL;
    return reel->pixels;
}

static int describe_source(const Reel *reel, Record *record)
{
    const char *key = reel->key;
    if (reel->numbered)
        NEED(key = arena_printf(&record->arena, "%s#%" PRId64, key, reel->first_index));
    TRY(record_set_text(record, "key", key));
    TRY(record_set_text(record, "source", reel->source));
    if (reel->clock)
        TRY(record_set(record, "clock", FLOAT_VALUE(reel->clock)));
    if (size_equal(reel->shown, reel->size))
        return 0;
    int32_t *sides = record_add_array(record, "unscaled", I32, SHAPE(2));
    NEED(sides);
    sides[0] = reel->shown.height;
    sides[1] = reel->shown.width;
    return 0;
}

static int write_frames(Reel *reel, int first, int count, bool last)
{
    if (reel->start == 0)
        reel->first_index = reel->indices[0];
    uint8_t *pixels = fetch_frames(reel, first, count);
    NEED(pixels);
    SCOPED(record_clear) Record record = EMPTY_RECORD;
    TRY(describe_source(reel, &record));
    TRY(record_set(&record, "start", INT_VALUE(reel->start)));
    TRY(record_set(&record, "last", BOOL_VALUE(last)));
    TRY(lend_array(&record, "times", reel->times + first, F64, SHAPE(count)));
    TRY(lend_array(&record, "indices", reel->indices + first, I64, SHAPE(count)));
    TRY(lend_array(&record, "frames", pixels, U8,
                   SHAPE(count, reel->size.height, reel->size.width, 3)));
    reel->start = last ? 0 : reel->start + count - 1;
    return reel->emit(reel->context, &record);
}

int reel_write_part(Reel *reel)
{
    int status = write_frames(reel, 0, reel->count, false);
    reel_drop(reel, reel->count - 1);
    return status;
}

int reel_write_rest(Reel *reel)
{
    int first = 0, length = part_length(reel), status = 0;
    for (; status == 0 && reel->count - first > length; first += length - 1)
        status = write_frames(reel, first, length, false);
    return status ? status : write_frames(reel, first, reel->count - first, true);
}

void reel_free(Reel *reel)
{
    temporary_close(&reel->spill);
    free(reel->pixels);
    free(reel->times);
    free(reel->indices);
}
