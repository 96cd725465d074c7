// The transformer's body, forward and backward. lib/engine/forward.c is the same for inference.
#include "lib/train/linear.h"
#include "lib/train/world_state.h"

// One layer, with the batch at hand.
typedef struct {
    const World *world;
    const Kernels *kernels;
    const Workspace *work;
    Saved saved;
    int index;
    bool last;
    int rows;
    int mlp_rows; // past the last attention nothing reads a row unless it is an answer
    float *output, *d_output;
} Layer;

static Layer layer_at(const World *world, int index)
{
    const Workspace *work = &world->work;
    Layer layer = {world, world_kernels(world), work, work->saved[index], index};
    layer.last = index == world->config.layers - 1;
    layer.rows = world->sequences.rows;
    layer.mlp_rows = layer.last ? world->answers : layer.rows;
    layer.output = layer.last ? work->output : work->saved[index + 1].input;
    layer.d_output = layer.last ? work->d_output : work->d_stream;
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
    return (Linear){layer->kernels, weights,      gradients(layer, which),
                    rows,           matrix->rows, matrix->columns};
}

static void norm(const Layer *layer, const float *in, int gain, int rows)
{
    const Config *config = &layer->world->config;
    layer->kernels->norm(layer->work->normed, in, values(layer, gain), (float)config->norm_epsilon,
                         rows, config->width);
}

static Rotation rotation(const Layer *layer)
{
    const World *world = layer->world;
    return (Rotation){.places = layer->work->indices.places,
                      .turns = world->layout.turns,
                      .gains = values(layer, QUERY_GAIN), // the keys' follow
                      .epsilon = (float)world->config.norm_epsilon,
                      .rows = layer->rows,
                      .heads = world->sequences.heads,
                      .head_size = world->sequences.head_size};
}

static size_t hidden_count(const Layer *layer)
{
    return (size_t)layer->mlp_rows * layer->world->config.hidden;
}

// Everything from a layer's input to the rest of what it saves.
static void prepare(const Layer *layer)
{
    const Training *train = layer->kernels->train;
    const Workspace *work = layer->work;
    const Saved *saved = &layer->saved;
    if (layer->world->recompute)
        world_cast_layer(layer->world, layer->index);
    Rotation turn = rotation(layer);
    norm(layer, saved->input, ATTENTION_GAIN, layer->rows);
    linear_forward(linear(layer, QKV), saved->qkv, work->normed);
    train->rotate(work->turned, saved->qkv, &turn);
    train->attend(saved->attended, saved->log_sums, work->turned, &layer->world->sequences);

    float *middle = layer->last ? work->d_stream : saved->middle; // d_stream is idle until later
    linear_forward_floats(linear(layer, OUT), middle, saved->attended, saved->input);
    if (layer->last)
        layer->kernels->gather(saved->middle, middle, work->indices.answer_rows, layer->mlp_rows,
                               layer->world->config.width * sizeof *middle);
    norm(layer, saved->middle, MLP_GAIN, layer->mlp_rows);
    linear_forward(linear(layer, UP), saved->preactivation, work->normed);
}

void world_forward(const World *world)
{
    const Workspace *work = &world->work;
    const Kernels *kernels = world_kernels(world);
    kernels->embed(work->saved[0].input, world->learner.parameters.values, work->indices.terms,
                   world->sequences.rows, world->layout.terms, world->config.width);
    for (int index = 0; index < world->config.layers; index++) {
        Layer layer = layer_at(world, index);
        prepare(&layer);
        kernels->train->gelu(work->wide, layer.saved.preactivation, hidden_count(&layer));
        linear_forward_floats(linear(&layer, DOWN), layer.output, work->wide, layer.saved.middle);
    }
}

// Takes `wide`, the gradient of a matrix's output, back through that matrix and the norm before it.
static void projection_backward(const Layer *layer, int matrix, int gain, const float *in,
                                float *d_in)
{
    const Workspace *work = layer->work;
    const Config *config = &layer->world->config;
    Linear projection = linear(layer, matrix);
    norm(layer, in, gain, projection.rows);
    linear_learn(projection, work->wide, work->normed);
    linear_backward(projection, work->gradient, work->wide);
    layer->kernels->train->norm_backward(d_in, gradients(layer, gain), work->gradient, in,
                                         values(layer, gain), (float)config->norm_epsilon,
                                         projection.rows, config->width);
}

// Between the halves of layers, `gradient` holds the residual stream's gradient as operands.
static void mlp_backward(const Layer *layer)
{
    const Workspace *work = layer->work;
    void *hidden = layer->saved.preactivation;
    linear_backward(linear(layer, DOWN), work->wide, work->gradient);
    layer->kernels->train->gelu_backward(work->wide, hidden, hidden, hidden_count(layer));
    linear_learn(linear(layer, DOWN), work->gradient, hidden);
    projection_backward(layer, UP, MLP_GAIN, layer->saved.middle, layer->d_output);
}

// Spreads the answers' gradients over all rows.
static void widen_gradient(const Layer *layer)
{
    const Workspace *work = layer->work;
    int width = layer->world->config.width;
    layer->kernels->embed(work->d_stream, work->d_output, work->indices.row_answers, layer->rows, 1,
                          width);
    cast_to_operands(layer->kernels, work->gradient, work->d_stream, (size_t)layer->rows * width);
}

static void attention_backward(const Layer *layer)
{
    const Training *train = layer->kernels->train;
    const Workspace *work = layer->work;
    const Saved *saved = &layer->saved;
    Rotation turn = rotation(layer);
    void *d_attended = work->normed;
    linear_learn(linear(layer, OUT), work->gradient, saved->attended);
    linear_backward(linear(layer, OUT), d_attended, work->gradient);
    train->rotate(work->turned, saved->qkv, &turn);
    train->attend_backward(work->wide, d_attended, saved->attended, saved->log_sums, work->turned,
                           &layer->world->sequences);
    train->rotate_backward(work->wide, gradients(layer, QUERY_GAIN), saved->qkv, &turn);
    projection_backward(layer, QKV, ATTENTION_GAIN, saved->input, work->d_stream);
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
            widen_gradient(&layer);
        attention_backward(&layer);
    }
    TRY(bucket_ready(hook, 1));
    world_kernels(world)->train->embed_backward(
        world->learner.parameters.gradients, world->work.d_stream, world->work.indices.terms,
        world->sequences.rows, world->layout.terms, world->config.width);
    return bucket_ready(hook, 0);
}
