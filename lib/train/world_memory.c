// The learner's device memory.
#include "lib/train/claims.h"
#include "lib/train/world_state.h"

enum { ROW_STEP = 256 }; // batches that differ a little in size share one workspace

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t round_up(size_t count, size_t step)
{
    return (count + step - 1) / step * step;
}

static void claim_weights(World *world, Claims *claims)
{
    const Config *config = &world->config;
    size_t operand = format_size(world_kernels(world)->operand), vocabulary = config->vocabulary;
    size_t layers = world->recompute ? 1 : config->layers;
    world->layer_weights = claim(claims, operand * layers * layer_bucket(world, 0)->count);
    world->head = claim(claims, operand * vocabulary * config->width);
    world->head_digits = claim(claims, operand * world->feature_count * config->width);
    world->features = claim(claims, operand * vocabulary * world->feature_count);
    world->logits =
        claim(claims, sizeof(float) * vocabulary * larger(world->chunk_rows, config->width));
}

static Indices claim_indices(const World *world, Claims *claims, size_t rows)
{
    size_t bytes = rows * sizeof(int32_t);
    Indices indices;
    indices.terms = claim(claims, bytes * world->layout.terms);
    indices.places = claim(claims, bytes);
    indices.starts = claim(claims, bytes + sizeof(int32_t));
    indices.answer_rows = claim(claims, bytes);
    indices.row_answers = claim(claims, bytes);
    indices.targets = claim(claims, bytes);
    indices.weights = claim(claims, rows * sizeof(float));
    return indices;
}

static void claim_saved(World *world, Claims *claims, size_t rows)
{
    const Config *config = &world->config;
    size_t operands = rows * format_size(world_kernels(world)->operand);
    size_t floats = rows * sizeof(float);
    Saved saved = {0};
    for (int layer = 0; layer < config->layers; layer++) {
        saved.input = claim(claims, floats * config->width);
        if (!layer || !world->recompute) {
            saved.middle = claim(claims, floats * config->width);
            saved.qkv = claim(claims, operands * 3 * config->width);
            saved.attended = claim(claims, operands * config->width);
            saved.preactivation = claim(claims, operands * config->hidden);
            saved.log_sums = claim(claims, floats * config->width / config->head_size);
        }
        if (claims->device)
            world->work.saved[layer] = saved;
    }
}

static void claim_work(World *world, Claims *claims, size_t rows)
{
    Workspace *work = &world->work;
    size_t operands = rows * format_size(world_kernels(world)->operand);
    size_t floats = rows * sizeof(float), width = world->config.width;
    work->indices = claim_indices(world, claims, rows);
    claim_saved(world, claims, rows);
    work->output = claim(claims, floats * width);
    work->d_output = claim(claims, floats * width);
    work->d_stream = claim(claims, floats * width);
    work->losses = claim(claims, floats);
    work->normed = claim(claims, operands * width);
    work->gradient = claim(claims, operands * width);
    work->turned = claim(claims, operands * 3 * width);
    work->wide = claim(claims, operands * larger(3 * width, world->config.hidden));
}

size_t world_bytes(const World *world, size_t rows)
{
    const Config *config = &world->config;
    World sketch = *world;
    Claims claims = {0};
    claim_weights(&sketch, &claims);
    claim_work(&sketch, &claims, round_up(rows, ROW_STEP));
    size_t turns = (size_t)config->frames * config_patches(config) * config->head_size;
    return claims.bytes + sizeof(float) * (2 * world->learner.parameters.count + turns);
}

int world_allocate(World *world)
{
    Device *device = &world->learner.device;
    TRY(parameters_allocate(&world->learner.parameters, device));
    NEED(world->work.saved = ARENA_NEW(&device->arena, Saved, world->config.layers));
    Claims claims = {device};
    claim_weights(world, &claims);
    return claims.failed ? -1 : transformer_make_turns(&world->layout, device);
}

// A DeviceBuffer would double as it grew, which the largest batches have no room for.
int world_reserve(World *world, size_t rows)
{
    Workspace *work = &world->work;
    if (rows <= work->capacity)
        return 0;
    rows = round_up(rows, ROW_STEP);
    device_free(&work->device);
    Claims claims = {&work->device};
    claim_work(world, &claims, rows);
    work->capacity = claims.failed ? 0 : rows;
    return claims.failed ? -1 : 0;
}
