// Explicit features f(u) whose inner products are the kernel's on the training states, so that kernel DMD is
// linear DMD of the features.
//
// A nonlinear kernel is split into h(u, v) = lead(u) lead(v) + rest(u, v), where lead(u) = h(u, 0). The first
// feature is lead, and a pivoted Cholesky factorisation of rest gives the others. rest keeps its relative
// precision however wide the bandwidth, whereas h itself would round to 1.
#ifndef DMD_KERNEL_FEATURES_H
#define DMD_KERNEL_FEATURES_H

#include "model/model.h"

typedef struct dmd_features {
  dmd_matrix values;    // features x states
  dmd_matrix landmarks; // the states that were pivots
  dmd_matrix factor;    // upper triangular: their features but the first
  double variation;     // the norm of the features but the first
} dmd_features;

// Stops at `most` features, or when the rest is far below the relative `cut` on the Gram eigenvalues.
dmd_features dmd_factor_kernel(dmd_scope* scope, dmd_kernel_function function, dmd_matrix states, size_t most,
                               double cut);

// Rewrites linear functions of the features, one in each row, as functions of dmd_evaluate_kernel.
void dmd_refer_to_landmarks(const dmd_features* features, dmd_matrix functions);

// A column for each new state: its lead, and the rest of the kernel between it and each landmark. `outside`
// is the states' squared distance from the space that they are given in.
dmd_matrix dmd_evaluate_kernel(dmd_scope* scope, dmd_kernel_function function, dmd_matrix landmarks,
                               dmd_matrix states, double outside);

#endif
