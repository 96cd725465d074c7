// Planning: the pokes or actions that make a goal likeliest, by a search over imagined futures.
#pragma once

#include "lib/probe/view.h"

// Adds `plan.arrows` or `plan.VECTOR`, `plan.cost` and `futures`, from the record's first frame.
MUST_CHECK int plan_record(const Prober *prober, const psi_plan_params *settings, uint64_t seed,
                           Record *record);
