// A record's climatology: one steady period with its harmonics. It forecasts where modes do not last.
#ifndef DMD_FORECAST_CYCLE_H
#define DMD_FORECAST_CYCLE_H

#include "model/model.h"

// Of the model's oscillations, the one whose cycle explains most of `values`; 0 if none comes round twice.
// `values` are the first steps, less their mean, in any orthonormal basis.
double dmd_choose_cycle(dmd_scope* scope, const dmd_model* model, dmd_matrix values);

// The best cycle near that frequency, in the same basis.
dmd_cycle dmd_fit_cycle(dmd_scope* scope, const dmd_model* model, dmd_matrix values, double frequency);

// A column for each of these times, in time steps after the last snapshot.
dmd_matrix dmd_cycle_at(dmd_scope* scope, const dmd_cycle* cycle, const double* times, size_t count);

// Its mean over some of the model's steps.
dmd_matrix dmd_cycle_mean(dmd_scope* scope, const dmd_cycle* cycle, const dmd_model* model, size_t first,
                          size_t count);

#endif
