#include "bayes/state_space/modal.h"

#include "support/decompose.h"

#include <lapacke.h>
#include <math.h>

dmd_modal_form dmd_find_modal_form(dmd_scope* scope, dmd_matrix dynamics) {
  const size_t k = dynamics.rows;
  const dmd_eigen eigen = dmd_eigen_decomposition(scope, dynamics);
  const dmd_matrix basis = dmd_zeros(scope, k, k);
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      const double complex entry = DMD_AT(eigen.vectors, i, j);
      DMD_AT(basis, i, j) = cimag(eigen.values[j]) < 0 ? cimag(entry) : creal(entry);
    }
  }
  return (dmd_modal_form){eigen.values, basis,
                          dmd_least_squares(scope, basis, dmd_identity(scope, k), 1e-14)};
}

void dmd_eigenvalues(dmd_scope* scope, dmd_matrix dynamics, double complex* values) {
  const size_t k = dynamics.rows;
  // Every draw needs these, and for one mode LAPACK would take longer than the Kalman filter.
  if (k <= 2) {
    const double center = (dynamics.data[0] + DMD_AT(dynamics, k - 1, k - 1)) / 2;
    const double coupling = k == 2 ? DMD_AT(dynamics, 0, 1) * DMD_AT(dynamics, 1, 0) : 0;
    const double square = pow(dynamics.data[0] - center, 2) + coupling;
    const double complex root = square < 0 ? CMPLX(0, sqrt(-square)) : sqrt(square);
    values[0] = center + root;
    values[k - 1] = center - root;
    return;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix parts = dmd_zeros(scope, k, 2);
  dmd_lapack_check(scope,
                   LAPACKE_dgeev(LAPACK_COL_MAJOR, 'N', 'N', (int)k, dmd_copy(scope, dynamics).data, (int)k,
                                 parts.data, parts.data + k, NULL, 1, NULL, 1),
                   "dgeev");
  for (size_t i = 0; i < k; i++) {
    values[i] = CMPLX(DMD_AT(parts, i, 0), DMD_AT(parts, i, 1));
  }
  dmd_scratch_rewind(scope, mark);
}
