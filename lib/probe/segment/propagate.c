#include "lib/probe/segment/propagate.h"

#include "lib/base/ridge.h"
#include "lib/image/mask.h"
#include "lib/probe/segment/score_map.h"
#include "lib/probe/segment/segment.h"

#include <float.h>
#include <string.h>
#include <sys/param.h>

enum { GRID = 32, PATCHES = GRID * GRID, SCORE_SIDE = 8 * GRID };
enum { FIRST_STEPS = 40, LATER_STEPS = 8 }; // of the regression
enum { REACH = 3 }; // patches: how far a part may be from where the object was expected

static const float MARGIN = 1.5F;        // a view's side over the object's
static const float LEAST_VIEW = 0.2F;    // of the picture's longer side, for small things move too
static const float SEARCH_GROWTH = 1.5F; // of a view that misses some or all of the object
static const float PENALTY = 0.3F;
static const float LATEST_WEIGHT = 0.5F; // beside the first frame's 1
static const float COVERED = 0.5F;

static size_t channels_of(const Propagation *propagation)
{
    return propagation->prober->features->modality->channels;
}

static View choose_view(const Propagation *propagation, Picture picture)
{
    float least = LEAST_VIEW * (float)MAX(picture.width, picture.height);
    Point size = point_times(propagation->size, MARGIN);
    return segment_view(picture, point_plus(propagation->middle, propagation->velocity),
                        (Point){fmaxf(size.x, least), fmaxf(size.y, least)}, GRID);
}

static View enlarged(View view, float factor)
{
    return view_then(view, (View){{factor, factor}});
}

// Features lose the first view's mean, which all patches share, and get a length of 1.
static int encode(Propagation *propagation, Picture picture, LabelledView *seen, Arena *arena)
{
    size_t channels = channels_of(propagation);
    *seen = (LabelledView){choose_view(propagation, picture),
                           ARENA_NEW(arena, float, PATCHES *channels),
                           ARENA_NEW(arena, float, PATCHES)};
    NEED(seen->features && seen->labels);
    TRY(dinov2_run(&propagation->prober->tokenizer->encoder, picture,
                   enlarged(seen->view, ENCODER_PATCH), GRID, GRID, seen->features));
    for (size_t i = 0; seen == &propagation->first && i < PATCHES * channels; i++)
        propagation->mean[i % channels] += seen->features[i] / PATCHES;
    for (size_t i = 0; i < PATCHES; i++) {
        float squares = FLT_MIN, *patch = seen->features + i * channels;
        for (size_t c = 0; c < channels; c++) {
            patch[c] -= propagation->mean[c];
            squares += patch[c] * patch[c];
        }
        for (size_t c = 0; c < channels; c++)
            patch[c] *= 1 / sqrtf(squares);
    }
    return 0;
}

// The targets of a later frame are its own labels, made surer. Its mask would not do: each pass
// through a threshold would wear thin parts away.
static int learn(Propagation *propagation, const LabelledView *seen, int steps)
{
    LabelledView *latest = &propagation->latest;
    size_t channels = channels_of(propagation);
    latest->view = seen->view;
    memcpy(latest->features, seen->features, PATCHES * channels * sizeof *seen->features);
    for (int i = 0; i < PATCHES; i++) {
        float label = fminf(fmaxf(seen->labels[i], 0), 1);
        latest->labels[i] = label * label * (3 - 2 * label);
    }
    RidgeRows sets[] = {{propagation->first.features, propagation->first.labels, PATCHES, 1},
                        {latest->features, latest->labels, PATCHES, LATEST_WEIGHT}};
    return ridge_fit(propagation->weights, channels, sets, 2, PENALTY, steps);
}

static void locate(Propagation *propagation, Picture mask)
{
    Outline outline = mask_measure(mask.data, mask.height, mask.width);
    Point middle = point_times(point_plus(outline.low, outline.high), 0.5F);
    bool moved = outline.area && !propagation->lost;
    propagation->velocity = point_times(point_minus(middle, propagation->middle), moved ? 0.5F : 0);
    propagation->lost = !outline.area;
    if (outline.area) {
        propagation->middle = middle;
        propagation->size = point_minus(outline.high, outline.low);
        return;
    }
    float most = (float)MAX(mask.width, mask.height);
    Point size = point_times(propagation->size, SEARCH_GROWTH);
    propagation->size = (Point){fminf(size.x + 1, most), fminf(size.y + 1, most)};
}

int propagation_start(Propagation *propagation, const Prober *prober, Picture picture,
                      const uint8_t *mask)
{
    *propagation = (Propagation){prober, .lost = true};
    Picture labels = {mask, U8, picture.height, picture.width, 1};
    locate(propagation, labels);
    if (propagation->lost)
        return 0;
    TRY(features_open_encoder(&prober->tokenizer->encoder, prober->features));
    Arena *arena = &propagation->arena;
    size_t channels = channels_of(propagation);
    NEED(propagation->mean = ARENA_NEW(arena, float, channels));
    NEED(propagation->weights = ARENA_NEW(arena, float, channels + 1));
    NEED(propagation->latest.features = ARENA_NEW(arena, float, PATCHES *channels));
    NEED(propagation->latest.labels = ARENA_NEW(arena, float, PATCHES));
    LabelledView *first = &propagation->first;
    TRY(encode(propagation, picture, first, arena));
    TRY(resample(labels, first->view, first->labels, GRID, GRID));
    for (int i = 0; i < PATCHES; i++)
        first->labels[i] *= UINT8_MAX; // bytes stand for 0 to 1
    return learn(propagation, first, FIRST_STEPS);
}

static bool any_near(const bool *marks, Point place, int reach)
{
    int x = (int)floorf(place.x), y = (int)floorf(place.y);
    for (int row = MAX(y - reach, 0); row <= MIN(y + reach, GRID - 1); row++)
        for (int column = MAX(x - reach, 0); column <= MIN(x + reach, GRID - 1); column++)
            if (marks[row * GRID + column])
                return true;
    return false;
}

// Clears each region that is nowhere near where the object was expected.
static void drop_lookalikes(const Propagation *propagation, LabelledView *seen)
{
    bool before[PATCHES], kept[PATCHES] = {false};
    for (int i = 0; i < PATCHES; i++)
        before[i] = propagation->latest.labels[i] > COVERED;
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < PATCHES; i++) {
            Point place = pixel_place(i, GRID);
            Point was = point_minus(view_undo(seen->view, place), propagation->velocity);
            if (!kept[i] && seen->labels[i] > COVERED &&
                (any_near(kept, place, 1) ||
                 any_near(before, view_apply(propagation->latest.view, was), REACH)))
                grew = kept[i] = true;
        }
    }
    for (int i = 0; i < PATCHES; i++)
        if (seen->labels[i] > COVERED && !kept[i])
            seen->labels[i] = 0;
}

static int label_view(Propagation *propagation, Picture picture, LabelledView *seen, Arena *arena)
{
    size_t channels = channels_of(propagation);
    TRY(encode(propagation, picture, seen, arena));
    for (size_t i = 0; i < PATCHES; i++)
        seen->labels[i] =
            ridge_predict(propagation->weights, seen->features + i * channels, channels);
    if (!propagation->lost)
        drop_lookalikes(propagation, seen);
    return 0;
}

// Whether the object reaches a side of the view past which the picture goes on.
static bool is_cut_off(const LabelledView *seen, Picture picture)
{
    for (int i = 0; i < PATCHES; i++) {
        int x = i % GRID, y = i / GRID;
        Point out = {(float)((x == GRID - 1) - !x), (float)((y == GRID - 1) - !y)};
        if ((out.x || out.y) && seen->labels[i] > COVERED &&
            picture_holds(picture, view_undo(seen->view, point_plus(pixel_place(i, GRID), out))))
            return true;
    }
    return false;
}

static int draw_mask(const LabelledView *seen, Picture picture, bool sharpen, uint8_t *mask)
{
    SCRATCH(arena);
    ScoreMap score_map = {
        {picture.height, picture.width, enlarged(seen->view, (float)SCORE_SIDE / GRID), SCORE_SIDE},
        ARENA_NEW(&arena, float, (size_t)SCORE_SIDE *SCORE_SIDE)};
    NEED(score_map.scores);
    float scores[PATCHES];
    for (int i = 0; i < PATCHES; i++)
        scores[i] = seen->labels[i] - COVERED;
    TRY(score_map_add(&score_map, score_map.framing, scores, GRID, 1));
    if (sharpen)
        TRY(score_map_sharpen(&score_map, picture, 1.0F / GRID));
    return score_map_mask(&score_map, mask);
}

int propagation_advance(Propagation *propagation, Picture picture, bool sharpen, uint8_t *mask)
{
    if (!propagation->mean) {
        memset(mask, 0, (size_t)picture.height * picture.width);
        return 0;
    }
    SCRATCH(arena);
    LabelledView seen;
    TRY(label_view(propagation, picture, &seen, &arena));
    if (is_cut_off(&seen, picture)) {
        propagation->size = point_times(propagation->size, SEARCH_GROWTH);
        TRY(label_view(propagation, picture, &seen, &arena));
    }
    TRY(draw_mask(&seen, picture, sharpen, mask));
    locate(propagation, (Picture){mask, U8, picture.height, picture.width, 1});
    return propagation->lost ? 0 : learn(propagation, &seen, LATER_STEPS);
}

void propagation_free(Propagation *propagation)
{
    arena_free(&propagation->arena);
    *propagation = (Propagation){0};
}
