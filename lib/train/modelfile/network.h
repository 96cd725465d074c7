// Tensors on their way from a PyTorch checkpoint to a model's file. Each is read when it is
// written.
#pragma once

#include "lib/import/torch.h"
#include "lib/model/write.h"

// A dict with a network's tensors under `model` or `weights`, and its settings under `cfg`.
typedef struct {
    TorchFile file;
    const Pickled *tensors, *settings;
} Network;

// Every error here names the file. torch_close closes it.
MUST_CHECK int network_open(Network *network, const char *path);
// The tensor of that name, less the prefixes that compiling adds, or NULL.
const Pickled *network_find(const Network *network, const char *name);
// Fails unless it has that shape, which ends at its first zero. A negative size matches any.
MUST_CHECK int network_tensor(Network *network, const int *shape, TorchTensor *tensor,
                              const char *format, ...) PRINTF_LIKE(4);
// A whole number among the settings, or the first of a pair; `otherwise` if it is not stated.
int64_t network_setting(const Network *network, const char *name, int64_t otherwise);

// Lists a tensor, in float32 or bf16. The network must stay open until the list is written.
MUST_CHECK int network_list(Network *network, TensorList *list, TorchTensor from, TensorSpec to,
                            Format format);
