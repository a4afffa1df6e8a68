// Whether the modes' rates hold over the whole record.
#ifndef DMD_IDENTIFY_DRIFT_H
#define DMD_IDENTIFY_DRIFT_H

#include "identify/found.h"

// Sets each mode's `drift` and the structure's `change`, and widens the covariance of a mode that drifts by
// how far it moves. `data` is the series' coordinates. `rest` is what the modes leave of them, with a row for
// each step, or nothing: lines are then judged from step to step.
void dmd_measure_drift(dmd_scope* scope, dmd_structure* structure, dmd_matrix data, dmd_matrix rest);

#endif
