#include "lib/base/random.h"

#include <math.h>
#include <string.h>

static const uint64_t GOLDEN_STEP = 0x9e3779b97f4a7c15U;

static uint64_t scramble(uint64_t z)
{
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = scramble(scramble(seed + GOLDEN_STEP) ^ size);
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = scramble((hash + GOLDEN_STEP) ^ word);
    }
    return hash;
}

Random random_for(uint64_t seed, const char *key)
{
    return (Random){hash_bytes(seed, key, strlen(key))};
}

Random random_branch(Random parent, uint64_t branch)
{
    return (Random){hash_bytes(parent.state, &branch, sizeof branch)};
}

uint64_t random_bits(Random *random)
{
    random->state += GOLDEN_STEP;
    return scramble(random->state);
}

float random_uniform(Random *random)
{
    return (float)(random_bits(random) >> 40) * 0x1p-24F;
}

int random_below(Random *random, int bound)
{
    return (int)((random_bits(random) >> 32) * (uint64_t)bound >> 32);
}

void random_order(Random *random, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        int j = random_below(random, i + 1);
        order[i] = j < i ? order[j] : i;
        order[j] = i;
    }
}

// Box and Muller's transform.
float random_normal(Random *random)
{
    float radius = sqrtf(-2 * logf(1 - random_uniform(random)));
    return radius * cosf(2 * (float)M_PI * random_uniform(random));
}
