// The files that torch.save writes: a ZIP archive of one pickle and of the storages that it names.
#pragma once

#include "lib/import/pickle.h"

typedef struct {
    Arena arena;
    const char *path;
    struct zip *archive;
    const char *folder; // of every entry, with its slash
    bool *verified;     // for each entry: it has been read whole, and has its checksum
    const Pickled *root;
} TorchFile;

// Closing is safe on a zeroed TorchFile and after a failed open. Errors do not name the file.
MUST_CHECK int torch_open(TorchFile *file, const char *path);
void torch_close(TorchFile *file);

enum { TORCH_RANK = 4 };
typedef enum { TORCH_F16, TORCH_BF16, TORCH_F32, TORCH_F64 } TorchType;

// A tensor, or a NumPy array, of real numbers. Its offset and strides count elements.
typedef struct {
    TorchType type;
    int rank;
    int64_t shape[TORCH_RANK], strides[TORCH_RANK], offset;
    int64_t entry;        // of the archive, for a tensor
    const uint8_t *bytes; // for an array
    int64_t stored;       // the elements in either
} TorchTensor;

MUST_CHECK int torch_describe(TorchFile *file, const Pickled *object, TorchTensor *tensor);
// Reads all its elements, with the last axis changing fastest. The caller may first have narrowed
// the tensor, or reordered its axes.
MUST_CHECK int torch_read(TorchFile *file, const TorchTensor *tensor, float *values);
// A Python or a NumPy integer. False if it is neither.
bool torch_integer(const Pickled *object, int64_t *value);
