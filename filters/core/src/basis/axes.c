#include "basis/axes.h"

#include "support/decompose.h"

// The sign of a singular vector is arbitrary. This one does not change with rounding, units or the rank
// count.
static void fix_signs(const dmd_svd* svd) {
  for (size_t i = 0; i < svd->count; i++) {
    double lean = 0;
    for (size_t j = 0; j < svd->vt.columns; j++) {
      lean += DMD_AT(svd->vt, i, j) / (double)(j + 1);
    }
    if (lean < 0) {
      dmd_scale(dmd_rows(svd->vt, i, 1), -1);
      dmd_scale(dmd_columns(svd->u, i, 1), -1);
    }
  }
}

dmd_axes dmd_principal_axes(dmd_scope* scope, dmd_matrix a) {
  const dmd_svd svd = dmd_singular_decomposition(scope, a);
  fix_signs(&svd);
  const size_t count = dmd_max(1, dmd_count_above(svd.values, svd.count, 1e-15 * svd.values[0]));
  const dmd_matrix rows = dmd_copy(scope, dmd_rows(svd.vt, 0, count));
  for (size_t j = 0; j < rows.columns; j++) {
    for (size_t i = 0; i < count; i++) {
      DMD_AT(rows, i, j) *= svd.values[i];
    }
  }
  return (dmd_axes){dmd_columns(svd.u, 0, count), rows, svd.values};
}

dmd_matrix dmd_remove_mean(dmd_scope* scope, dmd_matrix a) {
  const dmd_matrix mean = dmd_zeros(scope, a.rows, 1);
  for (size_t j = 0; j < a.columns; j++) {
    dmd_add(mean, 1, dmd_columns(a, j, 1));
  }
  dmd_scale(mean, 1 / (double)a.columns);
  dmd_add(a, -1, (dmd_matrix){mean.data, a.rows, a.columns, 0});
  return mean;
}
