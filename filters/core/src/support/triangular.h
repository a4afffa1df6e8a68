// Cholesky factors and triangular solves.
#ifndef DMD_SUPPORT_TRIANGULAR_H
#define DMD_SUPPORT_TRIANGULAR_H

#include "support/matrix.h"

// The upper triangular U of U^T U, for a symmetric matrix given by its upper triangle. Where rounding has
// made it singular, its diagonal is first raised by as small a share as will do.
dmd_matrix dmd_root(dmd_scope* scope, dmd_matrix symmetric);

// Of U^T U.
double dmd_log_determinant(dmd_matrix upper);

// b = U^-1 b for 'N', U^-T b for 'T'.
void dmd_solve_upper(dmd_matrix upper, dmd_form form, dmd_matrix b);

// b = (U^T U)^-1 b
static inline void dmd_solve_by_root(dmd_matrix upper, dmd_matrix b) {
  dmd_solve_upper(upper, 'T', b);
  dmd_solve_upper(upper, 'N', b);
}

// Makes rows that are nearly orthogonal orthonormal, each with the span that it has with those before it.
void dmd_orthonormalize_rows(dmd_scope* scope, dmd_matrix rows);

#endif
