#include "basis/fill.h"

#include "support/vectorize.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { WORD = 64 };

// Sets the NaNs among a word's worth of values to zero, and returns a bit for each.
DMD_VECTORIZED static uint64_t take_nans(double* values, size_t count) {
  uint64_t bits = 0;
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t missing = values[i] != values[i];
    bits |= missing << i;
    values[i] = missing ? 0 : values[i];
  }
  return bits;
}

static dmd_gap_list take_gaps(dmd_scope* scope, dmd_matrix rows, const double* reference) {
  const size_t words = (rows.rows + WORD - 1) / WORD;
  uint64_t* live = DMD_NEW(scope, uint64_t, words);
  for (size_t i = 0; i < rows.rows; i++) {
    live[i / WORD] |= (uint64_t)(reference == NULL || !isnan(reference[i])) << i % WORD;
  }
  uint64_t* found = dmd_arena_reserve(scope, &scope->scratch, words * rows.columns, sizeof *found);
  dmd_gap_list gaps = {.starts = DMD_NEW(scope, size_t, rows.rows + 1)};
  for (size_t j = 0; j < rows.columns; j++) {
    for (size_t word = 0, first = 0; word < words; word++, first += WORD) {
      uint64_t bits = take_nans(&DMD_AT(rows, first, j), dmd_min(WORD, rows.rows - first)) & live[word];
      for (found[j * words + word] = bits; bits != 0; bits &= bits - 1) {
        gaps.starts[first + (size_t)__builtin_ctzll(bits)]++;
      }
    }
  }
  for (size_t i = 0; i < rows.rows; i++) {
    gaps.starts[i + 1] += gaps.starts[i];
  }
  gaps.columns = DMD_NEW(scope, uint32_t, gaps.starts[rows.rows]);
  gaps.values = DMD_NEW(scope, double, gaps.starts[rows.rows]);
  for (size_t j = rows.columns; j-- > 0;) {
    for (size_t word = 0; word < words; word++) {
      for (uint64_t bits = found[j * words + word]; bits != 0; bits &= bits - 1) {
        gaps.columns[--gaps.starts[word * WORD + (size_t)__builtin_ctzll(bits)]] = (uint32_t)j;
      }
    }
  }
  return gaps;
}

// Solves (I - a) x = b in place, given the lower triangle of a. Most systems have a handful of unknowns,
// where a call to LAPACK costs ten times the arithmetic.
DMD_VECTORIZED static void solve_complement(dmd_matrix a, double* b) {
  const double least_pivot = 1e-14;
  for (size_t j = 0; j < a.rows; j++) {
    const double inverse = 1 / fmax(1 - DMD_AT(a, j, j), least_pivot);
    DMD_AT(a, j, j) = inverse;
    for (size_t k = j + 1; k < a.rows; k++) {
      const double factor = DMD_AT(a, k, j) * inverse;
      b[k] += factor * b[j];
      for (size_t i = k; i < a.rows; i++) {
        DMD_AT(a, i, k) += factor * DMD_AT(a, i, j);
      }
    }
  }
  for (size_t j = a.rows; j-- > 0;) {
    for (size_t i = j + 1; i < a.rows; i++) {
      b[j] += DMD_AT(a, i, j) * b[i];
    }
    b[j] *= DMD_AT(a, j, j);
  }
}

// With G the filling's columns at the gaps and t = F x, the gaps are (I - G^T G)^-1 G^T t, which is also
// G^T (I - G G^T)^-1 t. This solves the smaller system.
static void fill_row(dmd_matrix at_gaps, double* projection, dmd_matrix workspace, double* values) {
  enum { WORTH_A_CALL = 8 };
  const int rank = (int)at_gaps.rows;
  const size_t count = at_gaps.columns;
  const bool by_gaps = count <= at_gaps.rows;
  const size_t size = by_gaps ? count : at_gaps.rows;
  const dmd_matrix system = dmd_block(workspace, 0, size, 0, size);
  if (count >= WORTH_A_CALL || !by_gaps) {
    cblas_dsyrk(CblasColMajor, CblasLower, by_gaps ? CblasTrans : CblasNoTrans, (int)size,
                by_gaps ? rank : (int)count, 1, at_gaps.data, rank, 0, system.data, (int)system.stride);
  }
  if (!by_gaps) {
    solve_complement(system, projection);
  }
  for (size_t g = 0; g < count; g++) {
    values[g] = cblas_ddot(rank, &DMD_AT(at_gaps, 0, g), 1, projection, 1);
    for (size_t h = g; by_gaps && count < WORTH_A_CALL && h < count; h++) {
      DMD_AT(system, h, g) = cblas_ddot(rank, &DMD_AT(at_gaps, 0, g), 1, &DMD_AT(at_gaps, 0, h), 1);
    }
  }
  if (by_gaps) {
    solve_complement(system, values);
  }
}

dmd_gap_list dmd_estimate_gaps(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows,
                               const double* reference) {
  const dmd_gap_list gaps = take_gaps(scope, rows, reference);
  size_t most = 0;
  for (size_t i = 0; i < rows.rows; i++) {
    most = dmd_max(most, gaps.starts[i + 1] - gaps.starts[i]);
  }
  if (most == 0 || filling.rows == 0) {
    return gaps;
  }
  const dmd_matrix projections = dmd_product(scope, filling, 'N', rows, 'T');
  const dmd_matrix workspace = dmd_zeros(scope, dmd_min(most, filling.rows), dmd_min(most, filling.rows));
  const dmd_matrix at_gaps = dmd_zeros(scope, filling.rows, most);
  for (size_t i = 0; i < rows.rows; i++) {
    const uint32_t* columns = gaps.columns + gaps.starts[i];
    const size_t count = gaps.starts[i + 1] - gaps.starts[i];
    for (size_t g = 0; g < count; g++) {
      memcpy(&DMD_AT(at_gaps, 0, g), &DMD_AT(filling, 0, columns[g]), filling.rows * sizeof(double));
    }
    fill_row(dmd_columns(at_gaps, 0, count), &DMD_AT(projections, 0, i), workspace,
             gaps.values + gaps.starts[i]);
  }
  return gaps;
}

void dmd_fill_gaps(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows, const double* reference) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_gap_list gaps = dmd_estimate_gaps(scope, filling, rows, reference);
  for (size_t i = 0; i < rows.rows; i++) {
    for (size_t g = gaps.starts[i]; g < gaps.starts[i + 1]; g++) {
      DMD_AT(rows, i, gaps.columns[g]) = gaps.values[g];
    }
  }
  dmd_scratch_rewind(scope, mark);
}
