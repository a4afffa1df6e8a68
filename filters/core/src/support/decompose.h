// Factorisations and solvers. None but the last changes its arguments; all fail the scope if LAPACK does.
#ifndef DMD_SUPPORT_DECOMPOSE_H
#define DMD_SUPPORT_DECOMPOSE_H

#include "support/matrix.h"

// Turns the `info` of a LAPACKE call into a failure that names the routine.
void dmd_lapack_check(dmd_scope* scope, int info, const char* routine);

// a = u diag(values) vt, thin, largest first.
typedef struct dmd_svd {
  dmd_matrix u;
  double* values;
  dmd_matrix vt;
  size_t count;
} dmd_svd;

dmd_svd dmd_singular_decomposition(dmd_scope* scope, dmd_matrix a);

// The values alone, in a third of the time.
double* dmd_singular_values(dmd_scope* scope, dmd_matrix a);

// How many of these falling values are above the threshold.
size_t dmd_count_above(const double* values, size_t count, double threshold);

// Of a symmetric matrix given by its upper triangle; largest first.
typedef struct dmd_symmetric_eigen {
  double* values;
  dmd_matrix vectors;
} dmd_symmetric_eigen;

dmd_symmetric_eigen dmd_symmetric_decomposition(dmd_scope* scope, dmd_matrix a);

// Unit right eigenvectors. Conjugates are adjacent, the one above the real axis first.
typedef struct dmd_eigen {
  double complex* values;
  dmd_cmatrix vectors;
} dmd_eigen;

dmd_eigen dmd_eigen_decomposition(dmd_scope* scope, dmd_matrix a);

// The x of least norm that minimises |a x - b|. Directions of a weaker than `cut` times its strongest are
// ignored.
dmd_matrix dmd_least_squares(dmd_scope* scope, dmd_matrix a, dmd_matrix b, double cut);
dmd_cmatrix dmd_cleast_squares(dmd_scope* scope, dmd_cmatrix a, dmd_cmatrix b, double cut);

// The columns order[0], order[1], ... of a matrix are q r, and r is an upper triangle with a falling
// diagonal. The other columns lie in the span of q, to within the `cut` that ends that diagonal.
typedef struct dmd_qr {
  dmd_matrix q, r;
  size_t* order;
} dmd_qr;

dmd_qr dmd_pivoted_qr(dmd_scope* scope, dmd_matrix a, double cut);

// Orthonormal columns that span a constant and the rows, which have `steps` entries.
dmd_matrix dmd_span_with_constant(dmd_scope* scope, dmd_matrix rows, size_t steps);

// One step of a QR factorisation by batches of rows. The leading square of `factor` is upper triangular, and
// absorbs the same columns of `batch`, which are destroyed. The other columns of both are rotated along.
void dmd_absorb_rows(dmd_scope* scope, dmd_matrix factor, dmd_matrix batch);

#endif
