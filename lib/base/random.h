// Counter-based random numbers (SplitMix64). A generator is named by the path that leads to it,
// such as seed, key, branch, so that no draw depends on how much was drawn elsewhere.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

// Also the fingerprint of quantizers, which streams carry: its values must never change.
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

Random random_for(uint64_t seed, const char *key);
Random random_branch(Random parent, uint64_t branch);
uint64_t random_bits(Random *random);
float random_uniform(Random *random);        // in [0, 1)
int random_below(Random *random, int bound); // in [0, bound)
float random_normal(Random *random);
// Fills `order` with a permutation of 0 to count - 1.
void random_order(Random *random, int *order, int count);
