// A method's own filter, carried on past the steps that it has seen.
#ifndef DMD_FORECAST_TRACKING_H
#define DMD_FORECAST_TRACKING_H

#include "forecast/backtest.h"

// count x origins: the coefficients as known at each origin.
dmd_cmatrix dmd_track_states(dmd_scope* scope, const dmd_backtest* test);

#endif
