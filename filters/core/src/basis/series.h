// What the methods see of a basis: small coordinates in, fields of the mesh's size out. All calls are
// collective.
#ifndef DMD_BASIS_SERIES_H
#define DMD_BASIS_SERIES_H

#include "dmd/model.h"
#include "support/matrix.h"

// When the m steps were taken.
typedef struct dmd_timeline {
  const double* times;  // rising within each run; exactly even where the stamps are even but for rounding
  const double* stamps; // the times as the host gave them, unless a time step replaced them
  size_t run_count;
  const size_t* run_starts; // run_count + 1; the last is m
  const size_t* run_labels; // as given to dmd_basis_append
  double time_step;         // of the grid, or the mean step if there is no grid
  bool on_grid;             // every step is a whole number of time steps
  bool even;                // every step is one time step
  const bool* follows;      // m: step j + 1 is one time step after step j, in its run; all false off the grid
  size_t pair_count;        // how many of `follows` are true
} dmd_timeline;

// The snapshots in an orthonormal basis. The inner product has weights that add up to 1 in each array, so a
// column's norm is the snapshot's RMS magnitude, whatever the mesh. Arrays are scaled, gaps are filled and
// the mean is subtracted as the settings ask. The same on every rank; read only; valid until the basis
// changes.
typedef struct dmd_series {
  // r x m, r >= 1. The rows are orthogonal, and their norms are the singular values.
  dmd_matrix coordinates;
  const double* singular_values; // r, falling and positive
  dmd_timeline timeline;
  size_t value_count; // n: the values in the fit, on all ranks
  // The norm of the input's rounding errors. A direction below this is not data.
  double rounding;
  // What the coordinates leave out: the sum of squares, and of how many directions.
  double dropped_energy;
  size_t dropped_count;
  // Directions were dropped on the way. Those of the noise that remain each live in a few batches of steps.
  bool compressed;
  bool limited; // a memory or size limit dropped more than noise
  // |first_array c| is the RMS magnitude, in its own unit, of the first fitted array of the coordinates c.
  // For a table it is the RMS over the channels.
  dmd_matrix first_array;
  bool mean_subtracted;
  bool logarithmic;
  bool has_gaps; // some values were filled in
} dmd_series;

// Fails with DMD_TOO_FEW_STEPS for fewer than three steps, and on data that is all zero or constant in time.
// Resolves as many directions as settings->rank asks for, to the accuracy of a thin SVD. When the rank is
// automatic, directions below 1e-6 of the fluctuation may be left out.
const dmd_series* dmd_basis_series(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings);

// The layout that the basis was created with, less the weights.
const dmd_layout* dmd_basis_layout(const dmd_basis* basis);

// One field of the mesh's size, in each array's own unit. Places that never had data get NaN.
typedef enum dmd_field_kind {
  DMD_FIELD_COMBINATION,    // the field whose coordinates are a column of `combinations`
  DMD_FIELD_MEAN,           // the time mean
  DMD_FIELD_RESIDUAL,       // the RMS over time of what `regressors` and a constant leave unexplained
  DMD_FIELD_WEIGHT,         // u . v = sum of weight u v over all arrays' values; 0 outside the fit, never NaN
  DMD_FIELD_VALID_FRACTION, // the share of the steps with data, never NaN
} dmd_field_kind;

typedef struct dmd_lift {
  const dmd_field_kind* kinds;
  size_t field_count;
  dmd_matrix combinations; // r x the number of DMD_FIELD_COMBINATION, in their order
  size_t centered;         // how many leading fields are combinations of the snapshots less their mean
  dmd_matrix regressors;   // any x m, for DMD_FIELD_RESIDUAL
  // [piece * field_count + field], tuples x components each. A NULL entry is skipped.
  double* const* fields;
} dmd_lift;

// One pass over the stored snapshots, for the last series of this basis.
void dmd_basis_lift(dmd_scope* scope, dmd_basis* basis, const dmd_lift* lift);

#endif
