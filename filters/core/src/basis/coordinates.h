// One array's snapshots in an orthonormal basis of its own.
#ifndef DMD_BASIS_COORDINATES_H
#define DMD_BASIS_COORDINATES_H

#include "basis/basis.h"

// Snapshot j is mean + fluctuations[:, j], in weights that add up to 1.
typedef struct dmd_array_coordinates {
  dmd_matrix mean;
  dmd_matrix fluctuations;
  double total_weight; // of the stored weights
  size_t value_count;  // in the fit
  double dropped_energy;
} dmd_array_coordinates;

// Collective. Decomposes the sketch well enough for `wanted` directions (0 = those above the noise), unless
// that is done. Returns whether there was work to do. `focus` is NULL, or as for dmd_basis_series_along.
bool dmd_coordinates_prepare(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch, size_t wanted,
                             const dmd_matrix* focus);

// How many directions the coordinates will have.
size_t dmd_coordinates_count(const dmd_sketch* sketch, size_t wanted);

// Collective. A channel keeps a row of its own.
dmd_array_coordinates dmd_coordinates_of(dmd_scope* scope, const dmd_basis* basis, size_t array,
                                         size_t wanted);

#endif
