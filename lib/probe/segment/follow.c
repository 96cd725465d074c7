#include "lib/probe/segment/follow.h"

#include "lib/probe/progress.h"

#include <string.h>

psi_follow_params psi_follow_defaults(void)
{
    return (psi_follow_params){psi_segment_defaults()};
}

static size_t pixels_of(const Follower *follower)
{
    return (size_t)follower->sweep.height * follower->sweep.width;
}

static int read_masks(Follower *follower, Record *first, const char *field)
{
    Sweep *sweep = &follower->sweep;
    const Array *masks = record_array(first, field, U8, SHAPE(ANY, sweep->height, sweep->width));
    NEED(masks);
    uint8_t *given = ARENA_NEW(&sweep->arena, uint8_t, masks->count);
    NEED((follower->given = given) &&
         (follower->queries = ARENA_NEW(&sweep->arena, Query, masks->shape[0])));
    for (size_t i = 0; i < masks->count; i++)
        given[i] = ((const uint8_t *)masks->data)[i] != 0;
    for (int i = 0; i < masks->shape[0]; i++)
        follower->queries[i].frame = follower->settings->frame;
    return masks->shape[0];
}

static int read_objects(Follower *follower, Record *first)
{
    const psi_follow_params *settings = follower->settings;
    Arena *arena = &follower->sweep.arena;
    const char *from = settings->source ? settings->source : "segments";
    if (!strcmp(from, "points"))
        return points_take(&RECORD_POINTS, first, true, arena, &follower->queries);
    if (!strcmp(from, "boxes"))
        return boxes_read(first, true, arena, &follower->boxes, &follower->queries);
    if (!settings->source && !settings->frame && !record_find(first, from))
        TRY(segment_everything(&follower->prober, &settings->segment, follower->seed,
                               picture_of(record_frames(first), 0), first));
    return read_masks(follower, first, from);
}

static int begin(Sweep *sweep, Record *first)
{
    Follower *follower = (Follower *)sweep;
    int count = read_objects(follower, first);
    TRY(count);
    NEED(follower->propagations =
             ARENA_NEW(&sweep->arena, Propagation, (size_t)DIRECTIONS * count));
    NEED(follower->latest =
             arena_alloc(&sweep->arena, (size_t)DIRECTIONS * count, pixels_of(follower)));
    follower->count = count;
    return queries_latest(follower->queries, count);
}

static int prepare(Sweep *sweep, Record *part, int times, int frames)
{
    const Follower *follower = (Follower *)sweep;
    if (record_ends_clip(part) && sweep->latest >= frames)
        return FAIL("an object is in frame %d, but the clip's last frame is %d", sweep->latest,
                    frames - 1);
    NEED(record_add_array(part, "masks", U8,
                          SHAPE(follower->count, times, sweep->height, sweep->width)));
    return 0;
}

static int find_first_mask(const Follower *follower, int object, Picture picture, uint8_t *mask)
{
    const Prober *prober = &follower->prober;
    const psi_segment_params *settings = &follower->settings->segment;
    Segment segment = {follower->queries[object].at, mask};
    if (follower->given) {
        memcpy(mask, follower->given + object * pixels_of(follower), pixels_of(follower));
        return 0;
    }
    if (follower->boxes)
        return segment_box(prober, settings, follower->seed, picture, follower->boxes[object],
                           &segment);
    size_t mark = engine_mark(prober->engine);
    CachedView whole;
    TRY(segment_cache_whole(&whole, prober, follower->seed, picture));
    TRY(segment_refine(&whole, settings, NULL, &segment));
    engine_rewind(prober->engine, mark);
    return 0;
}

static int visit(Sweep *sweep, const SweepStep *step)
{
    Follower *follower = (Follower *)sweep;
    size_t pixels = pixels_of(follower);
    uint8_t *masks = record_find(step->part, "masks")->array.data;
    progress_report(follower->progress, step->frame);
    for (size_t i = 0; i < (size_t)follower->count; i++) {
        size_t own = (size_t)step->direction * follower->count + i;
        Propagation *propagation = &follower->propagations[own];
        uint8_t *mask = follower->latest + own * pixels;
        if (!step->seen && propagation->prober) {
            TRY(propagation_advance(propagation, step->picture, !follower->settings->segment.coarse,
                                    mask));
        } else if (!step->seen && step->frame == follower->queries[i].frame) {
            TRY(find_first_mask(follower, (int)i, step->picture, mask));
            TRY(propagation_start(propagation, &follower->prober, step->picture, mask));
        }
        if (propagation->prober)
            memcpy(masks + (i * step->times + step->time) * pixels, mask, pixels);
    }
    return 0;
}

static void end(Sweep *sweep)
{
    Follower *follower = (Follower *)sweep;
    for (int i = 0; i < DIRECTIONS * follower->count; i++)
        propagation_free(&follower->propagations[i]);
    follower->count = 0;
    follower->boxes = NULL;
    follower->given = NULL;
}

Follower follower_new(Prober prober, const psi_follow_params *settings, uint64_t seed,
                      psi_progress progress)
{
    static const SweepMethods METHODS = {begin, prepare, visit, end};
    return (Follower){{&METHODS}, prober, settings, seed, progress};
}
