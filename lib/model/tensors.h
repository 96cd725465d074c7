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
// The matrix NAME.weight, [outputs][inputs] in any Format, with NAME.scale where it is int8.
// An exact one also has NAME.bias.
MUST_CHECK int tensors_weights(const Tensors *tensors, const char *name, int outputs, int inputs,
                               bool exact, Weights *weights);
