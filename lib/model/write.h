// Writing safetensors files, and a configuration back to the JSON that config_parse reads.
#pragma once

#include "lib/model/config.h"
#include "lib/model/tensors.h"

// A tensor on its way to a file. Its elements are at `data`, in host memory that lasts until the
// file is written. Where they are elsewhere, or too many to hold at once, `fill` puts them in
// `out`, one tensor at a time, and `data` and `context` are for its own use.
typedef struct Tensor Tensor;
struct Tensor {
    const char *name;
    Format format;
    int shape[TENSOR_RANK]; // ends at the first zero
    const void *data;
    int (*fill)(const Tensor *tensor, void *out);
    void *context;
};

size_t tensor_count(const Tensor *tensor);
// Its `data`, or what `fill` makes, in the arena.
const void *tensor_elements(const Tensor *tensor, Arena *arena);

// What a file will hold. Start from a zeroed one.
typedef struct {
    Arena arena; // callers may keep their tensors' elements here
    Tensor *items;
    size_t count, capacity;
    json_t *metadata;
} TensorList;

// Adds a tensor, whose name is given as a format.
MUST_CHECK int tensor_list_add(TensorList *list, Tensor tensor, const char *format, ...)
    PRINTF_LIKE(3);
// Adds a tensor with the spec's name and shape.
MUST_CHECK int tensor_list_add_as(TensorList *list, Tensor tensor, const TensorSpec *spec);
// Adds every tensor of an open file whose name begins with `prefix`.
MUST_CHECK int tensor_list_copy(TensorList *list, const Tensors *from, const char *prefix);
// Sets the metadata text of that name.
MUST_CHECK int tensor_list_note(TensorList *list, const char *name, const char *text);
// Makes the file a model of that configuration.
MUST_CHECK int tensor_list_configure(TensorList *list, const Config *config);
// The file is on the disk, whole, before it takes its name. NULL or "-" is standard output.
MUST_CHECK int tensor_list_write(const TensorList *list, const char *path);
void tensor_list_free(TensorList *list);

// The caller owns the result.
json_t *config_json(const Config *config);
// JSON as text, with numbers as short as they can be without changing. `flags` are jansson's.
char *json_text(Arena *arena, const json_t *json, size_t flags);
