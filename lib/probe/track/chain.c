// A frame takes three rounds of searches: for the points and supporters that had a match in the
// frame before; for new supporters of the points that are still unplaced; and for unmatched points.
#include "lib/probe/track/chain.h"

#include "lib/probe/progress.h"
#include "lib/probe/track/cut.h"
#include "lib/probe/track/search.h"
#include "lib/probe/track/supporter.h"

#include <string.h>

enum { NEVER = -2 };                   // an age that no frame follows
static const float COST_UPDATE = 0.3F; // the newest match's share in a target's mean cost
// Matches on a rigid surface cost up to RIGID_COST, from noise and resampling. What a target's cost
// has over that is real change, which adds up from frame to frame. Past MOST_STALENESS it is lost.
static const float RIGID_COST = 0.15F;
static const float MOST_STALENESS = 0.35F;

struct Track {
    enum { WAITING, FOLLOWED, CUT_OFF, GONE } state; // GONE: it has left the picture for good
    TrackPoint now;
    Point before; // its place in the frame before
    TrackTarget own, supporter;
    int known_age;   // the age at its own or its supporter's last match
    int shot_end;    // while it is CUT_OFF: the age of the last frame before the cut
    float staleness; // how much its appearance should have changed since its last match
};

void chain_free(Chain *chain)
{
    for (int i = 0; chain->tracks && i < chain->count; i++) {
        keyframe_free(&chain->tracks[i].own.keyframe);
        keyframe_free(&chain->tracks[i].supporter.keyframe);
    }
    arena_free(&chain->arena);
    chain->tracks = NULL;
}

const TrackPoint *chain_point(const Chain *chain, int point)
{
    return chain->tracks[point].state == WAITING ? NULL : &chain->tracks[point].now;
}

static Picture *recent_frame(const Chain *chain, int age)
{
    return &chain->recent[age % (chain->context->settings->patience + 1)];
}

static ZoomPyramid pyramid_on(const Chain *chain, Picture picture)
{
    const TrackContext *context = chain->context;
    return (ZoomPyramid){context->tracing, context->settings,
                         random_branch(random_for(context->seed, "kltrace"), chain->frame),
                         picture};
}

// Copies the frame, and starts the tracks whose query frame it is.
static int keep_frame(Chain *chain, Picture picture)
{
    Picture *kept = recent_frame(chain, chain->age);
    size_t bytes = (size_t)picture.height * picture.width * picture.channels;
    void *copy = kept->data ? (void *)kept->data : arena_alloc(&chain->arena, bytes, 1);
    NEED(copy);
    picture.data = memcpy(copy, picture.data, bytes);
    *kept = picture;
    ZoomPyramid pyramid = pyramid_on(chain, picture);
    for (int i = 0; i < chain->count; i++) {
        if (chain->queries[i].frame != chain->frame)
            continue;
        Point at = chain->queries[i].at;
        chain->tracks[i] =
            (Track){FOLLOWED, {at, true, NAN}, .supporter.age = NEVER, .known_age = chain->age};
        TRY(target_start(&chain->tracks[i].own, &pyramid, at, chain->age));
    }
    return 0;
}

int chain_start(Chain *chain, Picture picture)
{
    NEED(chain->tracks = ARENA_NEW(&chain->arena, Track, chain->count));
    NEED(chain->recent = ARENA_NEW(&chain->arena, Picture, chain->context->settings->patience + 1));
    return keep_frame(chain, picture);
}

// The step into one frame.
typedef struct {
    const Chain *chain;
    const psi_track_params *settings;
    int age;
    ZoomPyramid pyramid;
    Picture before;
    bool cut; // the two frames are unrelated
    TargetSearch *searches;
    Track **owners;
} ChainStep;

// Fills in a track's search for one round and returns 1, or returns 0 if it needs none.
typedef int (*SearchPlanner)(const ChainStep *step, Track *track, TargetSearch *search);

static int plan_next_step(const ChainStep *step, const TrackTarget *target, TargetSearch *search)
{
    *search = (TargetSearch){target, step->before, target->has_velocity,
                             point_plus(target->at, target->velocity)};
    return target->age == step->age - 1;
}

static int plan_matched(const ChainStep *step, Track *track, TargetSearch *search)
{
    track->before = track->now.at;
    track->now = (TrackPoint){point_plus(track->before, track->own.velocity)};
    return plan_next_step(step, &track->own, search) ||
           plan_next_step(step, &track->supporter, search);
}

static int plan_supporter(const ChainStep *step, Track *track, TargetSearch *search)
{
    if (step->cut || track->known_age == step->age || !picture_holds(step->before, track->now.at))
        return 0;
    TrackTarget *supporter = &track->supporter;
    bool takes_over = supporter->age == step->age - 1 && track->own.age < supporter->age;
    Point place = {0};
    Picture pictures[] = {step->before, step->pyramid.second};
    int chosen =
        supporter_choose(pictures, &track->own, takes_over ? supporter->at : track->before, &place);
    if (chosen <= 0)
        return chosen;
    ZoomPyramid earlier = pyramid_on(step->chain, step->before);
    TRY(target_start(supporter, &earlier, place, step->age - 1));
    supporter->has_velocity = track->own.has_velocity;
    supporter->velocity = track->own.velocity;
    return plan_next_step(step, supporter, search);
}

static int plan_unmatched(const ChainStep *step, Track *track, TargetSearch *search)
{
    int gap = step->age - track->own.age;
    *search = (TargetSearch){&track->own, .has_prediction = true, .prediction = track->now.at};
    if (gap > 1 && gap <= step->settings->patience + 1)
        search->seen_in = *recent_frame(step->chain, track->own.age);
    // A point that failed in the first round is tried again only if a supporter gave a new place.
    return gap > 1 || (gap == 1 && track->supporter.age == step->age);
}

static int take_result(const ChainStep *step, Track *track, const TargetSearch *search)
{
    bool own = search->target == &track->own;
    TrackTarget *target = own ? &track->own : &track->supporter;
    Point to = search->best.to;
    if (own) {
        Point at = search->found || !search->has_prediction ? to : search->prediction;
        track->now = (TrackPoint){at, search->found, search->best.response};
    }
    if (!search->found)
        return 0;
    if (target->age == step->age - 1) {
        target->velocity = point_minus(to, target->at);
        target->has_velocity = track->own.has_velocity = true;
    }
    if (own) {
        track->staleness = 0;
    } else {
        track->own.velocity = target->velocity;
        track->now.at = point_plus(track->before, target->velocity);
    }
    track->known_age = step->age;
    target->mean_cost +=
        (target->mean_cost > 0 ? COST_UPDATE : 1) * (search->cost - target->mean_cost);
    return target_move(target, &step->pyramid, to, step->age);
}

static int run_round(const ChainStep *step, SearchPlanner plan)
{
    int count = 0;
    for (Track *track = step->chain->tracks; track < step->chain->tracks + step->chain->count;
         track++) {
        int planned = track->state == FOLLOWED ? plan(step, track, &step->searches[count]) : 0;
        TRY(planned);
        step->owners[count] = track;
        count += planned;
    }
    TRY(search_targets(&step->pyramid, step->settings->threshold, step->searches, count));
    for (int i = 0; i < count; i++)
        TRY(take_result(step, step->owners[i], &step->searches[i]));
    return 0;
}

// A point without a match is either covered or lost. A rigid surface keeps its appearance, so there
// the failure means that the point is covered, however long it lasts. On a surface that bends or
// blurs the template goes stale, and after a few frames would not match even in plain view.
static void update_staleness(const ChainStep *step, Track *track)
{
    // One steady target shows that the surface is rigid. A point that fails at its very first step
    // has no cost of its own, and takes its supporter's from the next frame on.
    float cost = track->own.mean_cost;
    if (track->supporter.age == step->age && (cost || step->age - track->own.age > 1))
        cost = fminf(cost ? cost : INFINITY, track->supporter.mean_cost);
    track->staleness += fmaxf(cost - RIGID_COST, 0);
}

// Most points in the picture are in view, so one without a match is hidden only on evidence: the
// colour that it had through its matches is gone from its predicted place. The staler its template,
// the greater a change that takes, and once it is lost none will do.
static int seems_visible(const Track *track, Picture picture)
{
    Template there;
    TRY(template_sample(&there, picture, track->now.at, template_side(picture)));
    float trust = 1 - track->staleness / MOST_STALENESS;
    bool has_history = track->own.mean_cost || track->staleness; // its own, or its supporter's
    return trust < 0 ||
           (has_history && trust * template_colour_error(&there, track->own.colour) < COLOUR_NOISE);
}

static int review_unmatched(const ChainStep *step, Track *track)
{
    bool inside = picture_holds(step->pyramid.second, track->now.at);
    update_staleness(step, track);
    int visible = inside ? seems_visible(track, step->pyramid.second) : 0;
    TRY(visible);
    track->now.visible = visible;
    if (!inside && step->age - track->own.age > step->settings->patience)
        track->state = GONE;
    return 0;
}

// A cut suspends a track, and one that returns to its shot, as after a flash, resumes it. The last
// frame of that shot must still be among the recent ones.
static int cross_cut(const ChainStep *step, Track *track)
{
    if (track->state == FOLLOWED) {
        track->state = CUT_OFF;
        track->shot_end = step->age - 1;
    } else if (track->state == CUT_OFF &&
               step->age - track->shot_end <= step->settings->patience + 1) {
        int unrelated =
            frames_unrelated(*recent_frame(step->chain, track->shot_end), step->pyramid.second);
        TRY(unrelated);
        track->state = unrelated ? CUT_OFF : FOLLOWED;
    }
    return 0;
}

// Every level of zoom from the frame before, and no pixel compared.
static int follow_plainly(const ChainStep *step)
{
    const Chain *chain = step->chain;
    SCRATCH(arena);
    Trace *traces = ARENA_NEW(&arena, Trace, chain->count);
    NEED(traces);
    int count = 0;
    for (Track *track = chain->tracks; track < chain->tracks + chain->count; track++) {
        if (track->state != FOLLOWED || !picture_holds(step->before, track->now.at)) {
            track->now = (TrackPoint){track->now.at};
            continue;
        }
        step->owners[count] = track;
        traces[count++] = (Trace){step->before, track->now.at, track->now.at};
    }
    TRY(trace_points(&step->pyramid, 0, step->settings->zooms, traces, count));
    for (int i = 0; i < count; i++) {
        bool seen = picture_holds(step->before, traces[i].to) &&
                    traces[i].response >= step->settings->threshold;
        step->owners[i]->now = (TrackPoint){traces[i].to, seen, traces[i].response};
    }
    return 0;
}

int chain_advance(Chain *chain, Picture picture)
{
    Picture before = *recent_frame(chain, chain->age++);
    chain->frame += chain->step;
    progress_report(chain->context->progress, chain->frame);
    SCRATCH(arena);
    ChainStep step = {chain, chain->context->settings, chain->age, pyramid_on(chain, picture),
                      before};
    NEED(step.searches = ARENA_NEW(&arena, TargetSearch, chain->count));
    NEED(step.owners = arena_alloc(&arena, chain->count, sizeof(void *)));
    if (step.settings->plain)
        return follow_plainly(&step) < 0 ? -1 : keep_frame(chain, picture);
    int cut = frames_unrelated(before, picture);
    TRY(cut);
    step.cut = cut;
    for (int i = 0; cut && i < chain->count; i++)
        TRY(cross_cut(&step, &chain->tracks[i]));
    TRY(run_round(&step, plan_matched));
    TRY(run_round(&step, plan_supporter));
    TRY(run_round(&step, plan_unmatched));
    for (Track *track = chain->tracks; track < chain->tracks + chain->count; track++)
        if (track->state != FOLLOWED)
            track->now = (TrackPoint){track->now.at};
        else if (!track->now.visible)
            TRY(review_unmatched(&step, track));
    return keep_frame(chain, picture);
}
