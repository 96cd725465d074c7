#include "tools/common/model_options.h"

#include "tools/common/progress.h"

#include <malloc.h>

// A probe makes and frees pictures by the thousand. Left alone, glibc gives each back to the
// system, and faulting it in again takes longer than a GPU's work on it.
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
    enum { LARGEST_KEPT = 2 << 20, ALL_KEPT = 16 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT);
    mallopt(M_TRIM_THRESHOLD, ALL_KEPT);
#endif
}

psi_model *model_options_open(const ModelOptions *options)
{
    keep_freed_memory();
    static psi_device taken; // by the first job; the others must give the same results
    psi_model *model = psi_model_open(&(psi_model_params){
        options->path, taken ? taken : options->device, options->threads, {progress_show_frame}});
    if (!model || taken)
        return model;
    psi_model_info info = psi_model_describe(model);
    taken = info.gpu ? PSI_DEVICE_CUDA : PSI_DEVICE_CPU;
    if (info.fallback)
        tool_warn("a GPU is present, but %s; using the CPU", info.fallback);
    return model;
}
