// Where the dynamics change, the modes are averages over the record, and the future is like its last part
// alone.
#ifndef DMD_FORECAST_LATE_H
#define DMD_FORECAST_LATE_H

#include "forecast/spread.h"

// Puts a map of the record's last steps in the place of the blend, if that forecasts clearly better. The
// model's leads have been measured. Returns whether it did.
bool dmd_try_late_map(dmd_scope* scope, dmd_model* model, const dmd_series* series, const dmd_frame* frame,
                      double floor, double misfit_level);

// The sum of its modes, that many time steps after its last snapshot.
dmd_matrix dmd_late_map_at(dmd_scope* scope, const dmd_late_map* map, double steps);

#endif
