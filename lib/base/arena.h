// An arena owns many allocations and frees them together. A zeroed Arena is empty and ready.
#pragma once

#include "lib/base/error.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;
typedef struct {
    ArenaBlock *blocks;
} Arena;

// Zeroed memory for `count` items, aligned for any scalar. NULL, with the error set, on failure.
void *arena_alloc(Arena *arena, size_t count, size_t size);
// The same for a copy of some bytes, with a NUL after them.
void *arena_copy(Arena *arena, const void *bytes, size_t size);
// Takes over memory from malloc. On failure it frees that memory.
MUST_CHECK int arena_adopt(Arena *arena, void *memory);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_free(Arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

// Runs `release(&variable)` when the variable leaves scope.
#define SCOPED(release) __attribute__((cleanup(release), unused))
// Declares an arena for a function's temporaries.
#define SCRATCH(name) SCOPED(arena_free) Arena name = {0}

// As calloc for one item, with the error set on failure.
void *allocate_zeroed(size_t size);
// Makes room for `needed` items in a malloc'd list that holds `*capacity`; `list` is its address.
MUST_CHECK int list_reserve(void *list, size_t *capacity, size_t needed, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
