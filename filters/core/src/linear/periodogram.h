// The strongest oscillation in what a fit leaves, at any times.
#ifndef DMD_LINEAR_PERIODOGRAM_H
#define DMD_LINEAR_PERIODOGRAM_H

#include "linear/projection.h"

// Frequencies are in radians per time step.
typedef struct dmd_periodogram {
  double highest_frequency;
  double spacing;
  size_t size; // of the Fourier transform
  double complex* twiddles;
} dmd_periodogram;

dmd_periodogram dmd_plan_periodogram(dmd_scope* scope, const dmd_timeline* timeline);

typedef struct dmd_peak {
  double frequency;
  double prominence; // its power over the median around it
} dmd_peak;

dmd_peak dmd_highest_peak(dmd_scope* scope, const dmd_periodogram* plan, const dmd_samples* samples,
                          dmd_matrix misfit);

#endif
