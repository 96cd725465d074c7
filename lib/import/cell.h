// The cells of a text table: how a line falls into them, and what one says.
#pragma once

#include "lib/base/error.h"

#include <stdbool.h>

// Replaces typographic minus signs and spaces with plain ones, in place.
void cells_simplify(char *text);
// The line's separator: a semicolon, a comma, a tab, a bar, or a space for any run of blanks.
char cells_separator(const char *line);
// Splits the first row of `*text` in place, and moves on to the next. Returns the count up to the
// last cell that is not empty, and adds the line breaks within quotes to `breaks`.
MUST_CHECK int cells_split(char **text, char separator, bool quotes, char **cells, int *breaks);

// `names` are alternatives in lower case, such as "frame|t".
bool cell_is_named(const char *cell, const char *names);
// Takes a point or a comma as the decimal mark. A cell that is empty or such as NA is NaN.
bool cell_number(const char *cell, double *number);
// The decimal mark of a number, or 0.
char cell_mark(const char *cell);
// Whether it is such as 1,234 or 1.234.
bool cell_may_be_thousands(const char *cell);
