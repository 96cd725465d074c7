// psi-selftest PLUG_IN hopper|portable [KERNEL]
//
// The CUDA plug-in runs this before it trusts a GPU; see kernels/cuda/selftest.cu. It compares each
// kernel with the plain reference, and stops at the first that fails. Unlike the tests, it is
// installed.
#include "lib/model/device.h"
#include "tests/kernels/agree.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// With grids sized for so few, small problems give each persistent block several tasks.
static const char MULTIPROCESSORS[] = "4";

#define HEADS(count, size) .width = (count) * (size), .head_size = (size), .spread = 4
#define LOGITS .rows = 3, .width = 4096, .spread = 4
#define GEMM .rows = 48, .width = 128, .outputs = 80

// Hopper's kernels get sizes at which their pipelines wrap around, both consumers multiply, and the
// last tile is ragged.
static const struct {
    const char *name;
    Case *run;
    Shape shape;
} KERNELS[] = {
    {"embed", case_embed, {20, 384}},
    {"gather", case_gather, {20, 384}},
    {"norm", case_norm, {20, 1024}},
    {"layer_norm", case_layer_norm, {20, 384}},
    {"linear, biased", case_linear, {140, 128, 64, FORMAT_F32, EPILOGUE_GELU, .biased = true}},
    {"linear, few rows", case_linear, {11, 384, 128, FORMAT_I8, EPILOGUE_ADD}},
    {"linear, many rows", case_linear, {140, 128, 64, FORMAT_F16, EPILOGUE_GELU}},
    {"linear, exact", case_linear, {11, 100, 50, FORMAT_F32, EPILOGUE_ADD, true}},
    {"linear, SiLU", case_linear, {11, 100, 50, FORMAT_F32, EPILOGUE_ADD_SILU, true}},
    {"repeat", case_repeat, {8, 128, 64}},
    {"rope, 64", case_rope, {20, HEADS(2, 64)}},
    {"rope, 128", case_rope, {20, HEADS(2, 128)}},
    {"rope, no norm", case_rope, {20, HEADS(2, 64), .variant = 1}},
    {"norm_qkv", case_norm_qkv, {140, HEADS(6, 64)}},
    {"norm_mlp_up", case_norm_mlp_up, {530, 384, 320}},
    {"attend, 64", case_attend, {70, HEADS(3, 64), .prefix = 300, MASK_MIXED}},
    {"attend, 128", case_attend, {70, HEADS(3, 128), .prefix = 300, MASK_CAUSAL}},
    {"attend, split 64", case_attend, {3, HEADS(3, 64), .prefix = 500, MASK_LANES}},
    {"attend, split 128", case_attend, {3, HEADS(3, 128), .prefix = 500, MASK_LANES}},
    {"summarise, likeliest", case_summarise, {LOGITS, .sampling = {0, 0, 1}}},
    {"summarise, drawn", case_summarise, {LOGITS, .sampling = {0.8F, 50, 0.7F}}},
    {"kl_divergence", case_kl_divergence, {LOGITS}},
    {"gemm, addend",
     case_gemm,
     {GEMM, .b_transposed = true, .variant = 1 << TO_FLOATS | 1 << WITH_ADDEND}},
    {"gemm, bias", case_gemm, {GEMM, .a_transposed = true, .variant = 1 << WITH_BIAS}},
    {"gemm, batched", case_gemm, {GEMM, .variant = 1 << BATCHED}},
    {"axpby", case_axpby, {20, 301}},
    {"sum_squares", case_sum_squares, {40, 301}},
    {"adamw", case_adamw, {20, 301}},
    {"gelu", case_gelu, {20, 301}},
    {"gelu_backward", case_gelu_backward, {20, 301}},
    {"mlp_up", case_mlp_up, {300, 192, 320}},
    {"mlp_up_backward", case_mlp_up, {300, 192, 320, .variant = 1}},
    {"embed_backward", case_embed_backward, {40, 384}},
    {"train norm", case_train_norm, {40, 384}},
    {"norm_backward", case_norm_backward, {40, 384}},
    {"train rope, 64", case_train_rope, {20, HEADS(2, 64)}},
    {"train rope, 128", case_train_rope, {20, HEADS(2, 128)}},
    {"rope_backward, 64", case_rope_backward, {20, HEADS(2, 64)}},
    {"rope_backward, 128", case_rope_backward, {20, HEADS(2, 128)}},
    {"train attend, 64", case_train_attend, {660, HEADS(1, 64), .sequences = 1}},
    {"train attend, 128", case_train_attend, {300, HEADS(2, 128), .sequences = 1}},
    {"attend_backward, 64", case_attend_backward, {460, HEADS(1, 64), .sequences = 1}},
    {"attend_backward, 128", case_attend_backward, {230, HEADS(1, 128), .sequences = 1}},
    {"attend_fans", case_attend_fans, {70, HEADS(2, 64), .sequences = 3}},
    {"cross_entropy", case_cross_entropy, {LOGITS}},
    {"unfold", case_unfold, {4, 40, .sequences = 2}},
    {"fsq", case_fsq, {300}},
    {"charbonnier", case_charbonnier, {20, 100}},
};

void check_failed(const char *file, int line, const char *format, ...)
{
    (void)file, (void)line;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    exit(1);
}

int main(int argc, char **argv)
{
    CHECK_THAT(argc == 3 || argc == 4, "usage: psi-selftest PLUG_IN hopper|portable [KERNEL]");
    setvbuf(stdout, NULL, _IONBF, 0);
    setenv("PSI_CUDA_SELFTEST", "0", true);
    setenv("PSI_CUDA_WGMMA", strcmp(argv[2], "hopper") ? "0" : "1", true);
    setenv("PSI_CUDA_MULTIPROCESSORS", MULTIPROCESSORS, true);
    unsetenv("PSI_CUDA_GEMV");
    const Kernels *table = device_load_plugin(argv[1]);
    CHECK_THAT(table, "%s", error_text());
    int tested = 0;
    for (size_t i = 0; i < COUNT_OF(KERNELS); i++) {
        if (argc == 4 && strcmp(argv[3], KERNELS[i].name) != 0)
            continue;
        printf("%s: ", KERNELS[i].name);
        check_shape(table, KERNELS[i].run, KERNELS[i].shape);
        printf("ok\n");
        tested++;
    }
    CHECK_THAT(tested, "no kernel is named '%s'", argv[3]);
    printf("passed\n");
    return 0;
}
