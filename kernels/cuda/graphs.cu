// Work that comes again and again, as a pass of sampling does, is recorded as a CUDA graph and then
// queued with one call.
#include "kernels/cuda/operations.cuh"

#include <map>
#include <string>

// Recording costs about as much as queuing the work this many times over.
constexpr int CALLS_BEFORE_RECORDING = 4;
constexpr size_t MOST_KNOWN = 256;

using Work = void (*)(const void *arguments);

struct Known {
    int calls;
    cudaGraphExec_t graph;
};

static thread_local std::map<std::pair<Work, std::string>, Known> known;

void gpu_forget_graphs()
{
    for (auto &[call, entry] : known)
        if (entry.graph)
            succeeded(cudaGraphExecDestroy(entry.graph), "freeing a graph");
    known.clear();
}

// The work has run before, so its scratch memory is there and it allocates nothing.
static cudaGraphExec_t record(Work work, const void *arguments)
{
    const char *action = "recording a graph";
    std::scoped_lock lock(gpu_memory_lock);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    if (!succeeded(cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeRelaxed), action))
        return nullptr;
    work(arguments);
    if (succeeded(cudaStreamEndCapture(gpu.stream, &graph), action)) {
        succeeded(cudaGraphInstantiateWithFlags(&ready, graph, 0), action);
        succeeded(cudaGraphDestroy(graph), action);
    }
    return ready;
}

void gpu_repeat(Work work, const void *arguments, size_t bytes)
{
    if (known.size() == MOST_KNOWN)
        gpu_forget_graphs();
    Known &entry = known[{work, std::string((const char *)arguments, bytes)}];
    if (entry.calls < CALLS_BEFORE_RECORDING || gpu_failure()) {
        entry.calls++;
        return work(arguments);
    }
    if (!entry.graph)
        entry.graph = record(work, arguments);
    if (!gpu_failure())
        succeeded(cudaGraphLaunch(entry.graph, gpu.stream), "starting a graph");
}
