#include "support/decompose.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

void dmd_lapack_check(dmd_scope* scope, int info, const char* routine) {
  DMD_REQUIRE(scope, info != LAPACK_WORK_MEMORY_ERROR, DMD_NO_MEMORY,
              "Out of memory in LAPACK's %s. Lower Rank or Delays, or use fewer steps.", routine);
  DMD_REQUIRE(scope, info == 0, DMD_NUMERICAL_FAILURE,
              "LAPACK's %s failed with code %d on this data. Try a lower Rank or another method.", routine,
              info);
}

dmd_svd dmd_singular_decomposition(dmd_scope* scope, dmd_matrix a) {
  const size_t count = dmd_min(a.rows, a.columns);
  const dmd_svd svd = {dmd_zeros(scope, a.rows, count), DMD_NEW(scope, double, count),
                       dmd_zeros(scope, count, a.columns), count};
  if (count > 0) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_matrix work = dmd_copy(scope, a);
    dmd_lapack_check(scope,
                     LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'S', (int)a.rows, (int)a.columns, work.data,
                                    (int)work.stride, svd.values, svd.u.data, (int)svd.u.stride, svd.vt.data,
                                    (int)svd.vt.stride),
                     "dgesdd");
    dmd_scratch_rewind(scope, mark);
  }
  return svd;
}

double* dmd_singular_values(dmd_scope* scope, dmd_matrix a) {
  double* values = DMD_NEW(scope, double, dmd_min(a.rows, a.columns));
  const dmd_mark mark = dmd_scratch_mark(scope);
  // LAPACK factors a tall matrix faster than a wide one.
  const dmd_matrix work = a.rows < a.columns ? dmd_transpose(scope, a) : dmd_copy(scope, a);
  dmd_lapack_check(scope,
                   LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', (int)work.rows, (int)work.columns, work.data,
                                  (int)work.stride, values, NULL, 1, NULL, 1),
                   "dgesdd");
  dmd_scratch_rewind(scope, mark);
  return values;
}

size_t dmd_count_above(const double* values, size_t count, double threshold) {
  size_t above = 0;
  while (above < count && values[above] > threshold) {
    above++;
  }
  return above;
}

dmd_symmetric_eigen dmd_symmetric_decomposition(dmd_scope* scope, dmd_matrix a) {
  const dmd_symmetric_eigen eigen = {DMD_NEW(scope, double, a.rows), dmd_copy(scope, a)};
  // LAPACK sorts smallest first, so it gets the negated matrix.
  dmd_scale(eigen.vectors, -1);
  dmd_lapack_check(scope,
                   LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', (int)a.rows, eigen.vectors.data,
                                  (int)eigen.vectors.stride, eigen.values),
                   "dsyevd");
  cblas_dscal((int)a.rows, -1, eigen.values, 1);
  return eigen;
}

dmd_eigen dmd_eigen_decomposition(dmd_scope* scope, dmd_matrix a) {
  const size_t size = a.rows;
  const dmd_eigen eigen = {DMD_NEW(scope, double complex, size), dmd_czeros(scope, size, size)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix work = dmd_copy(scope, a);
  const dmd_matrix packed = dmd_zeros(scope, size, size);
  double* real = DMD_NEW(scope, double, size);
  double* imaginary = DMD_NEW(scope, double, size);
  dmd_lapack_check(scope,
                   LAPACKE_dgeev(LAPACK_COL_MAJOR, 'N', 'V', (int)size, work.data, (int)work.stride, real,
                                 imaginary, NULL, 1, packed.data, (int)packed.stride),
                   "dgeev");
  // dgeev packs the vectors of a conjugate pair into two real columns.
  for (size_t j = 0; j < size; j++) {
    eigen.values[j] = real[j] + I * imaginary[j];
    for (size_t i = 0; i < size; i++) {
      if (imaginary[j] < 0) {
        DMD_AT(eigen.vectors, i, j) = conj(DMD_AT(eigen.vectors, i, j - 1));
      } else {
        DMD_AT(eigen.vectors, i, j) =
            DMD_AT(packed, i, j) + (imaginary[j] > 0 ? I * DMD_AT(packed, i, j + 1) : 0);
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
  return eigen;
}

dmd_matrix dmd_least_squares(dmd_scope* scope, dmd_matrix a, dmd_matrix b, double cut) {
  const dmd_matrix x = dmd_zeros(scope, a.columns, b.columns);
  if (a.rows > 0 && a.columns > 0 && b.columns > 0) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_matrix factors = dmd_copy(scope, a);
    const dmd_matrix sides = dmd_zeros(scope, dmd_max(a.rows, a.columns), b.columns);
    dmd_assign(sides, b);
    int rank = 0;
    dmd_lapack_check(scope,
                     LAPACKE_dgelsy(LAPACK_COL_MAJOR, (int)a.rows, (int)a.columns, (int)b.columns,
                                    factors.data, (int)factors.stride, sides.data, (int)sides.stride,
                                    DMD_NEW(scope, int, a.columns), cut, &rank),
                     "dgelsy");
    dmd_assign(x, dmd_rows(sides, 0, a.columns));
    dmd_scratch_rewind(scope, mark);
  }
  return x;
}

dmd_cmatrix dmd_cleast_squares(dmd_scope* scope, dmd_cmatrix a, dmd_cmatrix b, double cut) {
  const dmd_cmatrix x = dmd_czeros(scope, a.columns, b.columns);
  if (a.rows > 0 && a.columns > 0 && b.columns > 0) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_cmatrix factors = dmd_ccopy(scope, a);
    const dmd_cmatrix sides = dmd_czeros(scope, dmd_max(a.rows, a.columns), b.columns);
    dmd_cassign(sides, b);
    int rank = 0;
    dmd_lapack_check(scope,
                     LAPACKE_zgelsy(LAPACK_COL_MAJOR, (int)a.rows, (int)a.columns, (int)b.columns,
                                    factors.data, (int)factors.stride, sides.data, (int)sides.stride,
                                    DMD_NEW(scope, int, a.columns), cut, &rank),
                     "zgelsy");
    dmd_cassign(x, dmd_crows(sides, 0, a.columns));
    dmd_scratch_rewind(scope, mark);
  }
  return x;
}

// The leading square of a QR factorisation in place, without the reflectors below it.
static dmd_matrix triangle_of(dmd_scope* scope, dmd_matrix factorised, size_t size) {
  const dmd_matrix triangle = dmd_zeros(scope, size, size);
  for (size_t j = 0; j < size; j++) {
    dmd_assign(dmd_columns(triangle, j, 1), dmd_block(factorised, 0, j + 1, j, 1));
  }
  return triangle;
}

static dmd_qr pivoted_qr_in_place(dmd_scope* scope, dmd_matrix a, double cut) {
  const size_t most = dmd_min(a.rows, a.columns);
  int* pivots = DMD_NEW(scope, int, a.columns);
  double* reflectors = DMD_NEW(scope, double, most);
  dmd_lapack_check(scope,
                   LAPACKE_dgeqp3(LAPACK_COL_MAJOR, (int)a.rows, (int)a.columns, a.data, (int)a.stride,
                                  pivots, reflectors),
                   "dgeqp3");
  size_t rank = 0;
  while (rank < most && fabs(DMD_AT(a, rank, rank)) > cut) {
    rank++;
  }
  const dmd_qr qr = {dmd_columns(a, 0, rank), triangle_of(scope, a, rank), DMD_NEW(scope, size_t, rank)};
  for (size_t j = 0; j < rank; j++) {
    qr.order[j] = (size_t)pivots[j] - 1;
  }
  dmd_lapack_check(
      scope,
      LAPACKE_dorgqr(LAPACK_COL_MAJOR, (int)a.rows, (int)rank, (int)rank, a.data, (int)a.stride, reflectors),
      "dorgqr");
  return qr;
}

dmd_qr dmd_pivoted_qr(dmd_scope* scope, dmd_matrix a, double cut) {
  return pivoted_qr_in_place(scope, dmd_copy(scope, a), cut);
}

dmd_matrix dmd_span_with_constant(dmd_scope* scope, dmd_matrix rows, size_t steps) {
  const dmd_matrix columns = dmd_zeros(scope, steps, rows.rows + 1);
  for (size_t i = 0; i <= rows.rows; i++) {
    const double norm = i < rows.rows ? dmd_norm(dmd_rows(rows, i, 1)) : sqrt((double)steps);
    for (size_t j = 0; j < steps && norm > 0; j++) {
      DMD_AT(columns, j, i) = (i < rows.rows ? DMD_AT(rows, i, j) : 1) / norm;
    }
  }
  const double cut = 1e-10;
  if (steps < 4 * columns.columns) {
    return pivoted_qr_in_place(scope, columns, cut).q;
  }
  // Pivoting cannot work in blocks, so it is left to the triangle of a factorisation that does.
  const int count = (int)columns.columns;
  const int panel = (int)dmd_min(columns.columns, 32);
  const dmd_matrix reflectors = dmd_zeros(scope, (size_t)panel, columns.columns);
  const dmd_matrix work = dmd_zeros(scope, (size_t)panel, columns.columns);
  dmd_lapack_check(scope,
                   LAPACKE_dgeqrt_work(LAPACK_COL_MAJOR, (int)steps, count, panel, columns.data,
                                       (int)columns.stride, reflectors.data, panel, work.data),
                   "dgeqrt");
  const dmd_matrix kept = pivoted_qr_in_place(scope, triangle_of(scope, columns, columns.columns), cut).q;
  const dmd_matrix span = dmd_zeros(scope, steps, kept.columns);
  dmd_assign(span, kept);
  dmd_lapack_check(scope,
                   LAPACKE_dgemqrt_work(LAPACK_COL_MAJOR, 'L', 'N', (int)steps, (int)span.columns, count,
                                        panel, columns.data, (int)columns.stride, reflectors.data, panel,
                                        span.data, (int)span.stride, work.data),
                   "dgemqrt");
  dmd_arena_free(&scope->scratch, columns.data);
  return span;
}

void dmd_absorb_rows(dmd_scope* scope, dmd_matrix factor, dmd_matrix batch) {
  const int size = (int)factor.rows;
  const int panel = (int)dmd_min(factor.rows > 48 ? 16 : 8, factor.rows);
  if (size == 0) {
    return;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  double* reflectors = DMD_NEW(scope, double, panel* factor.rows);
  double* work = DMD_NEW(scope, double, panel* factor.columns);
  dmd_lapack_check(scope,
                   LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, (int)batch.rows, size, 0, panel, factor.data,
                                       (int)factor.stride, batch.data, (int)batch.stride, reflectors, panel,
                                       work),
                   "dtpqrt");
  dmd_lapack_check(scope,
                   LAPACKE_dtpmqrt_work(LAPACK_COL_MAJOR, 'L', 'T', (int)batch.rows,
                                        (int)factor.columns - size, size, 0, panel, batch.data,
                                        (int)batch.stride, reflectors, panel, &DMD_AT(factor, 0, size),
                                        (int)factor.stride, &DMD_AT(batch, 0, size), (int)batch.stride, work),
                   "dtpmqrt");
  dmd_scratch_rewind(scope, mark);
}
