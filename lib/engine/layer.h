// One layer of a transformer, for the world model and the encoder of features alike.
#pragma once

#include "kernels/kernels.h"

typedef struct {
    LayerNorm before_attention, before_mlp; // RMS norms if they have no bias
    const float *head_gains; // [2][head_size], for queries and keys; NULL if those have no norm
    const Matrix *qkv, *out, *up, *down;
} LayerWeights;

// Some rows of a pass, and what they attend to.
typedef struct {
    size_t count, block_count;
    const QueryBlock *blocks;
    float *stream; // the residual stream, [count][width]
    void *queries;
} PassRows;

// What all the layers of a pass work with.
typedef struct {
    const Kernels *kernels;
    const float *rope_table;
    const Place *places;
    const Visit *visits;
    void *normed, *attended;
    void *wide; // the projections to queries, keys and values, then the MLP's hidden layer
} LayerWork;

// Either kind of norm, to operands.
void layer_normalise(const Kernels *kernels, void *out, const PassRows *rows,
                     const LayerNorm *norm);
// The first half of a layer: it makes the queries, and puts the keys and values in the cache.
void layer_qkv(const LayerWork *work, const LayerWeights *layer, const PassRows *rows, Heads heads);
// The second half: attention, then the MLP.
void layer_attention_and_mlp(const LayerWork *work, const LayerWeights *layer, const PassRows *rows,
                             Heads heads);
