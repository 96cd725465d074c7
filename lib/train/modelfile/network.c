#include "lib/train/modelfile/network.h"

#include "kernels/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

int network_open(Network *network, const char *path)
{
    if (torch_open(&network->file, path) < 0)
        return FAIL_IN("%s", path);
    const Pickled *root = network->file.root;
    network->settings = pickled_find(root, "cfg");
    network->tensors = pickled_find(root, "model") ?: pickled_find(root, "weights");
    return network->tensors ? 0 : FAIL("%s: it holds no network, under 'model' or 'weights'", path);
}

static bool is_named(const char *stored, const char *name)
{
    static const char *const ADDED[] = {"_orig_mod.", "_orig_module."};
    for (;; stored++, name++) {
        for (size_t i = 0; i < COUNT_OF(ADDED); i++)
            while (!strncmp(stored, ADDED[i], strlen(ADDED[i])))
                stored += strlen(ADDED[i]);
        if (*stored != *name || !*name)
            return *stored == *name;
    }
}

const Pickled *network_find(const Network *network, const char *name)
{
    for (size_t i = 0; i < network->tensors->count; i += 2)
        if (is_named(network->tensors->items[i]->text, name))
            return pickled_item(network->tensors, i + 1);
    return NULL;
}

static int check_shape(const TorchTensor *tensor, const int *shape)
{
    int rank = 0;
    while (rank < TENSOR_RANK && shape[rank])
        rank++;
    if (tensor->rank != rank)
        return FAIL("it has %d axes, not %d", tensor->rank, rank);
    for (int i = 0; i < rank; i++)
        if (shape[i] < 0 ? tensor->shape[i] > INT32_MAX : tensor->shape[i] != shape[i])
            return FAIL("its axis %d has the size %" PRId64 ", not %d", i, tensor->shape[i],
                        shape[i]);
    return 0;
}

int network_tensor(Network *network, const int *shape, TorchTensor *tensor, const char *format, ...)
{
    char name[TENSOR_NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    const Pickled *object = network_find(network, name);
    if (!object)
        return FAIL("%s: no tensor '%s'", network->file.path, name);
    if (torch_describe(&network->file, object, tensor) < 0 || check_shape(tensor, shape) < 0)
        return FAIL_IN("%s: tensor '%s'", network->file.path, name);
    return 0;
}

int64_t network_setting(const Network *network, const char *name, int64_t otherwise)
{
    const Pickled *setting = pickled_find(network->settings, name);
    int64_t value = 0;
    return torch_integer(pickled_item(setting, 0) ?: setting, &value) ? value : otherwise;
}

static int read_finite(const Tensor *tensor, float *values)
{
    TorchFile *file = tensor->context;
    if (torch_read(file, tensor->data, values) < 0)
        return FAIL_IN("%s", file->path);
    return isfinite(largest_size(values, tensor_count(tensor)))
               ? 0
               : FAIL("%s: the tensor for '%s' holds a value that is not finite", file->path,
                      tensor->name);
}

static int fill(const Tensor *tensor, void *out)
{
    if (tensor->format == FORMAT_F32)
        return read_finite(tensor, out);
    size_t count = tensor_count(tensor);
    SCRATCH(arena);
    float *values = ARENA_NEW(&arena, float, count);
    NEED(values);
    TRY(read_finite(tensor, values));
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)out)[i] = bf16_from_float(values[i]);
    return 0;
}

int network_list(Network *network, TensorList *list, TorchTensor from, TensorSpec to, Format format)
{
    Tensor tensor = {.format = format,
                     .data = arena_copy(&list->arena, &from, sizeof from),
                     fill,
                     &network->file};
    return tensor.data ? tensor_list_add_as(list, tensor, &to) : -1;
}
