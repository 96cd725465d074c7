#include "lib/stream/stack.h"

#include "lib/base/temporary.h"
#include "lib/stream/codec.h"

#include <unistd.h>

static int open_file(RecordStack *stack)
{
    SCRATCH(arena);
    const char *path = NULL;
    int descriptor = temporary_open(&arena, &path);
    TRY(descriptor);
    unlink(path);
    stack->file = fdopen(descriptor, "w+");
    if (stack->file)
        return 0;
    close(descriptor);
    return FAIL("out of memory");
}

static int cannot_write(void)
{
    return FAIL_ERRNO("cannot write a temporary file; TMPDIR names their folder");
}

static int append(void *context, const char *bytes, size_t size)
{
    RecordStack *stack = context;
    stack->bytes += size;
    return size && !fwrite(bytes, size, 1, stack->file) ? cannot_write() : 0;
}

int stack_push(RecordStack *stack, const Record *record)
{
    if (!stack->file)
        TRY(open_file(stack));
    size_t start = stack->bytes;
    if (fseeko(stack->file, (off_t)start, SEEK_SET) < 0)
        return cannot_write();
    TRY(codec_pack(&record->fields, append, stack));
    size_t size = stack->bytes - start;
    TRY(append(stack, (const char *)&size, sizeof size));
    return fflush(stack->file) ? cannot_write() : 0;
}

static int take_end(RecordStack *stack, void *bytes, size_t size)
{
    stack->bytes -= size;
    int descriptor = fileno(stack->file);
    if (pread(descriptor, bytes, size, (off_t)stack->bytes) != (ssize_t)size ||
        ftruncate(descriptor, (off_t)stack->bytes) < 0)
        return FAIL_ERRNO("cannot read a temporary file");
    return 0;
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
    if (stack->file)
        fclose(stack->file);
    *stack = (RecordStack){0};
}
