// The names and shapes of the transformer's tensors, for inference, training and files alike.
#pragma once

#include "lib/model/config.h"
#include "lib/model/tensors.h"

// The embeddings are these, and then two for each modality: its slots, and its codes' digits.
// Features have no codes, and in place of those digits the matrix [width][channels] that maps them.
enum { EMBED_X, EMBED_Y, EMBED_TIME, EMBED_MODALITIES };
enum { MOST_EMBEDDINGS = EMBED_MODALITIES + 2 * MOST_MODALITIES };
enum { QKV, OUT, UP, DOWN, ATTENTION_GAIN, MLP_GAIN, QUERY_GAIN, KEY_GAIN, LAYER_TENSORS };

// The number of a modality's embedding of slots. That of its digits is the next.
static inline int slot_embedding(int modality)
{
    return EMBED_MODALITIES + 2 * modality;
}

static inline int embedding_count(const Config *config)
{
    return slot_embedding(config->modality_count);
}

// The number of that matrix, in a model that has features.
static inline int features_embedding(const Config *config)
{
    return slot_embedding((int)(config_features(config) - config->modalities)) + 1;
}

// The modality whose digits an embedding holds, [codes][digits][largest level][width], or NULL.
// The matrix of features counts as their digits.
const Modality *embedding_digits_of(const Config *config, int embedding);
int config_largest_level(const Config *config);

TensorSpec embedding_spec(const Config *config, int embedding);
TensorSpec layer_spec(const Config *config, int layer, int which);
// Whether the model has that tensor of a layer.
bool layer_has(const Config *config, int which);
// What a model with tables has for each modality in place of the embeddings. The rows are
// [times][side][side], [vocabulary], and [times][side][side][1 + codes].
enum { TABLE_POINTERS, TABLE_CODES, TABLE_POSITIONS, MODALITY_TABLES };
TensorSpec table_spec(const Config *config, const Modality *modality, int which);
TensorSpec head_spec(const Config *config);
// With tables each grid has its own head, and a vector none.
TensorSpec own_head_spec(const Config *config, const Modality *grid);
TensorSpec head_gain_spec(const Config *config);
// Not learned, but made along with the quantizer of flow: see Model.flow_vectors.
TensorSpec flow_vectors_spec(const Config *config);
