// The methods that fit a map from each state to the next.
#ifndef DMD_LINEAR_ONE_STEP_H
#define DMD_LINEAR_ONE_STEP_H

#include "linear/linear.h"

// A real map's eigenvalues, less the conjugates, with modes that are still zeros. `places` gets the index
// that each has in `values`.
dmd_fit dmd_fit_of_eigenvalues(dmd_scope* scope, const double complex* values, size_t count, size_t mode_rows,
                               size_t* places);

// Exact, Total Least Squares or Optimal Low Rank.
dmd_fit dmd_one_step_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order);

#endif
