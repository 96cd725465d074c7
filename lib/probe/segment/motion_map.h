// What is likely to move in one picture, before a camera that is held still.
#pragma once

#include "lib/probe/view.h"

// Adds `motion` for the first frame.
MUST_CHECK int motion_record(const Prober *prober, uint64_t seed, Record *record);
