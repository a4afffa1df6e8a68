// Views of column-major matrices, real and complex, and their products.
// A function that takes a scope returns a new, contiguous matrix in its scratch memory. Empty matrices are
// valid.
#ifndef DMD_SUPPORT_MATRIX_H
#define DMD_SUPPORT_MATRIX_H

#include "support/scope.h"

#include <complex.h>

// Missing from MinGW's header, and from glibc's under Clang.
#ifndef CMPLX
#define CMPLX(real, imag) __builtin_complex((double)(real), (double)(imag))
#endif

typedef struct dmd_matrix {
  double* data;
  size_t rows, columns, stride;
} dmd_matrix;

typedef struct dmd_cmatrix {
  double complex* data;
  size_t rows, columns, stride;
} dmd_cmatrix;

// An entry of either kind of matrix.
#define DMD_AT(matrix, row, column) ((matrix).data[(row) + (size_t)(column) * (matrix).stride])

// How a factor enters a product: 'N' as it is, 'T' transposed, 'H' transposed and conjugated.
typedef char dmd_form;

static inline size_t dmd_min(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t dmd_max(size_t a, size_t b) {
  return a > b ? a : b;
}

static inline size_t dmd_round_up(size_t count, size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

static inline double dmd_squared_magnitude(double complex z) {
  return creal(z) * creal(z) + cimag(z) * cimag(z);
}

static inline dmd_matrix dmd_matrix_view(double* data, size_t rows, size_t columns) {
  return (dmd_matrix){data, rows, columns, dmd_max(rows, 1)};
}

static inline dmd_matrix dmd_block(dmd_matrix a, size_t first_row, size_t rows, size_t first_column,
                                   size_t columns) {
  return (dmd_matrix){&DMD_AT(a, first_row, first_column), rows, columns, a.stride};
}

static inline dmd_matrix dmd_rows(dmd_matrix a, size_t first, size_t count) {
  return dmd_block(a, first, count, 0, a.columns);
}

static inline dmd_matrix dmd_columns(dmd_matrix a, size_t first, size_t count) {
  return dmd_block(a, 0, a.rows, first, count);
}

// A block on the diagonal.
static inline dmd_matrix dmd_square(dmd_matrix a, size_t first, size_t count) {
  return dmd_block(a, first, count, first, count);
}
// One column in each `skip`.
static inline dmd_matrix dmd_every_column(dmd_matrix a, size_t skip) {
  return (dmd_matrix){a.data, a.rows, a.columns / skip, a.stride * skip};
}
dmd_matrix dmd_zeros(dmd_scope* scope, size_t rows, size_t columns);
dmd_matrix dmd_identity(dmd_scope* scope, size_t size);
dmd_matrix dmd_copy(dmd_scope* scope, dmd_matrix a);
dmd_matrix dmd_transpose(dmd_scope* scope, dmd_matrix a);
// A copy that lasts as long as the arena.
dmd_matrix dmd_keep(dmd_scope* scope, dmd_arena* arena, dmd_matrix a);
void dmd_assign(dmd_matrix to, dmd_matrix from);
void dmd_assign_transposed(dmd_matrix to, dmd_matrix from);
// to += factor from
void dmd_add(dmd_matrix to, double factor, dmd_matrix from);
// Adds a multiple of the column to each of a's, and returns a.
dmd_matrix dmd_add_to_each(dmd_matrix a, double factor, dmd_matrix column);
void dmd_scale(dmd_matrix a, double factor);
// Frobenius.
double dmd_norm(dmd_matrix a);
double* dmd_squared_column_norms(dmd_scope* scope, dmd_matrix a);
double dmd_largest_column_norm(dmd_matrix a);
// c = alpha a b + beta c
void dmd_gemm(double alpha, dmd_matrix a, dmd_form a_form, dmd_matrix b, dmd_form b_form, double beta,
              dmd_matrix c);
dmd_matrix dmd_product(dmd_scope* scope, dmd_matrix a, dmd_form a_form, dmd_matrix b, dmd_form b_form);
// a^T a for 'T', a a^T for 'N'.
dmd_matrix dmd_gram(dmd_scope* scope, dmd_matrix a, dmd_form first_form);
// a^T a, by slabs of rows on the scope's threads.
dmd_matrix dmd_tall_gram(dmd_scope* scope, dmd_matrix a);
// Copies the upper triangle to the lower.
void dmd_mirror_upper(dmd_matrix a);

// Columns are steps. Their mean, and a copy of `a` less such a mean or less its own.
dmd_matrix dmd_time_mean(dmd_scope* scope, dmd_matrix a);
dmd_matrix dmd_less_mean(dmd_scope* scope, dmd_matrix a, dmd_matrix mean);
dmd_matrix dmd_centered(dmd_scope* scope, dmd_matrix a);
// Centres it in place, and returns the mean.
dmd_matrix dmd_remove_mean(dmd_scope* scope, dmd_matrix a);
// The norm of the centred matrix.
double dmd_fluctuation(dmd_matrix a);

dmd_cmatrix dmd_cmatrix_view(double complex* data, size_t rows, size_t columns);
dmd_cmatrix dmd_cblock(dmd_cmatrix a, size_t first_row, size_t rows, size_t first_column, size_t columns);
dmd_cmatrix dmd_crows(dmd_cmatrix a, size_t first, size_t count);
dmd_cmatrix dmd_ccolumns(dmd_cmatrix a, size_t first, size_t count);
dmd_cmatrix dmd_czeros(dmd_scope* scope, size_t rows, size_t columns);
dmd_cmatrix dmd_ccopy(dmd_scope* scope, dmd_cmatrix a);
dmd_cmatrix dmd_complex(dmd_scope* scope, dmd_matrix a);
// The same memory as a real matrix whose rows are real and imaginary parts in turn.
dmd_matrix dmd_interleaved(dmd_cmatrix a);
void dmd_cassign(dmd_cmatrix to, dmd_cmatrix from);
double dmd_cnorm(dmd_cmatrix a);
void dmd_cgemm(double complex alpha, dmd_cmatrix a, dmd_form a_form, dmd_cmatrix b, dmd_form b_form,
               double complex beta, dmd_cmatrix c);
dmd_cmatrix dmd_cproduct(dmd_scope* scope, dmd_cmatrix a, dmd_form a_form, dmd_cmatrix b, dmd_form b_form);
// a a^H
dmd_cmatrix dmd_cgram(dmd_scope* scope, dmd_cmatrix a);
// Re tr(a^H b)
double dmd_cinner(dmd_cmatrix a, dmd_cmatrix b);

#endif
