#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/tuned.h"

#define QUOTE_NOW(name) #name
#define QUOTE(name) QUOTE_NOW(name)

const Kernels TUNED(KERNELS) = {
    .name = QUOTE(ISA),
    .operand = OPERAND_FORMAT,
    .batch_rows = 768,
    HOST_OPERATIONS,
    .pack = TUNED(pack),
    .unpack = TUNED(unpack),
    .norm = TUNED(norm),
    .linear = TUNED(linear),
    .rotate = TUNED(rotate),
    .attend = TUNED(attend),
    .summarise = TUNED(summarise),
    .diverge = TUNED(diverge),
};
