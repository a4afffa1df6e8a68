// Chooses what the settings leave open, by the error of forecasts on held-out pairs.
#ifndef DMD_KERNEL_SEARCH_H
#define DMD_KERNEL_SEARCH_H

#include "kernel/problem.h"

// The choice has no directions if nothing forecasts better than the mean, and a NaN error if the series is
// too short to hold pairs out.
dmd_kernel_choice dmd_search_kernel_model(dmd_scope* scope, const dmd_kernel_problem* problem);

#endif
