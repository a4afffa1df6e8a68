// Chooses what the settings leave open, by the error of forecasts on held-out pairs.
#ifndef DMD_KERNEL_SEARCH_H
#define DMD_KERNEL_SEARCH_H

#include "kernel/problem.h"

// The two have the same directions and delays.
typedef struct dmd_kernel_choices {
  // No directions if nothing forecasts better than the mean, and a NaN error if the series is too short to
  // hold pairs out.
  dmd_kernel_choice modes;
  // Of the model that is fed its own output. No directions unless it forecasts better than the modes.
  dmd_kernel_choice feedback;
} dmd_kernel_choices;

dmd_kernel_choices dmd_search_kernel_model(dmd_scope* scope, const dmd_kernel_problem* problem);

#endif
