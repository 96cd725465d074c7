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

static void warn_of_fixed_points(const Record *record)
{
    const Array *confidences = &record_find(record, "segments.confidence")->array;
    const Point *at = record_find(record, "points")->array.data;
    size_t count = 0, first = 0;
    for (size_t i = 0; i < confidences->count; i++)
        if (array_at(confidences, i) == 0 && !count++)
            first = i;
    if (count == 1)
        tool_warn("record '%s': nothing at %g,%g is likely to move, so its mask is empty",
                  record_key(record), at[first].x, at[first].y);
    else if (count)
        tool_warn(
            "record '%s': nothing is likely to move at %zu of the points, so their masks are empty",
            record_key(record), count);
}

static int each(Run *run, Record *record)
{
    if (motion)
        return psi_motion(run->model, model_options.seed, record);
    if (!points_given(&points))
        return psi_segment_all(run->model, &params, model_options.seed, record);
    TRY(points_store(&points, record, false));
    TRY(psi_segment(run->model, &params, model_options.seed, record));
    warn_of_fixed_points(record);
    return 0;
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
