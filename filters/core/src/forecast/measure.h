// How well a model forecasts, measured on its own record.
#ifndef DMD_FORECAST_MEASURE_H
#define DMD_FORECAST_MEASURE_H

#include "model/model.h"

// Adds the forecast part and HeldOutError to an assembled model. Fits some earlier steps once more.
void dmd_measure_forecasts(dmd_scope* scope, dmd_model* model, const dmd_series* series,
                           const dmd_fitter* fitter);

#endif
