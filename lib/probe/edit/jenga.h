// Visual Jenga: find what rests on what, then take the scene apart from the freest object on.
#pragma once

#include "lib/base/output.h"
#include "lib/probe/edit/inpaint.h"
#include "lib/probe/edit/support.h"

enum { JENGA_MOST_OBJECTS = 255 };

// Adds `segments`, the `jenga` fields and, if anything is removed, `futures` and `futures.flow`.
// `seeing` is poked, and `drawing` makes the frames.
MUST_CHECK int jenga_record(const Prober *seeing, const Prober *drawing,
                            const psi_jenga_params *settings, uint64_t seed, Record *record);

// These describe a record that jenga_record has seen.
MUST_CHECK int jenga_write_text(Output *output, const Record *record);
MUST_CHECK int jenga_write_dot(Output *output, const Record *record);
