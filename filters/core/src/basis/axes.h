// The principal axes of a matrix of coordinates.
#ifndef DMD_BASIS_AXES_H
#define DMD_BASIS_AXES_H

#include "support/matrix.h"

// a = axes rows. The axes are orthonormal columns, and the rows are orthogonal.
typedef struct dmd_axes {
  dmd_matrix axes;
  dmd_matrix rows;
  double* norms; // of the rows, falling
} dmd_axes;

// At least one, and none that is rounding error.
dmd_axes dmd_principal_axes(dmd_scope* scope, dmd_matrix a);

// Subtracts the mean column from each, and returns it.
dmd_matrix dmd_remove_mean(dmd_scope* scope, dmd_matrix a);

#endif
