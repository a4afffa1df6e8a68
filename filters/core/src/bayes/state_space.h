#ifndef DMD_BAYES_STATE_SPACE_H
#define DMD_BAYES_STATE_SPACE_H

#include "dmd/bayesian.h"
#include "model/fit.h"

dmd_fit dmd_state_space_fit(dmd_scope* scope, const dmd_series* series,
                            const dmd_bayesian_settings* settings);

#endif
