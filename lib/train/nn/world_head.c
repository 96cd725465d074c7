// The head and the loss. The head is a table plus a linear map of functions of each code's digits,
// so that what is learnt about one code moves its neighbours too.
#include "lib/train/nn/linear.h"
#include "lib/train/nn/world_state.h"

static float *values(const World *world, int which)
{
    return parameter_values(&world->learner.parameters, head_tensor(world, which));
}

static float *gradients(const World *world, int which)
{
    return parameter_gradients(&world->learner.parameters, head_tensor(world, which));
}

static size_t head_count(const World *world)
{
    return (size_t)world->config.vocabulary * world->config.width;
}

void world_fold_head(const World *world)
{
    const Kernels *kernels = world_kernels(world);
    const Config *config = &world->config;
    cast_to_operands(kernels, world->head_digits, values(world, HEAD_DIGITS),
                     (size_t)world->basis_count * config->width);
    kernels->train->gemm(&(GemmArgs){world->logits, FORMAT_F32, .a = {world->basis},
                                     .b = {world->head_digits}, config->vocabulary, config->width,
                                     world->basis_count, .scale = 1,
                                     .addend = values(world, HEAD_TABLE), .keep = 1});
    cast_to_operands(kernels, world->head, world->logits, head_count(world));
}

// The digits' gradient is linear in the table's, so it is set from all that has accumulated there.
static void unfold_gradient(const World *world)
{
    const Kernels *kernels = world_kernels(world);
    void *d_table = world->logits;
    cast_to_operands(kernels, d_table, gradients(world, HEAD_TABLE), head_count(world));
    kernels->train->gemm(&(GemmArgs){gradients(world, HEAD_DIGITS), FORMAT_F32,
                                     .a = {world->basis, .transposed = true}, .b = {d_table},
                                     world->basis_count, world->config.width,
                                     world->config.vocabulary, .scale = 1});
}

static void answer_chunk(const World *world, int first, int rows, bool learning)
{
    const Kernels *kernels = world_kernels(world);
    const Workspace *work = &world->work;
    int vocabulary = world->config.vocabulary;
    size_t size = format_size(kernels->operand), at = size * first * world->config.width;
    const char *normed = (char *)work->d_stream + at;
    Linear head = {kernels,
                   world->head,
                   gradients(world, HEAD_TABLE),
                   rows,
                   vocabulary,
                   world->config.width,
                   .stride = vocabulary * sizeof(float) / size};
    linear_forward_floats(head, world->logits, normed, NULL);
    kernels->train->cross_entropy(work->losses + first, world->logits,
                                  work->indices.targets + first, work->indices.weights + first,
                                  rows, vocabulary);
    if (learning) {
        linear_backward(head, (char *)work->d_branch + at, world->logits);
        linear_learn(head, world->logits, normed);
    }
}

// The streams are idle here, and hold what the norm leaves.
void world_head(const World *world, bool learning)
{
    const Kernels *kernels = world_kernels(world);
    const Workspace *work = &world->work;
    int answers = world->answers, width = world->config.width;
    Normed normed = {
        work->d_stream, work->stream, values(world, HEAD_GAIN), (float)world->config.norm_epsilon,
        answers,        width};
    kernels->train->norm(&normed, work->output);
    for (int first = 0; first < answers; first += world->chunk_rows) {
        int left = answers - first;
        answer_chunk(world, first, left < world->chunk_rows ? left : world->chunk_rows, learning);
    }
    if (!learning)
        return;
    unfold_gradient(world);
    kernels->train->axpby(&(AxpbyArgs){work->d_output, kernels->operand},
                          (size_t)(1 + answers) * width);
    kernels->train->norm_backward(answers_gradient(world), gradients(world, HEAD_GAIN),
                                  work->d_branch, &normed);
}
