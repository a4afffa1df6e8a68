// The linear methods, as the Bayesian and kernel methods use them to start from.
#ifndef DMD_LINEAR_LINEAR_H
#define DMD_LINEAR_LINEAR_H

#include "dmd/linear.h"
#include "model/fit.h"
#include "pairs/pairs.h"

typedef struct dmd_order {
  size_t rank; // 0 = no dynamics found
  size_t delays;
  size_t directions; // the leading rows of the coordinates that are above the noise
} dmd_order;

// The identified structure's, for a method that fits pairs of steps. Keeps what the settings fix, cut to what
// the data holds. Fails, naming the other methods, if the steps do not allow pairs.
dmd_order dmd_choose_pair_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings);

// Exact, Total Least Squares or Optimal Low Rank, at an order from dmd_choose_pair_order or a lower rank.
dmd_fit dmd_linear_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order);

#endif
