// Choosing a back end, and owning memory on it.
#pragma once

#include "lib/base/arena.h"

#include "kernels/kernels.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } DeviceKind;

// On the CPU, $PSI_KERNELS names a table in place of the fastest. When `auto` finds a GPU that it
// cannot use, it takes the CPU, sets `*fell_back`, and leaves the reason as the error text.
const Kernels *device_choose(DeviceKind kind, bool *fell_back);
const Kernels *device_load_plugin(const char *path);

// A GPU's free memory, or all of the host's, in bytes.
size_t device_room(const Kernels *kernels);

// Memory and matrices on a back end, released together. Set `kernels` in a zeroed Device.
typedef struct DeviceItem DeviceItem;
typedef struct {
    const Kernels *kernels;
    Arena arena;
    DeviceItem *items;
} Device;

void *device_new(Device *device, size_t bytes); // zeroed
void *device_copy(Device *device, const void *host, size_t bytes);
const Matrix *device_pack(Device *device, const Weights *weights);
MUST_CHECK int device_read(Device *device, void *host, const void *from, size_t bytes);
void device_free(Device *device);

// Memory that grows on demand, losing its contents when it does. Start from a zeroed one.
typedef struct {
    DeviceItem *item;
    size_t bytes;
} DeviceBuffer;

void *device_reserve(Device *device, DeviceBuffer *buffer, size_t bytes);
void *device_stage(Device *device, DeviceBuffer *buffer, const void *host, size_t bytes);
