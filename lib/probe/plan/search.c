#include "lib/probe/plan/search.h"

#include "lib/base/arena.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { ELITE_DIVISOR = 8, LEAST_ELITE = 2 };

// The few best would otherwise agree by chance, and end the search in that number.
static const float LEAST_DEVIATION = 0.05F, KEPT_DEVIATION = 0.3F, UNIFORM_DEVIATION = 0.577F;

typedef struct {
    float cost;
    const float *values;
} Tried;

static int by_rising_cost(const void *a, const void *b)
{
    const Tried *first = a, *second = b;
    int order = (first->cost > second->cost) - (first->cost < second->cost);
    return order ? order : (first->values > second->values) - (first->values < second->values);
}

static void refit(const Tried *elite, int count, int size, float *means, float *deviations)
{
    for (int i = 0; i < size; i++) {
        float sum = 0, squares = 0;
        for (int e = 0; e < count; e++)
            sum += elite[e].values[i];
        means[i] = sum / (float)count;
        for (int e = 0; e < count; e++)
            squares += powf(elite[e].values[i] - means[i], 2);
        deviations[i] =
            fmaxf(LEAST_DEVIATION, KEPT_DEVIATION * deviations[i] +
                                       (1 - KEPT_DEVIATION) * sqrtf(squares / (float)count));
    }
}

int cross_entropy_minimise(const CrossEntropySearch *search, Random random, float *best,
                           float *least)
{
    size_t size = search->size, count = search->candidates;
    SCRATCH(arena);
    float *means = ARENA_NEW(&arena, float, size), *deviations = ARENA_NEW(&arena, float, size);
    float *costs = ARENA_NEW(&arena, float, count);
    float *values = arena_alloc(&arena, count * search->rounds, size * sizeof *values);
    Tried *tried = ARENA_NEW(&arena, Tried, count * search->rounds);
    NEED(means && deviations && costs && values && tried);
    for (size_t i = 0; i < size; i++)
        deviations[i] = UNIFORM_DEVIATION;
    for (size_t round = 0; round < (size_t)search->rounds; round++, values += count * size) {
        for (size_t i = 0; i < count * size; i++) {
            float value = round ? means[i % size] + deviations[i % size] * random_normal(&random)
                                : 2 * random_uniform(&random) - 1;
            values[i] = fminf(fmaxf(value, -1), 1);
        }
        TRY(search->evaluate(search->context, values, (int)count, costs));
        for (size_t i = 0; i < count; i++)
            tried[round * count + i] = (Tried){costs[i], values + i * size};
        qsort(tried, (round + 1) * count, sizeof *tried, by_rising_cost);
        refit(tried, (int)MIN(MAX(count / ELITE_DIVISOR, LEAST_ELITE), count), (int)size, means,
              deviations);
    }
    memcpy(best, tried->values, size * sizeof *best);
    *least = tried->cost;
    return 0;
}
