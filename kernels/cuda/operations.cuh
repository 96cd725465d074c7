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
OPERATION(staging_buffer);
OPERATION(download);
OPERATION(finish);
OPERATION(repeat);
OPERATION(join);
OPERATION(pack);
OPERATION(unpack);
OPERATION(embed);
OPERATION(gather);
OPERATION(norm);
OPERATION(layer_norm);
OPERATION(linear);
OPERATION(rope);
OPERATION(attend);
OPERATION(norm_qkv);
OPERATION(norm_mlp_up);
OPERATION(summarise);
OPERATION(kl_divergence);

#define TRAINING(name) std::remove_pointer_t<decltype(Training::name)> train_##name

TRAINING(gemm);
TRAINING(axpby);
TRAINING(sum_squares);
TRAINING(adamw);
TRAINING(gelu);
TRAINING(gelu_backward);
TRAINING(mlp_up);
TRAINING(mlp_up_backward);
TRAINING(embed_backward);
TRAINING(norm);
TRAINING(norm_backward);
TRAINING(rope);
TRAINING(rope_backward);
TRAINING(attend);
TRAINING(attend_backward);
TRAINING(attend_fans);
TRAINING(attend_fans_backward);
TRAINING(cross_entropy);
TRAINING(unfold);
TRAINING(unfold_backward);
TRAINING(fsq);
TRAINING(fsq_backward);
TRAINING(charbonnier);

// `product`, for factors of float32 too.
void gpu_gemm(GemmArgs product, Format factors);

enum { QUERY, KEY, VALUE, PARTS }; // of a row of qkv
