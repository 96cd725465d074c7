// Inference over a tree of cache nodes.
//
// Every probe asks many short questions after one long prefix. A node holds the keys and values
// of some tokens and sees its ancestors, so a prefix is computed once for all its branches.
// Tokens are queued with engine_feed, to any nodes of the tree, parents first; engine_run takes
// them through the model as one batch; and the answers are then reduced where they lie.
#pragma once

#include "lib/model/model.h"
#include "lib/model/token.h"

typedef struct Engine Engine;
typedef struct CacheNode CacheNode;

// The model must outlive the engine.
Engine *engine_open(const Model *model);
void engine_close(Engine **engine);

// A causal node that sees what `parent` has been fed so far. NULL as the parent makes a root.
CacheNode *engine_branch(Engine *engine, const CacheNode *parent);
enum { MOST_PICTURES = 16 }; // whose features the engine holds at once
// A root that knows a picture's features, [grid][grid][channels] as lib/token/features.h makes
// them; or a plain root if they are NULL. In it and below it, each token of a patch at time 0
// carries that patch's features, once the features' own token has been fed.
CacheNode *engine_root(Engine *engine, const int8_t *features);
// A node of isolated lanes, each of which sees the parent and itself alone. It takes up to
// `depth` feeds, each of one token for every lane. It cannot be a parent.
CacheNode *engine_fan(Engine *engine, const CacheNode *parent, int lanes, int depth);
// The node for patches that are sampled together: a fan, or a causal branch if the model's authors
// ask it so. Each feed has one token for every patch.
CacheNode *engine_parallel(Engine *engine, const CacheNode *parent, int patches, int depth);

// Rewinding frees every node made since the mark was taken. Tokens queued for the others stay
// queued, but are no longer asked anything.
size_t engine_mark(const Engine *engine);
void engine_rewind(Engine *engine, size_t mark);
// How many branches of `tokens` tokens each to keep alive together; at least one.
int engine_room(const Engine *engine, int tokens);
// The same for branches that grow a token at a time. Each pass reads all the weights, so a few
// share it if there is the memory, however large they are.
int engine_room_in_steps(const Engine *engine, int tokens);

// It is on until turned off. lib/model/taught.h says which questions and values are refused.
void engine_check_questions(Engine *engine, bool check);
// Queues tokens, of which the last `answers` are asked for the code that follows them.
// Returns the number of the first of those answers; they count from 0 in each run.
MUST_CHECK int engine_feed(Engine *engine, CacheNode *node, const Token *tokens, int count,
                           int answers);
// Asks each pointer for its first code, in isolation, after `parent`. Returns as engine_feed does.
MUST_CHECK int engine_ask(Engine *engine, const CacheNode *parent, const Token *pointers,
                          int count);
MUST_CHECK int engine_run(Engine *engine);
// Runs what is queued if that is much and asks nothing, so that a GPU works while more is queued.
MUST_CHECK int engine_run_ahead(Engine *engine);

// The work so far. Only products and attention count as operations, two to each multiplication.
typedef struct {
    int64_t passes, tokens;
    double operations;
} EngineStats;

EngineStats engine_stats(const Engine *engine);

// Reductions of the last run's answers, `first` to `first + count - 1`.

// What Summary.mean holds: for the first code of a flow patch, its expected flow in model pixels
// and the probability that it moves; and for any other code, its own expectation.
enum { MEAN_FLOW_X, MEAN_FLOW_Y, MEAN_MOVES, MEAN_CODE };
// The same for a first flow code that is certain.
void engine_flow_meaning(const Engine *engine, int code, float *mean);
// `uniforms` may be NULL when the temperature is 0.
MUST_CHECK int engine_summarise(Engine *engine, int first, int count, Sampling sampling,
                                const float *uniforms, Summary *summaries);
// [count][vocabulary], with minus infinity past a modality's own.
MUST_CHECK int engine_logits(Engine *engine, int first, int count, float *logits);
// -ln of the probability of each answer's code.
MUST_CHECK int engine_surprise(Engine *engine, int first, int count, const int32_t *codes,
                               float *nats);
// KL(answer p[i] || answer q[i]) for each i.
MUST_CHECK int engine_kl_divergence(Engine *engine, const int32_t *p, const int32_t *q, int count,
                                    float *divergences);
