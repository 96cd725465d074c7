#include "lib/train/run/checkpoint.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

static const char STATE_NAME[] = "psi.train", VALUE_PREFIX[] = "train.value.";
static const char *const MOMENT_PREFIXES[MOMENTS] = {"train.mean.", "train.variance."};

static int write_state(TensorList *list, const RunState *state)
{
    SchedulePosition at = state->position;
    DataCursor cursor = state->cursor;
    json_auto_t *json = json_pack(
        "{s:i,s:I,s:f,s:f,s:b,s:I,s:I,s:{s:O,s:I,s:I,s:I,s:I,s:I},s:O}", "version",
        CHECKPOINT_VERSION, "step", (json_int_t)at.step, "seconds", at.seconds, "decay_start",
        at.decay_start, "decaying", at.decaying, "items", (json_int_t)state->items, "log_bytes",
        (json_int_t)state->log_bytes, "data", "shards", state->shards, "epoch",
        (json_int_t)cursor.buffer.epoch, "group", (json_int_t)cursor.buffer.group, "records",
        (json_int_t)cursor.buffer.records, "taken", (json_int_t)cursor.taken, "examples",
        (json_int_t)cursor.serial, "options", state->options);
    const char *text = json_text(&list->arena, json, JSON_COMPACT);
    NEED(text);
    return tensor_list_note(list, STATE_NAME, text);
}

// Any count that a run can reach is exact as a double too.
static int read_count(const json_t *map, const char *name, int64_t *count)
{
    const json_t *value = json_object_get(map, name);
    *count = json_integer_value(value);
    if (!json_is_integer(value) || *count < 0 || *count > INT64_C(1) << 53)
        return FAIL("its state has no valid '%s'", name);
    return 0;
}

int checkpoint_read_state(const Tensors *file, RunState *state)
{
    const char *text = tensors_metadata(file, STATE_NAME);
    if (!text)
        return FAIL("it is a model and not a checkpoint; --init starts from a model");
    json_auto_t *json = json_loads(text, 0, NULL);
    int64_t version = 0;
    TRY(read_count(json, "version", &version));
    if (version < 1 || version > CHECKPOINT_VERSION)
        return FAIL("it has format version %" PRId64 "; this release reads 1 to %d", version,
                    CHECKPOINT_VERSION);
    SchedulePosition *at = &state->position;
    int decaying = 0;
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{s:F,s:F,s:b,s:O,s:{s:O}}", "seconds", &at->seconds,
                       "decay_start", &at->decay_start, "decaying", &decaying, "options",
                       &state->options, "data", "shards", &state->shards) < 0)
        return FAIL("its state is corrupt: %s", error.text);
    at->decaying = decaying;
    TRY(read_count(json, "step", &at->step));
    TRY(read_count(json, "items", &state->items));
    TRY(read_count(json, "log_bytes", &state->log_bytes));
    const json_t *data = json_object_get(json, "data");
    TRY(read_count(data, "epoch", &state->cursor.buffer.epoch));
    TRY(read_count(data, "group", &state->cursor.buffer.group));
    TRY(read_count(data, "records", &state->cursor.buffer.records));
    TRY(read_count(data, "taken", &state->cursor.taken));
    return read_count(data, "examples", &state->cursor.serial);
}

static const float *find_floats(const Tensors *file, const char *prefix, const Parameter *tensor)
{
    return tensors_floats(file, tensor->spec.rows, tensor->spec.columns, "%s%s", prefix,
                          tensor->spec.name);
}

int checkpoint_restore(const Tensors *file, Learner *learner, const Optimizer *optimizer)
{
    const Parameters *parameters = &learner->parameters;
    for (int i = 0; i < parameters->tensor_count; i++) {
        const Parameter *tensor = &parameters->tensors[i];
        const float *values = find_floats(file, VALUE_PREFIX, tensor);
        NEED(values = values ? values : find_floats(file, "", tensor));
        parameters_set(parameters, i, values);
        for (int moment = 0; moment < MOMENTS && moment < optimizer->partitions[i].moment_count;
             moment++) {
            NEED(values = find_floats(file, MOMENT_PREFIXES[moment], tensor));
            optimizer_restore(optimizer, i, moment, values);
        }
    }
    learner->methods->refresh(learner);
    return 0;
}

const char *checkpoint_moment_prefix(Moment moment)
{
    return MOMENT_PREFIXES[moment];
}

int checkpoint_carry_state(TensorList *list, const Tensors *file)
{
    const char *state = tensors_metadata(file, STATE_NAME);
    return state ? tensor_list_note(list, STATE_NAME, state) : 0;
}

int checkpoint_add_moments(TensorList *list, const Tensors *file, Tensor tensor, const char *name)
{
    if (!tensors_metadata(file, STATE_NAME))
        return 0;
    NEED(tensor.data = ARENA_NEW(&list->arena, float, tensor_count(&tensor)));
    for (int moment = 0; moment < MOMENTS; moment++)
        TRY(tensor_list_add(list, tensor, "%s%s", MOMENT_PREFIXES[moment], name));
    return 0;
}

// A file about to be written. Tensors on the device are fetched one at a time, as they are written.
typedef struct {
    TensorList list;
    Parameters *parameters;
    bool *listed; // for each parameter: the model's own tensor of that name is its values
} PendingFile;

typedef struct {
    Optimizer *optimizer;
    int tensor;
    Moment moment;
} MomentName;

static void pending_free(PendingFile *pending)
{
    tensor_list_free(&pending->list);
}

static int check_finite(const char *name, const float *values, size_t count)
{
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite ? 0 : FAIL("'%s' is no longer finite, so it was not saved", name);
}

static int fill_values(const Tensor *tensor, void *out)
{
    TRY(device_read(tensor->context, out, tensor->data, tensor_count(tensor) * sizeof(float)));
    return check_finite(tensor->name, out, tensor_count(tensor));
}

static int fill_moment(const Tensor *tensor, void *out)
{
    const MomentName *name = tensor->context;
    return optimizer_gather(name->optimizer, name->tensor, name->moment, out);
}

static int list_tensor(PendingFile *pending, const char *prefix, const Parameter *about,
                       Tensor tensor)
{
    tensor.format = FORMAT_F32;
    memcpy(tensor.shape, about->spec.shape, sizeof tensor.shape);
    return tensor_list_add(&pending->list, tensor, "%s%s", prefix, about->spec.name);
}

static int list_values(PendingFile *pending, const char *prefix, int index)
{
    Parameters *parameters = pending->parameters;
    Tensor tensor = {.data = parameter_values(parameters, index), fill_values, parameters->device};
    return list_tensor(pending, prefix, &parameters->tensors[index], tensor);
}

// The parameter that an exported tensor merely repeats, or their count if there is none.
static int find_duplicate(const PendingFile *pending, const Parameter *tensor, const float *values)
{
    Parameters *parameters = pending->parameters;
    for (int i = 0; i < parameters->tensor_count; i++) {
        if (strcmp(parameters->tensors[i].spec.name, tensor->spec.name) != 0 ||
            parameters->tensors[i].count != tensor->count)
            continue;
        SCRATCH(arena);
        size_t bytes = tensor->count * sizeof *values;
        void *own = arena_alloc(&arena, bytes, 1);
        NEED(own);
        TRY(device_read(parameters->device, own, parameter_values(parameters, i), bytes));
        if (!memcmp(own, values, bytes))
            return i;
    }
    return parameters->tensor_count;
}

static int take_export(void *context, const Parameter *tensor, const float *values)
{
    PendingFile *pending = context;
    int duplicate = find_duplicate(pending, tensor, values);
    TRY(duplicate);
    if (duplicate < pending->parameters->tensor_count) {
        pending->listed[duplicate] = true;
        return list_values(pending, "", duplicate);
    }
    TRY(check_finite(tensor->spec.name, values, tensor->count));
    float *copy = ARENA_NEW(&pending->list.arena, float, tensor->count);
    NEED(copy);
    memcpy(copy, values, tensor->count * sizeof *copy);
    return list_tensor(pending, "", tensor, (Tensor){.data = copy});
}

static int list_model(PendingFile *pending, TrainingTask *task)
{
    Learner *learner = task->learner;
    pending->parameters = &learner->parameters;
    NEED(pending->listed = ARENA_NEW(&pending->list.arena, bool, learner->parameters.tensor_count));
    TRY(learner->methods->export_tensors(learner, (TensorSink){take_export, pending}));
    TRY(task->methods->complete(task, &pending->list));
    return tensor_list_configure(&pending->list, &task->config);
}

int checkpoint_write_model(const char *path, TrainingTask *task)
{
    SCOPED(pending_free) PendingFile pending = {0};
    TRY(list_model(&pending, task));
    return tensor_list_write(&pending.list, path);
}

static int list_moment(PendingFile *pending, MomentName name)
{
    MomentName *kept = ARENA_NEW(&pending->list.arena, MomentName, 1);
    NEED(kept);
    *kept = name;
    return list_tensor(pending, MOMENT_PREFIXES[name.moment],
                       &pending->parameters->tensors[name.tensor],
                       (Tensor){.fill = fill_moment, kept});
}

// The other ranks offer their moments in the order in which rank 0 lists, and so writes, them.
int checkpoint_write(const char *path, TrainingTask *task, Optimizer *optimizer,
                     const RunState *state)
{
    SCOPED(pending_free) PendingFile pending = {0};
    bool writing = optimizer->ranks->rank == 0;
    if (task->methods->share_taught)
        TRY(task->methods->share_taught(task, optimizer->ranks));
    if (writing)
        TRY(list_model(&pending, task));
    for (int i = 0; i < optimizer->parameters->tensor_count; i++) {
        if (writing && !pending.listed[i])
            TRY(list_values(&pending, VALUE_PREFIX, i));
        for (int moment = 0; moment < MOMENTS && moment < optimizer->partitions[i].moment_count;
             moment++)
            TRY(writing ? list_moment(&pending, (MomentName){optimizer, i, moment})
                        : optimizer_gather(optimizer, i, moment, NULL));
    }
    if (!writing)
        return 0;
    TRY(write_state(&pending.list, state));
    return tensor_list_write(&pending.list, path);
}
