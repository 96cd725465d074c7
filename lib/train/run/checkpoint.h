// Checkpoints: model files that also hold all that a run needs to go on. psi-checkpoint(5) is the
// format, which does not depend on the number of ranks.
#pragma once

#include "lib/train/run/schedule.h"
#include "lib/train/run/task.h"

enum { CHECKPOINT_VERSION = 1 };

// A run's state between two steps, apart from its tensors.
typedef struct {
    SchedulePosition position;
    DataCursor cursor;
    int64_t items;     // learned from so far
    int64_t log_bytes; // of the log up to here
    json_t *options;   // as the host's `save_options` gives them
    json_t *shards;    // those that the cursor is in, for shards_match
} RunState;

// The caller owns the state's `options` and `shards`, even after a failure.
MUST_CHECK int checkpoint_read_state(const Tensors *file, RunState *state);
// Sets the values and the moments, once the learner and the optimizer have started.
MUST_CHECK int checkpoint_restore(const Tensors *file, Learner *learner,
                                  const Optimizer *optimizer);
// All ranks call it together, and rank 0 writes. Values that are not finite are refused.
MUST_CHECK int checkpoint_write(const char *path, TrainingTask *task, Optimizer *optimizer,
                                const RunState *state);
// For a copy of `file` that gains parameters. Both do nothing unless it is a checkpoint. The first
// passes its state on, and the second gives a new tensor, which AdamW will train, moments of zero.
MUST_CHECK int checkpoint_carry_state(TensorList *list, const Tensors *file);
MUST_CHECK int checkpoint_add_moments(TensorList *list, const Tensors *file, Tensor tensor,
                                      const char *name);
// What the name of a tensor's moment begins with.
const char *checkpoint_moment_prefix(Moment moment);
// The model alone, from one rank.
MUST_CHECK int checkpoint_write_model(const char *path, TrainingTask *task);
