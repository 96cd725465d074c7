#include "lib/api/params.h"

#include "lib/probe/depth/depth.h"
#include "lib/probe/segment/segment.h"
#include "lib/prompt/distribution.h"

#include <string.h>

static int sampling_check_unused(const psi_sampling *sampling)
{
    psi_sampling usual = psi_sampling_defaults();
    if (sampling->temperature == usual.temperature && sampling->top_p == usual.top_p &&
        sampling->top_k == usual.top_k)
        return 0;
    return FAIL("--temperature, --top-k and --top-p would change nothing, since the expected flow "
                "is read and none is drawn; add --sequential or --parallel");
}

static int check_drawing_nothing(psi_sample_params params)
{
    if (params.score + !!params.likeliest + params.probabilities > 1 ||
        (params.score && params.divergence))
        return FAIL("give one of --score, --likeliest and --probabilities; --divergence goes with "
                    "the last two");
    psi_sampling how = params.sampling;
    if (params.samples > 1 || params.frames > 1 || params.reveal || params.certain > 0 ||
        how.parallel || how.sequential > 0 || sampling_check_unused(&how) < 0)
        return FAIL("nothing is drawn, so of the options of drawing only --sequential 0 has a use");
    return 0;
}

int sample_check(psi_sample_params params)
{
    if (params.score || distribution_is_asked(&params))
        TRY(check_drawing_nothing(params));
    if (params.certain > 0 && (params.sampling.sequential >= 0 || params.sampling.parallel))
        return FAIL("--certain does not go with --sequential or --parallel");
    return options_check((const Option[]){SAMPLE_OPTIONS(&params), {0}});
}

int track_check(psi_track_params params)
{
    return options_check(
        (const Option[]){TRACK_OPTIONS(&params), TRACER_OPTIONS(&params.tracer), {0}});
}

int flow_check(psi_flow_params params)
{
    if (params.method == PSI_FLOW_TOKENS && params.sparse != 0 && params.sparse != 1)
        return FAIL("flow tokens answer for all patches, so sparse is 0 or 1");
    return options_check((const Option[]){
        FLOW_OPTIONS(&params), TRACED_FLOW_OPTIONS(&params), TRACER_OPTIONS(&params.tracer), {0}});
}

int segment_check(psi_segment_params params, bool at_points)
{
    TRY(options_check((const Option[]){SEGMENT_OPTIONS(&params), {0}}));
    if (params.shadows && params.by == PSI_POKE_BY_RGB)
        return FAIL("--shadows pokes both ways, and does not go with --by rgb");
    if (!at_points && (params.shadows || params.by == PSI_POKE_BY_RGB))
        return FAIL("--shadows and --by rgb need points, such as from --point");
    if (segment_draws(&params) || params.shadows)
        return 0;
    if (params.samples > 1)
        return FAIL("--samples would change nothing, since the expected flow is read and none is "
                    "drawn; add --sequential or --parallel");
    return sampling_check_unused(&params.sampling);
}

int follow_check(psi_follow_params params)
{
    bool has_rows =
        params.source && (!strcmp(params.source, "points") || !strcmp(params.source, "boxes"));
    if (params.frame < 0 || (params.frame && has_rows))
        return FAIL("--frame is for masks; a point or a box ends in its own");
    if (params.segment.shadows || params.segment.by != PSI_POKE_BY_FLOW)
        return FAIL("--follow goes with neither --shadows nor --by rgb");
    return segment_check(params.segment, true);
}

int plan_params_check(psi_plan_params params)
{
    if (!params.point != !params.target)
        return FAIL("--point and --target go together");
    if (!!params.goal_from + !!params.goal_frame + !!params.point != 1)
        return FAIL("give one goal: --goal-from, --goal-frame, or --point with --target");
    return options_check((const Option[]){PLAN_OPTIONS(&params), {0}});
}

int depth_check(psi_depth_params params)
{
    TRY(options_check((const Option[]){DEPTH_OPTIONS(&params), {0}}));
    bool draws = depth_draws_views(&params) || sampling_draws_flow(&params.sampling);
    return draws ? 0 : sampling_check_unused(&params.sampling);
}

int edit_check(psi_edit_params params)
{
    int object_edits = (params.move || params.turn) + params.remove + !!params.motions_from;
    bool camera_stated = params.camera_move || params.camera_turn;
    bool chosen = params.segments_from || params.object_count;
    if (!object_edits && !camera_stated && !params.camera_from)
        return FAIL("no edit; give --move, --turn, --remove, --camera-move or the like");
    if (object_edits > 1)
        return FAIL("give only one of --remove, --motions-from, and --move or --turn");
    if (params.camera_from && camera_stated)
        return FAIL("--camera-from does not go with --camera-move or --camera-turn");
    if (params.at_points && chosen)
        return FAIL("points find their own masks, so --segments-from and --object have no use");
    if (!object_edits && (params.at_points || chosen))
        return FAIL("an object is named, but only the camera is to move");
    return options_check((const Option[]){EDIT_OPTIONS(&params), {0}});
}

int jenga_check(psi_jenga_params params)
{
    return options_check((const Option[]){JENGA_OPTIONS(&params), {0}});
}
