#include "kernels/kernels.h"

extern const Kernels KERNELS_PLAIN;

const Kernels *const *kernels_cpu(void)
{
    static const Kernels *const TABLES[] = {&KERNELS_PLAIN, NULL};
    return TABLES;
}
