// The learner's device memory. The same code sizes it and divides it, so a dry run is exact.
#include "lib/train/world_state.h"

enum {
    ALIGNMENT = 256, // what cuBLAS likes best
    ROW_STEP = 256,  // batches that differ a little in size share one workspace
};

// Hands out consecutive parts of `memory`, or only counts them when that is NULL.
typedef struct {
    char *memory;
    size_t bytes;
} Carver;

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t round_up(size_t count, size_t step)
{
    return (count + step - 1) / step * step;
}

static void *carve(Carver *carver, size_t bytes)
{
    void *part = carver->memory ? carver->memory + carver->bytes : NULL;
    carver->bytes += round_up(bytes, ALIGNMENT);
    return part;
}

static void carve_weights(World *world, Carver *carver)
{
    const Config *config = &world->config;
    size_t operand = format_size(world_kernels(world)->operand), vocabulary = config->vocabulary;
    size_t layers = world->recompute ? 1 : config->layers;
    world->layer_weights = carve(carver, operand * layers * layer_bucket(world, 0)->count);
    world->head = carve(carver, operand * vocabulary * config->width);
    world->head_digits = carve(carver, operand * world->feature_count * config->width);
    world->features = carve(carver, operand * vocabulary * world->feature_count);
    world->logits =
        carve(carver, sizeof(float) * vocabulary * larger(world->chunk_rows, config->width));
}

static Indices carve_indices(const World *world, Carver *carver, size_t rows)
{
    size_t bytes = rows * sizeof(int32_t);
    Indices indices;
    indices.terms = carve(carver, bytes * world->layout.terms);
    indices.places = carve(carver, bytes);
    indices.starts = carve(carver, bytes + sizeof(int32_t));
    indices.answer_rows = carve(carver, bytes);
    indices.row_answers = carve(carver, bytes);
    indices.targets = carve(carver, bytes);
    indices.weights = carve(carver, rows * sizeof(float));
    return indices;
}

static void carve_saved(World *world, Carver *carver, size_t rows)
{
    const Config *config = &world->config;
    size_t operands = rows * format_size(world_kernels(world)->operand);
    size_t floats = rows * sizeof(float);
    Saved saved = {0};
    for (int layer = 0; layer < config->layers; layer++) {
        saved.input = carve(carver, floats * config->width);
        if (!layer || !world->recompute) {
            saved.middle = carve(carver, floats * config->width);
            saved.qkv = carve(carver, operands * 3 * config->width);
            saved.attended = carve(carver, operands * config->width);
            saved.preactivation = carve(carver, operands * config->hidden);
            saved.log_sums = carve(carver, floats * config->width / config->head_size);
        }
        if (carver->memory)
            world->work.saved[layer] = saved;
    }
}

static void carve_work(World *world, Carver *carver, size_t rows)
{
    Workspace *work = &world->work;
    size_t operands = rows * format_size(world_kernels(world)->operand);
    size_t floats = rows * sizeof(float), width = world->config.width;
    work->indices = carve_indices(world, carver, rows);
    carve_saved(world, carver, rows);
    work->output = carve(carver, floats * width);
    work->d_output = carve(carver, floats * width);
    work->d_stream = carve(carver, floats * width);
    work->losses = carve(carver, floats);
    work->normed = carve(carver, operands * width);
    work->gradient = carve(carver, operands * width);
    work->turned = carve(carver, operands * 3 * width);
    work->wide = carve(carver, operands * larger(3 * width, world->config.hidden));
}

size_t world_bytes(const World *world, size_t rows)
{
    const Config *config = &world->config;
    World sketch = *world;
    Carver carver = {0};
    carve_weights(&sketch, &carver);
    carve_work(&sketch, &carver, round_up(rows, ROW_STEP));
    size_t turns = (size_t)config->frames * config_patches(config) * config->head_size;
    return carver.bytes + sizeof(float) * (2 * world->learner.parameters.count + turns);
}

int world_allocate(World *world)
{
    Device *device = &world->learner.device;
    TRY(parameters_allocate(&world->learner.parameters, device));
    NEED(world->work.saved = ARENA_NEW(&device->arena, Saved, world->config.layers));
    Carver sizing = {0};
    carve_weights(world, &sizing);
    Carver carver = {device_new(device, sizing.bytes)};
    NEED(carver.memory);
    carve_weights(world, &carver);
    return transformer_make_turns(&world->layout, device);
}

// A DeviceBuffer would double as it grew, which the largest batches have no room for.
int world_reserve(World *world, size_t rows)
{
    Workspace *work = &world->work;
    if (rows <= work->capacity)
        return 0;
    rows = round_up(rows, ROW_STEP);
    device_free(&work->device);
    work->capacity = 0;
    Carver sizing = {0};
    carve_work(world, &sizing, rows);
    Carver carver = {device_new(&work->device, sizing.bytes)};
    NEED(carver.memory);
    carve_work(world, &carver, rows);
    work->capacity = rows;
    return 0;
}
