// Every public call that follows the basis, in the order that a host makes them.
#ifndef DMD_TESTS_WORKFLOW_H
#define DMD_TESTS_WORKFLOW_H

#include "stream.h"

typedef enum fit_family {
  FIT_LINEAR,
  FIT_BAYESIAN,
  FIT_KERNEL,
  FIT_POD,
  FIT_SPECTRAL,
  FIT_WINDOWED
} fit_family;

typedef struct workflow {
  fit_family family;
  dmd_linear_settings linear;
  dmd_bayesian_settings bayesian;
  dmd_kernel_settings kernel;
  dmd_spectral_settings spectral;
  dmd_windowed_settings windowed;
  dmd_view view;
  dmd_reconstruction_settings reconstruction;
} workflow;

// Fits, saves, loads, tabulates, lifts and reconstructs. Stops at the first failure, and releases everything.
// Fails the test if a spectrum holds a NaN.
dmd_status run_workflow(dmd_context* context, dmd_basis* basis, size_t points, const workflow* plan);

#endif
