// A stack of records in a nameless temporary file. A zeroed one is empty and has no file yet.
#pragma once

#include "lib/base/temporary.h"
#include "lib/stream/record.h"

typedef struct {
    Temporary file; // each record's msgpack, and then its length
    size_t bytes;
} RecordStack;

MUST_CHECK int stack_push(RecordStack *stack, const Record *record);
// Replaces `record` with the last one pushed, and gives back its disk space. 1, or 0 when empty.
MUST_CHECK int stack_pop(RecordStack *stack, Record *record);
void stack_free(RecordStack *stack);
