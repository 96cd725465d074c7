// Loops on the pool's threads whose steps can fail.
#pragma once

#include "lib/base/error.h"

// Calls `step` for each index below `count`. If any fails, so does this, with the error of the one
// whose index is lowest.
MUST_CHECK int parallel_for(int count, int (*step)(void *context, int index), void *context);
