// Maximum likelihood for each driven mode's rate and gain, and for the states that the runs start from.
#ifndef DMD_IDENTIFY_POLISH_H
#define DMD_IDENTIFY_POLISH_H

#include "identify/predictor.h"

// Changes the predictor in place, and returns the covariance of its rates. That has no data if the model is
// too large to polish. The `observed` leading modes were found to need no smoothing: their gains stay unless
// the likelihood objects.
dmd_matrix dmd_polish(dmd_scope* scope, const dmd_clock* clock, dmd_predictor* predictor, dmd_matrix values,
                      const dmd_channel_weights* weights, size_t observed);

#endif
