#include "lib/stream/codec.h"

// What a value's first byte says of the rest.
typedef struct {
    int length_bytes; // how many bytes hold `length`
    size_t length;    // payload bytes, or entries when `per_entry` is set
    int per_entry;    // 1 for a list, 2 for a map
} Head;

static int read_head(uint8_t tag, Head *head)
{
    if (tag < 0x80 || tag >= 0xe0 || tag == 0xc0 || tag == 0xc2 || tag == 0xc3)
        *head = (Head){0}; // small integer, nil or boolean
    else if (tag < 0xa0)
        *head = (Head){.length = tag & 15, .per_entry = tag < 0x90 ? 2 : 1};
    else if (tag < 0xc0)
        *head = (Head){.length = tag & 31}; // short text
    else if (tag >= 0xc4 && tag <= 0xc6)
        *head = (Head){.length_bytes = 1 << (tag - 0xc4)}; // bytes
    else if (tag >= 0xca && tag <= 0xd3)
        *head = (Head){.length = 1U << (tag & 3)}; // number
    else if (tag >= 0xd9 && tag <= 0xdb)
        *head = (Head){.length_bytes = 1 << (tag - 0xd9)}; // text
    else if (tag >= 0xdc)
        *head = (Head){.length_bytes = 2 << (tag & 1), .per_entry = tag < 0xde ? 1 : 2};
    else
        return FAIL("msgpack type 0x%02x is not part of the stream format", tag);
    return 0;
}

static int open_container(Guard *guard, size_t values)
{
    guard->values += values;
    if (guard->values > LIMIT_RECORD_VALUES)
        return FAIL("a record is past the limit of %d values", LIMIT_RECORD_VALUES);
    if (guard->depth == LIMIT_NESTING)
        return FAIL("a record is past the limit of %d levels of nesting", LIMIT_NESTING);
    guard->missing[guard->depth++] = values;
    return 0;
}

int guard_scan(Guard *guard, const uint8_t *bytes, size_t size)
{
    while (guard->offset < size) {
        Head head;
        TRY(read_head(bytes[guard->offset], &head));
        size_t end = guard->offset + 1 + head.length_bytes;
        if (end > size)
            return 0;
        for (size_t at = guard->offset + 1; at < end; at++)
            head.length = head.length << 8 | bytes[at];
        end += head.per_entry ? 0 : head.length;
        if (end > LIMIT_RECORD_BYTES)
            return FAIL("a record is past the limit of %d MiB", LIMIT_RECORD_BYTES >> 20);
        if (end > size)
            return 0;
        guard->offset = end;
        if (head.per_entry && head.length) {
            TRY(open_container(guard, head.length * head.per_entry));
            continue;
        }
        while (guard->depth && --guard->missing[guard->depth - 1] == 0)
            guard->depth--;
        if (!guard->depth)
            return end == size ? 1 : FAIL("a zstd frame holds more than one record");
    }
    return 0;
}
