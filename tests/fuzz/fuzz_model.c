// Models and checkpoints. A whole file would be nearly all weights, so an input that begins with a
// brace is a header alone, and gets a fixture's tensors. After a NUL it may list changes to them.
#include "tests/fuzz/commands.h"

#include "lib/model/tensors.h"

#include <string.h>

typedef struct {
    uint32_t index, word;
} Change;

static const Tensors *fixture_for(const char *header, size_t length)
{
    static const char MARK[] = "psi.train";
    static Tensors model, checkpoint;
    if (!model.file)
        REQUIRE(!tensors_open(&model, "model") && !tensors_open(&checkpoint, "checkpoint"));
    return memmem(header, length, MARK, strlen(MARK)) ? &checkpoint : &model;
}

static void apply_changes(uint32_t *words, size_t count, const char *changes, size_t size)
{
    for (Change change; size >= sizeof change; changes += sizeof change, size -= sizeof change) {
        memcpy(&change, changes, sizeof change);
        words[change.index % count] = change.word;
    }
}

static void run_header(uint8_t choice, const char *header, size_t size)
{
    size_t length = strnlen(header, size);
    const Tensors *fixture = fixture_for(header, length);
    uint64_t padded = (length + sizeof padded - 1) / sizeof padded * sizeof padded;
    size_t data_start = sizeof padded + padded, data_size = fixture->size - fixture->data_start;
    SCRATCH(arena);
    char *file = ARENA_NEW(&arena, char, data_start + data_size);
    REQUIRE(file);
    memset(file, ' ', data_start);
    memcpy(file, &padded, sizeof padded);
    memcpy(file + sizeof padded, header, length);
    memcpy(file + data_start, fixture->file + fixture->data_start, data_size);
    if (length < size)
        apply_changes((uint32_t *)(file + data_start), data_size / sizeof(uint32_t),
                      header + length + 1, size - length - 1);
    commands_run(choice, file, data_start + data_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (size > 1 && input[1] == '{')
        run_header(input[0], (const char *)input + 1, size - 1);
    else if (size)
        commands_run(input[0], input + 1, size - 1);
    return 0;
}
