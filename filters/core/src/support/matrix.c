#include "support/matrix.h"

#include "support/threads.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

static CBLAS_TRANSPOSE blas_form(dmd_form form) {
  if (form == 'N') {
    return CblasNoTrans;
  }
  return form == 'T' ? CblasTrans : CblasConjTrans;
}

static size_t entry_count(dmd_scope* scope, size_t rows, size_t columns) {
  DMD_REQUIRE(scope, rows <= INT_MAX / 2 && columns <= INT_MAX / 2, DMD_NO_MEMORY,
              "A matrix of %zu by %zu is past the size that BLAS can index.", rows, columns);
  return dmd_max(rows, 1) * columns;
}

dmd_matrix dmd_zeros(dmd_scope* scope, size_t rows, size_t columns) {
  return dmd_matrix_view(DMD_NEW(scope, double, entry_count(scope, rows, columns)), rows, columns);
}

dmd_matrix dmd_identity(dmd_scope* scope, size_t size) {
  const dmd_matrix identity = dmd_zeros(scope, size, size);
  for (size_t i = 0; i < size; i++) {
    DMD_AT(identity, i, i) = 1;
  }
  return identity;
}

dmd_matrix dmd_keep(dmd_scope* scope, dmd_arena* arena, dmd_matrix a) {
  double* data = dmd_arena_reserve(scope, arena, entry_count(scope, a.rows, a.columns), sizeof(double));
  const dmd_matrix copy = dmd_matrix_view(data, a.rows, a.columns);
  dmd_assign(copy, a);
  return copy;
}

dmd_matrix dmd_copy(dmd_scope* scope, dmd_matrix a) {
  return dmd_keep(scope, &scope->scratch, a);
}

// OpenBLAS takes a column at a time, and each value to another line of the cache. A strip's lines stay there.
void dmd_assign_transposed(dmd_matrix to, dmd_matrix from) {
  enum { STRIP = 32 };
  for (size_t first = 0; first < from.rows && from.columns > 0; first += STRIP) {
    cblas_domatcopy(CblasColMajor, CblasTrans, (int)dmd_min(STRIP, from.rows - first), (int)from.columns, 1,
                    from.data + first, (int)from.stride, &DMD_AT(to, 0, first), (int)to.stride);
  }
}

dmd_matrix dmd_transpose(dmd_scope* scope, dmd_matrix a) {
  const dmd_matrix transposed = dmd_zeros(scope, a.columns, a.rows);
  dmd_assign_transposed(transposed, a);
  return transposed;
}

void dmd_assign(dmd_matrix to, dmd_matrix from) {
  for (size_t j = 0; j < from.columns && from.rows > 0; j++) {
    memmove(&DMD_AT(to, 0, j), &DMD_AT(from, 0, j), from.rows * sizeof(double));
  }
}

DMD_VECTORIZED void dmd_add(dmd_matrix to, double factor, dmd_matrix from) {
  for (size_t j = 0; j < from.columns; j++) {
    for (size_t i = 0; i < from.rows; i++) {
      DMD_AT(to, i, j) += factor * DMD_AT(from, i, j);
    }
  }
}

dmd_matrix dmd_add_to_each(dmd_matrix a, double factor, dmd_matrix column) {
  dmd_add(a, factor, (dmd_matrix){column.data, a.rows, a.columns, 0});
  return a;
}

DMD_VECTORIZED void dmd_scale(dmd_matrix a, double factor) {
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      DMD_AT(a, i, j) *= factor;
    }
  }
}

double dmd_norm(dmd_matrix a) {
  if (a.rows == 1) {
    return cblas_dnrm2((int)a.columns, a.data, (int)a.stride);
  }
  // Plain squares are several times faster, and right unless they leave the range of doubles.
  double squares = 0;
  for (size_t j = 0; j < a.columns; j++) {
    squares += cblas_ddot((int)a.rows, &DMD_AT(a, 0, j), 1, &DMD_AT(a, 0, j), 1);
  }
  if (isnormal(squares * DBL_EPSILON)) {
    return sqrt(squares);
  }
  double norm = 0;
  for (size_t j = 0; j < a.columns; j++) {
    norm = hypot(norm, cblas_dnrm2((int)a.rows, &DMD_AT(a, 0, j), 1));
  }
  return norm;
}

double dmd_largest_column_norm(dmd_matrix a) {
  double largest = 0;
  for (size_t j = 0; j < a.columns; j++) {
    largest = fmax(largest, dmd_norm(dmd_columns(a, j, 1)));
  }
  return largest;
}

double* dmd_squared_column_norms(dmd_scope* scope, dmd_matrix a) {
  double* norms = DMD_NEW(scope, double, a.columns);
  for (size_t j = 0; j < a.columns; j++) {
    norms[j] = cblas_ddot((int)a.rows, &DMD_AT(a, 0, j), 1, &DMD_AT(a, 0, j), 1);
  }
  return norms;
}

void dmd_gemm(double alpha, dmd_matrix a, dmd_form a_form, dmd_matrix b, dmd_form b_form, double beta,
              dmd_matrix c) {
  cblas_dgemm(CblasColMajor, blas_form(a_form), blas_form(b_form), (int)c.rows, (int)c.columns,
              (int)(a_form == 'N' ? a.columns : a.rows), alpha, a.data, (int)a.stride, b.data, (int)b.stride,
              beta, c.data, (int)c.stride);
}

dmd_matrix dmd_product(dmd_scope* scope, dmd_matrix a, dmd_form a_form, dmd_matrix b, dmd_form b_form) {
  const dmd_matrix c =
      dmd_zeros(scope, a_form == 'N' ? a.rows : a.columns, b_form == 'N' ? b.columns : b.rows);
  dmd_gemm(1, a, a_form, b, b_form, 1, c);
  return c;
}

void dmd_mirror_upper(dmd_matrix a) {
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < j; i++) {
      DMD_AT(a, j, i) = DMD_AT(a, i, j);
    }
  }
}

dmd_matrix dmd_gram(dmd_scope* scope, dmd_matrix a, dmd_form first_form) {
  const size_t size = first_form == 'N' ? a.rows : a.columns;
  const size_t inner = first_form == 'N' ? a.columns : a.rows;
  const dmd_matrix gram = dmd_zeros(scope, size, size);
  cblas_dsyrk(CblasColMajor, CblasUpper, blas_form(first_form), (int)size, (int)inner, 1, a.data,
              (int)a.stride, 1, gram.data, (int)gram.stride);
  dmd_mirror_upper(gram);
  return gram;
}

// Their number does not depend on the threads, so neither does the rounding.
enum { SLABS = 4 };

typedef struct slabs {
  dmd_matrix a, grams;
} slabs;

static void gram_of_slab(dmd_scope* scope, size_t slab, void* arguments) {
  const slabs* self = arguments;
  const size_t first = slab * self->a.rows / SLABS;
  const dmd_matrix rows = dmd_rows(self->a, first, (slab + 1) * self->a.rows / SLABS - first);
  dmd_assign(dmd_columns(self->grams, slab * rows.columns, rows.columns), dmd_gram(scope, rows, 'T'));
}

dmd_matrix dmd_tall_gram(dmd_scope* scope, dmd_matrix a) {
  // Below this many multiplications, starting a thread takes a good part of the time.
  if ((double)a.rows * (double)a.columns * (double)a.columns < 1e7) {
    return dmd_gram(scope, a, 'T');
  }
  const dmd_matrix gram = dmd_zeros(scope, a.columns, a.columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  slabs self = {a, dmd_zeros(scope, a.columns, SLABS * a.columns)};
  dmd_parallel_for(scope, SLABS, gram_of_slab, &self);
  for (size_t slab = 0; slab < SLABS; slab++) {
    dmd_add(gram, 1, dmd_columns(self.grams, slab * a.columns, a.columns));
  }
  dmd_scratch_rewind(scope, mark);
  return gram;
}

dmd_cmatrix dmd_cmatrix_view(double complex* data, size_t rows, size_t columns) {
  return (dmd_cmatrix){data, rows, columns, dmd_max(rows, 1)};
}

dmd_cmatrix dmd_cblock(dmd_cmatrix a, size_t first_row, size_t rows, size_t first_column, size_t columns) {
  return (dmd_cmatrix){&DMD_AT(a, first_row, first_column), rows, columns, a.stride};
}

dmd_cmatrix dmd_crows(dmd_cmatrix a, size_t first, size_t count) {
  return dmd_cblock(a, first, count, 0, a.columns);
}

dmd_cmatrix dmd_ccolumns(dmd_cmatrix a, size_t first, size_t count) {
  return dmd_cblock(a, 0, a.rows, first, count);
}

dmd_cmatrix dmd_czeros(dmd_scope* scope, size_t rows, size_t columns) {
  return dmd_cmatrix_view(DMD_NEW(scope, double complex, entry_count(scope, rows, columns)), rows, columns);
}

dmd_cmatrix dmd_ccopy(dmd_scope* scope, dmd_cmatrix a) {
  const dmd_cmatrix copy = dmd_czeros(scope, a.rows, a.columns);
  dmd_cassign(copy, a);
  return copy;
}

dmd_cmatrix dmd_complex(dmd_scope* scope, dmd_matrix a) {
  const dmd_cmatrix copy = dmd_czeros(scope, a.rows, a.columns);
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      DMD_AT(copy, i, j) = DMD_AT(a, i, j);
    }
  }
  return copy;
}

dmd_matrix dmd_interleaved(dmd_cmatrix a) {
  return (dmd_matrix){(double*)a.data, 2 * a.rows, a.columns, 2 * a.stride};
}

void dmd_cassign(dmd_cmatrix to, dmd_cmatrix from) {
  dmd_assign(dmd_interleaved(to), dmd_interleaved(from));
}

double dmd_cnorm(dmd_cmatrix a) {
  return dmd_norm(dmd_interleaved(a));
}

void dmd_cgemm(double complex alpha, dmd_cmatrix a, dmd_form a_form, dmd_cmatrix b, dmd_form b_form,
               double complex beta, dmd_cmatrix c) {
  cblas_zgemm(CblasColMajor, blas_form(a_form), blas_form(b_form), (int)c.rows, (int)c.columns,
              (int)(a_form == 'N' ? a.columns : a.rows), &alpha, a.data, (int)a.stride, b.data, (int)b.stride,
              &beta, c.data, (int)c.stride);
}

dmd_cmatrix dmd_cproduct(dmd_scope* scope, dmd_cmatrix a, dmd_form a_form, dmd_cmatrix b, dmd_form b_form) {
  const dmd_cmatrix c =
      dmd_czeros(scope, a_form == 'N' ? a.rows : a.columns, b_form == 'N' ? b.columns : b.rows);
  dmd_cgemm(1, a, a_form, b, b_form, 1, c);
  return c;
}

dmd_cmatrix dmd_cgram(dmd_scope* scope, dmd_cmatrix a) {
  const dmd_cmatrix gram = dmd_czeros(scope, a.rows, a.rows);
  cblas_zherk(CblasColMajor, CblasUpper, CblasNoTrans, (int)a.rows, (int)a.columns, 1, a.data, (int)a.stride,
              1, gram.data, (int)gram.stride);
  for (size_t j = 0; j < a.rows; j++) {
    for (size_t i = 0; i < j; i++) {
      DMD_AT(gram, j, i) = conj(DMD_AT(gram, i, j));
    }
  }
  return gram;
}

double dmd_cinner(dmd_cmatrix a, dmd_cmatrix b) {
  double sum = 0;
  for (size_t j = 0; j < a.columns; j++) {
    sum += cblas_ddot(2 * (int)a.rows, (double*)&DMD_AT(a, 0, j), 1, (double*)&DMD_AT(b, 0, j), 1);
  }
  return sum;
}
