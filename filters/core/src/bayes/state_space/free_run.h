// A linear fit, read as the state-space model with no noise in its dynamics. That needs no filter.
#ifndef DMD_BAYES_STATE_SPACE_FREE_RUN_H
#define DMD_BAYES_STATE_SPACE_FREE_RUN_H

#include "bayes/state_space/start.h"
#include "dmd/bayesian.h"
#include "dmd/linear.h"
#include "model/fit.h"

typedef struct dmd_free_run {
  dmd_fit fit;
  dmd_matrix states;   // modal states x m
  dmd_matrix residual; // r x m: what the free run leaves of the coordinates
  double variance;     // of the noise in one coordinate; at least that of the input's rounding
  double* errors;      // count: the deviation of each eigenvalue's logarithm, in either part
} dmd_free_run;

dmd_free_run dmd_fit_free_run(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                              dmd_method method);

// The fit with draws from its Gaussian posterior.
dmd_fit dmd_free_run_posterior(dmd_scope* scope, const dmd_series* series, const dmd_free_run* run,
                               size_t draws, uint64_t seed);

// Its modes but the constant one.
dmd_start dmd_free_run_start(dmd_scope* scope, const dmd_free_run* run, const dmd_channels* channels);

#endif
