// Filling gaps from known functions of time.
//
// A filling F has one row per function, scaled so that F^T F is the Wiener filter of a row x. The gaps of x
// get the values that minimise x (I - F^T F) x^T: their expectation given the rest of the row.
#ifndef DMD_BASIS_FILL_H
#define DMD_BASIS_FILL_H

#include "support/matrix.h"

// Each row's gaps, in order: from starts[row] on.
typedef struct dmd_gap_list {
  size_t* starts;
  uint32_t* columns;
  double* values;
} dmd_gap_list;

// Lists the NaNs of `rows` and sets them to zero. A row whose reference is NaN has no data at all, and so no
// gaps. The references may be NULL.
dmd_gap_list dmd_estimate_gaps(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows,
                               const double* reference);

// The same, and puts those values in.
void dmd_fill_gaps(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows, const double* reference);

#endif
