// Importing SpelkeNet. psi-spelkenet(7) describes its files.
#include "lib/base/temporary.h"
#include "lib/image/pose.h"
#include "lib/model/taught.h"
#include "lib/model/weights.h"
#include "lib/token/cells.h"
#include "lib/token/quantizer.h"
#include "lib/train/modelfile/modelfile.h"
#include "lib/train/modelfile/network.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RGB, FLOW, CAMERA, MODALITIES };
enum { TOKENS = 111616, POSITIONS = 22536, ANY_SIZE = -1 };

// The rows of the authors' tables at which each modality's begin, and their settings' names for
// them.
static const struct {
    int first;
    const char *setting;
} ROWS[MODALITIES][MODALITY_TABLES] = {
    [RGB] = {{65536, "rgb_patch_0_idx_range"}, {0, "rgb_range"}, {0, "frame_0_rgb_pos_range"}},
    [FLOW] = {{100352, "flow_patch_idx_range"}, {67584, "flow_range"}, {10240, "flow_pos_range"}},
    [CAMERA] = {{111376, "campose_patch_idx_range"},
                {101376, "campose_range"},
                {22528, "campose_pos_range"}},
};

// Their nets take (value - mean) / deviation.
static const struct {
    float means[3], deviations[3];
} NORMALISED[] = {
    [RGB] = {{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}, [FLOW] = {{0}, {20, 20}}};

static const Config PUBLISHED = {
    .grid = 32,
    .patch = 8,
    .frames = 2,
    .vocabulary = 65536,
    .tables = true,
    .norm_epsilon = 1e-5,
    .layer_norm = true,
    .raw_heads = true,
    .modality_count = MODALITIES,
    .modalities =
        {
            [RGB] = {"rgb", KIND_GRID, .times = 2, .codes = 4, .vocabulary = 65536, .channels = 3,
                     .gain = 1, .encoder_blocks = 1, .decoder_blocks = 3, .cell = 4},
            [FLOW] = {"flow", KIND_GRID, .times = 1, .codes = 4, .vocabulary = 32768, .channels = 2,
                      .gain = 1, .encoder_blocks = 1, .decoder_blocks = 3, .cell = 4,
                      .still = {11646, 11582}, .still_count = 2},
            [CAMERA] = {"camera", KIND_VECTOR, .times = 1, .codes = AXIS_ANGLE_VALUES,
                        .vocabulary = 10000, .axis_angle = true},
        },
    // The length is the middle of their 10 to 25 pixels.
    .prompting = {17.5, .still_corners = true, .causal_pointers = true, .early_tracers = true},
};

typedef struct {
    Config config;
    TensorList list;
    Network transformer, quantizers[FLOW + 1];
    TorchFile mapping;
} Import;

static void import_free(Import *import)
{
    torch_close(&import->transformer.file);
    torch_close(&import->quantizers[RGB].file);
    torch_close(&import->quantizers[FLOW].file);
    torch_close(&import->mapping);
    tensor_list_free(&import->list);
}

static const char *find_transformer(Arena *arena, const char *folder)
{
    const char *small = arena_printf(arena, "%s/SpelkeNet1B.pt", folder);
    const char *large = arena_printf(arena, "%s/SpelkeNet7B.pt", folder);
    if (!small || !large)
        return NULL;
    bool has_small = access(small, F_OK) == 0, has_large = access(large, F_OK) == 0;
    if (has_small != has_large)
        return has_small ? small : large;
    error_set(has_small
                  ? "%s has both SpelkeNet1B.pt and SpelkeNet7B.pt; name one in place of the folder"
                  : "%s has neither SpelkeNet1B.pt nor SpelkeNet7B.pt",
              folder);
    return NULL;
}

static int open_files(Import *import, const char *source)
{
    Arena *arena = &import->list.arena;
    struct stat status;
    if (stat(source, &status) < 0)
        return FAIL_ERRNO("%s", source);
    const char *path = S_ISDIR(status.st_mode) ? find_transformer(arena, source) : source;
    NEED(path);
    TRY(network_open(&import->transformer, path));
    int folder = strrchr(path, '/') ? (int)(strrchr(path, '/') + 1 - path) : 0;
    for (int m = RGB; m <= FLOW; m++) {
        const char *own =
            arena_printf(arena, "%.*s%s_quantizer.pt", folder, path, PUBLISHED.modalities[m].name);
        NEED(own);
        TRY(network_open(&import->quantizers[m], own));
    }
    NEED(path = arena_printf(arena, "%.*sflow_token_to_flow_vector_mapping.pt", folder, path));
    return torch_open(&import->mapping, path) < 0 ? FAIL_IN("%s", path) : 0;
}

// A code is round(value / step) + zero. Only the still camera is known to be meant as psi's is.
static void set_camera(Config *config)
{
    static const double STEPS[AXIS_ANGLE_VALUES] = {0.1, 0.1, 0.1, 0.001, 0.001, 0.001, 0.001};
    static const int ZEROS[AXIS_ANGLE_VALUES] = {1801, 1801, 1801, 1001, 1001, 1001, 1};
    Modality *camera = &config->modalities[CAMERA];
    double middle = camera->vocabulary / 2.0;
    for (int i = 0; i < AXIS_ANGLE_VALUES; i++) {
        camera->range[i] = STEPS[i] * middle;
        camera->centre[i] = STEPS[i] * (middle - ZEROS[i]);
        config->taught.ranges[CAMERA][i] = (ValueRange){0, 0};
    }
}

// What their programs ask: flow after frame 0, and frame 1 after that or without it.
static void set_taught(Config *config)
{
    Taught *taught = &config->taught;
    int flow = FLOW * MOST_FRAMES, second = RGB * MOST_FRAMES + 1;
    taught->after[flow] = (TermSet){{[RGB] = 1, [FLOW] = 1, [CAMERA] = 1}};
    taught->without[flow] = (TermSet){{[RGB] = 2, [CAMERA] = 1}};
    taught->after[second] = (TermSet){{[RGB] = 3, [FLOW] = 1, [CAMERA] = 1}};
    taught->without[second] = (TermSet){{[FLOW] = 1, [CAMERA] = 1}};
}

static int read_sizes(Config *config, Network *network)
{
    enum { WIDTH_OF_7B = 4096 };
    TorchTensor tensor;
    TRY(network_tensor(network, SIZES(ANY_SIZE), &tensor, "transformer.ln_f.weight"));
    int width = config->width = (int)tensor.shape[0];
    int64_t heads = network_setting(network, "n_head", width / (width == WIDTH_OF_7B ? 128 : 64));
    if (width > INT16_MAX || heads < 1 || width % heads)
        return FAIL("%s: its width of %d does not go with %" PRId64 " heads", network->file.path,
                    width, heads);
    config->head_size = width / (int)heads;
    config->hidden = 4 * width;
    // A layer that lacks a tensor is still counted, and so is refused by that tensor's name.
    for (size_t i = 0; i < network->tensors->count; i += 2) {
        const char *layer = strstr(network->tensors->items[i]->text, ".h.");
        long number = layer ? strtol(layer + strlen(".h."), NULL, 10) : -1;
        config->layers =
            number >= config->layers && number < INT16_MAX ? (int)number + 1 : config->layers;
    }
    config->layers =
        (int)fmin(fmax(config->layers, (double)network_setting(network, "n_layer", 1)), INT16_MAX);
    return 0;
}

static int configure(Import *import)
{
    Config *config = &import->config;
    *config = PUBLISHED;
    taught_clear(&config->taught);
    set_taught(config);
    set_camera(config);
    snprintf(config->origin, sizeof config->origin,
             "SpelkeNet, imported by psi-model from its authors' files.");
    TRY(read_sizes(config, &import->transformer));
    for (int m = RGB; m <= FLOW; m++) {
        Modality *modality = &config->modalities[m];
        TorchTensor first;
        TRY(network_tensor(&import->quantizers[m],
                           SIZES(ANY_SIZE, modality->channels, modality->cell, modality->cell),
                           &first, "encoder.0.weight"));
        modality->hidden = (int)first.shape[0];
    }
    return tensor_list_configure(&import->list, config) < 0
               ? FAIL_IN("its files state a model that psi cannot run")
               : 0;
}

// Lists as many rows of one of their tables as `to` has.
static int list_rows(Import *import, const char *name, int rows, int first, TensorSpec to)
{
    TorchTensor table;
    TRY(network_tensor(&import->transformer, SIZES(rows, import->config.width), &table, "%s.weight",
                       name));
    table.offset += first * table.strides[0];
    table.shape[0] = to.rows;
    return network_list(&import->transformer, &import->list, table, to, FORMAT_BF16);
}

static int list_tables(Import *import, int m)
{
    const Modality *modality = &import->config.modalities[m];
    for (int which = 0; which < MODALITY_TABLES; which++) {
        int first = ROWS[m][which].first;
        if (network_setting(&import->transformer, ROWS[m][which].setting, first) != first)
            return FAIL("%s: its '%s' does not start at %d, as SpelkeNet's does",
                        import->transformer.file.path, ROWS[m][which].setting, first);
        bool positions = which == TABLE_POSITIONS;
        TRY(list_rows(
            import, positions ? "transformer.positional_embedding" : "transformer.token_embedding",
            positions ? POSITIONS : TOKENS, first, table_spec(&import->config, modality, which)));
    }
    if (modality->kind != KIND_GRID)
        return 0;
    return list_rows(import, "lm_head", TOKENS, ROWS[m][TABLE_CODES].first,
                     own_head_spec(&import->config, modality));
}

// The authors round the weights to bf16 as they load them.
static int list_transformer(Import *import)
{
    static const char *const NAMES[] = {
        [QKV] = "attn.c_attn", [OUT] = "attn.c_proj",     [UP] = "mlp.c_fc",
        [DOWN] = "mlp.c_proj", [ATTENTION_GAIN] = "ln_1", [MLP_GAIN] = "ln_2"};
    Network *network = &import->transformer;
    TorchTensor tensor;
    for (int m = 0; m < MODALITIES; m++)
        TRY(list_tables(import, m));
    for (int layer = 0; layer < import->config.layers; layer++) {
        for (int i = 0; i < (int)COUNT_OF(NAMES); i++) {
            TensorSpec spec = layer_spec(&import->config, layer, i);
            TRY(network_tensor(network, spec.shape, &tensor, "transformer.h.%d.%s.weight", layer,
                               NAMES[i]));
            TRY(network_list(network, &import->list, tensor, spec,
                             i <= DOWN ? FORMAT_BF16 : FORMAT_F32));
        }
    }
    if (network_find(network, "transformer.ln_f.bias"))
        return FAIL("%s: it has biases, which SpelkeNet has not", network->file.path);
    TensorSpec gain = head_gain_spec(&import->config);
    TRY(network_tensor(network, gain.shape, &tensor, "transformer.ln_f.weight"));
    return network_list(network, &import->list, tensor, gain, FORMAT_F32);
}

// Their weight and bias for a layer, with the weight's axes in psi's order.
static int find_cell_layer(Import *import, int m, NetKind kind, const CellLayer *layer,
                           TorchTensor *pair)
{
    static const char *const PARTS[] = {
        [CELL_IN] = "",         [CELL_NORM] = ".ln1",      [CELL_UP] = ".conv1",
        [CELL_DOWN] = ".conv2", [CELL_UPSAMPLE] = ".conv", [CELL_OUT] = ""};
    const Modality *modality = &import->config.modalities[m];
    bool encoder = kind == NET_ENCODER, cuts = encoder && layer->role == CELL_IN;
    bool projects = layer->role == (encoder ? CELL_OUT : CELL_IN);
    char name[TENSOR_NAME_SIZE];
    if (projects)
        snprintf(name, sizeof name, "quantizer.project_%s", encoder ? "in" : "out");
    else // their encoder has no module 1
        snprintf(name, sizeof name, "%scoder.%d%s", encoder ? "en" : "de",
                 layer->step + (encoder && !cuts ? 2 : 0), PARTS[layer->role]);
    int window = projects ? 0 : cuts ? modality->cell : layer->window;
    int inputs = layer->role == CELL_NORM ? 0 : cuts ? modality->channels : layer->inputs;
    Network *network = &import->quantizers[m];
    TRY(network_tensor(network, SIZES(layer->outputs, inputs, window, window), &pair[0],
                       "%s.weight", name));
    TorchTensor stored = pair[0];
    for (int axis = 1; stored.rank == TORCH_RANK && axis < TORCH_RANK; axis++) { // channels go last
        pair->shape[axis] = stored.shape[axis % 3 + 1];
        pair->strides[axis] = stored.strides[axis % 3 + 1];
    }
    return network_tensor(network, SIZES(layer->outputs), &pair[1], "%s.bias", name);
}

// Makes the nets take and give psi's own units, and the decoder bits of size 1.
static void fold_units(const Modality *modality, int m, NetKind kind, const CellLayer *layer,
                       float *weights, float *bias)
{
    const float *means = NORMALISED[m].means, *deviations = NORMALISED[m].deviations;
    int columns = layer->weight.columns;
    for (int o = 0; o < layer->outputs; o++, weights += columns) {
        for (int i = 0; i < columns; i++) {
            if (kind == NET_ENCODER) {
                weights[i] /= deviations[i % modality->channels];
                bias[o] -= weights[i] * means[i % modality->channels];
            } else {
                weights[i] *= layer->role == CELL_IN ? 1 / sqrtf((float)columns) : deviations[o];
            }
        }
        if (layer->role == CELL_OUT)
            bias[o] = bias[o] * deviations[o] + means[o];
    }
}

static int list_cell_layer(Import *import, TensorList *list, int m, NetKind kind,
                           const CellLayer *layer)
{
    Network *network = &import->quantizers[m];
    TorchTensor pair[2];
    TRY(find_cell_layer(import, m, kind, layer, pair));
    TRY(network_list(network, list, pair[0], layer->weight, FORMAT_F32));
    TRY(network_list(network, list, pair[1], layer->bias, FORMAT_F32));
    if (layer->role != CELL_IN && (layer->role != CELL_OUT || kind == NET_ENCODER))
        return 0;
    Tensor *listed = list->items + list->count - 2;
    for (int i = 0; i < 2; i++) {
        NEED(listed[i].data = tensor_elements(&listed[i], &list->arena));
        listed[i].fill = NULL;
    }
    fold_units(&import->config.modalities[m], m, kind, layer, (float *)listed[0].data,
               (float *)listed[1].data);
    return 0;
}

static int list_net(Import *import, TensorList *list, int m, NetKind kind)
{
    const Modality *modality = &import->config.modalities[m];
    for (int i = 0; i < cell_layer_count(modality, kind); i++) {
        CellLayer layer = cell_layer(modality, kind, i);
        TRY(list_cell_layer(import, list, m, kind, &layer));
    }
    return 0;
}

// An entry is the flow of each pixel of a cell.
static int read_entry(TorchFile *mapping, const Pickled *entry, float *mean)
{
    enum { CELL = 4, PIXELS = CELL * CELL };
    TorchTensor tensor;
    TRY(torch_describe(mapping, entry, &tensor));
    if (tensor.rank != 3 || tensor.shape[0] != CELL || tensor.shape[1] != CELL ||
        tensor.shape[2] != FLOW_CHANNELS)
        return FAIL("it is not %d by %d by %d", CELL, CELL, FLOW_CHANNELS);
    float flows[PIXELS][FLOW_CHANNELS];
    TRY(torch_read(mapping, &tensor, *flows));
    mean[0] = mean[1] = 0;
    for (int i = 0; i < PIXELS * FLOW_CHANNELS; i++)
        mean[i % FLOW_CHANNELS] += flows[i / FLOW_CHANNELS][i % FLOW_CHANNELS] / PIXELS;
    return isfinite(mean[0] + mean[1]) ? 0 : FAIL("it is not finite");
}

static int list_mapping(Import *import)
{
    const Pickled *entries = import->mapping.root;
    TensorSpec spec = flow_vectors_spec(&import->config);
    float(*vectors)[FLOW_CHANNELS] = arena_alloc(&import->list.arena, spec.rows, sizeof *vectors);
    NEED(vectors);
    for (int code = 0; code < spec.rows; code++)
        vectors[code][0] = vectors[code][1] = NAN;
    for (size_t i = 0; i < entries->count || !i; i += 2) {
        int64_t code = 0;
        if (!torch_integer(pickled_item(entries, i), &code) || code < 0 || code >= spec.rows)
            return FAIL("it is no dict whose keys are codes of flow");
        if (read_entry(&import->mapping, pickled_item(entries, i + 1), vectors[code]) < 0)
            return FAIL_IN("the entry of code %" PRId64, code);
    }
    return tensor_list_add_as(&import->list, (Tensor){.data = vectors}, &spec);
}

static int encode_no_flow(const char *path, uint16_t *codes)
{
    SCOPED(model_close) Model model = {0};
    SCOPED(quantizer_close) Quantizer flow = {0};
    TRY(model_open(&model, path, kernels_cpu()[0]));
    TRY(quantizer_open(&flow, &model, "flow"));
    return quantizer_encode_flat(&flow, (const float[FLOW_CHANNELS]){0}, codes);
}

// This tests the file, its scaling and the order of its bits together, on a model of that net
// alone. Returns 1 if zero flow is not still.
static int check_still(Import *import)
{
    SCOPED(tensor_list_free) TensorList list = {0};
    TRY(list_net(import, &list, FLOW, NET_ENCODER));
    TRY(tensor_list_configure(&list, &import->config));
    const char *path = NULL;
    int descriptor = temporary_open(&list.arena, &path);
    TRY(descriptor);
    close(descriptor);
    uint16_t codes[MOST_CODES];
    bool encoded = tensor_list_write(&list, path) == 0 && encode_no_flow(path, codes) == 0;
    unlink(path);
    NEED(encoded);
    const int *still = PUBLISHED.modalities[FLOW].still;
    if (*codes == still[0] || *codes == still[1])
        return 0;
    error_set("%s: zero flow has the code %d, and not the authors' %d or %d, so these are not the "
              "published weights",
              import->quantizers[FLOW].file.path, *codes, still[0], still[1]);
    return 1;
}

int modelfile_import_spelkenet(const char *source, bool int8, const char *path)
{
    SCOPED(import_free) Import import = {0};
    TRY(open_files(&import, source));
    TRY(configure(&import));
    TRY(list_transformer(&import));
    if (int8)
        TRY(modelfile_shrink(&import.list));
    for (int m = RGB; m <= FLOW; m++)
        for (NetKind kind = NET_ENCODER; kind <= NET_DECODER; kind++)
            TRY(list_net(&import, &import.list, m, kind));
    if (list_mapping(&import) < 0)
        return FAIL_IN("%s", import.mapping.path);
    int foreign = check_still(&import);
    TRY(foreign);
    const char *doubt = arena_printf(&import.list.arena, "%s", error_text());
    NEED(doubt);
    TRY(tensor_list_write(&import.list, path));
    error_set("%s", doubt);
    return foreign;
}
