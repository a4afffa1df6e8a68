#ifndef DMD_KERNEL_H
#define DMD_KERNEL_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dmd_kernel {
  DMD_KERNEL_GAUSSIAN,
  DMD_KERNEL_POLYNOMIAL,
  DMD_KERNEL_LOGARITHMIC, // needs a basis created with `logarithmic`
  DMD_KERNEL_LINEAR
} dmd_kernel;

typedef enum dmd_kernel_algorithm { DMD_ALGORITHM_OPTIMAL, DMD_ALGORITHM_WILLIAMS } dmd_kernel_algorithm;

enum { DMD_MAX_KERNEL_PAIRS = 20000, DMD_MAX_DEGREE = 20 };

// All zeros gives the defaults.
typedef struct dmd_kernel_settings {
  dmd_settings common;
  dmd_kernel kernel;
  dmd_kernel_algorithm algorithm;
  int degree; // of the polynomial kernel; 0 = 2
  // The RMS difference between snapshots that the Gaussian and polynomial kernels count as 1. 0 = automatic.
  double bandwidth;
  // Eigenvalues of the Gram matrix below this share of the largest are ignored. 0 = automatic.
  double cut;
  dmd_reserved reserved;
} dmd_kernel_settings;

// Collective.
DMD_API dmd_status dmd_fit_kernel(dmd_context* context, dmd_basis* basis, const dmd_kernel_settings* settings,
                                  dmd_model** model);

#ifdef __cplusplus
}
#endif

#endif
