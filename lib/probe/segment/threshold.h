// Ways to choose the threshold of a map whose scores lie in about 0 to 1.
#pragma once

#include "lib/probe/segment/score_map.h"

// Otsu's, which best parts the scores into two groups.
float threshold_otsu(const ScoreMap *score_map);
// The one, up to a half, along whose contour the scores fall most steeply. After sharpening, that
// is where a step in the scores lies on an edge of the picture.
float threshold_steepest(const ScoreMap *score_map);
