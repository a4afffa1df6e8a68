// Maximum likelihood for the driven modes' rates and gains, and for the states that the runs start from.
#ifndef DMD_IDENTIFY_POLISH_H
#define DMD_IDENTIFY_POLISH_H

#include "identify/driven_fit.h"

// Gives the fit a new predictor and the covariance of its rates, and refilters it. Returns false, and changes
// nothing, if the model is too large or its filter unstable. The `observed` leading modes were found to need
// no smoothing: their gains stay unless the likelihood objects.
bool dmd_polish(dmd_scope* scope, dmd_driven_fit* fit, size_t observed);

#endif
