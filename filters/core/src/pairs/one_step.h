// The methods that fit a map from each state to the next.
#ifndef DMD_PAIRS_ONE_STEP_H
#define DMD_PAIRS_ONE_STEP_H

#include "dmd/linear.h"
#include "model/fit.h"

typedef struct dmd_order {
  size_t rank; // 0 = no dynamics found
  size_t delays;
  size_t directions;    // the leading rows of the coordinates that are above the noise
  dmd_cmatrix expected; // the identified eigenvalues, strongest first, unless the delays were set
} dmd_order;

// A real map's eigenvalues, less the conjugates, with modes that are still zeros. `places` gets the index
// that each has in `values`.
dmd_fit dmd_fit_of_eigenvalues(dmd_scope* scope, const double complex* values, size_t count, size_t mode_rows,
                               size_t* places);

// Exact, Total Least Squares or Optimal Low Rank, at an order that the pairs can bear.
dmd_fit dmd_one_step_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order);

// The same, at the delays that bring its eigenvalues nearest to the expected ones.
dmd_fit dmd_nearest_one_step_fit(dmd_scope* scope, const dmd_series* series, dmd_method method,
                                 dmd_order order);

#endif
