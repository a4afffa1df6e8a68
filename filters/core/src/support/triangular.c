#include "support/triangular.h"

#include "support/decompose.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>

dmd_matrix dmd_root(dmd_scope* scope, dmd_matrix symmetric) {
  static const double shares[] = {0, 1e-13, 1e-10, 1e-7, 1e-4, 0.1, 10, 1e4};
  const dmd_matrix root = dmd_zeros(scope, symmetric.rows, symmetric.columns);
  int info = 1;
  for (size_t attempt = 0; info > 0 && attempt < sizeof shares / sizeof *shares; attempt++) {
    for (size_t j = 0; j < root.columns; j++) {
      dmd_assign(dmd_block(root, 0, j, j, 1), dmd_block(symmetric, 0, j, j, 1));
      // Cancellation can leave a correlation above 1, which no share would mend.
      for (size_t i = 0; i < j && attempt > 0; i++) {
        const double most = sqrt(fabs(DMD_AT(symmetric, i, i))) * sqrt(fabs(DMD_AT(symmetric, j, j)));
        DMD_AT(root, i, j) =
            fabs(DMD_AT(root, i, j)) > most ? copysign(most, DMD_AT(root, i, j)) : DMD_AT(root, i, j);
      }
      DMD_AT(root, j, j) = fabs(DMD_AT(symmetric, j, j)) * (1 + shares[attempt]) + DBL_MIN;
    }
    info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)root.rows, root.data, (int)root.stride);
  }
  dmd_lapack_check(scope, info, "dpotrf");
  return root;
}

double dmd_log_determinant(dmd_matrix upper) {
  double sum = 0;
  for (size_t i = 0; i < upper.rows; i++) {
    sum += 2 * log(DMD_AT(upper, i, i));
  }
  return sum;
}

void dmd_solve_upper(dmd_matrix upper, dmd_form form, dmd_matrix b) {
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, form == 'N' ? CblasNoTrans : CblasTrans, CblasNonUnit,
              (int)b.rows, (int)b.columns, 1, upper.data, (int)upper.stride, b.data, (int)b.stride);
}

void dmd_orthonormalize_rows(dmd_scope* scope, dmd_matrix rows) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_solve_upper(dmd_root(scope, dmd_gram(scope, rows, 'N')), 'T', rows);
  dmd_scratch_rewind(scope, mark);
}
