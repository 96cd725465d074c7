#include "lib/model/tensors.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_HEADER_BYTES = 16 << 20 };

const char *const FORMAT_NAMES[] = {
    [FORMAT_F32] = "F32", [FORMAT_F16] = "F16", [FORMAT_BF16] = "BF16", [FORMAT_I8] = "I8"};

static int map_descriptor(Tensors *tensors, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0)
        return FAIL("%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size <= (off_t)sizeof(uint64_t))
        return FAIL("not a safetensors file");
    void *file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (file == MAP_FAILED)
        return FAIL("%s", strerror(errno));
    tensors->file = file;
    tensors->size = status.st_size;
    return 0;
}

// A tensor's bytes within the data. False if its entry is malformed.
static bool find_span(json_t *entry, json_int_t *begin, json_int_t *end)
{
    return json_unpack(entry, "{s:[II]}", "data_offsets", begin, end) == 0 && *begin >= 0 &&
           *end >= *begin;
}

static int check_spans(const Tensors *tensors)
{
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(tensors->header, name, entry)
    {
        json_int_t begin = 0;
        json_int_t end = 0;
        if (!strcmp(name, "__metadata__"))
            continue;
        if (!find_span(entry, &begin, &end))
            return FAIL("tensor '%s' has no valid place in the file", name);
        if ((size_t)end > tensors->size - tensors->data_start)
            return FAIL("the file is cut short inside tensor '%s'", name);
    }
    return 0;
}

int tensors_open(Tensors *tensors, const char *path)
{
    *tensors = (Tensors){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FAIL("%s", strerror(errno));
    int mapped = map_descriptor(tensors, descriptor);
    close(descriptor);
    TRY(mapped);

    uint64_t length = 0;
    memcpy(&length, tensors->file, sizeof length);
    const char *text = (const char *)tensors->file + sizeof length;
    if (length > MOST_HEADER_BYTES || *text != '{')
        return FAIL("not a safetensors file");
    tensors->data_start = sizeof length + length;
    if (tensors->data_start > tensors->size)
        return FAIL("the file is cut short inside its header");
    json_error_t error;
    tensors->header = json_loadb(text, length, 0, &error);
    return tensors->header ? check_spans(tensors) : FAIL("the header is corrupt: %s", error.text);
}

void tensors_close(Tensors *tensors)
{
    if (tensors->file)
        munmap((void *)tensors->file, tensors->size);
    json_decref(tensors->header);
    *tensors = (Tensors){0};
}

static const char *text_within(const Tensors *tensors, const char *outer, const char *inner)
{
    return json_string_value(json_object_get(json_object_get(tensors->header, outer), inner));
}

const char *tensors_metadata(const Tensors *tensors, const char *name)
{
    return text_within(tensors, "__metadata__", name);
}

const char *tensors_dtype(const Tensors *tensors, const char *name)
{
    return text_within(tensors, name, "dtype");
}

Format tensors_format(const Tensors *tensors, const char *name)
{
    const char *dtype = tensors_dtype(tensors, name);
    for (Format format = 0; dtype && format < COUNT_OF(FORMAT_NAMES); format++)
        if (!strcmp(dtype, FORMAT_NAMES[format]))
            return format;
    return FORMAT_F32;
}

static bool has_shape(const json_t *shape, size_t rows, size_t columns)
{
    size_t rank = json_array_size(shape);
    double found = 1;
    for (size_t i = 0; i + 1 < rank; i++)
        found *= json_number_value(json_array_get(shape, i));
    return rank && found == (double)rows &&
           json_number_value(json_array_get(shape, rank - 1)) == (double)columns;
}

const void *tensors_data(const Tensors *tensors, const char *name, const char *dtype,
                         size_t element_size, size_t rows, size_t columns)
{
    json_t *entry = json_object_get(tensors->header, name);
    const char *found = tensors_dtype(tensors, name);
    json_int_t begin = 0;
    json_int_t end = 0;
    if (!found || !find_span(entry, &begin, &end))
        error_set("no tensor '%s'", name);
    else if (strcmp(found, dtype) != 0 || (size_t)(end - begin) != rows * columns * element_size ||
             !has_shape(json_object_get(entry, "shape"), rows, columns))
        error_set("tensor '%s' is not %s with %zu rows of %zu", name, dtype, rows, columns);
    else if ((tensors->data_start + begin) % element_size)
        error_set("tensor '%s' is not aligned to its elements", name);
    else
        return tensors->file + tensors->data_start + begin;
    return NULL;
}

const float *tensors_floats(const Tensors *tensors, size_t rows, size_t columns, const char *format,
                            ...)
{
    char name[TENSOR_NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return tensors_data(tensors, name, "F32", sizeof(float), rows, columns);
}

TensorSpec tensor_spec(const int *shape, const char *format, ...)
{
    TensorSpec spec = {.rows = 1, .columns = 1};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(spec.name, sizeof spec.name, format, arguments);
    va_end(arguments);
    for (int axis = 0; axis < TENSOR_RANK && shape[axis]; axis++) {
        spec.rows *= spec.columns;
        spec.columns = spec.shape[axis] = shape[axis];
    }
    return spec;
}

void tensors_release(const Weights *weights)
{
    size_t page = sysconf(_SC_PAGESIZE), ragged = -(uintptr_t)weights->data % page;
    size_t bytes = format_size(weights->format) * weights->outputs * weights->inputs;
    if (bytes > ragged)
        madvise((char *)weights->data + ragged, (bytes - ragged) / page * page, MADV_DONTNEED);
}

int matrix_stem_length(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && !strcmp(suffix, ".weight") ? (int)(suffix - name) : 0;
}

int tensors_find(const Tensors *tensors, TensorSpec spec, Weights *weights)
{
    int stem = matrix_stem_length(spec.name);
    Format format = stem ? tensors_format(tensors, spec.name) : FORMAT_F32;
    *weights = (Weights){.outputs = spec.rows, .inputs = spec.columns, .format = format};
    NEED(weights->data = tensors_data(tensors, spec.name, FORMAT_NAMES[format], format_size(format),
                                      spec.rows, spec.columns));
    if (format == FORMAT_I8)
        NEED(weights->scale = tensors_floats(tensors, 1, spec.rows, "%.*s.scale", stem, spec.name));
    return 0;
}
