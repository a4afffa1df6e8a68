#include "pairs/low_rank.h"

#include <math.h>

size_t dmd_count_kept(const double* values, size_t count, double cut) {
  return count == 0 ? 0 : dmd_count_above(values, count, sqrt(cut) * values[0]);
}

// LAPACK factors a tall matrix up to twice as fast as a wide one.
static dmd_svd decompose(dmd_scope* scope, dmd_matrix a) {
  if (a.rows >= a.columns) {
    return dmd_singular_decomposition(scope, a);
  }
  const dmd_svd svd = dmd_singular_decomposition(scope, dmd_transpose(scope, a));
  return (dmd_svd){dmd_transpose(scope, svd.vt), svd.values, dmd_transpose(scope, svd.u), svd.count};
}

dmd_weight_map dmd_fit_weight_map(dmd_scope* scope, dmd_matrix x, dmd_matrix y, double cut) {
  dmd_svd svd = decompose(scope, x);
  svd.count = svd.u.columns = svd.vt.rows = dmd_count_kept(svd.values, svd.count, cut);
  const dmd_matrix weights = dmd_transpose(scope, svd.u);
  for (size_t j = 0; j < weights.columns; j++) {
    for (size_t i = 0; i < weights.rows; i++) {
      DMD_AT(weights, i, j) /= svd.values[i];
    }
  }
  const dmd_matrix after = dmd_product(scope, y, 'N', svd.vt, 'T');
  return (dmd_weight_map){svd, after, weights, dmd_product(scope, weights, 'N', after, 'N')};
}

dmd_matrix dmd_optimal_rotation(dmd_scope* scope, const dmd_weight_map* map, size_t kept, double cut) {
  const dmd_svd svd = dmd_singular_decomposition(scope, dmd_columns(map->after, 0, kept));
  return dmd_transpose(scope, dmd_rows(svd.vt, 0, dmd_count_kept(svd.values, svd.count, cut)));
}

dmd_matrix dmd_advance_weights(dmd_scope* scope, const dmd_weight_map* map, dmd_matrix rotation) {
  return dmd_product(scope, dmd_block(map->advance, 0, rotation.rows, 0, rotation.rows), 'N', rotation, 'N');
}
