// How well a model of driven modes knows its rates.
#ifndef DMD_IDENTIFY_COVARIANCE_H
#define DMD_IDENTIFY_COVARIANCE_H

#include "identify/driven_fit.h"

// In the order of dmd_shift_exponents. The model's channels were picked from so many `moving` ones.
dmd_matrix dmd_rate_covariance(dmd_scope* scope, const dmd_driven_fit* self, size_t moving);

#endif
