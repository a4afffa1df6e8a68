#include "basis/gaps.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

// Each row's gaps, in order: columns[starts[row]] and on.
typedef struct gap_list {
  size_t starts[DMD_TILE_ROWS + 1];
  uint32_t* columns;
} gap_list;

// Lists the NaNs, and sets them to zero.
static void take_gaps(dmd_scope* scope, dmd_matrix rows, const double* reference, gap_list* gaps) {
  uint32_t(*found)[2] =
      dmd_arena_reserve(scope, &scope->scratch, rows.rows * rows.columns + 1, sizeof *found);
  size_t count = 0;
  for (uint32_t j = 0; j < rows.columns; j++) {
    for (uint32_t i = 0; i < rows.rows; i++) {
      if (isnan(DMD_AT(rows, i, j))) {
        DMD_AT(rows, i, j) = 0;
        found[count][0] = i;
        found[count][1] = j;
        count += !isnan(reference[i]);
      }
    }
  }
  for (size_t k = 0; k < count; k++) {
    gaps->starts[found[k][0]]++;
  }
  for (size_t i = 0; i < rows.rows; i++) {
    gaps->starts[i + 1] += gaps->starts[i];
  }
  gaps->columns = DMD_NEW(scope, uint32_t, count);
  while (count-- > 0) {
    gaps->columns[--gaps->starts[found[count][0]]] = found[count][1];
  }
}

// Solves (I - a) x = b in place, given the lower triangle of a. Most systems have a handful of unknowns,
// where a call to LAPACK costs ten times the arithmetic.
static void solve_complement(dmd_matrix a, double* b) {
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
static void fill_row(dmd_matrix filling, const uint32_t* gaps, size_t count, double* projection,
                     dmd_matrix workspace, double* values) {
  const int rank = (int)filling.rows;
  const bool by_gaps = count <= filling.rows;
  const size_t size = by_gaps ? count : filling.rows;
  const dmd_matrix system = dmd_block(workspace, 0, size, 0, size);
  if (!by_gaps) {
    LAPACKE_dlaset_work(LAPACK_COL_MAJOR, 'L', rank, rank, 0, 0, system.data, (int)system.stride);
    for (size_t g = 0; g < count; g++) {
      cblas_dsyr(CblasColMajor, CblasLower, rank, 1, &DMD_AT(filling, 0, gaps[g]), 1, system.data,
                 (int)system.stride);
    }
    solve_complement(system, projection);
  }
  for (size_t g = 0; g < count; g++) {
    values[g] = cblas_ddot(rank, &DMD_AT(filling, 0, gaps[g]), 1, projection, 1);
    for (size_t h = g; by_gaps && h < count; h++) {
      DMD_AT(system, h, g) =
          cblas_ddot(rank, &DMD_AT(filling, 0, gaps[g]), 1, &DMD_AT(filling, 0, gaps[h]), 1);
    }
  }
  if (by_gaps) {
    solve_complement(system, values);
  }
}

void dmd_gaps_fill(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows, const double* reference) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  gap_list gaps = {0};
  take_gaps(scope, rows, reference, &gaps);
  if (gaps.starts[rows.rows] > 0) {
    const dmd_matrix projections = dmd_product(scope, filling, 'N', rows, 'T');
    const dmd_matrix workspace = dmd_zeros(scope, filling.rows, filling.rows);
    double* values = DMD_NEW(scope, double, rows.columns);
    for (size_t i = 0; i < rows.rows; i++) {
      const uint32_t* columns = gaps.columns + gaps.starts[i];
      const size_t count = gaps.starts[i + 1] - gaps.starts[i];
      fill_row(filling, columns, count, &DMD_AT(projections, 0, i), workspace, values);
      for (size_t g = 0; g < count; g++) {
        DMD_AT(rows, i, columns[g]) = values[g];
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
}

void dmd_gaps_settle(dmd_sketch* sketch, size_t steps) {
  const dmd_store* store = &sketch->store;
  const size_t enough = dmd_min(3 * sketch->gap_filling.rows, steps / 2);
  sketch->gap_filling = (dmd_matrix){0};
  sketch->has_gaps = false;
  for (size_t row = 0; row < store->rows && enough > 0 && sketch->absences != NULL; row++) {
    if (steps - sketch->absences[row] < enough && !isnan(store->reference[row])) {
      sketch->has_gaps = true;
      dmd_store_clear_directions(store, row);
    }
  }
}
