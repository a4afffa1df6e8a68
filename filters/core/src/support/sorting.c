#include "support/sorting.h"

#include "support/matrix.h"

#include <stdlib.h>

static int compare_numbers(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

void dmd_sort(double* values, size_t count) {
  qsort(values, count, sizeof(double), compare_numbers);
}

double dmd_quantile(dmd_scope* scope, const double* values, size_t count, double fraction) {
  double* sorted = dmd_arena_copy(scope, &scope->scratch, values, count, sizeof(double));
  dmd_sort(sorted, count);
  return sorted[dmd_min((size_t)(fraction * (double)count), count - 1)];
}
