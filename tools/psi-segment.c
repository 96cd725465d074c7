#include "lib/api/params.h"
#include "tools/common/model_tool.h"

static ModelOptions model_options;
static PointOptions points;
static psi_segment_params params;
static bool motion;

static const Option OPTIONS[] = {
    POINT_OPTIONS(&points, "X,Y", 2),
    {"motion", OPTION_FLAG, &motion, .help = "poke nothing, and only map what is likely to move"},
    SEGMENT_OPTIONS(&params),
    MODEL_OPTIONS_WITH_JOBS(&model_options),
    {0},
};

static int check(Run *run)
{
    (void)run;
    if (motion && points_given(&points))
        return FAIL("--motion takes no points");
    TRY(segment_check(params, points_given(&points)));
    return points_given(&points) ? points_check(&points) : 0;
}

static int each(Run *run, Record *record)
{
    if (motion)
        return psi_motion(run->model, model_options.seed, record);
    if (!points_given(&points))
        return psi_segment_all(run->model, &params, model_options.seed, record);
    TRY(points_store(&points, record, false));
    return psi_segment(run->model, &params, model_options.seed, record);
}

static const Tool TOOL = {
    .name = "psi-segment",
    .summary = "Find the object at each point, or every object, as what moves together when poked.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .each = each,
};

int main(int argc, char **argv)
{
    params = psi_segment_defaults();
    return model_tool_main(&TOOL, &model_options, argc, argv);
}
