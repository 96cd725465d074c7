// The plug-in's one export.
#include "kernels/cuda/operations.cuh"

static const Kernels TABLE = {
    .name = "cuda",
    .operand = FORMAT_BF16,
    .batch_rows = 4096,
    .cache_bytes = (size_t)4 << 30,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .free_bytes = gpu_free_bytes,
    .upload = gpu_upload,
    .download = gpu_download,
    .finish = gpu_finish,
    .join = gpu_join,
    .pack = gpu_pack,
    .unpack = gpu_unpack,
    .embed = gpu_embed,
    .gather = gpu_gather,
    .norm = gpu_norm,
    .linear = gpu_linear,
    .rotate = gpu_rotate,
    .attend = gpu_attend,
    .summarise = gpu_summarise,
    .diverge = gpu_diverge,
};

const Kernels *kernels_cuda(const char **cause)
{
    static const bool usable = gpu_open() && gpu_prepare_attention();
    if (!usable)
        *cause = gpu_failure();
    return usable ? &TABLE : nullptr;
}
