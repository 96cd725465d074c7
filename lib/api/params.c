#include "lib/api/params.h"

#include "lib/probe/depth/depth.h"
#include "lib/probe/segment/segment.h"

static int sampling_check_unused(const psi_sampling *sampling)
{
    psi_sampling usual = psi_sampling_defaults();
    if (sampling->temperature == usual.temperature && sampling->top_p == usual.top_p &&
        sampling->top_k == usual.top_k)
        return 0;
    return FAIL("--temperature, --top-k and --top-p would change nothing, since the expected flow "
                "is read and none is drawn; add --sequential or --parallel");
}

int sample_check(psi_sample_params params)
{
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
