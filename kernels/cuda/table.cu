// The plug-in's one export.
#include "kernels/cuda/operations.cuh"

#include <string>

static const Training TRAINING_TABLE = {
    .gemm = train_gemm,
    .axpby = train_axpby,
    .sum_squares = train_sum_squares,
    .adamw = train_adamw,
    .gelu = train_gelu,
    .gelu_backward = train_gelu_backward,
    .mlp_up = train_mlp_up,
    .mlp_up_backward = train_mlp_up_backward,
    .embed_backward = train_embed_backward,
    .norm = train_norm,
    .norm_backward = train_norm_backward,
    .rope = train_rope,
    .rope_backward = train_rope_backward,
    .attend = train_attend,
    .attend_backward = train_attend_backward,
    .attend_fans = train_attend_fans,
    .attend_fans_backward = train_attend_fans_backward,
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
    .batch_rows = 32768,
    .cache_bytes = (size_t)4 << 30,
    .queues = 12,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .free_bytes = gpu_free_bytes,
    .upload = gpu_upload,
    .staging_buffer = gpu_staging_buffer,
    .download = gpu_download,
    .finish = gpu_finish,
    .repeat = gpu_repeat,
    .join = gpu_join,
    .pack = gpu_pack,
    .unpack = gpu_unpack,
    .embed = gpu_embed,
    .gather = gpu_gather,
    .norm = gpu_norm,
    .layer_norm = gpu_layer_norm,
    .linear = gpu_linear,
    .rope = gpu_rope,
    .attend = gpu_attend,
    .norm_qkv = gpu_norm_qkv,
    .norm_mlp_up = gpu_norm_mlp_up,
    .summarise = gpu_summarise,
    .kl_divergence = gpu_kl_divergence,
    .train = &TRAINING_TABLE,
};

// The self-tests run before this process has a context, which an exclusive GPU would refuse them.
const Kernels *kernels_cuda(const char **cause)
{
    static const std::string fault = gpu_find() && gpu_choose_kernels() ? "" : gpu_failure();
    static thread_local const bool open = fault.empty() && gpu_open();
    *cause = open ? nullptr : fault.empty() ? gpu_failure() : fault.c_str();
    return open ? &TABLE : nullptr;
}
