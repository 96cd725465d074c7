// What psi-flow and psi-kltrace share: each finds flow, or with points, their tracks.
#pragma once

#include "lib/api/params.h"
#include "tools/common/model_tool.h"

typedef struct {
    ModelOptions model;
    PointOptions points;
    psi_track_params tracks;
    psi_flow_params flow;
} MotionOptions;

// As tool_main, for a tool whose table fills in `options` and which has no hook but `check`.
int motion_main(Tool tool, psi_method method, MotionOptions *options, int argc, char **argv);
