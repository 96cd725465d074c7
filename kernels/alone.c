#include "kernels/ranks.h"

#define UNUSED __attribute__((unused))

static void reduce(UNUSED float *values, UNUSED const size_t *bounds)
{
}

static void spread(UNUSED void *items, UNUSED size_t item_bytes, UNUSED const size_t *bounds)
{
}

static const char *wait_for_nothing(void)
{
    return NULL;
}

static const char *sum(UNUSED double *host, UNUSED int count)
{
    return NULL;
}

static const char *broadcast(UNUSED void *host, UNUSED size_t bytes)
{
    return NULL;
}

static void end(void)
{
}

const Ranks RANKS_ALONE = {
    .name = "alone",
    .size = 1,
    .patience = RANKS_PATIENCE,
    .reduce = reduce,
    .spread = spread,
    .wait = wait_for_nothing,
    .sum = sum,
    .broadcast = broadcast,
    .leave = end,
    .abort = end,
};
