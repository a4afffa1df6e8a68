// What the methods see of a basis: small coordinates in, fields of the mesh's size out. All calls are
// collective.
#ifndef DMD_BASIS_SERIES_H
#define DMD_BASIS_SERIES_H

#include "basis/timeline.h"
#include "dmd/model.h"
#include "support/matrix.h"

#include <math.h>

// What made the basis drop more than noise.
typedef enum dmd_limit { DMD_LIMIT_NONE, DMD_LIMIT_MEMORY, DMD_LIMIT_DIRECTIONS, DMD_LIMIT_SIZE } dmd_limit;

// The snapshots in an orthonormal basis. The inner product has weights that add up to 1 in each array, so a
// column's norm is the snapshot's RMS magnitude, whatever the mesh. Arrays are scaled, gaps are filled and
// the mean is subtracted as the settings ask. The same on every rank, and it never changes.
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
  dmd_limit limit;
  // |first_array c| is the RMS magnitude, in its own unit, of the first fitted array of the coordinates c.
  // For a table it is the RMS over the channels. No rows if it is |c| itself.
  dmd_matrix first_array;
  bool mean_subtracted;
  bool logarithmic;
  bool has_gaps;    // some values were filled in
  double gap_share; // of the values, as far as the last stored steps show
  // Of the values: those filled from their neighbours in time, which hold no news and no noise. A fill from
  // the rest of the step passes that step's noise on, magnified, so a method sees its doubt in the scatter.
  double guessed_share;
  // What the snapshots were divided by. 1 unless their squares would leave the range of a double.
  double unit;

  // Of a cut: the whole series has coordinates to_whole c for what has c here.
  dmd_matrix to_whole;
  struct dmd_series_source* source; // NULL for a cut, which cannot be lifted
} dmd_series;

// A dropped direction was no stronger than those kept, which are at least the first half of the coordinates.
static inline double dmd_strongest_dropped(const dmd_series* series) {
  return fmin(sqrt(series->dropped_energy), series->singular_values[(series->coordinates.rows - 1) / 2]);
}

// Fails with DMD_TOO_FEW_STEPS for fewer than three steps, and on data that is all zero or constant in time.
// Resolves as many directions as settings->rank asks for, to the accuracy of a thin SVD. When the rank is
// automatic, directions below 1e-6 of the fluctuation may be left out.
// The series lasts until the next call on the basis, or for as long as it is retained.
const dmd_series* dmd_basis_series(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings);

// Not collective. Releasing NULL does nothing.
const dmd_series* dmd_series_retain(const dmd_series* series);
void dmd_series_release(const dmd_series* series);

// Not collective. The steps [first, first + count) as a series in scratch memory, with rows, runs and, if the
// mean is subtracted, a mean of its own. Fails with DMD_TOO_FEW_STEPS unless two of them follow another.
dmd_series dmd_series_cut(dmd_scope* scope, const dmd_series* series, size_t first, size_t count);

// The layout that the basis was created with, less the weights.
const dmd_layout* dmd_basis_layout(const dmd_basis* basis);

// One field of the mesh's size, in each array's own unit. Places that never had data get NaN.
typedef enum dmd_field_kind {
  DMD_FIELD_COMBINATION,    // the field whose coordinates are a column of `combinations`
  DMD_FIELD_MEAN,           // the time mean
  DMD_FIELD_RESIDUAL,       // the RMS of what `regressors` and a constant leave of the values given
  DMD_FIELD_WEIGHT,         // u . v = sum of weight u v over all arrays' values; 0 outside the fit, never NaN
  DMD_FIELD_VALID_FRACTION, // the share of the steps with data, never NaN
} dmd_field_kind;

typedef struct dmd_lift {
  const dmd_field_kind* kinds;
  size_t field_count;
  dmd_matrix combinations; // r x the number of DMD_FIELD_COMBINATION, in their order
  size_t centered;         // how many leading fields are combinations of the snapshots less their mean
  dmd_matrix regressors;   // any x m, for DMD_FIELD_RESIDUAL
  // The weights with which the squares of the leading fields add to those of the first DMD_FIELD_RESIDUAL
  // ones.
  dmd_matrix leakage;
  // [piece * field_count + field], tuples x components each. A NULL entry is skipped.
  double* const* fields;
  float* const* float_fields; // the same in single precision; either list may be NULL
  const double* factors;      // one per field, or NULL
  const dmd_series* series;   // NULL = the last that the basis gave
} dmd_lift;

// One pass over the stored snapshots. Fails if the basis has taken others since it gave the series.
void dmd_basis_lift(dmd_scope* scope, dmd_basis* basis, const dmd_lift* lift);

#endif
