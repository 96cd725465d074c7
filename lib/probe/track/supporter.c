#include "lib/probe/track/supporter.h"

// Candidates lie on rings around the centre, SPOKES to a ring.
enum { RINGS = 5, SPOKES = 12 };
static const float FIRST_RADIUS = 0.7F;    // in template sides
static const float RING_GROWTH = 1.6F;     // each ring's radius over that of the one inside it
static const float RING_DISCOUNT = 0.9F;   // the factor on a score for each ring further out
static const float MISMATCH_SCALE = 0.05F; // the template_mismatch that divides a score by e

static int score_place(const Picture *pictures, const TrackTarget *target, Point at, float *score)
{
    float side = template_side(*pictures);
    Template before;
    TRY(template_sample(&before, pictures[0], at, side));
    *score = template_colour_error(&before, target->colour) < SAME_COLOUR
                 ? template_colour_share(&before, target->colour)
                 : 0;
    if (!target->has_velocity)
        return 0;
    Template after;
    TRY(template_sample(&after, pictures[1], point_plus(at, target->velocity), side));
    *score *= expf(-template_mismatch(&before, &after, target->colour) / MISMATCH_SCALE);
    return 0;
}

int supporter_choose(const Picture *pictures, const TrackTarget *target, Point centre, Point *place)
{
    float best = 0;
    for (int i = 0; i < RINGS * SPOKES; i++) {
        int ring = i / SPOKES;
        float radius = template_side(*pictures) * FIRST_RADIUS * powf(RING_GROWTH, ring);
        float angle = (2 * i + ring) * (float)M_PI / SPOKES; // odd rings lie between the spokes
        Point at = {centre.x + radius * cosf(angle), centre.y + radius * sinf(angle)};
        float score = 0;
        if (picture_holds(*pictures, at))
            TRY(score_place(pictures, target, at, &score));
        score *= powf(RING_DISCOUNT, ring);
        *place = score > best ? at : *place;
        best = fmaxf(best, score);
    }
    return best > 0;
}
