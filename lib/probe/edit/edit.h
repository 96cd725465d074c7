// Edits in 3D: a rigid motion becomes flow, and the model shows what that flow leads to.
#pragma once

#include "lib/probe/edit/inpaint.h"

// Works out where the edit takes each pixel of a record's picture.
MUST_CHECK int edit_plan(const Prober *prober, const psi_edit_params *settings, uint64_t seed,
                         Record *record, Arena *arena, Displacement *moves);
// Adds `futures` and `futures.flow`, and `segments` if it had to find the object. `seeing` finds
// masks and depth, and `drawing` makes the frames.
MUST_CHECK int edit_record(const Prober *seeing, const Prober *drawing,
                           const psi_edit_params *settings, uint64_t seed, Record *record);
