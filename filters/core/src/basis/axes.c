#include "basis/axes.h"

#include "support/ranks.h"
#include "support/threads.h"
#include "support/vectorize.h"

#include <math.h>

enum { WORTH_A_GRAM_MATRIX = 128, WORTH_THREADS = 600 };

dmd_symmetric_eigen dmd_large_symmetric_decomposition(dmd_scope* scope, dmd_matrix a) {
  dmd_blas_use_threads(scope, a.rows >= WORTH_THREADS);
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, a);
  dmd_blas_use_threads(scope, false);
  return eigen;
}

DMD_VECTORIZED void dmd_scale_rows(dmd_matrix a, const double* factors) {
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      DMD_AT(a, i, j) *= factors[i];
    }
  }
}

static dmd_axes axes_by_svd(dmd_scope* scope, dmd_matrix a) {
  const dmd_svd svd = dmd_singular_decomposition(scope, a);
  const size_t count = dmd_max(1, dmd_count_above(svd.values, svd.count, 1e-15 * svd.values[0]));
  const dmd_matrix rows = dmd_copy(scope, dmd_rows(svd.vt, 0, count));
  dmd_scale_rows(rows, svd.values);
  return (dmd_axes){dmd_columns(svd.u, 0, count), rows, svd.values};
}

// Several times faster, and good to six digits in the weakest direction. No rows if some are too weak for
// that, apart from the one that subtracting a mean empties.
static dmd_axes axes_by_gram_matrix(dmd_scope* scope, dmd_matrix a, bool with_axes) {
  const bool wide = a.rows < a.columns;
  const dmd_matrix gram = dmd_gram(scope, a, wide ? 'N' : 'T');
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, gram);
  dmd_arena_free(&scope->scratch, gram.data);
  const size_t size = eigen.vectors.rows;
  const size_t count = dmd_count_above(eigen.values, size, 1e-10 * eigen.values[0]);
  if (count + 1 < size || (count < size && eigen.values[count] > 1e-15 * eigen.values[0])) {
    return (dmd_axes){0};
  }
  const dmd_matrix vectors = dmd_columns(eigen.vectors, 0, count);
  for (size_t i = 0; i < count; i++) {
    eigen.values[i] = sqrt(eigen.values[i]);
  }
  if (wide) {
    return (dmd_axes){vectors, dmd_product(scope, vectors, 'T', a, 'N'), eigen.values};
  }
  const dmd_axes result = {dmd_product(scope, dmd_rows(a, 0, with_axes ? a.rows : 0), 'N', vectors, 'N'),
                           dmd_transpose(scope, vectors), eigen.values};
  for (size_t i = 0; i < count; i++) {
    dmd_scale(dmd_columns(result.axes, i, 1), 1 / eigen.values[i]);
  }
  dmd_scale_rows(result.rows, eigen.values);
  dmd_arena_free(&scope->scratch, eigen.vectors.data);
  return result;
}

// The sign of an axis is arbitrary. This one does not change with rounding, units or the rank count.
static void fix_signs(dmd_scope* scope, const dmd_axes* self) {
  const dmd_matrix lean = dmd_zeros(scope, self->rows.rows, 1);
  for (size_t j = 0; j < self->rows.columns; j++) {
    dmd_add(lean, 1 / (double)(j + 1), dmd_columns(self->rows, j, 1));
  }
  for (size_t i = 0; i < lean.rows; i++) {
    lean.data[i] = lean.data[i] < 0 ? -1 : 1;
    dmd_scale(dmd_columns(self->axes, i, 1), lean.data[i]);
  }
  dmd_scale_rows(self->rows, lean.data);
}

static dmd_axes find_axes(dmd_scope* scope, dmd_matrix a, bool with_axes) {
  const size_t size = dmd_min(a.rows, a.columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_blas_use_threads(scope, size >= WORTH_THREADS);
  dmd_axes result = size > WORTH_A_GRAM_MATRIX ? axes_by_gram_matrix(scope, a, with_axes) : (dmd_axes){0};
  if (result.rows.rows == 0) {
    dmd_scratch_rewind(scope, mark);
    result = axes_by_svd(scope, a);
  }
  dmd_blas_use_threads(scope, false);
  fix_signs(scope, &result);
  return result;
}

dmd_axes dmd_principal_axes(dmd_scope* scope, dmd_matrix a) {
  return find_axes(scope, a, true);
}

dmd_axes dmd_principal_rows(dmd_scope* scope, dmd_matrix a) {
  dmd_axes result = find_axes(scope, a, false);
  result.axes.rows = 0;
  return result;
}

void dmd_remove_span(dmd_scope* scope, dmd_matrix rows, dmd_matrix span) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_gemm(-1, dmd_product(scope, rows, 'N', span, 'T'), 'N', span, 'N', 1, rows);
  dmd_scratch_rewind(scope, mark);
}

dmd_matrix dmd_random_signs(dmd_scope* scope, size_t rows, size_t columns) {
  const dmd_matrix signs = dmd_zeros(scope, rows, columns);
  uint64_t state = 0;
  for (size_t k = 0; k < rows * columns; k++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    signs.data[k] = state >> 63 ? 1 : -1;
  }
  return signs;
}

dmd_matrix dmd_shared_copy(dmd_scope* scope, dmd_arena* arena, dmd_matrix a) {
  size_t sizes[] = {a.rows, a.columns};
  dmd_ranks_broadcast(scope, sizes, sizeof sizes);
  const dmd_matrix copy = dmd_matrix_view(
      dmd_arena_reserve(scope, arena, sizes[0] * sizes[1], sizeof(double)), sizes[0], sizes[1]);
  if (scope->context->ranks.rank == 0) {
    dmd_assign(copy, a);
  }
  dmd_ranks_broadcast(scope, copy.data, copy.rows * copy.columns * sizeof(double));
  return copy;
}
