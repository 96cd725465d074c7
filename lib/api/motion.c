// The probes of a clip: tracks, flow and masks.
#include "lib/api/model.h"
#include "lib/api/params.h"
#include "lib/probe/flow/flow.h"
#include "lib/probe/segment/follow.h"
#include "lib/probe/track/track.h"
#include "lib/stream/registry.h"

#include <stdlib.h>

struct psi_tracker {
    Engine *engine;
    Sweep *sweep; // that of one of these two
    Arena arena;

    psi_track_params params;
    FlowReader reader, drafter;
    Tracing draft;
    Tracker points;

    psi_follow_params following;
    Follower masks;
};

static int open_reader(FlowReader *reader, psi_model *model, psi_method method, psi_tracer tracer)
{
    if (method > PSI_FLOW_TOKENS)
        return FAIL("there is no method %u", method);
    bool tokens = method == PSI_FLOW_TOKENS;
    NEED(model = tokens ? model_for_flow(model) : model);
    const Config *config = &model->file.config;
    reader->tracing = (Tracing){model_engine(model), config, .settings = tracer};
    NEED(reader->tracing.engine);
    if (tokens && config_matches(config))
        NEED(reader->matches = tokenizer_get(&model->tokenizer, "features", ANY));
    else
        NEED(reader->tracing.rgb = tokenizer_get(&model->tokenizer, "rgb", 3));
    if (tokens)
        NEED(reader->flow = tokenizer_get(&model->tokenizer, "flow", 2));
    return 0;
}

int psi_flow(psi_model *model, const psi_flow_params *params, uint64_t seed, psi_record *record)
{
    TRY(flow_check(*params));
    FlowFinder finder = {{.spacing = params->spacing,
                          .share = params->sparse,
                          .least_response = params->sparse ? params->least_response : 0},
                         *params,
                         seed,
                         model->progress};
    TRY(open_reader(&finder.reader, model, params->method, params->tracer));
    SCOPED(engine_scope_close) EngineScope scope = engine_scope_of(finder.reader.tracing.engine);
    TRY(record_drop_stale(record, "flow"));
    return flow_find(&finder, record);
}

static int start_tracker(psi_tracker *tracker, psi_model *model, const psi_track_params *params,
                         uint64_t seed)
{
    tracker->params = *params;
    TRY(track_check(*params));
    TRY(open_reader(&tracker->reader, model, params->method, params->tracer));
    TrackContext context = {tracing_by(&tracker->reader), &tracker->params, seed, model->progress};
    // A model that the user chose is to be judged by its own answers.
    if (params->method == PSI_KL_TRACING && model->shipped && !params->plain) {
        TRY(open_reader(&tracker->drafter, model, PSI_FLOW_TOKENS, params->tracer));
        tracker->draft = tracing_by(&tracker->drafter);
        context.tracing.draft = &tracker->draft;
    }
    tracker->engine = context.tracing.engine;
    tracker->points = tracker_new(context);
    tracker->sweep = &tracker->points.sweep;
    return 0;
}

psi_tracker *psi_tracker_open(psi_model *model, const psi_track_params *params, uint64_t seed)
{
    psi_tracker *tracker = allocate_zeroed(sizeof *tracker);
    if (tracker && start_tracker(tracker, model, params, seed) == 0)
        return tracker;
    psi_tracker_close(tracker);
    return NULL;
}

static int start_follower(psi_tracker *tracker, psi_model *model, const psi_follow_params *params,
                          uint64_t seed)
{
    TRY(follow_check(*params));
    psi_model *seeing = model_for_pictures(model);
    NEED(seeing && (tracker->engine = model_engine(seeing)));
    Prober prober;
    TRY(prober_open(&prober, seeing->engine, &seeing->tokenizer));
    if (!prober.features || !prober.flow)
        return FAIL("following objects takes a model with features and flow, such as photo");
    tracker->following = *params;
    if (params->source)
        NEED(tracker->following.source = arena_printf(&tracker->arena, "%s", params->source));
    tracker->masks = follower_new(prober, &tracker->following, seed, model->progress);
    tracker->sweep = &tracker->masks.sweep;
    return 0;
}

psi_tracker *psi_tracker_open_masks(psi_model *model, const psi_follow_params *params,
                                    uint64_t seed)
{
    psi_tracker *tracker = allocate_zeroed(sizeof *tracker);
    if (tracker && start_follower(tracker, model, params, seed) == 0)
        return tracker;
    psi_tracker_close(tracker);
    return NULL;
}

int psi_tracker_put(psi_tracker *tracker, psi_record *part)
{
    SCOPED(engine_scope_close) EngineScope scope = engine_scope_of(tracker->engine);
    SCOPED(engine_scope_close) EngineScope drafts = engine_scope_of(tracker->draft.engine);
    return sweep_take(tracker->sweep, part);
}

int psi_tracker_next(psi_tracker *tracker, psi_record **part)
{
    NEED(*part = record_new());
    int got = sweep_give(tracker->sweep, *part);
    if (got <= 0) {
        psi_record_free(*part);
        *part = NULL;
    }
    return got;
}

int psi_tracker_finish(const psi_tracker *tracker)
{
    return sweep_finish(tracker->sweep);
}

void psi_tracker_close(psi_tracker *tracker)
{
    if (!tracker)
        return;
    if (tracker->sweep)
        sweep_free(tracker->sweep);
    arena_free(&tracker->arena);
    free(tracker);
}

// It closes the tracker, which may have failed to open.
static int run_whole(psi_tracker *tracker, psi_record *record)
{
    int status = !tracker ? -1
                 : record_continues_clip(record) || !record_ends_clip(record)
                     ? FAIL("this is one part of a long clip, whose parts go to a psi_tracker")
                     : psi_tracker_put(tracker, record);
    psi_tracker_close(tracker);
    return status;
}

int psi_track(psi_model *model, const psi_track_params *params, uint64_t seed, psi_record *record)
{
    return run_whole(psi_tracker_open(model, params, seed), record);
}

int psi_follow(psi_model *model, const psi_follow_params *params, uint64_t seed, psi_record *record)
{
    return run_whole(psi_tracker_open_masks(model, params, seed), record);
}
