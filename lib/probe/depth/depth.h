// Depth: from a model's own depth tokens, or from parallax, by moving the camera sideways and
// seeing how far the model moves each patch.
#pragma once

#include "lib/probe/view.h"
#include "lib/prompt/sample.h"

// Whether the settings say anything of a camera's move, and whether they generate its view.
bool depth_moves_camera(const psi_depth_params *settings);
bool depth_draws_views(const psi_depth_params *settings);
// Fails unless the model can answer as the settings ask.
MUST_CHECK int depth_check_model(const Prober *prober, const psi_depth_params *settings);
// Adds `depth` and `depth.estimated` for the first frame.
MUST_CHECK int depth_record(const Prober *prober, const psi_depth_params *settings, uint64_t seed,
                            Record *record);
// Fills depth [height][width], which is positive, and right up to one factor.
MUST_CHECK int depth_estimate(const Prober *prober, const psi_depth_params *settings, uint64_t seed,
                              Picture picture, float *depth);
