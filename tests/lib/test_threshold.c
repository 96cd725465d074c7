// Thresholds of seeded score maps: a blurred disc of the object, and perhaps a brighter part.
#include "lib/base/random.h"
#include "lib/probe/segment/threshold.h"
#include "tests/check.h"

enum { TRIALS = 40, SIDE = 128 };
enum { BLURRED = 2 }; // pixels on each side of an edge; the square root favours the outer one

static float scores[SIDE * SIDE];

static float between(Random *random, float low, float high)
{
    return low + (high - low) * random_uniform(random);
}

static ScoreMap flat_map(float score)
{
    for (int i = 0; i < SIDE * SIDE; i++)
        scores[i] = score;
    return (ScoreMap){{SIDE, SIDE, {{1, 1}}, SIDE}, scores};
}

static void add_disc(Point middle, float radius, float height, float blur)
{
    for (int i = 0; i < SIDE * SIDE; i++) {
        float outside = point_distance(pixel_place(i, SIDE), middle) - radius;
        scores[i] += height / (1 + expf(outside / blur));
    }
}

static float radius_above(float threshold)
{
    int area = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        area += scores[i] > threshold;
    return sqrtf(area / M_PI);
}

TEST(both_thresholds_find_the_edge_of_a_clear_object)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        Random random = random_for(trial, "clear");
        float radius = between(&random, 10, 45);
        ScoreMap map = flat_map(between(&random, 0, 0.1F));
        add_disc((Point){between(&random, 54, 74), 64}, radius, between(&random, 0.4F, 0.9F), 1);
        CHECK(fabsf(radius_above(threshold_otsu(&map)) - radius) < 1);
        CHECK(fabsf(radius_above(threshold_steepest(&map)) - radius) < BLURRED);
    }
}

TEST(the_steepest_contour_is_a_faint_objects_edge_and_not_that_of_a_glow_within_it)
{
    int otsu_misses = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Random random = random_for(trial, "faint");
        float radius = between(&random, 40, 55);
        ScoreMap map = flat_map(0);
        add_disc((Point){64, 64}, radius, between(&random, 0.1F, 0.25F), 1);
        add_disc((Point){between(&random, 60, 68), 64}, radius / 2, 0.75F, 4);
        CHECK(fabsf(radius_above(threshold_steepest(&map)) - radius) < BLURRED);
        otsu_misses += radius_above(threshold_otsu(&map)) < 0.75F * radius;
    }
    CHECK(otsu_misses > TRIALS / 2);
}

TEST(a_flat_map_is_cut_at_a_half)
{
    for (int tenths = -2; tenths <= 12; tenths++) {
        ScoreMap map = flat_map(tenths / 10.0F);
        CHECK(threshold_otsu(&map) == 0.5F && threshold_steepest(&map) == 0.5F);
    }
}
