// Filling the gaps of a few rows from their neighbours in time, which is all that a lone channel has.
#ifndef DMD_BASIS_DELAYS_H
#define DMD_BASIS_DELAYS_H

#include "basis/outlier_rule.h"
#include "basis/timeline.h"

// Replaces the NaNs.
void dmd_fill_by_delays(dmd_scope* scope, dmd_matrix rows, const dmd_timeline* timeline);

// The values that the fill would not give back, by row and column. The rows are in units of their
// fluctuations. Errors too small to be listed are counted in `lesser`.
dmd_misfits dmd_misfits_by_delays(dmd_scope* scope, dmd_matrix rows, const dmd_timeline* timeline,
                                  dmd_census* lesser);

#endif
