// The states of a predictor, given the later steps too.
#ifndef DMD_IDENTIFY_SMOOTHER_H
#define DMD_IDENTIFY_SMOOTHER_H

#include "identify/predictor.h"

typedef struct dmd_smoothed {
  dmd_matrix states;
  double* variances;         // of each state's error
  double* process_variances; // what noise adds to each state in a step
} dmd_smoothed;

// `innovations` is their covariance.
dmd_smoothed dmd_smooth(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* predictor,
                        const dmd_filtered* filtered, dmd_matrix innovations);

#endif
