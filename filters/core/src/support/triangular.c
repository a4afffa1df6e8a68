#include "support/triangular.h"

#include "support/decompose.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>

void dmd_cholesky_damped(dmd_scope* scope, dmd_matrix a) {
  static const double shares[] = {0, 1e-13, 1e-10, 1e-7, 1e-4, 0.1, 10, 1e4};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix original = dmd_copy(scope, a);
  int info = 1;
  for (size_t attempt = 0; info > 0 && attempt < sizeof shares / sizeof *shares; attempt++) {
    for (size_t j = 0; j < a.columns; j++) {
      for (size_t i = 0; i < a.rows; i++) {
        // Cancellation can leave a correlation above 1, which no share would mend.
        const double most = sqrt(fabs(DMD_AT(original, i, i))) * sqrt(fabs(DMD_AT(original, j, j)));
        const double entry = i < j ? DMD_AT(original, i, j) : 0;
        DMD_AT(a, i, j) = attempt > 0 && fabs(entry) > most ? copysign(most, entry) : entry;
      }
      DMD_AT(a, j, j) = fabs(DMD_AT(original, j, j)) * (1 + shares[attempt]) + DBL_MIN;
    }
    info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)a.rows, a.data, (int)a.stride);
  }
  dmd_lapack_check(scope, info, "dpotrf");
  dmd_scratch_rewind(scope, mark);
}

void dmd_solve_upper(dmd_matrix upper, dmd_form form, dmd_matrix b) {
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, form == 'N' ? CblasNoTrans : CblasTrans, CblasNonUnit,
              (int)b.rows, (int)b.columns, 1, upper.data, (int)upper.stride, b.data, (int)b.stride);
}
