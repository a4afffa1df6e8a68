// How many modes a series holds, and a first estimate of them.
#ifndef DMD_BAYES_STATE_SPACE_START_H
#define DMD_BAYES_STATE_SPACE_START_H

#include "basis/series.h"

// The leading principal components of the fluctuation about the time mean, each of variance 1.
typedef struct dmd_channels {
  dmd_matrix values;  // channels x m
  dmd_matrix map;     // channels x leading coordinates: values = map (coordinates - their mean)
  double* deviations; // of each before it was scaled
} dmd_channels;

// Those above the tolerance, which is a norm over all steps.
dmd_channels dmd_principal_channels(dmd_scope* scope, dmd_matrix coordinates, double tolerance);

// k real states: the coefficient of each real mode, and the real and imaginary part of each pair's.
typedef struct dmd_start {
  size_t count;               // of modes; 0 = no dynamics
  double complex* logarithms; // of the eigenvalues, per time step
  bool* paired;
  size_t delays;
  dmd_matrix states;     // k x m
  dmd_matrix covariance; // k x k
  double* errors;        // count: roughly, each eigenvalue's deviation
  dmd_matrix shapes;     // p x k: the leading p channels are about shapes states
  dmd_matrix noise;      // p x p: the covariance of what that leaves
} dmd_start;

// The vector autoregression that predicts the leading channels best, for its number of parameters.
typedef struct dmd_predictor {
  size_t channels; // 0 = none does better than chance
  size_t lags;
  double unexplained; // the norm of its errors over all steps and channels, in the coordinates' unit
} dmd_predictor;

// How many channels the series has steps enough for, at these lags.
size_t dmd_most_channels(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                         size_t lags);

// 0 lags are automatic.
dmd_predictor dmd_choose_predictor(dmd_scope* scope, const dmd_channels* channels,
                                   const dmd_timeline* timeline, size_t lags);

typedef struct dmd_wanted_order {
  size_t rank; // 0 = as many states as are significant, up to `most`
  size_t most;
  bool fixed_lags;
  size_t smooth_states; // to add to the automatic ones, for a single channel
} dmd_wanted_order;

static inline size_t dmd_smoothing_lags(dmd_predictor predictor) {
  return 2 * predictor.lags + 6;
}

// The rank is cut to what the series has channels and steps for.
dmd_start dmd_identify(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                       dmd_predictor predictor, const dmd_wanted_order* wanted);

#endif
