// Cuts videos, pictures and folders into clips. psi-decode(1) gives the rules.
#pragma once

#include "lib/media/video.h"
#include "lib/stream/record.h"

// Zero leaves each of the first group unused.
typedef struct {
    int frames; // in each clip
    int stride; // picked frames from one clip's start to the next
    int count;  // of clips at most
    Scaling scaling;
    double start; // seconds
    double gap;   // seconds
    int threads;
    bool join; // all inputs are one source
    bool span_cuts;

    double picture_rate; // frames a second of pictures in a row
    double budget_mib;   // of frames in a record
} ClipPlan;

// Each returns 0, or -1 to end the work.
typedef struct {
    int (*emit)(void *context, Record *record);
    int (*skip)(void *context); // for a bad input, with the error set
    void *context;
} ClipSink;

MUST_CHECK int clips_cut(const ClipPlan *plan, int count, char **paths, const ClipSink *sink);
