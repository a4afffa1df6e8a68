// Wild values and steps, which become gaps. All of it is collective.
#ifndef DMD_BASIS_OUTLIERS_H
#define DMD_BASIS_OUTLIERS_H

#include "basis/gaps.h"
#include "basis/wild_values.h"

// Like dmd_factor_with_gaps, but hides the wild values and gives the wild steps their verdict. Clean data
// pays only for a look at its factor and at a few tiles.
void dmd_factor_without_outliers(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps);

#endif
