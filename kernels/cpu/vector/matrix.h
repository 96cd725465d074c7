// A packed matrix.
#pragma once

#include "kernels/cpu/vector/tile.h"

struct Matrix {
    int outputs, inputs;
    bool exact;
    bool int8; // int8 weights stay int8: sampling is bound by the bytes that it reads
    // Unless 0, they multiply integers of so many bytes, and as many lie together as those in a
    // lane.
    int input_bytes;
    void *panels; // [outputs / PANEL][inputs / PAIR][PANEL][PAIR]; outputs are padded with zeros
    float *scale; // [outputs], padded likewise
    float *bias;  // likewise
    float *weight_sums; // for integer inputs, each output's scaled weights summed
};

// A table whose operands are bf16 leaves exact matrices to its float32 sibling.
extern const Kernels KERNELS_avx512;
#ifdef ISA_avx512bf16
#define EXACT_SIBLING(exact) ((exact) ? &KERNELS_avx512 : NULL)
#else
#define EXACT_SIBLING(exact) ((const Kernels *)NULL)
#endif
