// Rank and delays for evenly spaced steps.
#ifndef DMD_LINEAR_EVEN_ORDER_H
#define DMD_LINEAR_EVEN_ORDER_H

#include "linear/linear.h"

// A rank or delays of 0 is chosen. Directions weaker than `tolerance` are not used.
dmd_order dmd_even_order(dmd_scope* scope, const dmd_series* series, size_t rank, size_t delays,
                         double tolerance);

#endif
