// Sampling: completes several rollouts together, each a list of groups after a shared prefix.
#pragma once

#include "lib/base/random.h"
#include "lib/engine/engine.h"

// A patch or vector, given or to be sampled.
typedef struct {
    Token pointer;
    bool asked;
    bool revealable; // it is asked, but `codes` start as the true ones
    int count;       // of codes
    uint16_t codes[MOST_CODES];
    // Filled in for an asked group: the entropy and means of its first code, and the
    // log-probability of all its codes.
    Summary summary;
} Group;

// With NULL for `codes`, it asks for that many.
static inline Group group_new(Token pointer, const uint16_t *codes, int count)
{
    Group group = {pointer, .asked = !codes, .count = count};
    for (int i = 0; codes && i < count; i++)
        group.codes[i] = codes[i];
    return group;
}

typedef struct {
    Group *groups;
    int count;
    Random random;
} Rollout;

// A run is the asked groups of one modality and time that stand together.
typedef struct {
    Sampling sampling;
    int sequential; // how many of each run are sampled one by one, each seeing the last
    int parallel;   // then how many at a time, as engine_parallel has it; 0 takes all the rest
    // Before any is sampled, this many revealable groups are given after all: each time, the one
    // that the model is least sure of.
    int reveal;
    // If above zero, entropy sets the steps: all the groups of a run whose entropy is under this
    // many nats together, or else the most uncertain one alone.
    float certain;
} Sampler;

// Queues whole groups, and asks nothing.
MUST_CHECK int groups_feed(Engine *engine, CacheNode *node, const Group *groups, int count);
// How many rollouts like this one to complete together.
int rollout_room(const Engine *engine, const Rollout *rollout, Sampler sampler);
// Samples every asked group; entropy may reorder them.
// A draw depends on the rollout's generator and the code's place alone.
MUST_CHECK int rollouts_complete(Engine *engine, const CacheNode *prefix, Rollout *rollouts,
                                 int count, Sampler sampler);
