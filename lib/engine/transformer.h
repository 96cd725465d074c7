// The transformer's weights on a back end.
#pragma once

#include "lib/engine/layer.h"
#include "lib/model/model.h"
#include "lib/model/token.h"
#include "lib/model/weights.h"

// What a code of features is worth as an input, so that typical ones have a deviation near 1.
static const float FEATURE_STEP = 1.0F / 16;

typedef struct {
    const Matrix *matrix; // NULL until it is first wanted
    int vocabulary;
    const float *code_values; // [SUMMARY_VALUES][vocabulary]
    // Only some codes have a flow. Its expectation is over those, whose mass takes MEAN_CODE's
    // place.
    bool partial_flow;
} OutputHead;

typedef struct {
    const Config *config;
    const Model *model;
    LayerWeights *blocks;
    LayerNorm before_head;
    OutputHead
        heads[MOST_MODALITIES]; // with tables, each modality's; otherwise the first serves all
    const float *rope_table;    // [frames][grid][grid][head_size]
    const Matrix *feature_map;  // NULL without features

    // All embeddings as one table, and the row at which each starts; the last entry is its end.
    // With features, room for those of MOST_PICTURES follows, a row for each patch.
    float *embeddings;
    int first_rows[MOST_EMBEDDINGS + 1];
    int digit_rows; // to a digit: as many as the largest level
    int terms;      // rows that a token's input sums, at most; with features the last is theirs
    // In place of those. They stay in the file, since they are large and few of their rows are
    // read.
    Weights tables[MOST_MODALITIES][MODALITY_TABLES];
} Transformer;

MUST_CHECK int transformer_load(Transformer *transformer, const Model *model, Device *device);
// The steps of that which need no weights: numbering the embeddings' rows, then making
// `rope_table`.
void transformer_lay_out(Transformer *transformer, const Config *config);
MUST_CHECK int transformer_make_rope_table(Transformer *transformer, Device *device);
// The token's `terms` rows of the embeddings, padded with -1.
void transformer_terms(const Transformer *transformer, Token token, int32_t *rows);
// In a model with tables, the token's input, [width].
void transformer_sum_tables(const Transformer *transformer, Token token, float *input);
const OutputHead *transformer_head(Transformer *transformer, Device *device, int number);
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
