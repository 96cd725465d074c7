#include "lib/model/config.h"

#include "lib/image/pose.h"
#include "lib/model/taught.h"

#include <jansson.h>

#include <string.h>
#include <sys/param.h>

enum {
    WIDTH_STEP = 64, // the kernels' unit for widths and vocabularies
    GATHER_STEP = 4, // floats in the kernels' unit for rows that are gathered
    MOST_WIDTH = 1 << 16,
    MOST_VOCABULARY = 1 << 16,
    MOST_PATCH = 64,
    MOST_LAYERS = 256,
    MOST_BLOCKS = 64,
};

const char *const KIND_NAMES[] = {[KIND_VECTOR] = "vector",
                                  [KIND_GRID] = "grid",
                                  [KIND_LIST] = "list",
                                  [KIND_FEATURES] = "features"};

static int check_size(const json_t *value, const char *name, int most, int step, int *size)
{
    json_int_t number = json_integer_value(value);
    if (number < step || number > most || number % step)
        return step == 1 ? FAIL("'%s' must be a whole number from 1 to %d", name, most)
                         : FAIL("'%s' must be a multiple of %d up to %d", name, step, most);
    *size = (int)number;
    return 0;
}

static int read_size(const json_t *map, const char *name, int most, int step, int *size)
{
    return check_size(json_object_get(map, name), name, most, step, size);
}

static int read_blocks(const json_t *map, const char *name, int *blocks)
{
    const json_t *value = json_object_get(map, name);
    json_int_t number = json_integer_value(value);
    if (value && (!json_is_integer(value) || number < 0 || number > MOST_BLOCKS))
        return FAIL("'%s' must be a whole number from 0 to %d", name, MOST_BLOCKS);
    *blocks = (int)number;
    return 0;
}

static int read_origin(Config *config, const json_t *origin)
{
    if (origin && (!json_is_string(origin) || json_string_length(origin) >= ORIGIN_SIZE))
        return FAIL("'origin' must be text of fewer than %d bytes", ORIGIN_SIZE);
    if (origin)
        memcpy(config->origin, json_string_value(origin), json_string_length(origin));
    return 0;
}

static int read_levels(Config *config, const json_t *list)
{
    config->digits = (int)json_array_size(list);
    if (config->digits < 1 || config->digits > MOST_DIGITS)
        return FAIL("'levels' must list 1 to %d numbers", MOST_DIGITS);
    double vocabulary = 1;
    for (int i = 0; i < config->digits; i++) {
        TRY(check_size(json_array_get(list, i), "levels", MOST_VOCABULARY, 1, &config->levels[i]));
        vocabulary *= config->levels[i];
    }
    if (vocabulary > MOST_VOCABULARY || (int)vocabulary % WIDTH_STEP)
        return FAIL("the product of 'levels' must be a multiple of %d up to %d", WIDTH_STEP,
                    MOST_VOCABULARY);
    config->vocabulary = (int)vocabulary;
    return 0;
}

static int read_rotation(Config *config, const json_t *rotation)
{
    static const char *const AXES[] = {[AXIS_X] = "x", [AXIS_Y] = "y", [AXIS_TIME] = "time"};
    int pair = 0;
    for (Axis axis = 0; axis < COUNT_OF(AXES); axis++) {
        const json_t *rates = json_object_get(rotation, AXES[axis]);
        if (!json_is_array(rates) || pair + json_array_size(rates) > (size_t)config->head_size / 2)
            return FAIL("'rotation' must list rates for x, y and time, at most one for each pair");
        for (size_t i = 0; i < json_array_size(rates); i++, pair++) {
            config->rope_axis[pair] = axis;
            config->rope_rate[pair] = json_number_value(json_array_get(rates, i));
        }
    }
    return 0;
}

static int read_curve(Modality *modality, json_t *map)
{
    const char *curve = "";
    int relative = false;
    json_error_t error;
    if (json_unpack_ex(map, &error, 0, "{s:F,s:F,s:s,s?b}", "offset", &modality->offset, "gain",
                       &modality->gain, "curve", &curve, "relative", &relative) < 0)
        return FAIL("%s", error.text);
    modality->relative = relative;
    modality->asinh = !strcmp(curve, "asinh");
    if (!modality->gain || (!modality->asinh && strcmp(curve, "linear") != 0))
        return FAIL("'gain' must not be zero, and 'curve' must be linear or asinh");
    return 0;
}

static int read_still(Modality *modality, const json_t *list)
{
    modality->still_count = (int)json_array_size(list);
    if (modality->still_count > MOST_STILL_CODES)
        return FAIL("'still' must list at most %d codes", MOST_STILL_CODES);
    for (int i = 0; i < modality->still_count; i++)
        modality->still[i] = (int)json_integer_value(json_array_get(list, i));
    return 0;
}

// The decoder halves its width each time that it doubles its side.
static int read_cells(Modality *modality, json_t *map, const Config *config)
{
    TRY(read_size(map, "cell", config->patch, 1, &modality->cell));
    int cell = modality->cell, across = config->patch / cell;
    if (cell & (cell - 1) || config->patch % cell || modality->codes != across * across ||
        modality->vocabulary & (modality->vocabulary - 1))
        return FAIL("'cell' and 'vocabulary' must be powers of 2, with a code for each cell");
    TRY(read_blocks(map, "encoder_blocks", &modality->encoder_blocks));
    TRY(read_blocks(map, "decoder_blocks", &modality->decoder_blocks));
    TRY(read_still(modality, json_object_get(map, "still")));
    return read_size(map, "hidden", MOST_WIDTH, GATHER_STEP * cell, &modality->hidden);
}

static int read_grid(Modality *modality, json_t *map, const Config *config)
{
    TRY(read_curve(modality, map));
    TRY(read_size(map, "channels", MOST_CHANNELS, 1, &modality->channels));
    if (config->tables)
        return read_cells(modality, map, config);
    modality->centres = json_is_true(json_object_get(map, "centres"));
    if (json_is_true(json_object_get(map, "means")))
        return modality->codes == 1 && config->digits % modality->channels == 0
                   ? 0
                   : FAIL("'means' needs one code, whose digits its channels share equally");
    TRY(read_blocks(map, "encoder_blocks", &modality->encoder_blocks));
    TRY(read_blocks(map, "decoder_blocks", &modality->decoder_blocks));
    return read_size(map, "hidden", MOST_WIDTH, modality->decoder_blocks ? GATHER_STEP : 1,
                     &modality->hidden);
}

static int read_encoder(Modality *modality, json_t *map)
{
    const char *name = "", *fingerprint = "";
    json_t *layers = NULL;
    if (json_unpack(map, "{s:s,s:s,s:o}", "name", &name, "fingerprint", &fingerprint, "layers",
                    &layers) < 0 ||
        strcmp(name, ENCODER_NAME) != 0 || strlen(fingerprint) >= FINGERPRINT_SIZE)
        return FAIL("'encoder' must name " ENCODER_NAME ", with its fingerprint and layers");
    memcpy(modality->encoder_fingerprint, fingerprint, strlen(fingerprint) + 1);
    for (size_t i = 0; i < json_array_size(layers); i++) {
        int layer = 0;
        TRY(check_size(json_array_get(layers, i), "layers", ENCODER_LAYERS, 1, &layer));
        modality->encoder_layers |= 1U << (layer - 1);
    }
    return modality->channels == __builtin_popcount(modality->encoder_layers) * ENCODER_WIDTH
               ? 0
               : FAIL("'channels' must be %d for each of the encoder's layers", ENCODER_WIDTH);
}

static int read_features(Modality *modality, json_t *map, const Config *config)
{
    if (strcmp(modality->name, "features") != 0 || modality->times != 1)
        return FAIL("features have the name 'features' and one time");
    TRY(read_curve(modality, map));
    TRY(read_size(map, "channels", MOST_FEATURES, 1, &modality->channels));
    json_t *encoder = json_object_get(map, "encoder");
    modality->matches = json_is_true(json_object_get(map, "matches"));
    if (modality->matches &&
        (encoder || modality->channels != MATCH_CHANNELS || config->patch != MATCH_PATCH))
        return FAIL("'matches' takes %d channels, patches of %d pixels and no 'encoder'",
                    MATCH_CHANNELS, MATCH_PATCH);
    return encoder ? read_encoder(modality, encoder) : 0;
}

static int read_vector(Modality *modality, const json_t *map)
{
    for (int i = 0; i < modality->codes; i++) {
        modality->range[i] = json_number_value(json_array_get(json_object_get(map, "range"), i));
        modality->centre[i] = json_number_value(json_array_get(json_object_get(map, "centre"), i));
        if (!modality->range[i])
            return FAIL("'range' must give a number other than zero for each code");
    }
    modality->axis_angle = json_is_true(json_object_get(map, "axis_angle"));
    if (modality->axis_angle &&
        (modality->codes != AXIS_ANGLE_VALUES || strcmp(modality->name, "camera") != 0))
        return FAIL("'axis_angle' is for a camera of %d codes", AXIS_ANGLE_VALUES);
    modality->unseen = json_number_value(json_object_get(map, "unseen"));
    return modality->unseen >= 0 && modality->unseen < 1
               ? 0
               : FAIL("'unseen' must be from 0 to under 1");
}

static int check_list(const Modality *modality, const Config *config)
{
    if (modality->codes != LIST_CODES || modality->times != 1)
        return FAIL("a list has %d codes and one time", LIST_CODES);
    if (config->vocabulary < LIST_VOCABULARY || config->grid > LIST_MOST_GRID)
        return FAIL("a list needs a vocabulary of %d or more, and at most %d patches a side",
                    LIST_VOCABULARY, LIST_MOST_GRID);
    return 0;
}

static int read_sizes(Modality *modality, json_t *map, const Config *config)
{
    TRY(read_size(map, "times", config->frames, 1, &modality->times));
    if (config->tables && modality->kind != KIND_GRID && modality->kind != KIND_VECTOR)
        return FAIL("a model with tables has only grids and vectors");
    if (config->tables)
        TRY(read_size(map, "vocabulary", MOST_VOCABULARY,
                      modality->kind == KIND_GRID ? WIDTH_STEP : 2, &modality->vocabulary));
    if (modality->kind == KIND_FEATURES)
        return read_features(modality, map, config);
    TRY(read_size(map, "codes", MOST_CODES, 1, &modality->codes));
    if (modality->kind == KIND_LIST)
        return check_list(modality, config);
    return modality->kind == KIND_GRID ? read_grid(modality, map, config)
                                       : read_vector(modality, map);
}

static int read_modality(Modality *modality, json_t *map, const Config *config)
{
    const char *name = "";
    const char *kind = "";
    if (json_unpack(map, "{s:s,s:s}", "name", &name, "kind", &kind) < 0 ||
        strlen(name) >= sizeof modality->name)
        return FAIL("a modality needs a kind and a short name");
    memcpy(modality->name, name, strlen(name) + 1);
    modality->untrained = json_is_true(json_object_get(map, "untrained"));
    modality->kind = kind_named(kind);
    if (modality->kind == MODALITY_KINDS)
        return FAIL("modality '%s' is of the unknown kind '%s'", name, kind);
    return read_sizes(modality, map, config) < 0 ? FAIL_IN("modality '%s'", name) : 0;
}

static int read_transformer(Config *config, const json_t *root)
{
    TRY(read_size(root, "head_size", 2 * MOST_ROPE_PAIRS, WIDTH_STEP, &config->head_size));
    TRY(read_size(root, "width", MOST_WIDTH, config->head_size, &config->width));
    TRY(read_size(root, "hidden", MOST_WIDTH, WIDTH_STEP, &config->hidden));
    TRY(read_size(root, "layers", MOST_LAYERS, 1, &config->layers));
    config->norm_epsilon = json_number_value(json_object_get(root, "norm_epsilon"));
    if (config->norm_epsilon <= 0)
        return FAIL("'norm_epsilon' must be above zero");
    return read_rotation(config, json_object_get(root, "rotation"));
}

static int read_switches(Config *config, json_t *root)
{
    int tables = false, layer_norm = false, head_norms = true;
    int corners = false, causal = false, early = false;
    double length = 0;
    json_error_t error;
    if (json_unpack_ex(root, &error, 0, "{s?b,s?b,s?b,s?{s?F,s?b,s?b,s?b}}", "tables", &tables,
                       "layer_norm", &layer_norm, "head_norms", &head_norms, "prompting",
                       "poke_length", &length, "still_corners", &corners, "causal_pointers",
                       &causal, "early_tracers", &early) < 0)
        return FAIL("%s", error.text);
    config->tables = tables;
    config->layer_norm = layer_norm;
    config->raw_heads = !head_norms;
    config->prompting = (Prompting){length, corners, causal, early};
    return length >= 0 && length <= config_side(config)
               ? 0
               : FAIL("'poke_length' must lie within the picture");
}

int config_parse(Config *config, const char *json)
{
    *config = (Config){0};
    json_error_t error;
    json_auto_t *root = json_loads(json, 0, &error);
    if (!root)
        return FAIL("the configuration is corrupt: %s", error.text);
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version < 1 || version > MODEL_VERSION)
        return FAIL("the model has format version %lld; this release reads 1 to %d", version,
                    MODEL_VERSION);
    TRY(read_origin(config, json_object_get(root, "origin")));
    TRY(read_size(root, "grid", MOST_GRID, 1, &config->grid));
    TRY(read_size(root, "patch", MOST_PATCH, 1, &config->patch));
    TRY(read_size(root, "frames", MOST_FRAMES, 1, &config->frames));
    TRY(read_switches(config, root));
    if (!config->tables)
        TRY(read_levels(config, json_object_get(root, "levels")));
    TRY(read_transformer(config, root));

    const json_t *list = json_object_get(root, "modalities");
    config->modality_count = (int)json_array_size(list);
    if (config->modality_count < 1 || config->modality_count > MOST_MODALITIES)
        return FAIL("'modalities' must list 1 to %d of them", MOST_MODALITIES);
    for (int i = 0; i < config->modality_count; i++) {
        TRY(read_modality(&config->modalities[i], json_array_get(list, i), config));
        if (config_modality(config, config->modalities[i].name) != i)
            return FAIL("two modalities are named '%s'", config->modalities[i].name);
        config->vocabulary = MAX(config->vocabulary, config->modalities[i].vocabulary);
    }
    return taught_parse(config, json_object_get(root, "taught")) < 0 ? FAIL_IN("'taught'") : 0;
}

ModalityKind kind_named(const char *name)
{
    ModalityKind kind = 0;
    while (kind < MODALITY_KINDS && strcmp(name, KIND_NAMES[kind]) != 0)
        kind++;
    return kind;
}

bool modality_is_basic(const Modality *modality)
{
    const char *name = modality->name;
    return !strcmp(name, "rgb") || !strcmp(name, "flow") || !strcmp(name, "camera");
}

bool modality_has_centre(const Modality *modality)
{
    for (int i = 0; i < modality->codes; i++)
        if (modality->centre[i])
            return true;
    return false;
}

float vector_value(const Config *config, const Modality *modality, int index, int code)
{
    double middle = modality_vocabulary(config, modality) / 2.0;
    return (float)(modality->centre[index] + modality->range[index] * (code / middle - 1));
}

int config_append(Config *config, const Modality *modality)
{
    if (config_modality(config, modality->name) >= 0)
        return FAIL("the model already has the modality '%s'", modality->name);
    if (config->modality_count == MOST_MODALITIES)
        return FAIL("a model can have at most %d modalities", MOST_MODALITIES);
    config->modalities[config->modality_count++] = *modality;
    return 0;
}

int config_modality(const Config *config, const char *name)
{
    for (int i = 0; i < config->modality_count; i++)
        if (!strcmp(config->modalities[i].name, name))
            return i;
    return FAIL("the model has no modality '%s'", name);
}

const Modality *config_features(const Config *config)
{
    for (int i = 0; i < config->modality_count; i++)
        if (config->modalities[i].kind == KIND_FEATURES)
            return &config->modalities[i];
    return NULL;
}

bool config_matches(const Config *config)
{
    return config_features(config) && config_features(config)->matches;
}

int config_check_place(const Config *config, int index, int time, int x, int y)
{
    const Modality *modality = &config->modalities[index];
    int side = modality_side(config, modality);
    if (time < 0 || time >= modality->times)
        return FAIL("the model knows '%s' up to time %d, not at time %d", modality->name,
                    modality->times - 1, time);
    if (x < 0 || x >= side || y < 0 || y >= side)
        return FAIL("patch %d,%d is outside the model's '%s'", x, y, modality->name);
    return 0;
}

int config_check_trainable(const Config *config)
{
    return config->tables || config->layer_norm || config->raw_heads
               ? FAIL("it is an imported model, which psi runs but cannot train or build on")
               : 0;
}

void config_digits(const Config *config, int code, int *digits)
{
    for (int i = config->digits - 1; i >= 0; i--) {
        // This runs for every token, and a GPU would wait on the divisions.
        unsigned level = config->levels[i];
        int higher = level & (level - 1) ? code / (int)level : code >> __builtin_ctz(level);
        digits[i] = code - higher * (int)level;
        code = higher;
    }
}
