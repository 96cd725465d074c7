// Small problems with known answers, so that a GPU, driver or compiler on which the tensor cores or
// cuBLAS do not do what this code expects gives a cause and not a wrong result.
#pragma once

#include "kernels/cuda/operations.cuh"

constexpr char CHECKING[] = "checking the GPU";

// Each is false, with a failure kept, if an answer is wrong.
bool gpu_check();          // all that inference uses
bool gpu_check_products(); // those that training adds

// One way to do training's attention.
struct Causal {
    decltype(Training::attend) forward;
    decltype(Training::attend_backward) backward;
};

// A wrong answer is not kept as a failure, so that another way may be tried.
bool causal_is_right(Causal causal, int head_size);
