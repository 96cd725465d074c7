#include "lib/import/torch.h"

#include "kernels/number.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zip.h>

enum { MOST_PICKLE_BYTES = 128 << 20, CHUNK_BYTES = 1 << 20 };

static const struct {
    const char *storage, *dtype;
    size_t size;
} TYPES[] = {
    [TORCH_F16] = {"HalfStorage", "f2", 2},
    [TORCH_BF16] = {"BFloat16Storage", "bfloat16", 2},
    [TORCH_F32] = {"FloatStorage", "f4", 4},
    [TORCH_F64] = {"DoubleStorage", "f8", 8},
};

static void close_entry(zip_file_t **entry)
{
    if (*entry)
        zip_fclose(*entry);
}

static int unreadable(const TorchFile *file, int64_t index)
{
    return FAIL("its entry '%s' is damaged", zip_get_name(file->archive, index, 0));
}

// libzip checks an entry's checksum only on reading it from its start to its end.
static int verify(TorchFile *file, int64_t index)
{
    SCRATCH(arena);
    void *chunk = arena_alloc(&arena, CHUNK_BYTES, 1);
    NEED(chunk);
    SCOPED(close_entry) zip_file_t *entry = zip_fopen_index(file->archive, index, 0);
    int64_t got = entry ? 1 : -1;
    while (got > 0)
        got = zip_fread(entry, chunk, CHUNK_BYTES);
    file->verified[index] = !got;
    return got ? unreadable(file, index) : 0;
}

static int read_entry(TorchFile *file, int64_t index, int64_t offset, void *bytes, int64_t size)
{
    if (!file->verified[index])
        TRY(verify(file, index));
    SCOPED(close_entry) zip_file_t *entry = zip_fopen_index(file->archive, index, 0);
    bool whole = entry && (!offset || zip_fseek(entry, offset, SEEK_SET) == 0) &&
                 zip_fread(entry, bytes, size) == size;
    return whole ? 0 : unreadable(file, index);
}

static int64_t entry_size(const TorchFile *file, int64_t index)
{
    zip_stat_t entry;
    return zip_stat_index(file->archive, index, 0, &entry) < 0 || entry.size > INT64_MAX
               ? unreadable(file, index)
               : (int64_t)entry.size;
}

int torch_open(TorchFile *file, const char *path)
{
    static const char PICKLE[] = "data.pkl";
    *file = (TorchFile){.path = path};
    struct stat status;
    if (stat(path, &status) < 0)
        return FAIL_ERRNO("cannot be read");
    if (!S_ISREG(status.st_mode) || !(file->archive = zip_open(path, ZIP_RDONLY, NULL)))
        return FAIL("it is cut short, or is no file of torch.save");
    int64_t index = zip_name_locate(file->archive, PICKLE, ZIP_FL_NODIR);
    const char *name = index < 0 ? NULL : zip_get_name(file->archive, index, 0);
    if (!name)
        return FAIL("it is a ZIP archive, but no file of torch.save");
    NEED(file->folder = arena_copy(&file->arena, name, strlen(name) - strlen(PICKLE)));
    NEED(file->verified = ARENA_NEW(&file->arena, bool, zip_get_num_entries(file->archive, 0)));
    int64_t size = entry_size(file, index);
    TRY(size);
    if (size > MOST_PICKLE_BYTES)
        return FAIL("its pickle is past the limit of %d MiB", MOST_PICKLE_BYTES >> 20);
    SCRATCH(arena);
    uint8_t *bytes = arena_alloc(&arena, size, 1);
    NEED(bytes);
    TRY(read_entry(file, index, 0, bytes, size));
    NEED(file->root = pickle_parse(&file->arena, bytes, size));
    return 0;
}

void torch_close(TorchFile *file)
{
    if (file->archive)
        zip_discard(file->archive);
    arena_free(&file->arena);
    file->archive = NULL;
}

// Protocol 2 has no bytes, and spells them as text with a character for each. Returns their number,
// of which it writes at most `room`.
static size_t read_bytes(const Pickled *object, uint8_t *bytes, size_t room)
{
    enum { LEAD = 0xc0, TAIL_BITS = 6, TAIL = (1 << TAIL_BITS) - 1 };
    const Pickled *text = pickled_argument(object, "encode", 0);
    size_t count = 0;
    for (size_t i = 0; text && i < text->length; i++, count++) {
        unsigned byte = (uint8_t)text->text[i];
        if (byte >= LEAD)
            byte = byte << TAIL_BITS | (text->text[++i] & TAIL);
        if (count < room)
            bytes[count] = (uint8_t)byte;
    }
    return count;
}

bool torch_integer(const Pickled *object, int64_t *value)
{
    *value = object ? object->integer : 0;
    const Pickled *type = pickled_argument(pickled_argument(object, "scalar", 0), "dtype", 0);
    if (!object || !type)
        return pickled_is(object, PICKLED_INTEGER, NULL);
    size_t size = read_bytes(pickled_item(object->arguments, 1), (uint8_t *)value, sizeof *value);
    return size <= sizeof *value && (*type->text == 'i' || *type->text == 'u');
}

static bool read_size(const Pickled *object, int64_t *size)
{
    return torch_integer(object, size) && *size >= 0;
}

static bool read_sizes(const Pickled *sequence, int rank, int64_t *sizes)
{
    bool valid = sequence && sequence->count == (size_t)rank;
    for (int i = 0; valid && i < rank; i++)
        valid = read_size(sequence->items[i], &sizes[i]);
    return valid;
}

static int read_shape(TorchTensor *tensor, const Pickled *shape, const Pickled *type)
{
    tensor->rank = shape ? (int)MIN(shape->count, TORCH_RANK) : 0;
    if (!read_sizes(shape, tensor->rank, tensor->shape))
        return FAIL("it has no shape of up to %d axes", TORCH_RANK);
    for (tensor->type = 0; type && tensor->type < COUNT_OF(TYPES); tensor->type++)
        if (!strcmp(type->text, TYPES[tensor->type].storage) ||
            !strcmp(type->text, TYPES[tensor->type].dtype))
            return 0;
    return FAIL("it does not hold real numbers");
}

// The arguments are a storage, an offset, a shape and strides. The storage's id has its type
// second, and its key third.
static int describe_tensor(TorchFile *file, const Pickled *arguments, TorchTensor *tensor)
{
    const Pickled *storage = pickled_item(arguments, 0), *id = storage ? storage->arguments : NULL;
    TRY(read_shape(tensor, pickled_item(arguments, 2), pickled_item(id, 1)));
    if (!pickled_item(id, 2) || !read_size(pickled_item(arguments, 1), &tensor->offset) ||
        !read_sizes(pickled_item(arguments, 3), tensor->rank, tensor->strides))
        return FAIL("it has no valid place in a storage");
    const char *name =
        arena_printf(&file->arena, "%sdata/%s", file->folder, pickled_item(id, 2)->text);
    NEED(name);
    if ((tensor->entry = zip_name_locate(file->archive, name, 0)) < 0)
        return FAIL("the archive lacks its entry '%s'", name);
    TRY(tensor->stored = entry_size(file, tensor->entry));
    tensor->stored /= (int64_t)TYPES[tensor->type].size;
    return 0;
}

// The state is a version, a shape, a dtype, whether the first axis changes fastest, and bytes.
static int describe_array(TorchFile *file, const Pickled *state, TorchTensor *tensor)
{
    const Pickled *dtype = pickled_item(state, 2), *data = pickled_item(state, 4);
    TRY(read_shape(tensor, pickled_item(state, 1), pickled_argument(dtype, "dtype", 0)));
    if (!data || !pickled_is(pickled_item(dtype->state, 1), PICKLED_TEXT, "<"))
        return FAIL("it is no little-endian array");
    size_t size = read_bytes(data, NULL, 0);
    uint8_t *bytes = arena_alloc(&file->arena, size, 1);
    NEED(tensor->bytes = bytes);
    tensor->stored = (int64_t)(read_bytes(data, bytes, size) / TYPES[tensor->type].size);
    int64_t stride = 1;
    for (int i = 0; i < tensor->rank; i++) {
        int axis = state->items[3]->integer ? i : tensor->rank - 1 - i;
        tensor->strides[axis] = stride;
        if (__builtin_mul_overflow(stride, tensor->shape[axis], &stride))
            return FAIL("it has no valid shape");
    }
    return 0;
}

// From its first element to past its last; as a double, since a file may state any sizes.
static double extent(const TorchTensor *tensor)
{
    double last = 0;
    for (int i = 0; i < tensor->rank; i++)
        last += (double)(tensor->shape[i] - 1) * (double)tensor->strides[i];
    return last + 1;
}

static int check_place(const TorchTensor *tensor)
{
    double count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= (double)tensor->shape[i];
    if (count < 1 || fmax(count, (double)tensor->offset + extent(tensor)) > (double)tensor->stored)
        return FAIL("it is empty, or reaches past its storage");
    return 0;
}

int torch_describe(TorchFile *file, const Pickled *object, TorchTensor *tensor)
{
    *tensor = (TorchTensor){0};
    const Pickled *wrapped = pickled_argument(object, "_rebuild_parameter", 0);
    object = wrapped ? wrapped : object;
    if (pickled_is(object, PICKLED_CALL, "_rebuild_tensor_v2"))
        TRY(describe_tensor(file, object->arguments, tensor));
    else if (pickled_is(object, PICKLED_CALL, "_reconstruct"))
        TRY(describe_array(file, object->state, tensor));
    else
        return FAIL("it is neither a tensor nor an array");
    return check_place(tensor);
}

static void convert_line(float *values, const void *stored, TorchType type, int64_t first,
                         int64_t stride, int64_t count)
{
    Format format = type == TORCH_F16 ? FORMAT_F16 : type == TORCH_BF16 ? FORMAT_BF16 : FORMAT_F32;
    for (int64_t i = 0, at = first; i < count; i++, at += stride)
        values[i] =
            type == TORCH_F64 ? (float)((const double *)stored)[at] : number_at(stored, format, at);
}

// The axes but the last are counted as one number.
static void convert(float *values, const void *stored, const TorchTensor *tensor)
{
    int last = tensor->rank - 1;
    int64_t lines = 1, length = last < 0 ? 1 : tensor->shape[last];
    for (int i = 0; i < last; i++)
        lines *= tensor->shape[i];
    for (int64_t line = 0; line < lines; line++, values += length) {
        int64_t first = 0, rest = line;
        for (int i = last - 1; i >= 0; rest /= tensor->shape[i--])
            first += rest % tensor->shape[i] * tensor->strides[i];
        convert_line(values, stored, tensor->type, first, last < 0 ? 0 : tensor->strides[last],
                     length);
    }
}

static bool is_plain_floats(const TorchTensor *tensor)
{
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; stride *= tensor->shape[i--])
        if (tensor->shape[i] > 1 && tensor->strides[i] != stride)
            return false;
    return tensor->type == TORCH_F32;
}

int torch_read(TorchFile *file, const TorchTensor *tensor, float *values)
{
    TRY(check_place(tensor));
    int64_t size = (int64_t)TYPES[tensor->type].size, bytes = (int64_t)extent(tensor) * size;
    if (tensor->bytes) {
        convert(values, tensor->bytes + tensor->offset * size, tensor);
        return 0;
    }
    SCRATCH(arena);
    void *stored = is_plain_floats(tensor) ? values : arena_alloc(&arena, bytes, 1);
    NEED(stored);
    TRY(read_entry(file, tensor->entry, tensor->offset * size, stored, bytes));
    if (stored != values)
        convert(values, stored, tensor);
    return 0;
}
