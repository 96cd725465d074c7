// What the parts of the transformer's learner share.
#pragma once

#include "kernels/train.h"
#include "lib/engine/transformer.h"
#include "lib/train/nn/world.h"

// The tensors of the head's bucket, which follows the embeddings' and those of the layers.
enum { HEAD_TABLE, HEAD_DIGITS, HEAD_GAIN };

// A norm's result, and its factors.
typedef struct {
    void *out;
    float *factors;
} SavedNorm;

// What a layer's forward pass leaves for its backward pass. The GELU is cheap to do again.
typedef struct {
    float *input; // the workspace's stream, unless the layer is to be recomputed
    SavedNorm before_attention, before_mlp;
    void *qkv, *attended, *preactivation; // qkv as `rope` leaves it
    float *head_factors, *log_sums, *fan_log_sums;
} Activations;

// A batch as the passes read it. An "answer" is a row whose prediction carries a loss.
typedef struct {
    int32_t *terms, *places, *starts;
    int32_t *answer_rows; // [answers]
    int32_t *row_answers; // [rows]: 1 + the inverse, or 0
    int32_t *targets;     // [answers]
    float *weights;       // [answers]
    Fan *fans;
} Indices;

// Device memory that grows with the batch.
typedef struct {
    Device device;
    size_t capacity; // in rows
    Indices indices;
    Activations *saved; // [layers]
    void *carried;      // [rows][channels]: the features that each row carries
    float *stream;      // [rows][width]
    float *output;      // [answers][width]
    float *losses;      // [answers]
    void *d_stream;     // [rows][width]
    void *d_output;     // [1 + answers][width]: a row of zeros comes first
    void *d_branch;     // [rows][width]: of a norm's result, or of attention's
    void *wide;         // qkv's shape, or the MLP's hidden layer, whichever is larger
} Workspace;

typedef struct {
    Learner learner;
    Config config;
    Transformer layout; // without weights
    bool recompute;
    int first_tally[MOST_MODALITIES];

    void *layer_weights; // operands: the buckets of all layers, or with `recompute` of one
    void *feature_map;   // operands
    void *head;          // operands, [vocabulary][width]: the table with its digits' map folded in
    void *head_digits;   // operands, [basis_count][width]
    void *basis;         // operands, [vocabulary][basis_count]: functions of each code's digits
    int basis_count;
    float *logits; // a chunk of them; between chunks, scratch as large as the head
    int chunk_rows;

    Workspace work;
    Sequences sequences; // of the batch at hand
    Fans fans;           // whose rows follow theirs
    int rows, answers;
} World;

// world_start.c
int world_basis_count(const Config *config);
MUST_CHECK int world_make_basis(World *world);
MUST_CHECK int world_initialise(World *world, uint64_t seed);
MUST_CHECK int world_load(World *world, const Model *model);

// world_memory.c
size_t world_bytes(const World *world, size_t rows);
MUST_CHECK int world_allocate(World *world);
MUST_CHECK int world_reserve(World *world, size_t rows);

// world_batch.c
double world_flops(const World *world, double rows, double answers, double pairs);
// With `learning` NULL it only measures the losses.
MUST_CHECK int world_run(World *world, const TokenBatch *batch, Totals *totals,
                         const BucketHook *learning);

// world_head.c
// Sets `head`, and leaves the same in `logits` as float32.
void world_fold_head(const World *world);
// From `output` to `losses`, and if `learning` on to `d_output`.
void world_head(const World *world, bool learning);

// world_layers.c
void world_cast_layer(const World *world, int layer);
void world_forward(const World *world);
MUST_CHECK int world_backward(const World *world, BucketHook hook);

static inline const Kernels *world_kernels(const World *world)
{
    return world->learner.device.kernels;
}

static inline size_t carried_channels(const World *world)
{
    const Modality *features = config_features(&world->config);
    return features ? features->channels : 0;
}

static inline void *answers_gradient(const World *world)
{
    size_t operand = format_size(world_kernels(world)->operand);
    return (char *)world->work.d_output + world->config.width * operand;
}

static inline const Bucket *layer_bucket(const World *world, int layer)
{
    return &world->learner.parameters.buckets[1 + layer];
}

static inline int layer_tensor(const World *world, int layer, int which)
{
    return layer_bucket(world, layer)->first_tensor + which;
}

static inline int head_tensor(const World *world, int which)
{
    return layer_tensor(world, world->config.layers, which);
}
