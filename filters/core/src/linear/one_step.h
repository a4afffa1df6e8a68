// The methods that fit a map from each state to the next.
#ifndef DMD_LINEAR_ONE_STEP_H
#define DMD_LINEAR_ONE_STEP_H

#include "linear/linear.h"

// How many leading rows of the coordinates are stacked into a state.
size_t dmd_state_rows(const dmd_series* series, dmd_order order);

// Exact, Total Least Squares or Optimal Low Rank.
dmd_fit dmd_one_step_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order);

#endif
