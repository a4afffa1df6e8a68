#include "support/fourier.h"

#include "support/fourier_eigen.h"
#include "support/fourier_lanes.h"

size_t dmd_fast_fourier_length(size_t least) {
  size_t best = SIZE_MAX;
  for (size_t fives = 1; fives / 5 <= least; fives *= 5) {
    for (size_t odd = fives; odd / 3 <= least; odd *= 3) {
      size_t length = odd;
      while (length < least) {
        length *= 2;
      }
      best = dmd_min(best, length);
    }
  }
  return best;
}

void dmd_fourier_transform_rows(dmd_scope* scope, dmd_cmatrix values) {
  if (values.rows >= DMD_FOURIER_LANES && __builtin_popcountll(values.columns) == 1) {
    dmd_transform_in_lanes(scope, values);
    return;
  }
  DMD_REQUIRE(scope, dmd_eigen_fourier((double*)values.data, values.rows, values.columns), DMD_NO_MEMORY,
              "There is no memory for a Fourier transform of %zu steps.", values.columns);
}

void dmd_fourier_transform(dmd_scope* scope, double complex* values, size_t length) {
  dmd_fourier_transform_rows(scope, dmd_cmatrix_view(values, 1, length));
}
