#include "kernels/kernels.h"

extern const Kernels KERNELS_avx512bf16, KERNELS_avx512, KERNELS_avx2, KERNELS_portable;
extern const Kernels KERNELS_PLAIN;

const Kernels *const *kernels_cpu(void)
{
    enum { MOST_TABLES = 6 };
    static _Thread_local const Kernels *tables[MOST_TABLES];
    int count = 0;
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (avx512 && __builtin_cpu_supports("avx512bf16"))
        tables[count++] = &KERNELS_avx512bf16;
    if (avx512)
        tables[count++] = &KERNELS_avx512;
    if (avx2)
        tables[count++] = &KERNELS_avx2;
#endif
    tables[count++] = &KERNELS_portable;
    tables[count] = &KERNELS_PLAIN;
    return tables;
}
