// A tool's tracker of points or masks. Each job has its own, or none.
#pragma once

#include "tools/common/model_tool.h"

// Takes over a tracker; NULL is one that failed to open.
MUST_CHECK int tracking_begin(psi_tracker *opened);
// Hands it a part, and writes those that waited for that.
MUST_CHECK int tracking_put(Run *run, Record *part);
// A Tool's hooks.
int tracking_end(Run *run);
void tracking_release(void);
