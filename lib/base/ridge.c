#include "lib/base/ridge.h"

#include "lib/base/arena.h"
#include "lib/base/vectorised.h"

#include <string.h>

typedef struct {
    const RidgeRows *sets;
    int set_count;
    size_t size;
    float penalty;
} Problem;

VECTORISED static float dot(const float *a, const float *b, size_t size)
{
    enum { LANES = 16 };
    float sums[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= size; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < size; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

VECTORISED static void add_scaled(float *restrict to, const float *from, float factor, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] += factor * from[i];
}

float ridge_predict(const float *weights, const float *input, size_t size)
{
    return dot(weights, input, size) + weights[size];
}

// Half the loss's gradient at `weights`. With no targets that is the normal matrix times them.
static void gradient(const Problem *problem, const float *weights, bool targets, float *result)
{
    size_t size = problem->size;
    for (size_t i = 0; i <= size; i++)
        result[i] = problem->penalty * weights[i];
    for (const RidgeRows *set = problem->sets; set < problem->sets + problem->set_count; set++) {
        for (size_t row = 0; row < set->count; row++) {
            const float *input = set->inputs + row * size;
            float error = ridge_predict(weights, input, size) - (targets ? set->targets[row] : 0);
            add_scaled(result, input, set->weight * error, size);
            result[size] += set->weight * error;
        }
    }
}

int ridge_fit(float *weights, size_t size, const RidgeRows *sets, int set_count, float penalty,
              int steps)
{
    Problem problem = {sets, set_count, size, penalty};
    size_t all = size + 1;
    SCRATCH(arena);
    float *residual = ARENA_NEW(&arena, float, all), *direction = ARENA_NEW(&arena, float, all);
    float *product = ARENA_NEW(&arena, float, all);
    NEED(residual && direction && product);
    gradient(&problem, weights, true, residual);
    memcpy(direction, residual, all * sizeof *residual);
    float squares = dot(residual, residual, all);
    for (int step = 0; step < steps && squares > 1e-12F; step++) {
        gradient(&problem, direction, false, product);
        float length = squares / dot(direction, product, all), before = squares;
        add_scaled(weights, direction, -length, all);
        add_scaled(residual, product, -length, all);
        squares = dot(residual, residual, all);
        for (size_t i = 0; i < all; i++)
            direction[i] = residual[i] + squares / before * direction[i];
    }
    return 0;
}
