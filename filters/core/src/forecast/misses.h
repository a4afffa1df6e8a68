// How far each way to forecast misses in a backtest.
#ifndef DMD_FORECAST_MISSES_H
#define DMD_FORECAST_MISSES_H

#include "forecast/backtest.h"

// Truth less forecast, over the largest singular value. No columns if no origin reaches so far.
typedef struct dmd_misses {
  dmd_matrix of[DMD_WAY_COUNT]; // r x forecasts; without data for a way that the model lacks
  double lead;                  // their mean, in time steps
} dmd_misses;

// At leads from `lead` to just under twice that, so that no period falls in step with them.
dmd_misses dmd_backtest_misses(dmd_scope* scope, const dmd_backtest* test, size_t lead);

// The same for forecasts from the record's last step, about `lead` time steps ahead, as if the truth were
// that step. Not for a model that is fed its own output.
dmd_misses dmd_backtest_outlook(dmd_scope* scope, const dmd_backtest* test, double lead);

// A filter never corrects a mode that runs freely, so past the model's own steps that mode's lead is longer
// than it counts as. This takes the states from the last snapshots alone, if those forecast better at that
// lead.
void dmd_refresh_states(dmd_scope* scope, dmd_backtest* test, size_t lead);

// For the ways that carry an anomaly, once the states and the cycle are final.
void dmd_measure_anomalies(dmd_scope* scope, dmd_backtest* test);

#endif
