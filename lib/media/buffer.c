#include "lib/media/buffer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t frame_bytes(const FrameBuffer *buffer)
{
    return (size_t)buffer->size.width * buffer->size.height * 3;
}

static int part_length(const FrameBuffer *buffer)
{
    size_t bytes = frame_bytes(buffer) + sizeof *buffer->times + sizeof *buffer->indices;
    return (int)fmax(2, buffer->budget / (double)bytes);
}

static bool spills(const FrameBuffer *buffer)
{
    return buffer->length > part_length(buffer);
}

static int64_t spill_offset(const FrameBuffer *buffer, int frame)
{
    return ((int64_t)buffer->oldest + frame) % buffer->length * (int64_t)frame_bytes(buffer);
}

int frame_buffer_draw(FrameBuffer *buffer, Video *video)
{
    if (buffer->count && 2 * frame_bytes(buffer) >= LIMIT_RECORD_BYTES)
        return FAIL("two of its frames are past the limit of %d MiB a record; try --size",
                    LIMIT_RECORD_BYTES >> 20);
    size_t at = spills(buffer) ? 0 : buffer->count * frame_bytes(buffer);
    TRY(list_reserve(&buffer->pixels, &buffer->pixels_capacity, at + frame_bytes(buffer), 1));
    return video_draw(video, buffer->size, buffer->pixels + at);
}

int frame_buffer_add(FrameBuffer *buffer, double time, int64_t index)
{
    size_t count = (size_t)buffer->count + 1;
    TRY(list_reserve(&buffer->times, &buffer->times_capacity, count, sizeof time));
    TRY(list_reserve(&buffer->indices, &buffer->indices_capacity, count, sizeof index));
    if (spills(buffer))
        TRY(temporary_write(&buffer->spill, spill_offset(buffer, buffer->count), buffer->pixels,
                            frame_bytes(buffer)));
    buffer->times[buffer->count] = time;
    buffer->indices[buffer->count++] = index;
    return 0;
}

void frame_buffer_drop(FrameBuffer *buffer, int count)
{
    buffer->count = count < buffer->count ? buffer->count - count : 0;
    if (buffer->count == 0)
        return;
    if (spills(buffer))
        buffer->oldest = (int)(((int64_t)buffer->oldest + count) % buffer->length);
    else
        memmove(buffer->pixels, buffer->pixels + count * frame_bytes(buffer),
                buffer->count * frame_bytes(buffer));
    memmove(buffer->times, buffer->times + count, buffer->count * sizeof *buffer->times);
    memmove(buffer->indices, buffer->indices + count, buffer->count * sizeof *buffer->indices);
}

bool frame_buffer_fills_part(const FrameBuffer *buffer)
{
    return buffer->count >= part_length(buffer);
}

static int set_borrowed_array(Record *record, const char *name, void *data, Dtype dtype, int rank,
                              const int *shape)
{
    Value value = {.type = VALUE_ARRAY};
    TRY(array_describe(&value.array, dtype, rank, shape));
    value.array.data = data;
    return record_set(record, name, value);
}

static uint8_t *fetch_frames(FrameBuffer *buffer, int first, int count)
{
    size_t bytes = frame_bytes(buffer);
    if (!spills(buffer))
        return buffer->pixels + first * bytes;
    if (list_reserve(&buffer->pixels, &buffer->pixels_capacity, count * bytes, 1) < 0)
        return NULL;
    for (int i = 0; i < count; i++)
        if (temporary_read(&buffer->spill, spill_offset(buffer, first + i),
                           buffer->pixels + i * bytes, bytes) < 0)
            return NULL;
    return buffer->pixels;
}

int frame_buffer_note_file(FrameBuffer *buffer, const char *path)
{
    size_t length = strlen(buffer->source), size = strlen(path) + sizeof "\n";
    if (!strncmp(path, buffer->source, length) && (!path[length] || path[length] == '/'))
        return 0;
    TRY(list_reserve(&buffer->joined, &buffer->joined_capacity, buffer->joined_size + size, 1));
    buffer->joined_size += snprintf(buffer->joined + buffer->joined_size, size, "%s\n", path);
    return 0;
}

static int describe_source(FrameBuffer *buffer, Record *record)
{
    const char *key = buffer->key;
    if (buffer->numbered)
        NEED(key = arena_printf(&record->arena, "%s#%" PRId64, key, buffer->first_index));
    TRY(record_set_text(record, "key", key));
    TRY(record_set_text(record, "source", buffer->source));
    if (buffer->joined_size)
        TRY(record_set_text(record, "joined", buffer->joined));
    buffer->joined_size = 0;
    if (buffer->clock)
        TRY(record_set(record, "clock", FLOAT_VALUE(buffer->clock)));
    if (size_equal(buffer->shown, buffer->size))
        return 0;
    int32_t *sides = record_add_array(record, "unscaled", I32, SHAPE(2));
    NEED(sides);
    sides[0] = buffer->shown.height;
    sides[1] = buffer->shown.width;
    return 0;
}

static int write_frames(FrameBuffer *buffer, int first, int count, bool last)
{
    if (buffer->start == 0)
        buffer->first_index = buffer->indices[0];
    uint8_t *pixels = fetch_frames(buffer, first, count);
    NEED(pixels);
    SCOPED(record_clear) Record record = EMPTY_RECORD;
    TRY(describe_source(buffer, &record));
    TRY(record_set(&record, "start", INT_VALUE(buffer->start)));
    TRY(record_set(&record, "last", BOOL_VALUE(last)));
    if (!last && buffer->duration > 0)
        TRY(record_set(&record, "duration", FLOAT_VALUE(buffer->duration)));
    TRY(set_borrowed_array(&record, "times", buffer->times + first, F64, SHAPE(count)));
    TRY(set_borrowed_array(&record, "indices", buffer->indices + first, I64, SHAPE(count)));
    TRY(set_borrowed_array(&record, "frames", pixels, U8,
                           SHAPE(count, buffer->size.height, buffer->size.width, 3)));
    buffer->start = last ? 0 : buffer->start + count - 1;
    return buffer->emit(buffer->context, &record);
}

int frame_buffer_write_part(FrameBuffer *buffer)
{
    int status = write_frames(buffer, 0, buffer->count, false);
    frame_buffer_drop(buffer, buffer->count - 1);
    return status;
}

int frame_buffer_write_rest(FrameBuffer *buffer)
{
    int first = 0, length = part_length(buffer), status = 0;
    for (; status == 0 && buffer->count - first > length; first += length - 1)
        status = write_frames(buffer, first, length, false);
    return status ? status : write_frames(buffer, first, buffer->count - first, true);
}

void frame_buffer_free(FrameBuffer *buffer)
{
    temporary_close(&buffer->spill);
    free(buffer->pixels);
    free(buffer->times);
    free(buffer->joined);
    free(buffer->indices);
}
