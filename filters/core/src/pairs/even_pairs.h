// Pairs of steps for the methods that need them, where the stamps lie on no grid.
#ifndef DMD_PAIRS_EVEN_PAIRS_H
#define DMD_PAIRS_EVEN_PAIRS_H

#include "basis/series.h"

// The same series, in which a step follows another if it comes about the usual interval after it, as calendar
// months do. Its time step is the mean of those intervals, and belongs in dmd_fit.time_step.
const dmd_series* dmd_with_even_pairs(dmd_scope* scope, const dmd_series* series);

#endif
