// Procedural clips with their exact ground truth, as records. psi-synth(1) lists the fields.
#pragma once

#include "lib/stream/record.h"

// The three mixtures, and then each SceneKind alone.
typedef enum { SYNTH_MIXED, SYNTH_RICH, SYNTH_ALL, SYNTH_ONE_KIND } SynthKind;
#define SYNTH_KIND_NAMES \
    "mixed|rich|all|tabletop|layered|slides|room|heap|outdoors|collage|desk|interior"

enum { SYNTH_LEAST_SIDE = 16, SYNTH_MOST_SIDE = 4096 };

typedef struct {
    uint64_t seed;
    int kind; // a SynthKind
    int side; // in pixels
    int frames;
    int futures;  // of the first frame, as flow
    double speed; // the steps of motion from one frame to the next
} Synth;

// Fills an empty record with the part of scene `index` that begins at frame `start`.
// Returns where the next part begins, or 0 after the last.
MUST_CHECK int synth_part(const Synth *synth, int index, int start, Record *record);
