// GELU in its tanh form, 0.5 x (1 + tanh(u)), which is x / (1 + exp(-2 u)).
#pragma once

#include "kernels/cuda/runs.cuh"

#include <math.h>

struct Gelu {
    float value, slope;
};

DEVICE Gelu gelu(float x)
{
    constexpr float RATE = 2 * 0.7978845608028654, CUBIC = 0.044715F; // 2 sqrt(2 / pi)
    float gate = quick_inverse(1 + quick_exp2(-RATE * (float)M_LOG2E * x * (1 + CUBIC * x * x)));
    return {x * gate, gate + x * gate * (1 - gate) * RATE * (1 + 3 * CUBIC * x * x)};
}

template <int N> DEVICE Run<N> activated(Run<N> x)
{
    FOR_RUN (i, N)
        x.at[i] = gelu(x.at[i]).value;
    return x;
}

// Turns `d` from d_out to d_in, and `x` from in to out.
template <int N> DEVICE void activate_backward(Run<N> &d, Run<N> &x)
{
    FOR_RUN (i, N) {
        Gelu y = gelu(x.at[i]);
        x.at[i] = y.value;
        d.at[i] *= y.slope;
    }
}
