// Values missing at some steps, filled from the low-rank fit.
//
// The store keeps its NaNs, and a tile's gaps are filled each time it is loaded. A filling F has one row per
// function of time that stands above the noise, scaled so that F^T F is the Wiener filter of a row x. The
// gaps of x get the values that minimise x (I - F^T F) x^T: their expectation given the rest of the row.
#ifndef DMD_BASIS_GAPS_H
#define DMD_BASIS_GAPS_H

#include "basis/basis.h"

// Replaces the NaNs of `rows`. A row whose reference is NaN has no data at all, and becomes zero.
void dmd_gaps_fill(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows, const double* reference);

// The constant function of time, as a unit row over the directions and snapshots.
dmd_matrix dmd_gaps_constant(dmd_scope* scope, const dmd_sketch* sketch);

// Ends the filling once a compression has stored it, after `steps` steps. Rows with too few values to be
// filled from lose their directions, and stay gaps until later steps decide their past.
void dmd_gaps_settle(dmd_sketch* sketch, size_t steps);

// Collective. Learns the sketch's filling for this solve, if any rank has gaps.
void dmd_gaps_learn(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch);

// Fills the NaNs of a few rows from their neighbours in time too, which is all that a lone channel has.
// The timeline is that of the last columns.
void dmd_gaps_fill_by_delays(dmd_scope* scope, dmd_matrix rows, const dmd_timeline* timeline);

#endif
