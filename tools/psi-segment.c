#include "lib/api/params.h"
#include "tools/common/tracking.h"

static ModelOptions model_options;
static PointOptions points;
static Tuples boxes;
static psi_follow_params params;
static bool motion, follow;

static const Option OPTIONS[] = {
    POINT_OPTIONS(&points, "X,Y[,FRAME]", 3),
    {"box", OPTION_NUMBERS, &boxes, "X,Y,W,H[,FRAME]", NULL,
     "a box about an object: its top left corner, width and height; repeatable", 4, 5},
    {"follow", OPTION_FLAG, &follow, .help = "carry the masks through the whole clip"},
    {"segments-from", OPTION_TEXT, (void *)&params.source, "FIELD", NULL,
     "with --follow, take the masks from this field"},
    {"frame", OPTION_INT, &params.frame, "N", "0", "the frame that those masks are of", 0,
     INT32_MAX},
    {"motion", OPTION_FLAG, &motion, .help = "poke nothing, and only map what is likely to move"},
    SEGMENT_OPTIONS(&params.segment),
    MODEL_OPTIONS_WITH_JOBS(&model_options),
    {0},
};

static int check(Run *run)
{
    (void)run;
    bool pointed = points_given(&points);
    if (pointed + !!boxes.count + !!params.source + motion > 1 || (motion && follow))
        return FAIL(
            "give only one of points, --box, --segments-from and --motion, which is of one frame");
    if (!follow && (params.source || params.frame))
        return FAIL("--segments-from and --frame need --follow");
    TRY(segment_check(params.segment, pointed));
    return pointed ? points_check(&points) : 0;
}

static int begin(Run *run)
{
    psi_follow_params own = params;
    own.source = points_given(&points) ? "points" : boxes.count ? "boxes" : own.source;
    if (follow)
        TRY(tracking_begin(psi_tracker_open_masks(run->model, &own, model_options.seed)));
    return 0;
}

static int store_boxes(Record *record)
{
    enum { COLUMNS = 5 };
    float *rows = record_add_array(record, "boxes", F32, SHAPE((int)boxes.count, COLUMNS));
    NEED(rows);
    for (size_t i = 0; i < boxes.count * COLUMNS; i++)
        rows[i] = (float)boxes.items[i / COLUMNS].at[i % COLUMNS];
    return 0;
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

static int segment_first_frame(psi_model *model, Record *record)
{
    uint64_t seed = model_options.seed;
    if (motion)
        return psi_motion(model, seed, record);
    if (!points_given(&points))
        return (boxes.count ? psi_segment_boxes : psi_segment_all)(model, &params.segment, seed,
                                                                   record);
    TRY(psi_segment(model, &params.segment, seed, record));
    warn_of_fixed_points(record);
    return 0;
}

static int each(Run *run, Record *record)
{
    bool first = !record_continues_clip(record);
    if (first && points_given(&points))
        TRY(points_store(&points, record, follow));
    if (first && boxes.count)
        TRY(store_boxes(record));
    if (follow)
        return tracking_put(run, record);
    return first ? segment_first_frame(run->model, record) : 0;
}

static const Tool TOOL = {
    .name = "psi-segment",
    .summary = "Find objects as what moves together when poked, and follow them through a clip.",
    .options = OPTIONS,
    .check = check,
    .begin = begin,
    .each = each,
    .end = tracking_end,
    .release = tracking_release,
};

int main(int argc, char **argv)
{
    params = psi_follow_defaults();
    return model_tool_main(&TOOL, &model_options, argc, argv);
}
