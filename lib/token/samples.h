// The codes of one modality that psi-sample left in a record.
#pragma once

#include "lib/token/fields.h"

typedef struct {
    const uint16_t *codes[MOST_FRAMES]; // for each time that was asked for, in order: [count][...]
    int times;
    int count;   // points * pokes * samples
    int points;  // 1 without any
    int objects; // the masks in each sample of a list
} Samples;

bool samples_exist(const Record *record, const char *modality);
// Fails unless all times agree in shape, and suit the quantizer.
MUST_CHECK int samples_find(Samples *samples, const Record *record, const Quantizer *quantizer);
