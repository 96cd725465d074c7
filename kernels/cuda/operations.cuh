// The entries of the table, as kernels/kernels.h and kernels/train.h describe them.
#pragma once

#include "kernels/cuda/runtime.cuh"
#include "kernels/train.h"

#include <type_traits>

#define OPERATION(name) std::remove_pointer_t<decltype(Kernels::name)> gpu_##name

OPERATION(allocate);
OPERATION(release);
OPERATION(free_bytes);
OPERATION(upload);
OPERATION(outbox);
OPERATION(download);
OPERATION(finish);
OPERATION(repeat);
OPERATION(join);
OPERATION(pack);
OPERATION(unpack);
OPERATION(embed);
OPERATION(gather);
OPERATION(norm);
OPERATION(linear);
OPERATION(rotate);
OPERATION(attend);
OPERATION(project);
OPERATION(expand);
OPERATION(summarise);
OPERATION(diverge);

#define TRAINING(name) std::remove_pointer_t<decltype(Training::name)> train_##name

TRAINING(product);
TRAINING(blend);
TRAINING(sum_squares);
TRAINING(adamw);
TRAINING(gelu);
TRAINING(gelu_backward);
TRAINING(widen);
TRAINING(widen_backward);
TRAINING(embed_backward);
TRAINING(norm);
TRAINING(norm_backward);
TRAINING(rotate);
TRAINING(rotate_backward);
TRAINING(attend);
TRAINING(attend_backward);
TRAINING(cross_entropy);
TRAINING(unfold);
TRAINING(unfold_backward);
TRAINING(fsq);
TRAINING(fsq_backward);
TRAINING(charbonnier);

// `product`, for factors of float32 too.
void gpu_multiply(Multiplication product, Format factors);

enum { QUERY, KEY, VALUE, PARTS }; // of a row of qkv
