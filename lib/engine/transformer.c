#include "lib/engine/transformer.h"

#include "lib/engine/engine.h"
#include "lib/model/taught.h"

#include <math.h>

static const float MOVING_PIXELS = 0.5F; // a flow code moves if its mean flow is longer

static size_t spec_count(TensorSpec spec)
{
    return (size_t)spec.rows * spec.columns;
}

void transformer_lay_out(Transformer *transformer, const Config *config)
{
    *transformer = (Transformer){.config = config, .digit_rows = config_largest_level(config)};
    transformer->terms = 2 + (config->digits > 2 ? config->digits : 2);
    transformer->terms += config_features(config) != NULL;
    for (int i = 0; i < embedding_count(config); i++)
        transformer->first_rows[i + 1] =
            transformer->first_rows[i] +
            (int)(spec_count(embedding_spec(config, i)) / config->width);
}

void transformer_terms(const Transformer *transformer, Token token, int32_t *rows)
{
    const Config *config = transformer->config;
    const int *first = transformer->first_rows;
    int slots = slot_embedding(token.modality), count = 0;
    if (token.slot == 0) {
        rows[count++] = first[EMBED_X] + token.x;
        rows[count++] = first[EMBED_Y] + token.y;
    } else {
        int digits[MOST_DIGITS];
        config_digits(config, token.code, digits);
        for (int i = 0; i < config->digits; i++)
            rows[count++] = first[slots + 1] + digits[i] +
                            ((token.slot - 1) * config->digits + i) * transformer->digit_rows;
    }
    rows[count++] = first[slots] + token.slot;
    rows[count++] = first[EMBED_TIME] + token.time;
    while (count < transformer->terms)
        rows[count++] = -1;
}

static int first_feature_row(const Transformer *transformer, int picture)
{
    const Config *config = transformer->config;
    return transformer->first_rows[embedding_count(config)] + picture * config_patches(config);
}

int transformer_feature_row(const Transformer *transformer, int picture, Token token,
                            const TermSet *before)
{
    return transformer->feature_map && features_are_carried(transformer->config, token, before)
               ? first_feature_row(transformer, picture) + token.y * transformer->config->grid +
                     token.x
               : -1;
}

int transformer_map_features(const Transformer *transformer, Device *device, DeviceBuffer *buffer,
                             int picture, const int8_t *codes)
{
    const Config *config = transformer->config;
    if (!transformer->feature_map || picture >= MOST_PICTURES)
        return FAIL("the model has no features, or holds those of %d pictures already",
                    MOST_PICTURES);
    size_t count = (size_t)config_patches(config) * config_features(config)->channels;
    SCRATCH(arena);
    float *values = ARENA_NEW(&arena, float, count);
    NEED(values);
    for (size_t i = 0; i < count; i++)
        values[i] = FEATURE_STEP * (float)codes[i];
    const float *staged = device_stage(device, buffer, values, count * sizeof *values);
    NEED(staged);
    size_t first = first_feature_row(transformer, picture);
    device->kernels->linear(transformer->embeddings + first * config->width, staged,
                            transformer->feature_map, config_patches(config), EPILOGUE_STORE);
    return 0;
}

int transformer_rope_row(const Transformer *transformer, Token token)
{
    int grid = transformer->config->grid;
    return (token.time * grid + token.y) * grid + token.x;
}

int transformer_make_rope_table(Transformer *transformer, Device *device)
{
    const Config *config = transformer->config;
    int places = config->frames * config_patches(config);
    int half = config->head_size / 2;
    SCRATCH(arena);
    float *rope_table = ARENA_NEW(&arena, float, (size_t)places * config->head_size);
    NEED(rope_table);
    for (int place = 0; place < places; place++) {
        int along[] = {[AXIS_X] = place % config->grid,
                       [AXIS_Y] = place / config->grid % config->grid,
                       [AXIS_TIME] = place / config_patches(config)};
        float *row = rope_table + (size_t)place * config->head_size;
        for (int i = 0; i < half; i++) {
            double angle = along[config->rope_axis[i]] * config->rope_rate[i];
            row[i] = (float)cos(angle);
            row[half + i] = (float)sin(angle);
        }
    }
    NEED(transformer->rope_table =
             device_copy(device, rope_table, sizeof *rope_table * places * 2 * half));
    return 0;
}

void transformer_flow_meaning(const Transformer *transformer, int code, float *mean)
{
    const Model *model = transformer->model;
    mean[MEAN_FLOW_X] = model->flow_vectors[code][0];
    mean[MEAN_FLOW_Y] = model->flow_vectors[code][1];
    mean[MEAN_MOVES] = hypotf(mean[MEAN_FLOW_X], mean[MEAN_FLOW_Y]) > MOVING_PIXELS;
}

static int load_code_values(Transformer *transformer, Device *device)
{
    bool flow = config_modality(transformer->config, "flow") >= 0;
    if (flow && !transformer->model->flow_vectors)
        return FAIL("no tensor 'flow.vectors' with a flow for each code");
    size_t vocabulary = transformer->config->vocabulary;
    SCRATCH(arena);
    float *values = arena_alloc(&arena, vocabulary, sizeof(float[SUMMARY_VALUES]));
    NEED(values);
    for (size_t code = 0; code < vocabulary; code++) {
        float mean[SUMMARY_VALUES] = {[MEAN_CODE] = (float)code};
        if (flow)
            transformer_flow_meaning(transformer, (int)code, mean);
        for (int i = 0; i < SUMMARY_VALUES; i++)
            values[i * vocabulary + code] = mean[i];
    }
    NEED(transformer->code_values =
             device_copy(device, values, sizeof *values * SUMMARY_VALUES * vocabulary));
    return 0;
}

// Copies float32 tensors to the device, one after another, and leaves room for `spare` more floats.
static float *load_floats(const Model *model, Device *device, const TensorSpec *specs, int count,
                          size_t spare)
{
    Weights found[MOST_EMBEDDINGS];
    size_t total = spare;
    for (int i = 0; i < count; total += spec_count(specs[i++]))
        if (tensors_find(&model->tensors, specs[i], &found[i]) < 0)
            return NULL;
    float *table = device_new(device, total * sizeof *table), *next = table;
    for (int i = 0; table && i < count; next += spec_count(specs[i++]))
        device->kernels->upload(next, found[i].data, spec_count(specs[i]) * sizeof *table);
    return table;
}

static const Matrix *load_matrix(const Model *model, Device *device, TensorSpec spec)
{
    Weights weights;
    return tensors_find(&model->tensors, spec, &weights) < 0 ? NULL : device_pack(device, &weights);
}

static int load_layer(LayerWeights *block, const Model *model, Device *device, int layer)
{
    TensorSpec specs[LAYER_TENSORS];
    for (int i = 0; i < LAYER_TENSORS; i++)
        specs[i] = layer_spec(&model->config, layer, i);
    NEED(block->qkv = load_matrix(model, device, specs[QKV]));
    NEED(block->out = load_matrix(model, device, specs[OUT]));
    NEED(block->up = load_matrix(model, device, specs[UP]));
    NEED(block->down = load_matrix(model, device, specs[DOWN]));
    NEED(block->attention_gain = load_floats(model, device, &specs[ATTENTION_GAIN], 1, 0));
    NEED(block->mlp_gain = load_floats(model, device, &specs[MLP_GAIN], 1, 0));
    NEED(block->head_gains = load_floats(model, device, &specs[QUERY_GAIN], 2, 0));
    return 0;
}

static int load_embeddings(Transformer *transformer, const Model *model, Device *device)
{
    const Config *config = &model->config;
    TensorSpec specs[MOST_EMBEDDINGS] = {0};
    for (int i = 0; i < embedding_count(config); i++)
        specs[i] = embedding_spec(config, i);
    size_t rows = config_features(config) ? MOST_PICTURES * config_patches(config) : 0;
    NEED(transformer->embeddings =
             load_floats(model, device, specs, embedding_count(config), rows * config->width));
    if (!rows)
        return 0;
    Weights map;
    TRY(tensors_find(&model->tensors, specs[features_embedding(config)], &map));
    map.exact = true;
    NEED(transformer->feature_map = device_pack(device, &map));
    return 0;
}

int transformer_load(Transformer *transformer, const Model *model, Device *device)
{
    const Config *config = &model->config;
    transformer_lay_out(transformer, config);
    transformer->model = model;
    NEED(transformer->blocks = ARENA_NEW(&device->arena, LayerWeights, config->layers));
    for (int layer = 0; layer < config->layers; layer++)
        TRY(load_layer(&transformer->blocks[layer], model, device, layer));
    TensorSpec gain = head_gain_spec(config);
    NEED(transformer->head_gain = load_floats(model, device, &gain, 1, 0));
    NEED(transformer->head = load_matrix(model, device, head_spec(config)));
    TRY(load_embeddings(transformer, model, device));
    TRY(transformer_make_rope_table(transformer, device));
    return load_code_values(transformer, device);
}
