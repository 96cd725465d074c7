// The learner of the world model's transformer. It tallies losses by modality and time.
#pragma once

#include "lib/engine/transformer.h"
#include "lib/train/nn/learner.h"

// Sequences end to end, in host memory, of tokens that the model knows. Each code is predicted from
// the tokens before it, and that prediction's loss has the weight of the code's own token. Pointers
// and a sequence's first token are never predicted, and a weight of 0 skips the prediction.
typedef struct {
    const Token *tokens;
    const float *weights;  // one for each token
    const int32_t *starts; // [sequences + 1]: rises strictly from 0 to the number of tokens
    int sequences;
    // NULL, or for each sequence the token from which on it is isolated: pairs of a pointer and its
    // first code, of which each sees only what lies before them all.
    const int32_t *isolated;
    // If the model has features: the codes that each token carries, [tokens][channels].
    const int8_t *features;
} TokenBatch;

// It copies `config`. With `recompute` it keeps only each layer's input between the forward and the
// backward pass, and no second copy of the weights, for about a third more time.
Learner *world_learner(const Config *config, const Kernels *kernels, bool recompute);
// The rows that one of the embeddings starts from. They depend on its name and the seed alone.
float *world_draw_embedding(Arena *arena, const Config *config, int embedding, uint64_t seed);
