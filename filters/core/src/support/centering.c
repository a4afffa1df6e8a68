#include "support/matrix.h"
#include "support/vectorize.h"

#include <math.h>

// Summed about the first column, so that an offset costs no digits. `mean` starts as zeros.
DMD_VECTORIZED static void find_mean(dmd_matrix a, dmd_matrix mean) {
  for (size_t j = 1; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      mean.data[i] += DMD_AT(a, i, j) - a.data[i];
    }
  }
  dmd_scale(mean, 1 / (double)a.columns);
  dmd_add(mean, 1, dmd_columns(a, 0, 1));
}

dmd_matrix dmd_time_mean(dmd_scope* scope, dmd_matrix a) {
  const dmd_matrix mean = dmd_zeros(scope, a.rows, 1);
  find_mean(a, mean);
  return mean;
}

dmd_matrix dmd_less_mean(dmd_scope* scope, dmd_matrix a, dmd_matrix mean) {
  return dmd_add_to_each(dmd_copy(scope, a), -1, mean);
}

dmd_matrix dmd_centered(dmd_scope* scope, dmd_matrix a) {
  return dmd_less_mean(scope, a, dmd_time_mean(scope, a));
}

dmd_matrix dmd_remove_mean(dmd_scope* scope, dmd_matrix a) {
  const dmd_matrix mean = dmd_time_mean(scope, a);
  dmd_add_to_each(a, -1, mean);
  return mean;
}

double dmd_fluctuation(dmd_matrix a) {
  enum { BLOCK = 256 };
  double squares = 0;
  for (size_t first = 0; first < a.rows; first += BLOCK) {
    const dmd_matrix rows = dmd_rows(a, first, dmd_min(BLOCK, a.rows - first));
    double mean[BLOCK] = {0};
    find_mean(rows, dmd_matrix_view(mean, rows.rows, 1));
    for (size_t j = 0; j < rows.columns; j++) {
      for (size_t i = 0; i < rows.rows; i++) {
        squares += (DMD_AT(rows, i, j) - mean[i]) * (DMD_AT(rows, i, j) - mean[i]);
      }
    }
  }
  return sqrt(squares);
}
