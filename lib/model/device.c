#include "lib/model/device.h"

#include "lib/base/installed.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const Kernels *device_load_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(kernels_cuda) *entry = plugin ? dlsym(plugin, "kernels_cuda") : NULL;
    const char *cause = entry ? NULL : dlerror();
    const Kernels *kernels = entry ? entry(&cause) : NULL;
    if (!kernels)
        error_set("CUDA is not usable: %s", cause);
    return kernels;
}

static const Kernels *choose_cuda(void)
{
    SCRATCH(arena);
    const char *path = installed_path(&arena, "lib/psi/libpsi-cuda.so");
    if (path && access(path, F_OK) < 0) {
        error_set("CUDA is not usable: psi was built without nvcc");
        return NULL;
    }
    return path ? device_load_plugin(path) : NULL;
}

static const Kernels *choose_cpu(void)
{
    const char *name = getenv("PSI_KERNELS");
    SCRATCH(arena);
    const char *usable = "";
    for (const Kernels *const *table = kernels_cpu(); *table && usable; table++) {
        if (!name || !*name || !strcmp(name, (*table)->name))
            return *table;
        usable = arena_printf(&arena, "%s %s", usable, (*table)->name);
    }
    if (usable)
        error_set("PSI_KERNELS is '%s', which is no kernel table of this processor; it has:%s",
                  name, usable);
    return NULL;
}

const Kernels *device_choose(DeviceKind kind, bool *fell_back)
{
    // Loading cuBLAS takes longer than most CPU runs, so `auto` first looks for a driver's node.
    bool gpu_present = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
    bool wanted = kind == DEVICE_CUDA || (kind == DEVICE_AUTO && gpu_present);
    const Kernels *cuda = wanted ? choose_cuda() : NULL;
    *fell_back = wanted && !cuda && kind == DEVICE_AUTO;
    return cuda || kind == DEVICE_CUDA ? cuda : choose_cpu();
}

size_t device_room(const Kernels *kernels)
{
    return kernels->free_bytes ? kernels->free_bytes()
                               : (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

struct DeviceItem {
    DeviceItem *next;
    void *memory;
    Matrix *matrix;
};

static DeviceItem *add_item(Device *device)
{
    DeviceItem *item = ARENA_NEW(&device->arena, DeviceItem, 1);
    if (item) {
        item->next = device->items;
        device->items = item;
    }
    return item;
}

static void *checked(const Device *device, void *memory)
{
    if (!memory)
        error_set("out of memory on %s", device->kernels->name);
    return memory;
}

void *device_reserve(Device *device, DeviceBuffer *buffer, size_t bytes)
{
    if (!buffer->item && !(buffer->item = add_item(device)))
        return NULL;
    if (!buffer->item->memory || bytes > buffer->bytes) {
        buffer->bytes = bytes > 2 * buffer->bytes ? bytes : 2 * buffer->bytes;
        device->kernels->release(buffer->item->memory);
        buffer->item->memory = device->kernels->allocate(buffer->bytes ? buffer->bytes : 1);
    }
    return checked(device, buffer->item->memory);
}

void *device_stage(Device *device, DeviceBuffer *buffer, const void *host, size_t bytes)
{
    void *memory = device_reserve(device, buffer, bytes);
    if (memory)
        device->kernels->upload(memory, host, bytes);
    return memory;
}

void *device_new(Device *device, size_t bytes)
{
    return device_reserve(device, &(DeviceBuffer){0}, bytes);
}

void *device_copy(Device *device, const void *host, size_t bytes)
{
    return device_stage(device, &(DeviceBuffer){0}, host, bytes);
}

const Matrix *device_pack(Device *device, const Weights *weights)
{
    DeviceItem *item = add_item(device);
    return item ? checked(device, item->matrix = device->kernels->pack(weights)) : NULL;
}

int device_read(Device *device, void *host, const void *from, size_t bytes)
{
    const char *failure = device->kernels->download(host, from, bytes);
    return failure ? FAIL("%s: %s", device->kernels->name, failure) : 0;
}

void device_free(Device *device)
{
    for (DeviceItem *item = device->items; item; item = item->next) {
        device->kernels->release(item->memory);
        device->kernels->unpack(item->matrix);
    }
    arena_free(&device->arena);
    device->items = NULL;
}
