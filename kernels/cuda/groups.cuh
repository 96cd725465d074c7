// Hopper's products by groups of four warps (wgmma), as a part of primitives.cuh.
//
// A group multiplies 64 rows by 64 columns, 16 deep. Warp w of it takes rows 16 w on, and holds its
// fragments just as it does for multiply_tiles.
#pragma once

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_GROUP_PRODUCTS = true;
#define GROUP_ASM(...) asm volatile(__VA_ARGS__)
#else
constexpr bool HAS_GROUP_PRODUCTS = false;
#define GROUP_ASM(...)
#endif

// Describes rows of 128 bytes in shared memory, with the 128-byte swizzle, from a multiple of 1024
// bytes on. Adding n to it moves its start by 16 n bytes. Both of its strides are that from one 8
// rows to the next: at this width an instruction reads only one, whichever way it reads the rows.
DEVICE uint64_t describe_panel(const uint4 *start)
{
    constexpr uint64_t ADDRESS = 0x3ffff, EIGHT_ROWS = 1024 >> 4, SWIZZLE_128 = 1;
    return (shared_address(start) & ADDRESS) >> 4 | EIGHT_ROWS << 16 | EIGHT_ROWS << 32 |
           SWIZZLE_128 << 62;
}

// Tells the compiler that a warp's lanes agree, so that it keeps the value in a uniform register.
DEVICE int warp_uniform(int value)
{
    return __shfl_sync(0xffffffff, value, 0);
}

// Between awaiting this thread's copies and the barrier, lets groups read what they brought.
DEVICE void publish_to_groups()
{
    GROUP_ASM("fence.proxy.async.shared::cta;" ::: "memory");
}

// Keeps the compiler from moving a register's uses across the calls on either side.
DEVICE void pin(float &number)
{
    GROUP_ASM("" : "+f"(number)::"memory");
}

DEVICE void pin(uint32_t &number)
{
    GROUP_ASM("" : "+r"(number)::"memory");
}

// Products lie between these two, and then run on while the warps do other work.
DEVICE void begin_group_products()
{
    GROUP_ASM("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void commit_group_products()
{
    GROUP_ASM("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the LATER that were committed last.
template <int LATER> DEVICE void await_group_products()
{
    GROUP_ASM("wgmma.wait_group.sync.aligned %0;" ::"n"(LATER) : "memory");
}

#define GROUP_PRODUCT                                                                            \
    "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, " \
    "%9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, "  \
    "%27, %28, %29, %30, %31}, "
#define FRAGMENT(use, c) use((c)[0]), use((c)[1]), use((c)[2]), use((c)[3])
#define FRAGMENTS_OF(use, c)                                                                    \
    FRAGMENT(use, (c)[0]), FRAGMENT(use, (c)[1]), FRAGMENT(use, (c)[2]), FRAGMENT(use, (c)[3]), \
        FRAGMENT(use, (c)[4]), FRAGMENT(use, (c)[5]), FRAGMENT(use, (c)[6]), FRAGMENT(use, (c)[7])

// c, 8 fragments = a [64][16] times b [64][16] transposed. The last operands say whether to add to
// c, the signs of a and b, and whether each in shared memory is transposed.
DEVICE void set_group_product(float (*c)[4], uint64_t a, uint64_t b)
{
    GROUP_ASM(GROUP_PRODUCT "%32, %33, 0, 1, 1, 0, 0;" : FRAGMENTS_OF("=f", c) : "l"(a), "l"(b));
}

DEVICE void add_group_product(float (*c)[4], uint64_t a, uint64_t b)
{
    GROUP_ASM(GROUP_PRODUCT "%32, %33, 1, 1, 1, 0, 0;" : FRAGMENTS_OF("+f", c) : "l"(a), "l"(b));
}

// Adds a [64][16], from registers, times b [16][64].
DEVICE void add_group_rows(float (*c)[4], const uint32_t (&a)[4], uint64_t b)
{
    GROUP_ASM(GROUP_PRODUCT "{%32, %33, %34, %35}, %36, 1, 1, 1, 1;"
              : FRAGMENTS_OF("+f", c)
              : FRAGMENT("r", a), "l"(b));
}
