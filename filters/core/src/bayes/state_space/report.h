// From fitted blocks to the modes, coefficients and draws of a fit.
#ifndef DMD_BAYES_STATE_SPACE_REPORT_H
#define DMD_BAYES_STATE_SPACE_REPORT_H

#include "bayes/state_space/system.h"
#include "model/fit.h"

// The columns of the posterior's noise.
enum { DMD_PROCESS_VARIANCE, DMD_MEASUREMENT_VARIANCE, DMD_PROCESS_SHARE, DMD_NOISE_COLUMNS };

dmd_posterior dmd_empty_posterior(dmd_scope* scope, size_t count, size_t draws, size_t steps);

// Makes the medians of the noise's draws the fit's facts.
void dmd_summarize_noise(dmd_scope* scope, dmd_fit* fit);

// The smoothed modal states, and the regression of the coordinates on them.
typedef struct dmd_expansion {
  double complex* values; // one a state, as in dmd_modal_form
  dmd_matrix states;      // k x m
  dmd_matrix variances;   // k x m
  double* process_variances;
  dmd_matrix shapes;       // k x r
  double* shape_variances; // k: over the variance of the residual
  dmd_matrix mean;         // r x 1; no data if the series has no constant mode
  double mean_variance;
  double measurement_variance;
} dmd_expansion;

dmd_expansion dmd_expand_series(dmd_scope* scope, const dmd_series* series, const dmd_system* system);

dmd_fit dmd_sample_system(dmd_scope* scope, const dmd_system* system, const dmd_expansion* expansion,
                          size_t draws, uint64_t seed, double first_progress);

#endif
