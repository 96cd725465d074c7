#include "kernels/kernels.h"

extern const Kernels KERNELS_avx512bf16, KERNELS_avx512, KERNELS_avx2, KERNELS_portable;
extern const Kernels INT8_KERNELS_avx512bf16, INT8_KERNELS_avx512, INT8_KERNELS_avx2int;
extern const Kernels INT16_KERNELS_avx2int, INT8_KERNELS_neon, KERNELS_neon, KERNELS_PLAIN;

#ifdef __x86_64__
#include <cpuid.h>

// Clang's __builtin_cpu_supports knows this one only from version 19.
static bool has_avx_vnni(void)
{
    enum { FEATURES_LEAF = 7 };
    unsigned a, b, c, d;
    return __get_cpuid_count(FEATURES_LEAF, 1, &a, &b, &c, &d) && a & bit_AVXVNNI;
}
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

const Kernels *const *kernels_cpu(void)
{
    enum { MOST_TABLES = 10 };
    static _Thread_local const Kernels *tables[MOST_TABLES];
    if (tables[0])
        return tables;
    int count = 0;
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    bool bf16 = avx512 && __builtin_cpu_supports("avx512bf16");
    bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
    const Kernels *usable[] = {
        bf16 && vnni ? &INT8_KERNELS_avx512bf16 : NULL,
        vnni ? &INT8_KERNELS_avx512 : NULL,
        bf16 ? &KERNELS_avx512bf16 : NULL,
        avx512 ? &KERNELS_avx512 : NULL,
        avx2 && has_avx_vnni() ? &INT8_KERNELS_avx2int : NULL,
        avx2 ? &INT16_KERNELS_avx2int : NULL,
        avx2 ? &KERNELS_avx2 : NULL,
    };
    for (size_t i = 0; i < sizeof usable / sizeof(void *); i++)
        if (usable[i])
            tables[count++] = usable[i];
#elif defined(__aarch64__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) {
        tables[count++] = &INT8_KERNELS_neon;
        tables[count++] = &KERNELS_neon;
    }
#endif
    tables[count++] = &KERNELS_portable;
    tables[count] = &KERNELS_PLAIN;
    return tables;
}
