// A method's own filter, carried on past the steps that it has seen.
#ifndef DMD_FORECAST_TRACKING_H
#define DMD_FORECAST_TRACKING_H

#include "forecast/backtest.h"

// Sets the states to the coefficients as known at each origin. Returns false if no such filter gives back the
// model's own, as with a smoother's it may run away.
bool dmd_track_states(dmd_scope* scope, dmd_backtest* test);

#endif
