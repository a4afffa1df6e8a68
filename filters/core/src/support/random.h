// Counter-based random streams: what a stream yields depends on its seed and its two labels alone.
#ifndef DMD_SUPPORT_RANDOM_H
#define DMD_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct dmd_random {
  uint64_t key[2];
  uint64_t counter[2];
  uint32_t ready[32];
  unsigned ready_count;
} dmd_random;

dmd_random dmd_random_stream(uint64_t seed, uint64_t label, uint64_t sublabel);

double dmd_random_uniform(dmd_random* random); // in (0, 1)
double dmd_random_normal(dmd_random* random);
double dmd_random_gamma(dmd_random* random, double shape); // rate 1

// The generalised inverse Gaussian, with density proportional to x^(order - 1) exp(-(a x + b / x) / 2).
double dmd_random_gig(dmd_random* random, double a, double b, double order);

// The same numbers as `count` calls of dmd_random_normal, times `deviation`.
void dmd_random_normals(dmd_random* random, double deviation, double* values, size_t count);

// The same numbers as `count` calls of dmd_random_gamma, for a shape of at least 1.
void dmd_random_gammas(dmd_random* random, double shape, double* values, size_t count);

#endif
