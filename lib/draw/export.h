// Fields as files for other programs.
#pragma once

#include "lib/base/output.h"
#include "lib/stream/record.h"

typedef struct {
    const char *field; // the one taken when none is named
    // Checks the field and returns how many files it makes.
    int (*count)(const Record *record, const char *field);
    int (*write)(Output *output, const Array *array, int index);
    const char *preferred; // taken in place of `field` where the record has it; may be NULL
} Exporter;

extern const Exporter EXPORT_FLO, EXPORT_PFM, EXPORT_MASK;
