// The tasks of psi-eval. Each adds a record's scores to running sums; psi-eval(1) defines them.
#pragma once

#include "lib/base/statistics.h"
#include "lib/token/tokenizer.h"

#include <string.h>

// These three are in the order of psi-eval's choices.
typedef enum {
    BASELINE_NONE,
    BASELINE_ZERO,
    BASELINE_VISIBLE,
    BASELINE_DISC,
    BASELINE_FLAT,
    BASELINE_RAMP,
    BASELINE_UNEDITED,
    BASELINE_QUANTIZED, // the same through the quantizer
    BASELINE_CEILING,   // the truth through the quantizer
} Baseline;
enum { MODE_AUTO, MODE_FIRST, MODE_STRIDED };
enum { ALIGN_MEDIAN, ALIGN_NONE };

typedef struct {
    int baseline;
    double radius; // of the baseline's disc, in pixels; 0 chooses by the picture's size
    double ramp;   // the baseline's depth at the top, over that at the bottom
    int cells;     // along each side of the grid that is scored; 0 scores pixels
    bool unoccluded;
    const char *where;  // another flow, whose unknown pixels are left out; may be NULL
    const float *prior; // [PRIOR_CELLS], to score in place of the motion; may be NULL
    int mode;
    int side; // to which tracks are scaled; 0 keeps the picture's pixels
    bool last_object;
    int align;
    int frame;            // the one that futures begin with; negative takes it from the record
    double still;         // levels of 255
    Tokenizer *tokenizer; // for the baselines that need a quantizer
} MetricSettings;

enum { MOST_SCORES = 12, MOST_POOLED = 2 };

// Start from a zeroed ScoreSums with its settings.
typedef struct {
    const MetricSettings *settings;
    Mean scores[MOST_SCORES]; // of the current clip, in the order of the task's names
    Record clip;              // what a task keeps of that clip's first part
    Mean pooled[MOST_POOLED]; // over all clips
    void *histogram;          // over all clips, from malloc
} ScoreSums;

typedef struct {
    const char *name;
    const char *scores[MOST_SCORES]; // unused ones are NULL
    const char *truth;               // for messages: the fields that it scores against
    const char *options;             // those that apply to it, each between spaces
    unsigned baselines;              // a bit for each that it has
    bool all_parts;                  // else a long clip's first part alone is scored
    // Adds nothing where the record has no truth.
    int (*add)(ScoreSums *sums, Record *record);
    // Optional: figures over all clips at once, which are no means of the clips' scores.
    const char *pooled_names[MOST_POOLED];
    double (*pooled)(const ScoreSums *sums, int index);
} Metric;

// psi-convert names the benchmark where that has a protocol of its own.
static inline bool is_benchmark(const Record *record, const char *name)
{
    return !strcmp(record_text(record, "benchmark", ""), name);
}

// How often each place of the picture moves in a stream's truth.
enum { PRIOR_SIDE = 32, PRIOR_CELLS = PRIOR_SIDE * PRIOR_SIDE };
MUST_CHECK int motion_read_prior(char *path, float *prior);

extern const Metric FLOW_METRIC, TRACKS_METRIC, SEGMENTS_METRIC, MOTION_METRIC, DEPTH_METRIC,
    FRAMES_METRIC;
