// Filling the gaps of a few rows from their neighbours in time, which is all that a lone channel has.
#ifndef DMD_BASIS_DELAYS_H
#define DMD_BASIS_DELAYS_H

#include "basis/timeline.h"

// Replaces the NaNs.
void dmd_fill_by_delays(dmd_scope* scope, dmd_matrix rows, const dmd_timeline* timeline);

#endif
