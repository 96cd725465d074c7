#include "lib/engine/transformer.h"

#include "lib/engine/engine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const float MOVING_PIXELS = 0.5F; // a flow code moves if its mean flow is longer

typedef struct {
    const Model *model;
    float *rows;
    size_t count, capacity;
} Table;

static void table_free(Table *table)
{
    free(table->rows);
}

// Appends the tensor embed.NAME[SUFFIX] and returns its first row.
static int table_add(Table *table, int rows, const char *name, const char *suffix)
{
    size_t width = table->model->config.width;
    const float *from =
        tensors_floats(&table->model->tensors, rows, width, "embed.%s%s", name, suffix);
    NEED(from);
    TRY(list_reserve(&table->rows, &table->capacity, table->count + rows, width * sizeof *from));
    memcpy(table->rows + table->count * width, from, rows * width * sizeof *from);
    table->count += rows;
    return (int)table->count - rows;
}

static int load_embeddings(Transformer *transformer, const Model *model, Device *device)
{
    const Config *config = &model->config;
    for (int i = 0; i < config->digits; i++)
        if (config->levels[i] > transformer->digit_rows)
            transformer->digit_rows = config->levels[i];
    transformer->terms = 2 + (config->digits > 2 ? config->digits : 2);

    SCOPED(table_free) Table table = {model};
    TRY(transformer->x_row = table_add(&table, config->grid, "x", ""));
    TRY(transformer->y_row = table_add(&table, config->grid, "y", ""));
    TRY(transformer->time_row = table_add(&table, config->frames, "time", ""));
    for (int m = 0; m < config->modality_count; m++) {
        const Modality *modality = &config->modalities[m];
        int digit_rows = modality->codes * config->digits * transformer->digit_rows;
        TRY(transformer->slot_row[m] =
                table_add(&table, 1 + modality->codes, modality->name, ".slot"));
        TRY(transformer->digit_row[m] = table_add(&table, digit_rows, modality->name, ".digit"));
    }
    NEED(transformer->embeddings =
             device_copy(device, table.rows, table.count * config->width * sizeof(float)));
    return 0;
}

void transformer_terms(const Transformer *transformer, Token token, int32_t *rows)
{
    const Config *config = transformer->config;
    int count = 0;
    if (token.slot == 0) {
        rows[count++] = transformer->x_row + token.x;
        rows[count++] = transformer->y_row + token.y;
    } else {
        int digits[MOST_DIGITS];
        config_digits(config, token.code, digits);
        for (int i = 0; i < config->digits; i++)
            rows[count++] = transformer->digit_row[token.modality] + digits[i] +
                            ((token.slot - 1) * config->digits + i) * transformer->digit_rows;
    }
    rows[count++] = transformer->slot_row[token.modality] + token.slot;
    rows[count++] = transformer->time_row + token.time;
    while (count < transformer->terms)
        rows[count++] = -1;
}

int transformer_turn(const Transformer *transformer, Token token)
{
    int grid = transformer->config->grid;
    return (token.time * grid + token.y) * grid + token.x;
}

static int make_turns(Transformer *transformer, Device *device)
{
    const Config *config = transformer->config;
    int places = config->frames * config_patches(config);
    int half = config->head_size / 2;
    SCRATCH(arena);
    float *turns = ARENA_NEW(&arena, float, (size_t)places * config->head_size);
    NEED(turns);
    for (int place = 0; place < places; place++) {
        int along[] = {[AXIS_X] = place % config->grid,
                       [AXIS_Y] = place / config->grid % config->grid,
                       [AXIS_TIME] = place / config_patches(config)};
        float *turn = turns + (size_t)place * config->head_size;
        for (int i = 0; i < half; i++) {
            double angle = along[config->turn_axis[i]] * config->turn_rate[i];
            turn[i] = (float)cos(angle);
            turn[half + i] = (float)sin(angle);
        }
    }
    NEED(transformer->turns = device_copy(device, turns, sizeof *turns * places * 2 * half));
    return 0;
}

// Epigraphy: what each first flow code stands for.
static int load_flow_values(Transformer *transformer, const Model *model, Device *device)
{
    if (config_modality(&model->config, "flow") < 0)
        return 0;
    size_t vocabulary = model->config.vocabulary;
    const float *vectors = tensors_floats(&model->tensors, vocabulary, 2, "flow.vectors");
    NEED(vectors);
    float *values = arena_alloc(&device->arena, vocabulary, sizeof(float[SUMMARY_VALUES]));
    NEED(transformer->host_flow_values = values);
    for (size_t code = 0; code < vocabulary; code++, vectors += 2) {
        values[MEAN_FLOW_X * vocabulary + code] = vectors[0];
        values[MEAN_FLOW_Y * vocabulary + code] = vectors[1];
        values[MEAN_MOVES * vocabulary + code] = hypotf(vectors[0], vectors[1]) > MOVING_PIXELS;
    }
    NEED(transformer->flow_values =
             device_copy(device, values, sizeof *values * SUMMARY_VALUES * vocabulary));
    return 0;
}

static int load_gains(Block *block, const Model *model, Device *device, int layer)
{
    const Tensors *tensors = &model->tensors;
    size_t width = model->config.width;
    size_t size = model->config.head_size;
    const float *attention = tensors_floats(tensors, 1, width, "blocks.%d.attn_gain", layer);
    const float *mlp = tensors_floats(tensors, 1, width, "blocks.%d.mlp_gain", layer);
    const float *query = tensors_floats(tensors, 1, size, "blocks.%d.q_gain", layer);
    const float *key = tensors_floats(tensors, 1, size, "blocks.%d.k_gain", layer);
    NEED(attention && mlp && query && key);
    float both[2 * 2 * MOST_TURNS];
    memcpy(both, query, size * sizeof *query);
    memcpy(both + size, key, size * sizeof *key);
    NEED(block->attention_gain = device_copy(device, attention, width * sizeof(float)));
    NEED(block->mlp_gain = device_copy(device, mlp, width * sizeof(float)));
    NEED(block->head_gains = device_copy(device, both, 2 * size * sizeof(float)));
    return 0;
}

static int load_block(Block *block, const Model *model, Device *device, int layer)
{
    int width = model->config.width;
    int hidden = model->config.hidden;
    NEED(block->qkv = model_matrix(model, device, 3 * width, width, false, "blocks.%d.qkv", layer));
    NEED(block->out = model_matrix(model, device, width, width, false, "blocks.%d.out", layer));
    NEED(block->up = model_matrix(model, device, hidden, width, false, "blocks.%d.up", layer));
    NEED(block->down = model_matrix(model, device, width, hidden, false, "blocks.%d.down", layer));
    return load_gains(block, model, device, layer);
}

int transformer_load(Transformer *transformer, const Model *model, Device *device)
{
    const Config *config = &model->config;
    *transformer = (Transformer){.config = config};
    NEED(transformer->blocks = ARENA_NEW(&device->arena, Block, config->layers));
    for (int layer = 0; layer < config->layers; layer++)
        TRY(load_block(&transformer->blocks[layer], model, device, layer));
    const float *gain = tensors_floats(&model->tensors, 1, config->width, "head.gain");
    NEED(gain);
    NEED(transformer->head_gain = device_copy(device, gain, config->width * sizeof *gain));
    NEED(transformer->head =
             model_matrix(model, device, config->vocabulary, config->width, false, "head"));
    TRY(load_embeddings(transformer, model, device));
    TRY(make_turns(transformer, device));
    return load_flow_values(transformer, model, device);
}
