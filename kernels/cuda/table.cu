// The plug-in's one export.
#include "kernels/cuda/check.cuh"

static const Training TRAINING_TABLE = {
    .product = train_product,
    .blend = train_blend,
    .sum_squares = train_sum_squares,
    .adamw = train_adamw,
    .gelu = train_gelu,
    .gelu_backward = train_gelu_backward,
    .embed_backward = train_embed_backward,
    .norm_backward = train_norm_backward,
    .rotate = train_rotate,
    .rotate_backward = train_rotate_backward,
    .attend = train_attend,
    .attend_backward = train_attend_backward,
    .cross_entropy = train_cross_entropy,
    .unfold = train_unfold,
    .unfold_backward = train_unfold_backward,
    .fsq = train_fsq,
    .fsq_backward = train_fsq_backward,
    .charbonnier = train_charbonnier,
};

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
    .train = &TRAINING_TABLE,
};

const Kernels *kernels_cuda(const char **cause)
{
    static const bool usable = gpu_open() && gpu_check();
    if (!usable)
        *cause = gpu_failure();
    return usable ? &TABLE : nullptr;
}
