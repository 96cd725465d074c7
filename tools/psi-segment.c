#include "lib/cli/model_options.h"
#include "lib/probe/segment.h"

static ModelOptions model_options;
static PointOptions points;
static SegmentSettings settings;

static const Option OPTIONS[] = {
    POINT_OPTIONS(&points, "X,Y", 2),
    STAR_OPTIONS(&settings.star, "4"),
    {"zooms", OPTION_INT, &settings.zooms, "N", "2",
     "how often to zoom in on the segment and poke again", 0, 16},
    {"margin", OPTION_FLOAT, &settings.margin, "FACTOR", "1.3",
     "the side of a zoomed view, over that of the segment", 1, 8},
    {"spread", OPTION_FLOAT, &settings.spread, "SHARE", "0.35",
     "how far from the point zoomed pokes land, over the segment's radius", 0, 1},
    {"coarse", OPTION_FLAG, &settings.coarse,
     .help = "do not fit the outlines to the picture's edges"},
    MODEL_OPTIONS(&model_options),
    {0},
};

static Model model;
static Tokenizer tokenizer = {&model};
static Engine *engine;
static Prober prober;

static int check(Run *run)
{
    (void)run;
    return points_check(&points);
}

static int begin(Run *run)
{
    (void)run;
    TRY(model_start(&model, &model_options));
    NEED(engine = engine_open(&model));
    return prober_open(&prober, engine, &tokenizer);
}

static int each(Run *run, Record *record)
{
    (void)run;
    Query *queries = NULL;
    int count = points_take(&points, record, false, &record->arena, &queries);
    TRY(count);
    Picture picture = picture_of(record_frames(record), 0);
    uint8_t *masks =
        record_add_array(record, "segments", U8, SHAPE(count, picture.height, picture.width));
    NEED(masks);
    return segment_points(&prober, &settings, model_options.seed, picture, queries, count, masks);
}

static void release(void)
{
    engine_close(&engine);
    tokenizer_close(&tokenizer);
    model_close(&model);
}

static const Tool TOOL = {
    .name = "psi-segment",
    .summary = "Find the object at each point, as what moves when it is poked.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .begin = begin,
    .each = each,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
