// From a map of how well each place follows a poke to the poked object's mask.
#pragma once

#include "lib/image/view.h"
#include "lib/token/fields.h"

// Scores over the model's square, [side][side], and the view in which they stand.
typedef struct {
    Framing framing;
    float *scores;
    // Set by thresholding: the IoU that the region may expect, were the scores probabilities.
    float confidence;
} ScoreMap;

// How much of a poke a response follows: 1 for all of it, 0 for none.
static inline float agreement(Point response, Point poke)
{
    float length = poke.x * poke.x + poke.y * poke.y;
    return length > 0 ? (response.x * poke.x + response.y * poke.y) / length : 0;
}

// The pixels of the scores that show the picture.
Box score_map_inside(const ScoreMap *score_map);
// Adds `weight` times a map [grid][grid] that was made in another view; outside that it adds
// nothing.
MUST_CHECK int score_map_add(ScoreMap *score_map, Framing from, const float *map, int grid,
                             float weight);
// Moves the scores' steps, which are as coarse as patches, onto the picture's own edges. `reach` is
// how far, as a share of the side.
static const float PATCH_REACH = 1.0F / 12;
MUST_CHECK int score_map_sharpen(ScoreMap *score_map, Picture picture, float reach);
// Leaves positive the scores of one connected region, the one above a threshold that is nearest to
// a point of the picture, and no others.
MUST_CHECK int score_map_threshold(ScoreMap *score_map, Point point, float threshold);
// The greatest share of a side of the view, with more of the picture beyond it, that is positive.
float score_map_cut(const ScoreMap *score_map);
// Whether the score at a point of the picture is positive.
bool score_map_holds(const ScoreMap *score_map, Point point);
// The positive scores as a mask of the picture's size.
MUST_CHECK int score_map_mask(const ScoreMap *score_map, uint8_t *mask);
