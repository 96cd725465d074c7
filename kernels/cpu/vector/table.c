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

#define OPERATIONS                                                                             \
    .operand = OPERAND_FORMAT, .block_float = BLOCK_FLOAT, .batch_rows = 768, HOST_OPERATIONS, \
    .unpack = TUNED(unpack), .norm = TUNED(norm), .layer_norm = TUNED(layer_norm),             \
    .linear = TUNED(linear), .rope = TUNED(rope), .attend = TUNED(attend),                     \
    .summarise = TUNED(summarise), .kl_divergence = TUNED(kl_divergence), .train = &TRAINING

#if BLOCK_FLOAT
#define SET_NAME "avx2"
#else
#define SET_NAME QUOTE(ISA)

static Matrix *pack_for_floats(const Weights *weights)
{
    return TUNED(pack)(weights, 0);
}

const Kernels TUNED(KERNELS) = {SET_NAME, .pack = pack_for_floats, OPERATIONS};
#endif

#if HAS_INTEGERS
static Matrix *pack_for_bytes(const Weights *weights)
{
    return TUNED(pack)(weights, sizeof(uint8_t));
}

const Kernels TUNED(INT8_KERNELS) = {SET_NAME "-int8", .input_bits = 8, .pack = pack_for_bytes,
                                     OPERATIONS};
#endif

#if BLOCK_FLOAT
static Matrix *pack_for_shorts(const Weights *weights)
{
    return TUNED(pack)(weights, sizeof(int16_t));
}

const Kernels TUNED(INT16_KERNELS) = {SET_NAME "-int16", .input_bits = 16, .pack = pack_for_shorts,
                                      OPERATIONS};
#endif
