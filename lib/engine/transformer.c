#include "lib/engine/transformer.h"

#include "kernels/number.h"
#include "lib/engine/engine.h"
#include "lib/model/taught.h"

#include <math.h>
#include <string.h>

static const float MOVING_PIXELS = 0.5F; // a flow code moves if its mean flow is longer

static size_t spec_count(TensorSpec spec)
{
    return (size_t)spec.rows * spec.columns;
}

void transformer_lay_out(Transformer *transformer, const Config *config)
{
    *transformer = (Transformer){.config = config, .digit_rows = config_largest_level(config)};
    if (config->tables) {
        transformer->terms = 1;
        return;
    }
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

void transformer_sum_tables(const Transformer *transformer, Token token, float *input)
{
    const Config *config = transformer->config;
    const Modality *modality = &config->modalities[token.modality];
    const Weights *tables = transformer->tables[token.modality];
    const Weights *own = &tables[token.slot ? TABLE_CODES : TABLE_POINTERS];
    const Weights *positions = &tables[TABLE_POSITIONS];
    size_t side = modality_side(config, modality), width = config->width;
    size_t place = (token.time * side + token.y) * side + token.x;
    size_t row = token.slot ? token.code : place,
           position = place * (1 + modality->codes) + token.slot;
    for (size_t i = 0; i < width; i++)
        input[i] = number_at(own->data, own->format, row * width + i) +
                   number_at(positions->data, positions->format, position * width + i);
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

static void flow_meaning(const Model *model, const Modality *flow, int code, float *mean)
{
    bool known = !isnan(model->flow_vectors[code][0]);
    mean[MEAN_FLOW_X] = known ? model->flow_vectors[code][0] : 0;
    mean[MEAN_FLOW_Y] = known ? model->flow_vectors[code][1] : 0;
    mean[MEAN_MOVES] =
        flow->still_count || hypotf(mean[MEAN_FLOW_X], mean[MEAN_FLOW_Y]) > MOVING_PIXELS;
    for (int i = 0; i < flow->still_count; i++)
        mean[MEAN_MOVES] *= code != flow->still[i];
}

void transformer_flow_meaning(const Transformer *transformer, int code, float *mean)
{
    const Config *config = transformer->config;
    flow_meaning(transformer->model, &config->modalities[config_modality(config, "flow")], code,
                 mean);
}

// `flow` is NULL unless the head serves that.
static int load_code_values(OutputHead *head, const Model *model, Device *device,
                            const Modality *flow)
{
    if (flow && !model->flow_vectors)
        return FAIL("no tensor 'flow.vectors' with a flow for each code");
    size_t vocabulary = head->vocabulary;
    head->partial_flow = flow && model->config.tables;
    SCRATCH(arena);
    float *values = arena_alloc(&arena, vocabulary, sizeof(float[SUMMARY_VALUES]));
    NEED(values);
    for (size_t code = 0; code < vocabulary; code++) {
        float mean[SUMMARY_VALUES] = {
            [MEAN_CODE] =
                (float)(head->partial_flow ? !isnan(model->flow_vectors[code][0]) : code)};
        if (flow)
            flow_meaning(model, flow, (int)code, mean);
        for (int i = 0; i < SUMMARY_VALUES; i++)
            values[i * vocabulary + code] = mean[i];
    }
    NEED(head->code_values =
             device_copy(device, values, sizeof *values * SUMMARY_VALUES * vocabulary));
    return 0;
}

static int load_head(OutputHead *head, const Model *model, Device *device, int number)
{
    const Config *config = &model->config;
    const Modality *modality = &config->modalities[number];
    if (config->tables && modality->kind != KIND_GRID)
        return FAIL("the model has no head for '%s', so that can only be given", modality->name);
    TensorSpec spec = config->tables ? own_head_spec(config, modality) : head_spec(config);
    int flow = config_modality(config, "flow");
    bool serves_flow = config->tables ? flow == number : flow >= 0;
    head->vocabulary = spec.rows;
    TRY(load_code_values(head, model, device, serves_flow ? &config->modalities[flow] : NULL));
    NEED(head->matrix = model_pack(model, device, spec, false));
    return 0;
}

const OutputHead *transformer_head(Transformer *transformer, Device *device, int number)
{
    OutputHead *head = &transformer->heads[number];
    return head->matrix || load_head(head, transformer->model, device, number) == 0 ? head : NULL;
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

static int load_norm(LayerNorm *norm, const Model *model, Device *device, TensorSpec gain)
{
    const Config *config = &model->config;
    int width = config->width;
    *norm = (LayerNorm){load_floats(model, device, &gain, 1, config->layer_norm ? width : 0), NULL,
                        (float)config->norm_epsilon, width};
    NEED(norm->gain);
    norm->bias = config->layer_norm ? norm->gain + width : NULL; // of zeros
    return 0;
}

static int load_layer(LayerWeights *block, const Model *model, Device *device, int layer)
{
    TensorSpec specs[LAYER_TENSORS];
    for (int i = 0; i < LAYER_TENSORS; i++)
        specs[i] = layer_spec(&model->config, layer, i);
    NEED(block->qkv = model_pack(model, device, specs[QKV], true));
    NEED(block->out = model_pack(model, device, specs[OUT], true));
    NEED(block->up = model_pack(model, device, specs[UP], true));
    NEED(block->down = model_pack(model, device, specs[DOWN], true));
    TRY(load_norm(&block->before_attention, model, device, specs[ATTENTION_GAIN]));
    TRY(load_norm(&block->before_mlp, model, device, specs[MLP_GAIN]));
    if (layer_has(&model->config, QUERY_GAIN))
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

static int find_tables(Transformer *transformer, const Model *model)
{
    const Config *config = &model->config;
    for (int m = 0; m < config->modality_count; m++) {
        for (int which = 0; which < MODALITY_TABLES; which++) {
            TensorSpec spec = table_spec(config, &config->modalities[m], which);
            TRY(tensors_find(&model->tensors, spec, &transformer->tables[m][which]));
            if (transformer->tables[m][which].scale)
                return FAIL("tensor '%s' cannot be int8", spec.name);
        }
    }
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
    TRY(load_norm(&transformer->before_head, model, device, head_gain_spec(config)));
    TRY(transformer_make_rope_table(transformer, device));
    if (config->tables)
        return find_tables(transformer, model);
    NEED(transformer_head(transformer, device, 0));
    return load_embeddings(transformer, model, device);
}
