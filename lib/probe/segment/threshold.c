#include "lib/probe/segment/threshold.h"

#include <sys/param.h>

enum { LEVELS = 256 };

// Of the view's side. It is added to each contour's length, so that a speck does not win.
static const float LENGTH_PRIOR = 0.1F;
// Slopes are those of the square root of the score plus this. A faint object's edge then counts as
// much as the edge of a part within it.
static const float SCORE_OFFSET = 0.1F;

static int level_of(float score)
{
    return (int)MIN(MAX(score * LEVELS, 0), LEVELS - 1);
}

float threshold_otsu(const ScoreMap *score_map)
{
    Box counted = score_map_inside(score_map);
    int bins[LEVELS] = {0};
    for (int y = counted.y0, side = score_map->framing.side; y < counted.y1; y++)
        for (int i = y * side + counted.x0; i < y * side + counted.x1; i++)
            bins[level_of(score_map->scores[i])]++;
    double mass = box_area(counted);
    double moment = 0;
    for (int bin = 0; bin < LEVELS; bin++)
        moment += (double)bin * bins[bin];
    double best = 0;
    int split = LEVELS / 2;
    double low_mass = 0;
    double low_moment = 0;
    for (int bin = 0; bin < LEVELS; bin++) {
        low_mass += bins[bin];
        low_moment += (double)bin * bins[bin];
        if (low_mass == 0 || low_mass == mass)
            continue;
        double gap = (moment - low_moment) / (mass - low_mass) - low_moment / low_mass;
        double between = low_mass * (mass - low_mass) * gap * gap;
        split = between > best ? bin + 1 : split;
        best = fmax(best, between);
    }
    return (float)split / LEVELS;
}

// A contour's pixels, and the sum of the scores' slopes at them.
typedef struct {
    double length, slope;
} Contour;

// A pixel is on the contour of each level above its lowest neighbour's, up to its own. So each
// level gets the difference between its contour and that of the level below.
static void add_contour_changes(const ScoreMap *score_map, Contour changes[LEVELS + 1])
{
    Box box = score_map_inside(score_map);
    ptrdiff_t side = score_map->framing.side;
    for (int y = box.y0 + 1; y < box.y1 - 1; y++) {
        for (int x = box.x0 + 1; x < box.x1 - 1; x++) {
            const float *at = score_map->scores + y * side + x;
            int low = level_of(fminf(fminf(at[-1], at[1]), fminf(at[-side], at[side])));
            int high = MAX(level_of(*at), low);
            float slope = hypotf(at[1] - at[-1], at[side] - at[-side]);
            changes[low + 1].length++;
            changes[low + 1].slope += slope;
            changes[high + 1].length--;
            changes[high + 1].slope -= slope;
        }
    }
}

float threshold_steepest(const ScoreMap *score_map)
{
    Contour changes[LEVELS + 1] = {0}, contour = {0};
    add_contour_changes(score_map, changes);
    int chosen = LEVELS / 2;
    double best = 0, prior = LENGTH_PRIOR * score_map->framing.side;
    for (int level = 1; level <= LEVELS / 2; level++) {
        contour.length += changes[level].length;
        contour.slope += changes[level].slope;
        double slope =
            contour.slope / (contour.length + prior) / sqrt((double)level / LEVELS + SCORE_OFFSET);
        if (contour.length && slope > best) {
            best = slope;
            chosen = level;
        }
    }
    return (float)chosen / LEVELS;
}
