// The probes of one picture: segments, depth, edits and plans.
#include "lib/api/model.h"
#include "lib/api/params.h"
#include "lib/probe/depth/depth.h"
#include "lib/probe/edit/edit.h"
#include "lib/probe/edit/jenga.h"
#include "lib/probe/plan/plan.h"
#include "lib/probe/segment/box.h"
#include "lib/probe/segment/cluster.h"
#include "lib/probe/segment/motion_map.h"
#include "lib/probe/segment/segment.h"

// A prober that frees its nodes when the call ends.
typedef struct {
    EngineScope scope;
    Prober prober;
} Probing;

static void probing_close(Probing *probing)
{
    engine_scope_close(&probing->scope);
}

// A NULL model has failed to open.
static int probing_open(Probing *probing, psi_model *model)
{
    NEED(model);
    TRY(engine_scope_open(&probing->scope, model));
    return prober_open(&probing->prober, probing->scope.engine, &model->tokenizer);
}

#define PROBING(name, model)                  \
    SCOPED(probing_close) Probing name = {0}; \
    TRY(probing_open(&(name), model))

typedef int Segmenter(const Prober *prober, const psi_segment_params *settings, uint64_t seed,
                      Picture picture, Record *record);

static int segment(psi_model *model, const psi_segment_params *params, Segmenter *segmenter,
                   uint64_t seed, Record *record)
{
    TRY(segment_check(*params, segmenter == segment_points));
    bool draws_frames = params->by == PSI_POKE_BY_RGB || params->shadows;
    PROBING(probing, draws_frames ? model : model_for_pictures(model));
    if (draws_frames && prober_needs(&probing.prober, "rgb") < 0)
        return FAIL_IN("--by rgb and --shadows draw frames");
    if (params->by == PSI_POKE_BY_FLOW && prober_needs(&probing.prober, "flow") < 0)
        return FAIL_IN("only --by rgb does without flow tokens");
    const Array *frames = record_frames(record);
    NEED(frames);
    return segmenter(&probing.prober, params, seed, picture_of(frames, 0), record);
}

int psi_segment(psi_model *model, const psi_segment_params *params, uint64_t seed,
                psi_record *record)
{
    return segment(model, params, segment_points, seed, record);
}

int psi_segment_all(psi_model *model, const psi_segment_params *params, uint64_t seed,
                    psi_record *record)
{
    return segment(model, params, segment_everything, seed, record);
}

int psi_segment_boxes(psi_model *model, const psi_segment_params *params, uint64_t seed,
                      psi_record *record)
{
    return segment(model, params, segment_boxes, seed, record);
}

int psi_motion(psi_model *model, uint64_t seed, psi_record *record)
{
    PROBING(probing, model_for_pictures(model));
    TRY(prober_needs(&probing.prober, "flow"));
    return motion_record(&probing.prober, seed, record);
}

int psi_cluster(bool coarse, psi_record *record)
{
    return cluster_record(record, !coarse);
}

int psi_depth(psi_model *model, const psi_depth_params *params, uint64_t seed, psi_record *record)
{
    TRY(depth_check(*params));
    PROBING(probing, depth_moves_camera(params) ? model : model_for_pictures(model));
    return record ? depth_record(&probing.prober, params, seed, record)
                  : depth_check_model(&probing.prober, params);
}

// Edits ask one model about the picture, and have another draw the result. They may be the same.
static int check_editors(const Prober *seeing, const Prober *drawing)
{
    TRY(prober_needs(drawing, "rgb"));
    TRY(prober_needs(drawing, "flow"));
    return prober_needs(seeing, "flow");
}

int psi_edit(psi_model *model, const psi_edit_params *params, uint64_t seed, psi_record *record)
{
    TRY(edit_check(*params));
    PROBING(seeing, model_for_pictures(model));
    PROBING(drawing, model_for_frames(model));
    TRY(check_editors(&seeing.prober, &drawing.prober));
    return edit_record(&seeing.prober, &drawing.prober, params, seed, record);
}

int psi_jenga(psi_model *model, const psi_jenga_params *params, uint64_t seed, psi_record *record)
{
    TRY(jenga_check(*params));
    PROBING(seeing, model_for_pictures(model));
    PROBING(drawing, model_for_frames(model));
    TRY(check_editors(&seeing.prober, &drawing.prober));
    return jenga_record(&seeing.prober, &drawing.prober, params, seed, record);
}

int psi_plan(psi_model *model, const psi_plan_params *params, uint64_t seed, psi_record *record)
{
    TRY(plan_params_check(*params));
    PROBING(probing, model);
    TRY(prober_needs(&probing.prober, "rgb"));
    return plan_record(&probing.prober, params, seed, record);
}
