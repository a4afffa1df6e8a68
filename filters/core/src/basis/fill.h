// Filling gaps from known functions of time.
//
// A filling F has one row per function, scaled so that F^T F is the Wiener filter of a row x. The gaps of x
// get the values that minimise x (I - F^T F) x^T: their expectation given the rest of the row.
#ifndef DMD_BASIS_FILL_H
#define DMD_BASIS_FILL_H

#include "support/matrix.h"

// Replaces the NaNs of `rows`. A row whose reference is NaN has no data at all, and becomes zero. The
// references may be NULL.
void dmd_fill_gaps(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows, const double* reference);

#endif
