// Single steps that lie far from what their neighbours in time predict, and leave no trace in them. A jump, a
// burst and the response to a blow all last longer.
#ifndef DMD_BASIS_SPIKES_H
#define DMD_BASIS_SPIKES_H

#include "basis/kriging.h"
#include "basis/outlier_rule.h"

// The cluster of a step that leaves a trace.
#define DMD_LASTING SIZE_MAX

typedef struct dmd_spikes {
  dmd_misfits misfits; // in order; a column is a step
  double fluctuation;  // the unit of their sizes
  dmd_kriging predictor;
} dmd_spikes;

// Fewer steps in a row than this are not judged.
enum { DMD_LEAST_JUDGED_STEPS = 12 };

// The columns are the steps. Those that are `missing` are not read.
dmd_spikes dmd_find_spikes(dmd_scope* scope, dmd_matrix steps, const bool* missing);

// Marks the misfits of one channel as lasting if they recur, all but those that are far larger than the rest.
void dmd_keep_periodic(dmd_scope* scope, dmd_misfits found);

#endif
