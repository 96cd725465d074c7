// Packed weights.
#pragma once

#include "kernels/cuda/operations.cuh"

constexpr int NARROW_WIDTH = 384;

struct Matrix {
    int outputs, inputs;
    bool exact;
    void *elements; // [outputs][inputs], scaled: float32 if exact, else bf16
    float *bias;    // or null
    uint4 *slabs;   // the same numbers as narrow.cu wants them, or null if it does not
};

// Adds `slabs` where they are of use. False when there is no room.
bool narrow_pack(Matrix &matrix);
