#include "support/fourier.h"

#include "support/fourier_eigen.h"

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

dmd_fourier_plan dmd_plan_fourier(dmd_scope* scope, size_t length) {
  (void)scope;
  return (dmd_fourier_plan){length};
}

void dmd_fourier_transform_rows(dmd_scope* scope, const dmd_fourier_plan* plan, dmd_cmatrix values) {
  DMD_REQUIRE(scope, dmd_eigen_fourier((double*)values.data, values.rows, plan->length), DMD_NO_MEMORY,
              "There is no memory for a Fourier transform of %zu steps.", plan->length);
}

void dmd_fourier_transform(dmd_scope* scope, const dmd_fourier_plan* plan, double complex* values) {
  dmd_fourier_transform_rows(scope, plan, dmd_cmatrix_view(values, 1, plan->length));
}
