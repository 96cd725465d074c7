// The transformer's weights on a back end.
#pragma once

#include "lib/model/model.h"
#include "lib/model/token.h"
#include "lib/model/weights.h"

enum { MOST_PICTURES = 4 };
// What a code of features is worth as an input, so that typical ones have a deviation near 1.
static const float FEATURE_STEP = 1.0F / 16;

typedef struct {
    const float *attention_gain, *mlp_gain;
    const float *head_gains; // [2][head_size], for queries and keys
    const Matrix *qkv, *out, *up, *down;
} LayerWeights;

typedef struct {
    const Config *config;
    const Model *model;
    LayerWeights *blocks;
    const float *head_gain;
    const Matrix *head;
    const float *rope_table;   // [frames][grid][grid][head_size]
    const float *code_values;  // [SUMMARY_VALUES][vocabulary]
    const Matrix *feature_map; // NULL without features

    // All embeddings as one table, and the row at which each starts; the last entry is its end.
    // With features, room for those of MOST_PICTURES follows, a row for each patch.
    float *embeddings;
    int first_rows[MOST_EMBEDDINGS + 1];
    int digit_rows; // to a digit: as many as the largest level
    int terms;      // rows that a token's input sums, at most; with features the last is theirs
} Transformer;

MUST_CHECK int transformer_load(Transformer *transformer, const Model *model, Device *device);
// The steps of that which need no weights: numbering the embeddings' rows, then making
// `rope_table`.
void transformer_lay_out(Transformer *transformer, const Config *config);
MUST_CHECK int transformer_make_rope_table(Transformer *transformer, Device *device);
// The token's `terms` rows of the embeddings, padded with -1.
void transformer_terms(const Transformer *transformer, Token token, int32_t *rows);
// The row of the embeddings with the features that the token carries in that picture, or -1.
int transformer_feature_row(const Transformer *transformer, int picture, Token token,
                            const TermSet *before);
// Fills that picture's rows.
MUST_CHECK int transformer_map_features(const Transformer *transformer, Device *device,
                                        DeviceBuffer *buffer, int picture, const int8_t *codes);
// The token's row of the RoPE table.
int transformer_rope_row(const Transformer *transformer, Token token);
// As engine_flow_meaning.
void transformer_flow_meaning(const Transformer *transformer, int code, float *mean);
