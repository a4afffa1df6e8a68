// The states of a Kalman filter's first lane, given the steps before, up to and after each.
#ifndef DMD_BAYES_STATE_SPACE_SMOOTHER_H
#define DMD_BAYES_STATE_SPACE_SMOOTHER_H

#include "bayes/state_space/kalman.h"

// The caller gives the memory. All are k x m.
typedef struct dmd_state_estimates {
  dmd_matrix predicted, filtered, smoothed;
  // The smoothed states' errors, in units of the noise's scale. No data in `variances` leaves them out.
  dmd_matrix combinations; // k x k
  dmd_matrix variances;    // k x m, of `combinations` times the state
  dmd_matrix covariance;   // k x k, summed over the steps
} dmd_state_estimates;

// Runs the filter from its start.
void dmd_smooth(dmd_scope* scope, dmd_kalman* filter, const dmd_state_estimates* estimates);

#endif
