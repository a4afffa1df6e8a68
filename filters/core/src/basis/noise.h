// Telling directions that may be dropped from those that have structure.
#ifndef DMD_BASIS_NOISE_H
#define DMD_BASIS_NOISE_H

#include "basis/axes.h"

// The principal axes of some earlier directions, followed by fresh snapshots.
typedef struct dmd_batch {
  dmd_matrix rows;
  const double* norms;
  size_t snapshots; // the last columns
  size_t steps;     // that all columns stand for
  size_t values;    // in a snapshot
  double rounding;  // a direction below this is not data
  bool centered;    // the rows have no mean
} dmd_batch;

// How many directions stand above the noise.
size_t dmd_count_signal(const dmd_batch* batch);

// Whether the directions from `first` on are rounding, or are both as level as noise and white in time.
bool dmd_is_noise_from(dmd_scope* scope, const dmd_batch* batch, size_t first);

// Whether the rows, taken together, have no peak or colour in their spectrum. They are orthogonal to the
// orthonormal rows of `span`, and fill the rest.
bool dmd_is_white(dmd_scope* scope, dmd_matrix rows, dmd_matrix span);

// Fewer free steps than this show nothing.
enum { DMD_LEAST_WHITE_STEPS = 32 };

#endif
