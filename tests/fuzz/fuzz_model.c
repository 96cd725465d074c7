// Models and checkpoints. A whole file would be nearly all weights, so an input may be the number
// of a fixture and a header for that fixture's tensors. After a NUL it may list changes to them.
#include "tests/fuzz/commands.h"

#include "lib/model/tensors.h"

#include <string.h>

typedef struct {
    uint32_t index, word;
} Change;

static const Tensors *fixture_for(uint8_t number)
{
    // As seeds.py has them.
    static const char *const NAMES[] = {"model",  "checkpoint", "grown",
                                        "tables", "matches",    "tuned"};
    static Tensors fixtures[COUNT_OF(NAMES)];
    size_t index = number % COUNT_OF(NAMES);
    REQUIRE(fixtures[index].file || !tensors_open(&fixtures[index], NAMES[index]));
    return &fixtures[index];
}

static void apply_changes(uint32_t *words, size_t count, const char *changes, size_t size)
{
    for (Change change; size >= sizeof change; changes += sizeof change, size -= sizeof change) {
        memcpy(&change, changes, sizeof change);
        words[change.index % count] = change.word;
    }
}

static void run_header(uint8_t choice, const Tensors *fixture, const char *header, size_t size)
{
    size_t length = strnlen(header, size);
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
    if (size > 2 && input[2] == '{')
        run_header(input[0], fixture_for(input[1]), (const char *)input + 2, size - 2);
    else if (size)
        commands_run(input[0], input + 1, size - 1);
    return 0;
}
