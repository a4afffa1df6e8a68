// The noise that drives a Bayesian model's modes. Those that are not orthogonal get large kicks that partly
// cancel, so what the kicks do cannot be added up mode by mode.
#ifndef DMD_MODEL_KICKS_H
#define DMD_MODEL_KICKS_H

#include "model/model.h"

// Of some modes, with two rows for each.
typedef struct dmd_mode_covariance {
  size_t count;
  size_t* modes;
  dmd_matrix covariance;
} dmd_mode_covariance;

// Of the real and imaginary parts that one step adds to the coefficients. `chosen` is per mode; NULL = all.
dmd_mode_covariance dmd_kick_covariance(dmd_scope* scope, const dmd_model* model, const bool* chosen);

// E[a conj(b)] and E[a b]
typedef struct dmd_complex_moments {
  double complex proper, pseudo;
} dmd_complex_moments;

// Of the kicks of two of those modes.
dmd_complex_moments dmd_kick_moments(const dmd_mode_covariance* kicks, size_t first, size_t second);

// The kicks of one mode happen to follow the coefficient of another, whose shape then takes in some of the
// first's. Entry (k, i) is the variance of shape k's share in shape i. No rows = nothing is kicked.
dmd_matrix dmd_shape_leakage(dmd_scope* scope, const dmd_model* model);

#endif
