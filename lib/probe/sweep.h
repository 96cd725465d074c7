// Following things both ways through a clip, which may arrive in parts. Each is followed forwards
// and backwards from its own frame, so the parts before the latest such frame wait on disk until it
// has come.
#pragma once

#include "lib/image/view.h"
#include "lib/stream/stack.h"

typedef enum { FORWARDS, BACKWARDS, DIRECTIONS } Direction;

// A frame that one of the two passes has come to.
typedef struct {
    Direction direction;
    int frame; // within the clip
    bool seen; // the pass was here already, since parts share a frame; only results are wanted
    Picture picture;
    Record *part;
    int time, times; // within the part, and the part's length
} SweepStep;

typedef struct Sweep Sweep;

typedef struct {
    // Reads what to follow from a clip's first part, and returns the latest frame that any begins
    // in.
    int (*begin)(Sweep *sweep, Record *first);
    // Adds the fields that `visit` fills. The clip has `frames` up to this part's end.
    int (*prepare)(Sweep *sweep, Record *part, int times, int frames);
    int (*visit)(Sweep *sweep, const SweepStep *step);
    void (*end)(Sweep *sweep); // forgets the clip; safe at any time
} SweepMethods;

// It is the first member of what follows things. Set `methods` in a zeroed one.
struct Sweep {
    const SweepMethods *methods;

    // The current clip
    Arena arena;
    const char *key;
    int height, width;
    int latest, start; // the frames at which the backward pass and the next part begin
    RecordStack waiting, finished;
};

// Adds the results for the record's frames. Returns 1 if the part must wait, and has been stored.
MUST_CHECK int sweep_take(Sweep *sweep, Record *record);
// Gives back, in order, the parts that waited for the one just taken. 1, or 0 when there are no
// more.
MUST_CHECK int sweep_give(Sweep *sweep, Record *record);
// Fails if a clip is unfinished.
MUST_CHECK int sweep_finish(const Sweep *sweep);
void sweep_free(Sweep *sweep);
