// The CUDA runtime. Queued work runs as late as it may, when the host waits for it, and
// only then can device memory be touched.
#include "tests/kernels/emulation/emulation.h"

#include "kernels/launcher.h"

#include <deque>
#include <map>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

// Few multiprocessors, so that small tests meet attention both split and whole.
constexpr int MULTIPROCESSORS = 16, DEVICES = 2, CAPABILITY = 9, DRIVER_VERSION = 12000;
constexpr size_t DEVICE_BYTES = 4UL << 30, ALIGNMENT = 256, DEFAULT_SHARED_BYTES = 48 << 10;
constexpr unsigned MOST_GRID_HEIGHT = 65535;
constexpr int POISON = 0xff;

struct Stream {
    std::deque<std::function<void()>> work;
    size_t done;
    Stream *recording; // takes its work, which then does not run
};

struct Event {
    cudaStream_t stream;
    size_t position;
};

// It ends as near as its alignment allows to a page that can never be touched.
struct Allocation {
    size_t bytes;
    char *pages;
    size_t page_bytes;
};

static std::map<const char *, Allocation> allocations;
static cudaError_t last_error;
bool has_faulted;

static void protect(int access)
{
    for (auto &[start, allocation] : allocations)
        require(!mprotect(allocation.pages, allocation.page_bytes, access), "mprotect must work");
}

static void run_until(Event event)
{
    static int depth; // one stream may wait for another
    cudaStream_t stream = event.stream;
    if (!stream || stream->done >= event.position)
        return;
    if (!depth++)
        protect(PROT_READ | PROT_WRITE);
    for (; stream->done < event.position; stream->done++) {
        stream->work.front()();
        stream->work.pop_front();
    }
    if (!--depth)
        protect(PROT_NONE);
}

static Event end_of(cudaStream_t stream)
{
    require(!stream->recording, "nothing may wait for a stream that is being recorded");
    return {stream, stream->done + stream->work.size()};
}

void enqueue(cudaStream_t stream, std::function<void()> work)
{
    require(stream, "work must go to one of the back end's streams");
    (stream->recording ? stream->recording : stream)->work.push_back(std::move(work));
}

void require_device(const void *pointer, size_t bytes)
{
    auto after = allocations.upper_bound((const char *)pointer);
    require(after != allocations.begin(), "the GPU must be given its own memory");
    auto &[start, allocation] = *--after;
    require((const char *)pointer + bytes <= start + allocation.bytes,
            "the GPU must be given its own memory");
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *)
{
    attributes->ptxVersion = is_faulty("compute_80") ? 80 : 90;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device)
{
    *properties = {{{(char)device}}};
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = DRIVER_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int)
{
    *value = attribute == cudaDevAttrMultiProcessorCount ? MULTIPROCESSORS : CAPABILITY;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = DEVICES;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    require(device == launched_as().local_rank % DEVICES, "each rank must take its own GPU");
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest)
{
    *lowest = *highest = 0;
    return cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    return std::exchange(last_error, cudaSuccess);
}

const char *cudaGetErrorString(cudaError_t error)
{
    if (error == cudaErrorLaunchFailure)
        return "unspecified launch failure";
    return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid configuration argument";
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (bytes > DEVICE_BYTES)
        return last_error = cudaErrorMemoryAllocation;
    size_t page_bytes = round_up(bytes, getpagesize());
    char *pages = (char *)mmap(nullptr, page_bytes + getpagesize(), PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "mmap must work");
    madvise(pages, page_bytes, MADV_HUGEPAGE); // `protect` takes time for each page
    char *start = pages + page_bytes - round_up(bytes, ALIGNMENT);
    allocations[start] = {bytes, pages, page_bytes};
    *memory = start;
    require(!mprotect(pages, page_bytes, PROT_WRITE), "mprotect must work");
    memset(start, POISON, bytes);
    require(!mprotect(pages, page_bytes, PROT_NONE), "mprotect must work");
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory)
{
    auto allocation = allocations.extract((char *)memory);
    require(!allocation.empty(), "only an allocation can be freed");
    munmap(allocation.mapped().pages, allocation.mapped().page_bytes + getpagesize());
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total)
{
    *unused = *total = DEVICE_BYTES;
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    *memory = malloc(bytes);
    return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void *memory)
{
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream)
{
    require_device(memory, bytes);
    enqueue(stream, [=] { memset(memory, value, bytes); });
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    require_device(kind == cudaMemcpyHostToDevice ? to : from, bytes);
    enqueue(stream, [=] { memcpy(to, from, bytes); });
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    *stream = new Stream{};
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int)
{
    return cudaStreamCreateWithFlags(stream, flags);
}

// Work runs just after the first asking.
cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    if (stream->work.empty())
        return cudaSuccess;
    run_until(end_of(stream));
    return last_error = cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
{
    enqueue(stream, std::bind(run_until, *event));
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    run_until(end_of(stream));
    return has_faulted ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = new Event{};
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    *event = end_of(stream);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    run_until(*event);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode)
{
    return cudaStreamCreateWithFlags(&stream->recording, 0);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = std::exchange(stream->recording, nullptr);
    return is_faulty("graph") ? last_error = cudaErrorInvalidConfiguration : cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph,
                                          unsigned long long)
{
    *ready = new Stream(*graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
{
    for (const auto &work : graph->work)
        enqueue(stream, work);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}

size_t &shared_limit(const void *kernel)
{
    static std::map<const void *, size_t> limits;
    return limits.try_emplace(kernel, DEFAULT_SHARED_BYTES).first->second;
}

cudaError_t queue_grid(const void *kernel, dim3 grid, int threads, size_t shared_bytes,
                       cudaStream_t stream, const std::function<void()> &call)
{
    if (!min({grid.x, grid.y, grid.z}) || max(grid.y, grid.z) > MOST_GRID_HEIGHT ||
        shared_bytes > shared_limit(kernel))
        return cudaErrorInvalidConfiguration;
    enqueue(stream, [=] { run_grid(grid, threads, shared_bytes, call); });
    return cudaGetLastError();
}
