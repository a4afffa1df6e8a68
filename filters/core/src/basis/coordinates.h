// One array's snapshots in an orthonormal basis of its own.
#ifndef DMD_BASIS_COORDINATES_H
#define DMD_BASIS_COORDINATES_H

#include "basis/sketch.h"

// Which of the last `window` steps are used, and how many directions are kept even if they are noise.
typedef struct dmd_selection {
  size_t window;
  const size_t* steps;
  size_t count;
  size_t least_rows;
} dmd_selection;

// Moves the selected columns of a window to its front, and returns them.
dmd_matrix dmd_select_steps(const dmd_selection* selection, dmd_matrix window);

// Snapshot j is mean + fluctuations[:, j], times the store's gain, in weights that add up to 1.
typedef struct dmd_array_coordinates {
  dmd_matrix mean;
  dmd_matrix fluctuations;
  double total_weight; // of the stored weights
  size_t value_count;  // in the fit
  double dropped_energy;
} dmd_array_coordinates;

// Collective, for a sketch that is prepared. A channel keeps a row of its own.
dmd_array_coordinates dmd_coordinates_of(dmd_scope* scope, const dmd_sketch* sketch,
                                         const dmd_selection* selection);

#endif
