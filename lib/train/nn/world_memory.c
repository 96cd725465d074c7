// The learner's device memory.
#include "lib/train/nn/allocator.h"
#include "lib/train/nn/world_state.h"

enum { ROW_STEP = 256 }; // batches that differ a little in size share one workspace

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t round_up(size_t count, size_t step)
{
    return (count + step - 1) / step * step;
}

static void allocate_weights(World *world, Allocator *allocator)
{
    const Config *config = &world->config;
    size_t operand = format_size(world_kernels(world)->operand), vocabulary = config->vocabulary;
    size_t layers = world->recompute ? 1 : config->layers;
    world->layer_weights = allocate(allocator, operand * layers * layer_bucket(world, 0)->count);
    world->feature_map = allocate(allocator, operand * carried_channels(world) * config->width);
    world->head = allocate(allocator, operand * vocabulary * config->width);
    world->head_digits = allocate(allocator, operand * world->basis_count * config->width);
    world->basis = allocate(allocator, operand * vocabulary * world->basis_count);
    world->logits =
        allocate(allocator, sizeof(float) * vocabulary * larger(world->chunk_rows, config->width));
}

static Indices allocate_indices(const World *world, Allocator *allocator, size_t rows)
{
    size_t bytes = rows * sizeof(int32_t);
    Indices indices;
    indices.terms = allocate(allocator, bytes * world->layout.terms);
    indices.places = allocate(allocator, bytes);
    indices.starts = allocate(allocator, bytes + sizeof(int32_t));
    indices.answer_rows = allocate(allocator, bytes);
    indices.row_answers = allocate(allocator, bytes);
    indices.targets = allocate(allocator, bytes);
    indices.weights = allocate(allocator, rows * sizeof(float));
    indices.fans = allocate(allocator, rows * sizeof(Fan));
    return indices;
}

static Activations allocate_saved(const World *world, Allocator *allocator, size_t rows)
{
    const Config *config = &world->config;
    size_t operands = rows * format_size(world_kernels(world)->operand);
    size_t floats = rows * sizeof(float), heads = config->width / config->head_size;
    Activations saved = {world->work.stream};
    saved.before_attention.out = allocate(allocator, operands * config->width);
    saved.before_attention.factors = allocate(allocator, floats);
    saved.before_mlp.out = allocate(allocator, operands * config->width);
    saved.before_mlp.factors = allocate(allocator, floats);
    saved.qkv = allocate(allocator, operands * 3 * config->width);
    saved.attended = allocate(allocator, operands * config->width);
    saved.preactivation = allocate(allocator, operands * config->hidden);
    saved.head_factors = allocate(allocator, floats * 2 * heads);
    saved.log_sums = allocate(allocator, floats * heads);
    saved.fan_log_sums = allocate(allocator, floats * heads);
    return saved;
}

static void allocate_layers(World *world, Allocator *allocator, size_t rows)
{
    Activations saved = {0};
    for (int layer = 0; layer < world->config.layers; layer++) {
        if (!layer || !world->recompute)
            saved = allocate_saved(world, allocator, rows);
        if (world->recompute)
            saved.input = allocate(allocator, rows * sizeof(float) * world->config.width);
        if (allocator->device)
            world->work.saved[layer] = saved;
    }
}

static void allocate_work(World *world, Allocator *allocator, size_t rows)
{
    Workspace *work = &world->work;
    size_t operand = format_size(world_kernels(world)->operand), operands = rows * operand;
    size_t floats = rows * sizeof(float), width = world->config.width;
    work->indices = allocate_indices(world, allocator, rows);
    work->carried = allocate(allocator, operands * carried_channels(world));
    work->stream = allocate(allocator, floats * width);
    work->output = allocate(allocator, floats * width);
    work->losses = allocate(allocator, floats);
    work->d_stream = allocate(allocator, operands * width);
    work->d_output = allocate(allocator, (operand + operands) * width);
    work->d_branch = allocate(allocator, operands * width);
    work->wide = allocate(allocator, operands * larger(3 * width, world->config.hidden));
    allocate_layers(world, allocator, rows);
}

size_t world_bytes(const World *world, size_t rows)
{
    const Config *config = &world->config;
    World copy = *world;
    Allocator allocator = {0};
    allocate_weights(&copy, &allocator);
    allocate_work(&copy, &allocator, round_up(rows, ROW_STEP));
    size_t rope_table = (size_t)config->frames * config_patches(config) * config->head_size;
    return allocator.bytes + sizeof(float) * (2 * world->learner.parameters.count + rope_table);
}

int world_allocate(World *world)
{
    Device *device = &world->learner.device;
    TRY(parameters_allocate(&world->learner.parameters, device));
    NEED(world->work.saved = ARENA_NEW(&device->arena, Activations, world->config.layers));
    Allocator allocator = {device};
    allocate_weights(world, &allocator);
    return allocator.failed ? -1 : transformer_make_rope_table(&world->layout, device);
}

// A DeviceBuffer would double as it grew, which the largest batches have no room for.
int world_reserve(World *world, size_t rows)
{
    Workspace *work = &world->work;
    if (rows <= work->capacity)
        return 0;
    rows = round_up(rows, ROW_STEP);
    device_free(&work->device);
    Allocator allocator = {&work->device};
    allocate_work(world, &allocator, rows);
    work->capacity = allocator.failed ? 0 : rows;
    return allocator.failed ? -1 : 0;
}
