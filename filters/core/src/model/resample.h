// Even steps for a Fourier transform, from steps that may not be even.
#ifndef DMD_MODEL_RESAMPLE_H
#define DMD_MODEL_RESAMPLE_H

#include "model/model.h"

// Rising times, in time steps from a run's first.
typedef struct dmd_instants {
  double* at;
  size_t count;
} dmd_instants;

dmd_instants dmd_run_instants(dmd_scope* scope, const dmd_model* model, size_t run);

// In time steps: 1, or more if lost steps would make the grids far longer than the record.
double dmd_grid_spacing(const dmd_model* model);

// 0, spacing, ... to the one nearest the last instant.
dmd_instants dmd_even_instants(dmd_scope* scope, dmd_instants uneven, double spacing);

// The columns of `values` at other instants: linear between the given ones, and constant beyond them.
dmd_matrix dmd_resample(dmd_scope* scope, dmd_matrix values, dmd_instants from, dmd_instants to);

#endif
