// How well motion probability tells objects from the background: the area under the ROC curve.
#include "lib/metric/cells.h"
#include "lib/metric/metric.h"
#include "lib/stream/stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { AUC };
// All clips together are ranked by a histogram, so that memory does not grow with them. Its bins
// are the floats from 0 to 1 without their last bits, which leaves four decimal digits.
enum { DROPPED_BITS = 10, BITS_OF_ONE = 0x3f800000, BINS = (BITS_OF_ONE >> DROPPED_BITS) + 1 };

// A pixel has moved if its flow is longer than this share of the picture's longer side. That is
// half a pixel of the shipped models, from where they count a flow as motion.
static const float MOVED_SHARE = 1.0F / 256;

typedef struct {
    float motion;
    bool object;
} Sample;

typedef struct {
    double counts[2]; // of the background, and of objects
} Tie;

// Counts the pairs in which the object moves more, from groups of equal motion in rising order.
typedef struct {
    Tie seen;
    double wins;
} Ranking;

static void ranking_add(Ranking *ranking, Tie tie)
{
    ranking->wins += tie.counts[true] * (ranking->seen.counts[false] + tie.counts[false] / 2);
    ranking->seen.counts[false] += tie.counts[false];
    ranking->seen.counts[true] += tie.counts[true];
}

static Mean ranking_area(Ranking ranking)
{
    return (Mean){ranking.wins, ranking.seen.counts[false] * ranking.seen.counts[true]};
}

static size_t bin_of(float motion)
{
    float inside = motion > 0 ? fminf(motion, 1) : 0;
    uint32_t bits = 0;
    memcpy(&bits, &inside, sizeof bits);
    return bits >> DROPPED_BITS;
}

static int compare_samples(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    return (a->motion > b->motion) - (a->motion < b->motion);
}

static int add_ranks(ScoreSums *sums, Arena *arena, Picture motion, Picture truth)
{
    Sample *samples = ARENA_NEW(arena, Sample, picture_pixels(truth));
    NEED(samples);
    if (!sums->histogram && !(sums->histogram = calloc(BINS, sizeof(Tie))))
        return FAIL("out of memory");
    const float *found = motion.data, *real = truth.data;
    size_t count = 0;
    for (size_t i = 0; i < picture_pixels(truth); i++)
        if (!isnan(real[i]))
            samples[count++] = (Sample){isnan(found[i]) ? 0 : found[i], real[i] > 0.5f};
    qsort(samples, count, sizeof *samples, compare_samples);
    Ranking ranking = {0};
    Tie tie = {0};
    for (size_t i = 0; i < count; i++) {
        ((Tie *)sums->histogram)[bin_of(samples[i].motion)].counts[samples[i].object]++;
        tie.counts[samples[i].object]++;
        if (i + 1 == count || samples[i + 1].motion != samples[i].motion) {
            ranking_add(&ranking, tie);
            tie = (Tie){0};
        }
    }
    sums->scores[AUC] = ranking_area(ranking);
    return 0;
}

static int add_truth_of_masks(Record *record)
{
    const Array *masks = record_array(record, "truth.segments", U8, SHAPE(ANY, ANY, ANY));
    NEED(masks);
    float *objects = record_add_array(record, "truth.motion", F32, 2, masks->shape + 1);
    NEED(objects);
    size_t pixels = (size_t)masks->shape[1] * masks->shape[2];
    for (size_t i = 0; i < masks->count; i++)
        if (((const uint8_t *)masks->data)[i])
            objects[i % pixels] = 1;
    return 0;
}

static int add_truth_of_flow(Record *record)
{
    const Array *flow = record_array(record, "truth.flow", F32, SHAPE(ANY, ANY, ANY, 2));
    NEED(flow);
    if (!flow->count)
        return 0;
    Picture first = picture_of(flow, 0);
    float *moved = record_add_array(record, "truth.motion", F32, 2, flow->shape + 1);
    NEED(moved);
    float least = MOVED_SHARE * fmaxf(first.width, first.height);
    for (size_t i = 0; i < picture_pixels(first); i++) {
        float length = point_distance(((const Point *)first.data)[i], (Point){0, 0});
        moved[i] = isfinite(length) ? (float)(length > least) : NAN;
    }
    return 0;
}

// Returns 0 if the record has nothing to make it from.
static int find_truth(Record *record, Picture *truth)
{
    if (!record_find(record, "truth.motion") && record_find(record, "truth.segments"))
        TRY(add_truth_of_masks(record));
    if (!record_find(record, "truth.motion") && record_find(record, "truth.flow"))
        TRY(add_truth_of_flow(record));
    if (!record_find(record, "truth.motion"))
        return 0;
    const Array *array = record_array(record, "truth.motion", F32, SHAPE(ANY, ANY));
    NEED(array);
    *truth = (Picture){array->data, F32, array->shape[0], array->shape[1], 1};
    return 1;
}

static int stretch(Picture picture, float *out, int height, int width)
{
    View view = {{(float)width / (float)picture.width, (float)height / (float)picture.height}};
    return resample(picture, view, out, height, width);
}

int motion_read_prior(char *path, float *prior)
{
    SCOPED(losses_free) Losses losses = {0};
    SCOPED(reader_close) Reader *reader = reader_open(1, &path, &losses);
    SCOPED(record_clear) Record record = EMPTY_RECORD;
    SCRATCH(arena);
    Mean *means = ARENA_NEW(&arena, Mean, PRIOR_CELLS);
    NEED(reader && means);
    int got = 0, clips = 0;
    while ((got = reader_next(reader, &record)) > 0) {
        Picture truth;
        int found = find_truth(&record, &truth);
        TRY(found);
        if (!found || !picture_pixels(truth))
            continue;
        TRY(stretch(truth, prior, PRIOR_SIDE, PRIOR_SIDE));
        for (int i = 0; i < PRIOR_CELLS; i++)
            if (!isnan(prior[i]))
                mean_add(&means[i], prior[i]);
        clips++;
    }
    TRY(got);
    TRY(losses_check(&losses));
    for (int i = 0; i < PRIOR_CELLS; i++)
        prior[i] = (float)mean_value(means[i]);
    return clips ? 0 : FAIL("%s: no clip has %s", path, MOTION_METRIC.truth);
}

static int add_motion(ScoreSums *sums, Record *record)
{
    Picture real;
    int known = find_truth(record, &real);
    if (known <= 0)
        return known;
    if (sums->settings->prior) {
        float *fixed = record_add_array(record, "motion", F32, SHAPE(real.height, real.width));
        NEED(fixed);
        TRY(stretch((Picture){sums->settings->prior, F32, PRIOR_SIDE, PRIOR_SIDE, 1}, fixed,
                    real.height, real.width));
    }
    const Array *motion = record_array(record, "motion", F32, SHAPE(real.height, real.width));
    NEED(motion);
    SCRATCH(arena);
    Picture found = real;
    found.data = motion->data;
    TRY(cells_average(&arena, sums->settings->cells, &real));
    TRY(cells_average(&arena, sums->settings->cells, &found));
    return add_ranks(sums, &arena, found, real);
}

static double pooled_area(const ScoreSums *sums, int index)
{
    (void)index;
    Ranking ranking = {0};
    for (size_t bin = 0; sums->histogram && bin < BINS; bin++)
        ranking_add(&ranking, ((const Tie *)sums->histogram)[bin]);
    return mean_value(ranking_area(ranking));
}

const Metric MOTION_METRIC = {
    .name = "motion",
    .scores = {"auc"},
    .truth = "truth.motion, truth.segments or truth.flow",
    .options = " cells prior ",
    .add = add_motion,
    .pooled_names = {"pooled_auc"},
    .pooled = pooled_area,
};
