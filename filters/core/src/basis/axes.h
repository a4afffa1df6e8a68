// The principal axes of a matrix of coordinates, and the small algebra around them.
#ifndef DMD_BASIS_AXES_H
#define DMD_BASIS_AXES_H

#include "support/decompose.h"

// a = axes rows. The axes are orthonormal columns, and the rows are orthogonal.
typedef struct dmd_axes {
  dmd_matrix axes;
  dmd_matrix rows;
  double* norms; // of the rows, falling
} dmd_axes;

// At least one, and none that is rounding error.
dmd_axes dmd_principal_axes(dmd_scope* scope, dmd_matrix a);

// The same, but that the axes have no rows.
dmd_axes dmd_principal_rows(dmd_scope* scope, dmd_matrix a);

// Takes from each row its part in the span of the orthonormal rows of `span`.
void dmd_remove_span(dmd_scope* scope, dmd_matrix rows, dmd_matrix span);

void dmd_scale_rows(dmd_matrix a, const double* factors);

// Entries of 1 and -1, the same at every call.
dmd_matrix dmd_random_signs(dmd_scope* scope, size_t rows, size_t columns);

// Uses the scope's threads if that pays.
dmd_symmetric_eigen dmd_large_symmetric_decomposition(dmd_scope* scope, dmd_matrix a);

// Collective. Rank 0's matrix, since rounding may differ between machines.
dmd_matrix dmd_shared_copy(dmd_scope* scope, dmd_arena* arena, dmd_matrix a);

#endif
