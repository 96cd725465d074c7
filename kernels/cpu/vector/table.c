#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/train.h"

#define QUOTE_NOW(name) #name
#define QUOTE(name) QUOTE_NOW(name)

static const Training TRAINING = {
    FILL(gemm),          FILL(axpby),
    FILL(sum_squares),   FILL(adamw),
    FILL(gelu),          FILL(gelu_backward),
    FILL(norm),          FILL(norm_backward),
    FILL(rope),          FILL(rope_backward),
    FILL(attend),        FILL(attend_backward),
    FILL(attend_fans),   FILL(attend_fans_backward),
    FILL(cross_entropy), UNTUNED_TRAINING,
};

#define OPERATIONS                                                                          \
    .operand = OPERAND_FORMAT, .batch_rows = 768, HOST_OPERATIONS, .unpack = TUNED(unpack), \
    .norm = TUNED(norm), .layer_norm = TUNED(layer_norm), .linear = TUNED(linear),          \
    .rope = TUNED(rope), .attend = TUNED(attend), .summarise = TUNED(summarise),            \
    .kl_divergence = TUNED(kl_divergence), .train = &TRAINING

static Matrix *pack_for_floats(const Weights *weights)
{
    return TUNED(pack)(weights, 0);
}

const Kernels TUNED(KERNELS) = {QUOTE(ISA), .pack = pack_for_floats, OPERATIONS};

#if HAS_INTEGERS
static Matrix *pack_for_bytes(const Weights *weights)
{
    return TUNED(pack)(weights, sizeof(uint8_t));
}

const Kernels TUNED(INT8_KERNELS) = {QUOTE(ISA) "-int8", .input_bits = 8, .pack = pack_for_bytes,
                                     OPERATIONS};
#endif

#if HAS_SHORTS
static Matrix *pack_for_shorts(const Weights *weights)
{
    return TUNED(pack)(weights, sizeof(int16_t));
}

const Kernels TUNED(INT16_KERNELS) = {QUOTE(ISA) "-int16", .input_bits = 16,
                                      .pack = pack_for_shorts, OPERATIONS};
#endif
