// How well a model forecasts, measured on its own record.
#ifndef DMD_FORECAST_MEASURE_H
#define DMD_FORECAST_MEASURE_H

#include "forecast/holdout.h"

// Adds the forecast part and HeldOutError to an assembled model. The holdout has been started.
void dmd_measure_forecasts(dmd_scope* scope, dmd_model* model, dmd_holdout* holdout);

#endif
