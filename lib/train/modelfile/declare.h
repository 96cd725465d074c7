// Declaring a modality that a model lacks: one that psi knows by name, or one of the user's own.
#pragma once

#include "lib/model/config.h"
#include "lib/stream/option.h"

// What the command line says of it. A zeroed one says nothing.
typedef struct {
    int values;    // the channels of a grid or of features, or a vector's length
    int codes;     // to a grid's patch
    Tuples ranges; // each the lowest and the highest value
} Declaration;

static inline bool declaration_given(const Declaration *declaration)
{
    return declaration->values || declaration->codes || declaration->ranges.count;
}

// Makes sure that the configuration has this grid, for a quantizer that is to be trained afresh.
// A new one's nets are the size of those of the model's first grid.
MUST_CHECK int declare_grid(Config *config, const char *name, const Declaration *declaration);
// A modality that needs no quantizer: a vector, features, or the list of segments.
MUST_CHECK int declare_plain(Modality *modality, const Config *config, const char *name,
                             const Declaration *declaration);
