// From the stored snapshots to a factor that can be believed: markers, gaps and outliers, in that order.
#ifndef DMD_BASIS_PREPARE_H
#define DMD_BASIS_PREPARE_H

#include "basis/gaps.h"
#include "basis/noise.h"

// Collective. Fills the sketch's solve, unless that is done. It depends on the stored snapshots alone.
void dmd_sketch_prepare(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps, bool keep_outliers);

// Raises the verdicts and the fill shares of the stamps to those of the solve.
void dmd_sketch_mark_steps(const dmd_sketch* sketch, dmd_recent_steps steps);

// Of the solve's factor without the reference.
dmd_batch dmd_sketch_batch(const dmd_sketch* sketch, const dmd_axes* axes);

#endif
