// Plain C loops that the compiler turns into vector code.
#pragma once

// Marks a function whose loops are compiled twice and chosen at run time. Neither copy fuses
// multiplies with adds, so every x86-64 machine computes the same bits. Clang 14 links such a
// function only if it is static.
#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
#define INLINED static inline __attribute__((always_inline))
