// The values that the transformer starts from. Near codes start with near embeddings, and every
// layer starts as the identity.
#include "kernels/number.h"
#include "lib/train/nn/world_state.h"

enum {
    MOST_NAMED_LEVELS = 64, // a digit with more has no basis function for each of its levels
    BASIS_STEP = 16,        // zeros pad the basis, for the tensor cores
};

static const float EMBEDDING_DEVIATION = 0.3F;
static const float RAMP_DEVIATION = 0.4F, LEVEL_DEVIATION = 0.05F;
static const float FIRST_VECTOR_DIGIT = 2; // how much more it weighs than a digit of a grid
static const float LINEAR_GAIN = 2;
static const float HEAD_GAIN_START = 1.3F; // of queries and keys

// A level, scaled so that all of a digit's levels have mean 0 and deviation 1.
static float standard_level(int level, int levels)
{
    float count = (float)levels;
    return levels > 1 ? (level - (count - 1) / 2) / sqrtf((count * count - 1) / 12) : 0;
}

static int named_levels(const Config *config, int digit)
{
    return config->levels[digit] <= MOST_NAMED_LEVELS ? config->levels[digit] : 0;
}

int world_basis_count(const Config *config)
{
    int count = 0;
    for (int i = 0; i < config->digits; i++)
        count += 1 + (i + 1) + named_levels(config, i);
    return (count + BASIS_STEP - 1) / BASIS_STEP * BASIS_STEP;
}

// Each digit, its products with those up to it, and a 1 at its level.
static void code_basis(const Config *config, int code, void *out, Format format)
{
    int digits[MOST_DIGITS];
    float standard[MOST_DIGITS];
    config_digits(config, code, digits);
    size_t at = 0;
    for (int i = 0; i < config->digits; i++) {
        standard[i] = standard_level(digits[i], config->levels[i]);
        operand_put(out, format, at++, LINEAR_GAIN * standard[i]);
        for (int j = 0; j <= i; j++)
            operand_put(out, format, at++, standard[i] * standard[j]);
        for (int level = 0; level < named_levels(config, i); level++)
            operand_put(out, format, at++, level == digits[i]);
    }
}

int world_make_basis(World *world)
{
    const Kernels *kernels = world_kernels(world);
    size_t row = world->basis_count * format_size(kernels->operand);
    SCRATCH(arena);
    char *basis = arena_alloc(&arena, world->config.vocabulary, row);
    NEED(basis);
    for (int code = 0; code < world->config.vocabulary; code++)
        code_basis(&world->config, code, basis + code * row, kernels->operand);
    kernels->upload(world->basis, basis, world->config.vocabulary * row);
    return 0;
}

// The rows of one digit lie along a random line, in the order of their levels.
static void draw_digit(float *rows, int levels, size_t width, float size, Random *random)
{
    for (size_t i = 0; i < width; i++) {
        float direction = RAMP_DEVIATION * random_normal(random);
        for (int level = 0; level < levels; level++)
            rows[level * width + i] = size * (direction * standard_level(level, levels) +
                                              LEVEL_DEVIATION * random_normal(random));
    }
}

// A vector's code is one number, so each of its digits matters less than the one before.
static void draw_digits(const Config *config, const Modality *modality, float *rows, Random *random)
{
    for (int code = 0; code < modality->codes; code++) {
        float significance = FIRST_VECTOR_DIGIT;
        for (int i = 0; i < config->digits; i++) {
            draw_digit(rows, config->levels[i], config->width,
                       modality->kind == KIND_VECTOR ? significance : 1, random);
            significance /= config->levels[i];
            rows += (size_t)config_largest_level(config) * config->width;
        }
    }
}

float *world_draw_embedding(Arena *arena, const Config *config, int embedding, uint64_t seed)
{
    TensorSpec spec = embedding_spec(config, embedding);
    const Modality *digits_of = embedding_digits_of(config, embedding);
    size_t count = (size_t)spec.rows * spec.columns;
    Random random = random_for(seed, spec.name);
    float *rows = ARENA_NEW(arena, float, count);
    if (rows && digits_of && digits_of->kind != KIND_FEATURES) {
        draw_digits(config, digits_of, rows, &random);
        return rows;
    }
    float deviation = digits_of ? 1 / sqrtf((float)spec.columns) : EMBEDDING_DEVIATION;
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = deviation * random_normal(&random);
    return rows;
}

static int draw_embedding(const World *world, int tensor, uint64_t seed)
{
    SCRATCH(arena);
    const float *rows = world_draw_embedding(&arena, &world->config, tensor, seed);
    NEED(rows);
    parameters_set(&world->learner.parameters, tensor, rows);
    return 0;
}

// What is not set here or below starts as zero.
static int initialise_layer(const World *world, int layer, uint64_t seed)
{
    const Parameters *parameters = &world->learner.parameters;
    int first = layer_tensor(world, layer, 0);
    float bound = 1 / sqrtf((float)world->config.width);
    TRY(parameters_draw(parameters, first + QKV, bound, seed));
    TRY(parameters_draw(parameters, first + UP, bound, seed));
    TRY(parameters_fill(parameters, first + ATTENTION_GAIN, 1));
    TRY(parameters_fill(parameters, first + MLP_GAIN, 1));
    TRY(parameters_fill(parameters, first + QUERY_GAIN, HEAD_GAIN_START));
    return parameters_fill(parameters, first + KEY_GAIN, HEAD_GAIN_START);
}

int world_initialise(World *world, uint64_t seed)
{
    for (int tensor = 0; tensor < embedding_count(&world->config); tensor++)
        TRY(draw_embedding(world, tensor, seed));
    for (int layer = 0; layer < world->config.layers; layer++)
        TRY(initialise_layer(world, layer, seed));
    return parameters_fill(&world->learner.parameters, head_tensor(world, HEAD_GAIN), 1);
}

// A file's head is already folded, so the digits' map starts again from zero.
int world_load(World *world, const Model *model)
{
    const Parameters *parameters = &world->learner.parameters;
    for (int tensor = 0; tensor < parameters->tensor_count; tensor++)
        if (tensor != head_tensor(world, HEAD_DIGITS) &&
            parameters_load(parameters, tensor, &model->tensors) < 0)
            return FAIL_IN("model %s", model->path);
    return 0;
}
