#include "lib/model/write.h"

#include "lib/base/output.h"
#include "lib/model/taught.h"

#include <float.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_ALIGNMENT = 64 };

size_t tensor_count(const Tensor *tensor)
{
    size_t count = 1;
    for (int i = 0; i < TENSOR_RANK && tensor->shape[i]; i++)
        count *= tensor->shape[i];
    return count;
}

static size_t tensor_bytes(const Tensor *tensor)
{
    return tensor_count(tensor) * format_size(tensor->format);
}

const void *tensor_elements(const Tensor *tensor, Arena *arena)
{
    if (!tensor->fill)
        return tensor->data;
    void *elements = arena_alloc(arena, tensor_count(tensor), format_size(tensor->format));
    return elements && tensor->fill(tensor, elements) == 0 ? elements : NULL;
}

int tensor_list_add(TensorList *list, Tensor tensor, const char *format, ...)
{
    char name[TENSOR_NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    if (length >= TENSOR_NAME_SIZE)
        return FAIL("the name of tensor '%s' is too long", name);
    NEED(tensor.name = arena_printf(&list->arena, "%s", name));
    TRY(list_reserve(&list->items, &list->capacity, list->count + 1, sizeof tensor));
    list->items[list->count++] = tensor;
    return 0;
}

int tensor_list_add_as(TensorList *list, Tensor tensor, const TensorSpec *spec)
{
    memcpy(tensor.shape, spec->shape, sizeof tensor.shape);
    return tensor_list_add(list, tensor, "%s", spec->name);
}

static int copy_tensor(TensorList *list, const Tensors *from, const char *name, const json_t *entry)
{
    Tensor tensor = {.format = tensors_format(from, name)};
    const json_t *shape = json_object_get(entry, "shape");
    size_t rank = json_array_size(shape);
    double count = 1;
    for (size_t i = 0; i < rank && i < TENSOR_RANK; i++) {
        json_int_t size = json_integer_value(json_array_get(shape, i));
        count *= tensor.shape[i] = size > 0 && size <= INT32_MAX ? (int)size : 0;
    }
    size_t columns = rank >= 1 && rank <= TENSOR_RANK ? tensor.shape[rank - 1] : 0;
    if (!columns || count < 1 || count > (double)from->size)
        return FAIL("tensor '%s' has no valid shape", name);
    NEED(tensor.data = tensors_data(from, name, FORMAT_NAMES[tensor.format],
                                    format_size(tensor.format), (size_t)count / columns, columns));
    return tensor_list_add(list, tensor, "%s", name);
}

int tensor_list_copy(TensorList *list, const Tensors *from, const char *prefix)
{
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(from->header, name, entry)
    {
        if (strcmp(name, "__metadata__") != 0 && !strncmp(name, prefix, strlen(prefix)))
            TRY(copy_tensor(list, from, name, entry));
    }
    return 0;
}

int tensor_list_note(TensorList *list, const char *name, const char *text)
{
    if (!list->metadata)
        list->metadata = json_object();
    if (json_object_set_new(list->metadata, name, json_string(text)) < 0)
        return FAIL("the metadata '%s' is not UTF-8 text", name);
    return 0;
}

int tensor_list_configure(TensorList *list, const Config *config)
{
    json_auto_t *json = config_json(config);
    const char *text = json ? json_text(&list->arena, json, JSON_COMPACT) : NULL;
    NEED(text);
    Config parsed;
    TRY(config_parse(&parsed, text)); // never write a model that cannot be opened
    return tensor_list_note(list, "psi", text);
}

void tensor_list_free(TensorList *list)
{
    free(list->items);
    json_decref(list->metadata);
    arena_free(&list->arena);
    *list = (TensorList){0};
}

// The format allows no gaps, so wider elements go first to keep every tensor aligned.
static const Tensor **file_order(Arena *arena, const TensorList *list)
{
    const Tensor **order = ARENA_NEW(arena, const Tensor *, list->count);
    const Tensor **next = order;
    for (size_t size = sizeof(float); order && size; size /= 2)
        for (size_t i = 0; i < list->count; i++)
            if (format_size(list->items[i].format) == size)
                *next++ = &list->items[i];
    return order;
}

static int describe_tensor(json_t *header, const Tensor *tensor, json_int_t *offset)
{
    if (json_object_get(header, tensor->name))
        return FAIL("two tensors are named '%s'", tensor->name);
    json_t *shape = json_array();
    for (int i = 0; i < TENSOR_RANK && tensor->shape[i]; i++)
        json_array_append_new(shape, json_integer(tensor->shape[i]));
    json_int_t begin = *offset;
    *offset += (json_int_t)tensor_bytes(tensor);
    json_t *entry = json_pack("{s:s,s:o,s:[II]}", "dtype", FORMAT_NAMES[tensor->format], "shape",
                              shape, "data_offsets", begin, *offset);
    return json_object_set_new(header, tensor->name, entry) < 0 ? FAIL("out of memory") : 0;
}

static int write_header(Output *output, const TensorList *list, const Tensor *const *order)
{
    json_auto_t *header = json_pack("{s:O*}", "__metadata__", list->metadata);
    json_int_t offset = 0;
    for (size_t i = 0; i < list->count; i++)
        TRY(describe_tensor(header, order[i], &offset));
    SCRATCH(arena);
    const char *text = json_text(&arena, header, JSON_COMPACT);
    NEED(text);
    uint64_t length = strlen(text);
    length += -(sizeof length + length) % HEADER_ALIGNMENT;
    NEED(text = arena_printf(&arena, "%-*s", (int)length, text));
    TRY(output_write(output, &length, sizeof length));
    return output_write(output, text, length);
}

static int write_tensor(Output *output, const Tensor *tensor)
{
    SCRATCH(arena);
    const void *elements = tensor_elements(tensor, &arena);
    NEED(elements);
    return output_write(output, elements, tensor_bytes(tensor));
}

int tensor_list_write(const TensorList *list, const char *path)
{
    SCRATCH(arena);
    const Tensor **order = file_order(&arena, list);
    NEED(order);
    SCOPED(output_discard) Output output = {0};
    TRY(output_open(&output, path, true));
    TRY(write_header(&output, list, order));
    for (size_t i = 0; i < list->count; i++)
        TRY(write_tensor(&output, order[i]));
    return output_commit(&output);
}

char *json_text(Arena *arena, const json_t *json, size_t flags)
{
    char *text = json_dumps(json, flags | JSON_REAL_PRECISION(DBL_DIG));
    json_auto_t *again = text ? json_loads(text, 0, NULL) : NULL;
    if (!json_equal(json, again)) {
        free(text);
        text = json_dumps(json, flags);
    }
    if (!text)
        error_set("out of memory");
    return text && arena_adopt(arena, text) == 0 ? text : NULL;
}

static json_t *rotation_json(const Config *config)
{
    json_t *axes[] = {[AXIS_X] = json_array(), [AXIS_Y] = json_array(), [AXIS_TIME] = json_array()};
    int pairs = MOST_ROPE_PAIRS;
    while (pairs && !config->rope_rate[pairs - 1])
        pairs--;
    for (int i = 0; i < pairs; i++)
        json_array_append_new(axes[config->rope_axis[i]], json_real(config->rope_rate[i]));
    return json_pack("{s:o,s:o,s:o}", "x", axes[AXIS_X], "y", axes[AXIS_Y], "time",
                     axes[AXIS_TIME]);
}

static json_t *numbers_json(const double *numbers, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_real(numbers[i]));
    return list;
}

// Each of these three is NULL for what need not be stated.
static json_t *integers_json(const int *integers, int count)
{
    json_t *list = count ? json_array() : NULL;
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(integers[i]));
    return list;
}

static json_t *unless_zero(int integer)
{
    return integer ? json_integer(integer) : NULL;
}

static json_t *unless_false(bool flag)
{
    return flag ? json_true() : NULL;
}

static json_t *nets_json(const Modality *modality)
{
    if (!modality->hidden)
        return json_pack("{s:b}", "means", true);
    return json_pack("{s:i,s:i,s:i,s:o*,s:o*}", "hidden", modality->hidden, "encoder_blocks",
                     modality->encoder_blocks, "decoder_blocks", modality->decoder_blocks, "cell",
                     unless_zero(modality->cell), "still",
                     integers_json(modality->still, modality->still_count));
}

static json_t *encoder_json(const Modality *modality)
{
    json_t *layers = json_array();
    for (int i = 0; i < ENCODER_LAYERS; i++)
        if (modality->encoder_layers >> i & 1)
            json_array_append_new(layers, json_integer(i + 1));
    return json_pack("{s:{s:s,s:s,s:o}}", "encoder", "name", ENCODER_NAME, "fingerprint",
                     modality->encoder_fingerprint, "layers", layers);
}

// Of a grid or of features.
static json_t *grid_json(const Modality *modality)
{
    json_t *json = json_pack(
        "{s:i,s:f,s:f,s:s,s:o*,s:o*,s:o*}", "channels", modality->channels, "offset",
        modality->offset, "gain", modality->gain, "curve", modality->asinh ? "asinh" : "linear",
        "relative", unless_false(modality->relative), "centres", unless_false(modality->centres),
        "matches", unless_false(modality->matches));
    if (modality->kind == KIND_GRID)
        json_object_update_new(json, nets_json(modality));
    if (modality->encoder_layers)
        json_object_update_new(json, encoder_json(modality));
    return json;
}

static json_t *vector_json(const Modality *modality)
{
    int count = modality->codes;
    return json_pack("{s:o,s:o*,s:o*,s:o*}", "range", numbers_json(modality->range, count),
                     "centre",
                     modality_has_centre(modality) ? numbers_json(modality->centre, count) : NULL,
                     "unseen", modality->unseen ? json_real(modality->unseen) : NULL, "axis_angle",
                     unless_false(modality->axis_angle));
}

static json_t *modality_json(const Modality *modality)
{
    json_t *json = json_pack("{s:s,s:s,s:i,s:i,s:o*,s:o*}", "name", modality->name, "kind",
                             KIND_NAMES[modality->kind], "times", modality->times, "codes",
                             modality->codes, "vocabulary", unless_zero(modality->vocabulary),
                             "untrained", unless_false(modality->untrained));
    if (modality->kind != KIND_LIST)
        json_object_update_new(json,
                               (modality->kind == KIND_VECTOR ? vector_json : grid_json)(modality));
    return json;
}

// The settings that came with version 3.
static json_t *switches_json(const Config *config)
{
    Prompting how = config->prompting;
    json_auto_t *prompting = json_pack(
        "{s:o*,s:o*,s:o*,s:o*}", "poke_length", how.poke_length ? json_real(how.poke_length) : NULL,
        "still_corners", unless_false(how.still_corners), "causal_pointers",
        unless_false(how.causal_pointers), "early_tracers", unless_false(how.early_tracers));
    return json_pack("{s:o*,s:o*,s:o*,s:O*}", "tables", unless_false(config->tables), "layer_norm",
                     unless_false(config->layer_norm), "head_norms",
                     config->raw_heads ? json_false() : NULL, "prompting",
                     json_object_size(prompting) ? prompting : NULL);
}

// A file has the earliest version that can state it, so that earlier releases open it if they can.
static int least_version(const Config *config, const json_t *switches)
{
    for (int i = 0; i < config->modality_count; i++)
        if (config->modalities[i].matches || config->modalities[i].centres)
            return 4;
    return json_object_size(switches) ? 3 : 2;
}

json_t *config_json(const Config *config)
{
    json_t *levels = integers_json(config->levels, config->digits);
    json_auto_t *switches = switches_json(config);
    json_t *modalities = json_array();
    for (int i = 0; i < config->modality_count; i++)
        json_array_append_new(modalities, modality_json(&config->modalities[i]));
    json_error_t error;
    json_t *json = json_pack_ex(
        &error, 0, "{s:i,s:s,s:i,s:i,s:i,s:o*,s:i,s:i,s:i,s:i,s:f,s:o,s:o,s:o*}", "version",
        least_version(config, switches), "origin", config->origin, "grid", config->grid, "patch",
        config->patch, "frames", config->frames, "levels", levels, "width", config->width, "layers",
        config->layers, "head_size", config->head_size, "hidden", config->hidden, "norm_epsilon",
        config->norm_epsilon, "rotation", rotation_json(config), "modalities", modalities, "taught",
        config->taught.recorded ? taught_json(config) : NULL);
    if (!json)
        error_set("the configuration cannot be written: %s", error.text);
    json_object_update(json, switches);
    return json;
}
