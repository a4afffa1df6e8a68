// Where a reduced model is at each step of the series that it was fitted on.
#ifndef DMD_KERNEL_TRACE_H
#define DMD_KERNEL_TRACE_H

#include "kernel/map.h"

// Reduced coordinates, whose readout is the snapshot of the same step.
typedef struct dmd_trace {
  dmd_matrix steps;     // at each step
  dmd_matrix starts;    // what each run's free run starts from
  bool loses_snapshots; // the readout cannot reach some of them
} dmd_trace;

// `encoded` is map.encode times the states' features.
dmd_trace dmd_trace_steps(dmd_scope* scope, const dmd_kernel_problem* problem, const dmd_states* states,
                          dmd_reduced_map map, dmd_matrix encoded);

#endif
