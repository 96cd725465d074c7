// Records to msgpack and back.
#pragma once

#include "lib/stream/record.h"

// Walks msgpack bytes as they arrive and holds them to the limits before msgpack-c sees them:
// it reserves memory for whatever count a header claims. Start from a zeroed Guard.
typedef struct {
    size_t offset;
    size_t values;
    int depth;
    size_t missing[LIMIT_NESTING]; // values still to come in each open list or map
} Guard;

// 1 when `bytes` hold exactly one value, 0 when more must follow, -1 when they never can.
MUST_CHECK int guard_scan(Guard *guard, const uint8_t *bytes, size_t size);

// Fills an empty record from bytes that passed the guard. Arrays may point into `bytes`.
MUST_CHECK int codec_unpack(Record *record, uint8_t *bytes, size_t size);

typedef int (*CodecSink)(void *context, const char *bytes, size_t size);
// Hands the value's bytes to `sink` in pieces. Refuses what a reader would refuse.
MUST_CHECK int codec_pack(const Value *value, CodecSink sink, void *context);
