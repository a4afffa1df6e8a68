// The Drift of a fit that has none of its own, and the warning.
#ifndef DMD_MODEL_DRIFT_H
#define DMD_MODEL_DRIFT_H

#include "model/model.h"

// Fills the model's column Drift from its coefficients. Returns the step at which the dynamics change, or 0.
size_t dmd_fill_drift(dmd_scope* scope, dmd_model* model, const dmd_series* series);

void dmd_warn_of_change(dmd_scope* scope, const dmd_model* model, size_t step);

#endif
