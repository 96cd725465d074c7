// The names of a vector's values, so that a log's columns may come in any order. A record has those
// of a field in FIELD.columns, with commas between, and a model those that it was trained on.
#pragma once

#include "lib/stream/record.h"

enum { COLUMNS_SIZE = 4096 }; // the most bytes that a model keeps of them, with the final 0

// "" if the record has none.
const char *columns_of(const Record *record, const char *field);
MUST_CHECK int columns_set(Record *record, const char *field, const char *names);
// Fails if there are both, and they differ in more than case.
MUST_CHECK int columns_check(const Record *record, const char *field, const char *taught);
// Puts the columns of the field, an array, in the taught order. Fails if they are other ones.
MUST_CHECK int columns_align(Record *record, const char *field, const char *taught);
