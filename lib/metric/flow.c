// Endpoint error of dense or sparse flow.
#include "lib/metric/cells.h"
#include "lib/metric/metric.h"

#include <math.h>

enum { EPE, MEDIAN, OVER_1PX, OUTLIERS, COVERAGE };
enum { POOLED_EPE, POOLED_OUTLIERS };

// KITTI's outliers are wrong by more than both of these.
static const float OUTLIER_PIXELS = 3, OUTLIER_SHARE = 0.05f;

static bool is_known(Point vector)
{
    return isfinite(vector.x) && isfinite(vector.y);
}

// Copies both flows with NaN wherever either is left out, so that cells average the same pixels.
static int keep_scored(ScoreSums *sums, Arena *arena, const uint8_t *wanted, Picture *flow,
                       Picture *truth)
{
    size_t pixels = picture_pixels(*truth);
    const Point *found = flow->data, *real = truth->data;
    Point *kept = ARENA_NEW(arena, Point, 2 * pixels);
    NEED(kept);
    for (size_t i = 0; i < pixels; i++) {
        bool asked = is_known(real[i]) && wanted[i];
        bool scored = asked && is_known(found[i]);
        if (asked)
            mean_add(&sums->scores[COVERAGE], scored);
        kept[i] = scored ? found[i] : (Point){NAN, NAN};
        kept[pixels + i] = scored ? real[i] : (Point){NAN, NAN};
    }
    flow->data = kept;
    truth->data = kept + pixels;
    return 0;
}

static int add_pair(ScoreSums *sums, Picture flow, Picture truth, const uint8_t *wanted)
{
    SCRATCH(arena);
    TRY(keep_scored(sums, &arena, wanted, &flow, &truth));
    TRY(cells_average(&arena, sums->settings->cells, &flow));
    TRY(cells_average(&arena, sums->settings->cells, &truth));
    float *errors = ARENA_NEW(&arena, float, picture_pixels(truth));
    NEED(errors);
    const Point *found = flow.data, *real = truth.data;
    size_t count = 0;
    for (size_t i = 0; i < picture_pixels(truth); i++) {
        if (!is_known(real[i]))
            continue;
        float error = errors[count++] = point_distance(found[i], real[i]);
        bool outlier =
            error > OUTLIER_PIXELS && error > OUTLIER_SHARE * hypotf(real[i].x, real[i].y);
        mean_add(&sums->scores[EPE], error);
        mean_add(&sums->scores[OVER_1PX], error > 1);
        mean_add(&sums->scores[OUTLIERS], outlier);
        mean_add(&sums->pooled[POOLED_EPE], error);
        mean_add(&sums->pooled[POOLED_OUTLIERS], outlier);
    }
    if (count)
        mean_add(&sums->scores[MEDIAN], median_of(errors, count));
    return 0;
}

// Those of a pair's pixels that the settings ask for.
static const uint8_t *choose_pixels(Arena *arena, const Array *unoccluded, const Array *other,
                                    int t, size_t pixels)
{
    uint8_t *wanted = ARENA_NEW(arena, uint8_t, pixels);
    for (size_t i = 0, at = t * pixels; wanted && i < pixels; i++, at++)
        wanted[i] = (!unoccluded || ((const uint8_t *)unoccluded->data)[at]) &&
                    (!other || is_known(((const Point *)other->data)[at]));
    return wanted;
}

static int add_flow(ScoreSums *sums, Record *record)
{
    if (!record_find(record, "truth.flow"))
        return 0;
    const Array *truth = record_array(record, "truth.flow", F32, SHAPE(ANY, ANY, ANY, 2));
    NEED(truth);
    if (sums->settings->baseline == BASELINE_ZERO)
        NEED(record_add_array(record, "flow", F32, 4, truth->shape));
    const Array *flow = record_array(record, "flow", F32, 4, truth->shape), *unoccluded = NULL;
    NEED(flow);
    if (sums->settings->unoccluded)
        NEED(unoccluded = record_array(record, "truth.unoccluded", U8, 3, truth->shape));
    const Array *other = NULL;
    if (sums->settings->where)
        NEED(other = record_array(record, sums->settings->where, F32, 4, truth->shape));
    for (int t = 0; truth->count && t < truth->shape[0]; t++) {
        Picture real = picture_of(truth, t);
        SCRATCH(arena);
        const uint8_t *wanted = choose_pixels(&arena, unoccluded, other, t, picture_pixels(real));
        NEED(wanted);
        TRY(add_pair(sums, picture_of(flow, t), real, wanted));
    }
    return 0;
}

static double pooled_mean(const ScoreSums *sums, int index)
{
    return mean_value(sums->pooled[index]);
}

const Metric FLOW_METRIC = {
    .name = "flow",
    .scores = {"epe", "median", "over_1px", "outliers", "coverage"},
    .truth = "truth.flow",
    .options = " cells unoccluded where ",
    .baselines = 1 << BASELINE_ZERO,
    .all_parts = true,
    .add = add_flow,
    .pooled_names = {"pooled_epe", "pooled_outliers"},
    .pooled = pooled_mean,
};
