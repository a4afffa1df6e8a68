#ifndef DMD_BAYES_PAIRED_PAIRED_H
#define DMD_BAYES_PAIRED_PAIRED_H

#include "dmd/bayesian.h"
#include "model/fit.h"

// Collective with a per-point prior.
dmd_fit dmd_paired_fit(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                       const dmd_bayesian_settings* settings);

#endif
