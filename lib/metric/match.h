// The Hungarian method.
#pragma once

#include "lib/base/error.h"

// Pairs rows with columns, one to one, for the largest total of `gains` [rows][columns], none of
// them negative. Fills `partners` [rows] with each row's column, or -1 where columns ran out.
MUST_CHECK int match_best(const double *gains, int rows, int columns, int *partners);
