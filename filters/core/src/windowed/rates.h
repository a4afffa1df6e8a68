// A mode's complex rate in a window, and how well that is known.
#ifndef DMD_WINDOWED_RATES_H
#define DMD_WINDOWED_RATES_H

#include "model/model.h"

// The model holds free runs that were fitted to the series, in one run. Where they miss a mode by more than
// measurement noise would, its eigenvalue becomes that of its steps. Returns each mode's deviation, per step.
double* dmd_settle_rates(dmd_scope* scope, dmd_model* model, const dmd_series* series);

#endif
