// Python's pickles of protocol 2, as plain data. Nothing is looked up or called: a call stays a
// record of its name, its arguments and what was then done to its result.
#pragma once

#include "lib/base/arena.h"

#include <stdint.h>

typedef enum {
    PICKLED_OTHER,      // None, a float, or an integer past 64 bits
    PICKLED_INTEGER,    // or a Boolean
    PICKLED_TEXT,       // UTF-8
    PICKLED_NAME,       // of a class or a function, without its module
    PICKLED_SEQUENCE,   // a tuple or a list
    PICKLED_DICT,       // its items are keys and values in turn
    PICKLED_CALL,       // `text` is the name; it may have items as either of those does
    PICKLED_PERSISTENT, // `arguments` is the id
} PickledKind;

// Objects may be shared, and may hold themselves.
typedef struct Pickled Pickled;
struct Pickled {
    PickledKind kind;
    int64_t integer;
    const char *text; // never NULL, and ends in a NUL after its `length` bytes
    size_t length;
    const Pickled *arguments, *state;
    const Pickled **items;
    size_t count, capacity;
};

const Pickled *pickle_parse(Arena *arena, const uint8_t *bytes, size_t size);

// Each takes NULL, and gives NULL or false for whatever is not there, so that they can be chained.
const Pickled *pickled_item(const Pickled *sequence, size_t index);
const Pickled *pickled_find(const Pickled *dict, const char *key);
bool pickled_is(const Pickled *object, PickledKind kind, const char *text); // NULL matches any text
// The argument of a call, if that has this name.
const Pickled *pickled_argument(const Pickled *call, const char *name, size_t index);
