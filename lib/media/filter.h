// A chain of FFmpeg filters for frames of one size and format. A zeroed Filter is closed.
#pragma once

#include "lib/base/arena.h"

#include <libavfilter/avfilter.h>

typedef struct {
    AVFilterGraph *graph;
    AVFilterContext *source, *sink;
    int width, height, format; // of its input
} Filter;

// `chain` is in FFmpeg's filter language, so it must hold no text of the user's.
MUST_CHECK int filter_open(Filter *filter, const AVFrame *sample, const char *chain, int threads);
bool filter_accepts(const Filter *filter, const AVFrame *frame);
// Leaves the frame with the caller. NULL ends the input.
MUST_CHECK int filter_push(Filter *filter, AVFrame *frame);
// 1 for a frame, 0 when none is ready, -1 on failure.
MUST_CHECK int filter_pull(Filter *filter, AVFrame *frame);
void filter_close(Filter *filter);
