// Rows of named figures, for people or as TSV.
#pragma once

#include "lib/base/output.h"
#include "lib/stream/record.h"

#include <stddef.h>

typedef enum { FORM_SUMMARY, FORM_TSV, FORM_JSON } TableForm;

// The first column holds text, and the others numbers. `end` follows the last.
void table_print_names(FILE *file, TableForm form, const char *first, const char *const *names,
                       size_t count, const char *end);
void table_print_row(FILE *file, TableForm form, const char *first, const double *values,
                     size_t count, const char *end);
// A row of TSV from a record of texts and numbers, after a row of their names if `headed`.
void table_print_record(FILE *file, const Record *row, bool headed);
