#include "lib/stream/stack.h"

#include "lib/stream/codec.h"

static int append(void *context, const char *bytes, size_t size)
{
    RecordStack *stack = context;
    TRY(temporary_write(&stack->file, (int64_t)stack->bytes, bytes, size));
    stack->bytes += size;
    return 0;
}

int stack_push(RecordStack *stack, const Record *record)
{
    size_t start = stack->bytes;
    TRY(codec_pack(&record->fields, append, stack));
    size_t size = stack->bytes - start;
    return append(stack, (const char *)&size, sizeof size);
}

static int take_end(RecordStack *stack, void *bytes, size_t size)
{
    stack->bytes -= size;
    TRY(temporary_read(&stack->file, (int64_t)stack->bytes, bytes, size));
    return temporary_shorten(&stack->file, (int64_t)stack->bytes);
}

int stack_pop(RecordStack *stack, Record *record)
{
    record_clear(record);
    if (!stack->bytes)
        return 0;
    size_t size = 0;
    TRY(take_end(stack, &size, sizeof size));
    uint8_t *bytes = ARENA_NEW(&record->arena, uint8_t, size);
    NEED(bytes);
    TRY(take_end(stack, bytes, size));
    TRY(codec_unpack(record, bytes, size));
    return 1;
}

void stack_free(RecordStack *stack)
{
    temporary_close(&stack->file);
    *stack = (RecordStack){0};
}
