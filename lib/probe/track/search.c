#include "lib/probe/track/search.h"

#include <float.h>

// A candidate's mismatch is the mean over templates of these multiples of the smallest side. The
// wider ones tell the target's own surface from the edge of something that passes in front of it.
static const float WIDTHS[] = {1, 3, 6};
// For each template side between a candidate and the prediction, the share by which its cost counts
// for more.
static const float DEVIATION_FACTOR = 0.35F;
static const float SURE_COST = 0.5F; // a candidate under this needs no search of the whole picture
// The last zoom is the most exact, so its candidate stands unless its mismatch is this much worse.
static const float LAST_FACTOR = 1.05F;
static const float LAST_MARGIN = 0.002F;

// Cost is template_change times (TYPICAL_NATS / response) ^ RESPONSE_POWER. Neither the change nor
// the KL response alone tells a covered target from one that is blurred or bending.
static const float TYPICAL_NATS = 2;
static const float RESPONSE_POWER = 0.4F;
// The highest cost of a match is FIRST_LIMIT, and then a bounded multiple of the target's mean.
static const float FIRST_LIMIT = 0.9F;
static const float MEAN_FACTOR = 2.5F;
static const float LEAST_LIMIT = 0.6F;
static const float MOST_LIMIT = 1.4F;

// Traces that run together, and the search that each belongs to.
typedef struct {
    const ZoomPyramid *pyramid;
    TargetSearch *searches, *end;
    Trace *traces;
    TargetSearch **owners;
    int queued;
} SearchBatch;

static Trace from_frame(const TargetSearch *search, Point to)
{
    return (Trace){search->seen_in, search->target->at, to};
}

static Trace from_keyframe(const TargetSearch *search, Point to)
{
    return (Trace){search->target->keyframe.picture, search->target->keyframe.at, to};
}

static Trace from_either(const TargetSearch *search, Point to)
{
    return search->seen_in.data ? from_frame(search, to) : from_keyframe(search, to);
}

static void queue(SearchBatch *batch, TargetSearch *search, Trace trace)
{
    batch->owners[batch->queued] = search;
    batch->traces[batch->queued++] = trace;
}

static float deviation(const TargetSearch *search, Picture picture, Point to)
{
    return search->has_prediction ? point_distance(search->prediction, to) / template_side(picture)
                                  : 0;
}

// Samples the target's template at its last match, and one at the candidate `to`.
static int sample_pair(Template *pair, const TargetSearch *search, Picture picture, Point to,
                       float width)
{
    Trace trace = from_either(search, to);
    TRY(template_sample(&pair[0], trace.first, trace.from, width * template_side(picture)));
    return template_sample(&pair[1], picture, to, width * template_side(picture));
}

static int measure_mismatch(const TargetSearch *search, Picture picture, Point to, float *mismatch)
{
    int widths = search->seen_in.data ? COUNT_OF(WIDTHS) : 1; // a keyframe is too small
    *mismatch = 0;
    for (int i = 0; i < widths; i++) {
        Template pair[2];
        TRY(sample_pair(pair, search, picture, to, WIDTHS[i]));
        *mismatch += template_mismatch(&pair[0], &pair[1], search->target->colour) / widths;
    }
    return 0;
}

static float cost_limit(const TrackTarget *target)
{
    float limit = fminf(fmaxf(MEAN_FACTOR * target->mean_cost, LEAST_LIMIT), MOST_LIMIT);
    return target->mean_cost > 0 ? limit : FIRST_LIMIT;
}

static int check_match(TargetSearch *search, const ZoomPyramid *pyramid, int level)
{
    Template pair[2];
    Point to = search->best.to;
    TRY(sample_pair(pair, search, pyramid->second, to, 1));
    search->cost = template_change(&pair[0], &pair[1]);
    if (!trace_method(pyramid, level)->stand_in) // a stand-in's response is not in nats
        search->cost *= powf(TYPICAL_NATS / (search->best.response + FLT_EPSILON), RESPONSE_POWER);
    float limit = cost_limit(search->target) /
                  (1 + DEVIATION_FACTOR * deviation(search, pyramid->second, to));
    search->found = picture_holds(pyramid->second, to) && search->cost < limit &&
                    template_colour_error(&pair[1], search->target->colour) < SAME_COLOUR;
    return 0;
}

// Runs the queue at one level, and keeps each candidate that is the best so far.
static int run_queue(SearchBatch *batch, int level, bool is_last)
{
    const ZoomPyramid *pyramid = batch->pyramid;
    TRY(trace_points(pyramid, level, level, batch->traces, batch->queued));
    for (int i = 0; i < batch->queued; i++) {
        TargetSearch *search = batch->owners[i];
        float mismatch = 0;
        TRY(measure_mismatch(search, pyramid->second, batch->traces[i].to, &mismatch));
        if (mismatch <
            (is_last ? LAST_FACTOR * search->mismatch + LAST_MARGIN : search->mismatch)) {
            search->best = batch->traces[i];
            search->mismatch = mismatch;
        } else if (is_last && pyramid->tracing.draft) { // a draft's response is not in nats
            search->best.response = batch->traces[i].response;
        } else {
            continue;
        }
        TRY(check_match(search, pyramid, level));
    }
    batch->queued = 0;
    return 0;
}

static int try_predictions(SearchBatch *batch)
{
    int near = trace_near_level(batch->pyramid);
    for (TargetSearch *search = batch->searches; search < batch->end; search++)
        if (!search->seen_in.data || (search->has_prediction && near > 0))
            queue(batch, search, from_either(search, search->prediction));
    return run_queue(batch, near, false);
}

static int try_whole_picture(SearchBatch *batch)
{
    const ZoomPyramid *pyramid = batch->pyramid;
    int near = trace_near_level(pyramid);
    for (TargetSearch *search = batch->searches; search < batch->end; search++)
        if (search->seen_in.data && (isinf(search->mismatch) || search->cost >= SURE_COST))
            queue(batch, search, from_frame(search, search->target->at));
    TRY(trace_points(pyramid, 0, near - 1, batch->traces, batch->queued));
    // A trace that has come within a patch of the prediction's candidate would only repeat it.
    float patch = trace_side(pyramid, near) / pyramid->tracing.config->grid;
    int count = batch->queued;
    batch->queued = 0;
    for (int i = 0; i < count; i++) {
        TargetSearch *search = batch->owners[i];
        if (isinf(search->mismatch) || point_distance(batch->traces[i].to, search->best.to) > patch)
            queue(batch, search, batch->traces[i]);
    }
    return run_queue(batch, near, false);
}

static int refine(SearchBatch *batch)
{
    int last = batch->pyramid->settings->zooms;
    bool shared = trace_shares(batch->pyramid, last); // targets share frames, but not keyframes
    for (TargetSearch *search = batch->searches; search < batch->end; search++)
        queue(batch, search, (shared ? from_either : from_keyframe)(search, search->best.to));
    return run_queue(batch, last, true);
}

int search_targets(const ZoomPyramid *pyramid, double threshold, TargetSearch *searches, int count)
{
    SCRATCH(arena);
    SearchBatch batch = {pyramid, searches, searches + count, ARENA_NEW(&arena, Trace, count),
                         arena_alloc(&arena, count, sizeof(void *))};
    NEED(batch.traces && batch.owners);
    for (int i = 0; i < count; i++)
        searches[i].mismatch = INFINITY;
    TRY(try_predictions(&batch));
    TRY(try_whole_picture(&batch));
    if (pyramid->settings->zooms)
        TRY(refine(&batch));
    for (int i = 0; i < count; i++)
        searches[i].found &= searches[i].best.response >= threshold;
    return 0;
}
