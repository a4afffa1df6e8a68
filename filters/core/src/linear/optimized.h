// Optimized DMD: exponentials fitted to all the snapshots at once, at any times.
#ifndef DMD_LINEAR_OPTIMIZED_H
#define DMD_LINEAR_OPTIMIZED_H

#include "linear/linear.h"

// A rank of 0 is chosen. The order carries the exponents that were found.
dmd_order dmd_uneven_order(dmd_scope* scope, const dmd_series* series, size_t rank, double tolerance);

dmd_fit dmd_optimized_fit(dmd_scope* scope, const dmd_series* series, dmd_order order);

#endif
