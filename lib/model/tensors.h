// A safetensors file, mapped into memory.
#pragma once

#include "lib/base/arena.h"

#include "kernels/kernels.h"

typedef struct json_t json_t;

typedef struct {
    const uint8_t *file;
    size_t size;
    size_t data_start;
    json_t *header;
} Tensors;

enum { TENSOR_RANK = 4, TENSOR_NAME_SIZE = 128 };

// A tensor that a model must have.
typedef struct {
    char name[TENSOR_NAME_SIZE];
    int shape[TENSOR_RANK]; // ends at the first zero
    int rows, columns;      // the last axis gives the columns, and the others together the rows
} TensorSpec;

#define SIZES(...) ((const int[TENSOR_RANK]){__VA_ARGS__})
// The name is a format.
TensorSpec tensor_spec(const int *shape, const char *format, ...) PRINTF_LIKE(2);

extern const char *const FORMAT_NAMES[FORMAT_I8 + 1]; // as the file spells them

MUST_CHECK int tensors_open(Tensors *tensors, const char *path);
// Safe on a zeroed Tensors and after a failed open.
void tensors_close(Tensors *tensors);

// The metadata text of that name, or NULL.
const char *tensors_metadata(const Tensors *tensors, const char *name);
// The tensor's dtype as the file spells it ("F32", "I8", ...), or NULL if there is no such tensor.
const char *tensors_dtype(const Tensors *tensors, const char *name);
// The same as a Format; float32 if it is none of them.
Format tensors_format(const Tensors *tensors, const char *name);
// The elements of a tensor that must have this dtype, of `element_size` bytes, and hold `rows` rows
// of `columns`; its last axis gives the columns and the others together the rows.
const void *tensors_data(const Tensors *tensors, const char *name, const char *dtype,
                         size_t element_size, size_t rows, size_t columns);

// The same for float32, with the name as a format.
const float *tensors_floats(const Tensors *tensors, size_t rows, size_t columns, const char *format,
                            ...) PRINTF_LIKE(4);
// A matrix NAME.weight may be in any Format, and has NAME.scale where it is int8. Any other tensor
// is float32.
MUST_CHECK int tensors_find(const Tensors *tensors, TensorSpec spec, Weights *weights);
// Lets the system take back the memory of a matrix that has been copied. It stays readable.
void tensors_release(const Weights *weights);
// The length of NAME in NAME.weight, or 0 for a tensor that is no matrix.
int matrix_stem_length(const char *name);
