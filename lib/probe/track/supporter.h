// While a point has no match, a nearby piece of its surface is tracked instead, and the point moves
// as that supporter does. The surface is known only by its colour.
#pragma once

#include "lib/probe/track/target.h"

// Picks a place near `centre`, in the first of two pictures, that is surrounded by the target's
// colour and seems to move at its velocity. Returns 1, or 0 if nothing nearby has that colour.
MUST_CHECK int supporter_choose(const Picture *pictures, const TrackTarget *target, Point centre,
                                Point *place);
