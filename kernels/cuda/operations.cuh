// The entries of the table, as kernels/kernels.h describes them.
#pragma once

#include "kernels/cuda/runtime.cuh"

#include <type_traits>

#define OPERATION(name) std::remove_pointer_t<decltype(Kernels::name)> gpu_##name

OPERATION(allocate);
OPERATION(release);
OPERATION(free_bytes);
OPERATION(upload);
OPERATION(download);
OPERATION(finish);
OPERATION(join);
OPERATION(pack);
OPERATION(unpack);
OPERATION(embed);
OPERATION(gather);
OPERATION(norm);
OPERATION(linear);
OPERATION(rotate);
OPERATION(attend);
OPERATION(summarise);
OPERATION(diverge);

// Grants attention its shared memory. It fails too where no code was built for this GPU.
bool gpu_prepare_attention();
