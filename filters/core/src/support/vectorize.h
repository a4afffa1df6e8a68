#ifndef DMD_SUPPORT_VECTORIZE_H
#define DMD_SUPPORT_VECTORIZE_H

// Marks a loop over mesh-sized data, to be compiled for AVX2 too and chosen when the library loads.
#if defined(__x86_64__) && defined(__linux__)
#define DMD_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define DMD_VECTORIZED
#endif

#endif
