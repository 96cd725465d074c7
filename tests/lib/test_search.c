// The two small optimisers, on seeded problems whose answers are known.
#include "lib/base/random.h"
#include "lib/base/ridge.h"
#include "lib/probe/plan/search.h"
#include "tests/check.h"

#include <math.h>

enum { TRIALS = 20, ROWS = 200, MOST = 40, DIMENSIONS = 4 };

TEST(ridge_regression_recovers_the_weights_and_ignores_rows_of_no_weight)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        Random random = random_for(trial, "ridge");
        size_t size = 1 + 2 * trial;
        float truth[MOST], found[MOST] = {0}, inputs[ROWS * MOST], targets[ROWS];
        for (size_t i = 0; i < MOST; i++)
            truth[i] = random_normal(&random);
        for (size_t i = 0; i < (size_t)ROWS * MOST; i++)
            inputs[i] = random_normal(&random);
        for (size_t row = 0; row < ROWS; row++)
            targets[row] = ridge_predict(truth, inputs + row * size, size);
        RidgeRows sets[] = {{inputs, targets, ROWS, 1}, {inputs, inputs, ROWS, 0}};
        CHECK_OK(ridge_fit(found, size, sets, 2, 1e-3F, MOST));
        for (size_t i = 0; i <= size; i++)
            CHECK_THAT(fabsf(found[i] - truth[i]) < 1e-3F, "weight %zu of %zu", i, size);
    }
}

static int rate_distances(void *context, const float *candidates, int count, float *costs)
{
    const float *goal = context;
    for (int i = 0; i < count; i++) {
        costs[i] = 0;
        for (int d = 0; d < DIMENSIONS; d++)
            costs[i] = hypotf(costs[i], *candidates++ - goal[d]);
    }
    return 0;
}

TEST(the_cross_entropy_method_closes_in_on_a_minimum_and_gives_its_cost)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        Random random = random_for(trial, "search");
        float goal[DIMENSIONS], best[DIMENSIONS], least = 0, cost = 0;
        for (int d = 0; d < DIMENSIONS; d++)
            goal[d] = 2 * random_uniform(&random) - 1;
        CrossEntropySearch search = {DIMENSIONS, 64, 8, rate_distances, goal};
        CHECK_OK(cross_entropy_minimise(&search, random, best, &least));
        CHECK_OK(rate_distances(goal, best, 1, &cost));
        CHECK_THAT(cost == least && cost < 0.1F, "%g, said to be %g", cost, least);
    }
}
