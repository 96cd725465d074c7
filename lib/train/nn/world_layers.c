// The transformer's body, forward and backward. lib/engine/forward.c is the same for inference.
#include "lib/train/nn/linear.h"
#include "lib/train/nn/world_state.h"

// One layer, with the batch at hand.
typedef struct {
    const World *world;
    const Kernels *kernels;
    const Workspace *work;
    Activations saved;
    int index;
    bool last;
    int rows;
    int mlp_rows;           // past the last attention nothing reads a row unless it is an answer
    float *middle, *output; // the MLP's input and output
    void *d_output;
} Layer;

static Layer layer_at(const World *world, int index)
{
    const Workspace *work = &world->work;
    Layer layer = {world, world_kernels(world), work, work->saved[index], index};
    layer.last = index == world->config.layers - 1;
    layer.rows = world->rows;
    layer.mlp_rows = layer.last ? world->answers : layer.rows;
    layer.middle = layer.last ? work->output : work->stream;
    layer.output = layer.last ? work->output : work->saved[index + 1].input;
    layer.d_output = layer.last ? answers_gradient(world) : work->d_stream;
    return layer;
}

static float *values(const Layer *layer, int which)
{
    return parameter_values(&layer->world->learner.parameters,
                            layer_tensor(layer->world, layer->index, which));
}

static float *gradients(const Layer *layer, int which)
{
    return parameter_gradients(&layer->world->learner.parameters,
                               layer_tensor(layer->world, layer->index, which));
}

// Where the operands of a layer's parameter at `offset` lie.
static void *operands_at(const World *world, int layer, size_t offset)
{
    size_t first = layer_bucket(world, world->recompute ? layer : 0)->offset;
    return (char *)world->layer_weights +
           (offset - first) * format_size(world_kernels(world)->operand);
}

void world_cast_layer(const World *world, int layer)
{
    const Bucket *bucket = layer_bucket(world, layer);
    cast_to_operands(world_kernels(world), operands_at(world, layer, bucket->offset),
                     world->learner.parameters.values + bucket->offset, bucket->count);
}

static Linear linear(const Layer *layer, int which)
{
    const World *world = layer->world;
    const Parameter *matrix =
        &world->learner.parameters.tensors[layer_tensor(world, layer->index, which)];
    int rows = which == UP || which == DOWN ? layer->mlp_rows : layer->rows;
    const void *weights = operands_at(world, layer->index, matrix->offset);
    return (Linear){layer->kernels, weights,           gradients(layer, which),
                    rows,           matrix->spec.rows, matrix->spec.columns};
}

static Normed normed(const Layer *layer, int gain)
{
    const Config *config = &layer->world->config;
    SavedNorm saved = gain == MLP_GAIN ? layer->saved.before_mlp : layer->saved.before_attention;
    int rows = gain == MLP_GAIN ? layer->mlp_rows : layer->rows;
    return (Normed){saved.out, saved.factors, values(layer, gain), (float)config->norm_epsilon,
                    rows,      config->width};
}

static RopeArgs rope_args(const Layer *layer)
{
    const World *world = layer->world;
    return (RopeArgs){.qkv = layer->saved.qkv,
                      .factors = layer->saved.head_factors,
                      .places = layer->work->indices.places,
                      .rope_table = world->layout.rope_table,
                      .gains = values(layer, QUERY_GAIN), // the keys' follow
                      .epsilon = (float)world->config.norm_epsilon,
                      .rows = layer->rows,
                      .heads = world->sequences.heads,
                      .head_size = world->sequences.head_size};
}

static MlpUpArgs args(const Layer *layer, int matrix, const void *in)
{
    const Config *config = &layer->world->config;
    return (MlpUpArgs){layer->work->wide,
                       layer->saved.preactivation,
                       in,
                       linear(layer, matrix).weights,
                       layer->mlp_rows,
                       config->width,
                       config->hidden};
}

// Everything from a layer's input to what it saves, and its hidden layer in `wide`.
static void prepare(const Layer *layer)
{
    const Training *train = layer->kernels->train;
    const Workspace *work = layer->work;
    const Activations *saved = &layer->saved;
    if (layer->world->recompute)
        world_cast_layer(layer->world, layer->index);
    Normed first = normed(layer, ATTENTION_GAIN), second = normed(layer, MLP_GAIN);
    RopeArgs rope = rope_args(layer);
    train->norm(&first, saved->input);
    linear_forward(linear(layer, QKV), saved->qkv, first.out);
    train->rope(&rope);
    if (layer->world->sequences.count)
        train->attend(saved->attended, saved->log_sums, saved->qkv, &layer->world->sequences);
    if (layer->world->fans.count)
        train->attend_fans(saved->attended, saved->fan_log_sums, saved->qkv, &layer->world->fans);
    linear_forward_floats(linear(layer, OUT), work->stream, saved->attended, saved->input);
    if (layer->last)
        layer->kernels->gather(layer->middle, work->stream, work->indices.answer_rows,
                               layer->mlp_rows, layer->world->config.width * sizeof(float));
    train->norm(&second, layer->middle);
    MlpUpArgs up = args(layer, UP, second.out);
    train->mlp_up(layer->kernels, &up);
}

static Linear feature_map(const World *world)
{
    return (Linear){
        world_kernels(world),
        world->feature_map,
        parameter_gradients(&world->learner.parameters, features_embedding(&world->config)),
        world->rows,
        world->config.width,
        (int)carried_channels(world)};
}

void world_forward(const World *world)
{
    const Workspace *work = &world->work;
    world_kernels(world)->embed(work->saved[0].input, world->learner.parameters.values,
                                work->indices.terms, world->rows, world->layout.terms,
                                world->config.width);
    if (carried_channels(world))
        linear_forward_floats(feature_map(world), work->saved[0].input, work->carried,
                              work->saved[0].input);
    for (int index = 0; index < world->config.layers; index++) {
        Layer layer = layer_at(world, index);
        prepare(&layer);
        linear_forward_floats(linear(&layer, DOWN), layer.output, work->wide, layer.middle);
    }
}

// Takes `wide`, the gradient of a matrix's output, back through that matrix and the norm before it.
static void projection_backward(const Layer *layer, int matrix, int gain, void *d_in)
{
    const Workspace *work = layer->work;
    Normed in = normed(layer, gain);
    linear_learn(linear(layer, matrix), work->wide, in.out);
    linear_backward(linear(layer, matrix), work->d_branch, work->wide);
    layer->kernels->train->norm_backward(d_in, gradients(layer, gain), work->d_branch, &in);
}

static void mlp_backward(const Layer *layer)
{
    MlpUpArgs down = args(layer, DOWN, layer->d_output);
    layer->kernels->train->mlp_up_backward(layer->kernels, &down);
    linear_learn(linear(layer, DOWN), layer->d_output, down.preactivation); // activated by now
    projection_backward(layer, UP, MLP_GAIN, layer->d_output);
}

// Spreads the answers' gradients over all rows.
static void spread_gradient(const Layer *layer)
{
    const Workspace *work = layer->work;
    layer->kernels->gather(work->d_stream, work->d_output, work->indices.row_answers, layer->rows,
                           layer->world->config.width * format_size(layer->kernels->operand));
}

static void attention_backward(const Layer *layer)
{
    const Training *train = layer->kernels->train;
    const Workspace *work = layer->work;
    const Activations *saved = &layer->saved;
    RopeArgs rope = rope_args(layer);
    linear_learn(linear(layer, OUT), work->d_stream, saved->attended);
    linear_backward(linear(layer, OUT), work->d_branch, work->d_stream);
    if (layer->world->sequences.count)
        train->attend_backward(work->wide, work->d_branch, saved->attended, saved->log_sums,
                               saved->qkv, &layer->world->sequences);
    if (layer->world->fans.count)
        train->attend_fans_backward(work->wide, work->d_branch, saved->attended,
                                    saved->fan_log_sums, saved->qkv, &layer->world->fans);
    train->rope_backward(work->wide, gradients(layer, QUERY_GAIN), &rope);
    projection_backward(layer, QKV, ATTENTION_GAIN, work->d_stream);
}

int world_backward(const World *world, BucketHook hook)
{
    for (int index = world->config.layers - 1; index >= 0; index--) {
        TRY(bucket_ready(hook, index + 2)); // the layer above, or the head
        Layer layer = layer_at(world, index);
        if (world->recompute && !layer.last)
            prepare(&layer);
        mlp_backward(&layer);
        if (layer.last)
            spread_gradient(&layer);
        attention_backward(&layer);
    }
    TRY(bucket_ready(hook, 1));
    world_kernels(world)->train->embed_backward(
        world->learner.parameters.gradients, world->work.d_stream, world->work.indices.terms,
        world->rows, world->layout.terms, world->config.width);
    if (carried_channels(world))
        linear_learn(feature_map(world), world->work.d_stream, world->work.carried);
    return bucket_ready(hook, 0);
}
