#include "basis/misfits.h"

#include "basis/fill.h"
#include "basis/markers.h"
#include "support/sorting.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A normal variable's deviation over its median magnitude.
static const double PER_MEDIAN = 1.4826;

static dmd_matrix fit_of(dmd_scope* scope, dmd_matrix filling, dmd_matrix rows) {
  return dmd_product(scope, dmd_product(scope, rows, 'N', filling, 'T'), 'N', filling, 'N');
}

void dmd_calibrate_expectation(dmd_scope* scope, dmd_expectation* expectation, dmd_matrix raw,
                               dmd_matrix clean, double least) {
  enum { ROWS = 48, MOST_FILTER_COLUMNS = 1024 };
  const dmd_matrix filling = expectation->filling;
  const size_t columns = filling.columns;
  const dmd_matrix chosen = dmd_zeros(scope, dmd_min(ROWS, raw.rows), columns);
  size_t rows[ROWS];
  for (size_t k = 0; k < chosen.rows; k++) {
    rows[k] = raw.rows > ROWS ? dmd_sample_place(k, 0, raw.rows) : k;
    dmd_assign(dmd_rows(chosen, k, 1), dmd_rows(clean, rows[k], 1));
  }
  const dmd_matrix fit = fit_of(scope, filling, chosen);
  double* freedoms = expectation->freedoms = DMD_NEW(scope, double, columns);
  double* gains = expectation->gains = DMD_NEW(scope, double, columns);
  double* medians = DMD_NEW(scope, double, columns);
  for (size_t j = 0; j < columns; j++) {
    freedoms[j] = fmax(1 - pow(dmd_norm(dmd_columns(filling, j, 1)), 2), 1e-9);
    double sizes[ROWS] = {0};
    size_t count = 0;
    for (size_t k = 0; k < chosen.rows; k++) {
      const double size = fabs(DMD_AT(raw, rows[k], j) - DMD_AT(fit, k, j)) / sqrt(freedoms[j]);
      sizes[count] = isnan(size) ? 0 : size;
      count += !isnan(size);
    }
    dmd_sort(sizes, count);
    medians[j] = count >= ROWS / 6 ? sizes[count / 2] : 0;
  }
  const double usual = fmax(least / PER_MEDIAN, dmd_quantile(scope, medians + expectation->first_snapshot,
                                                             columns - expectation->first_snapshot, 0.5));
  // A step that is far from the fit as a whole has no wild values. Medians of so few differ by half anyway.
  for (size_t j = expectation->first_snapshot; j < columns; j++) {
    gains[j] = (medians[j] > 2 * usual ? 2 * usual / medians[j] : 1) / sqrt(freedoms[j]);
  }
  expectation->deviation = PER_MEDIAN * usual;
  expectation->filter = columns <= MOST_FILTER_COLUMNS ? dmd_gram(scope, filling, 'T') : (dmd_matrix){0};
}

enum { PAIRS = 16 };

// One row, as the misfits are taken out of it.
typedef struct row_fit {
  const dmd_expectation* expectation;
  size_t columns, valid;
  double *residuals, *excesses;
  double* gains;  // the expectation's, but 0 for those that are free
  uint32_t* free; // the gaps, then the misfits
  size_t free_count;
  double* pull;               // F times the excesses of one sweep
  size_t far_apart[PAIRS][2]; // steps
} row_fit;

// Of the residuals times the gains, for the columns of each remainder.
enum { LANES = 16 };
typedef struct sizes {
  double sums[LANES], peaks[LANES];
} sizes;

static inline double size_at(const row_fit* self, size_t j) {
  return j < self->columns ? fabs(self->residuals[j]) * self->gains[j] : 0;
}

// Both are padded with zeros.
DMD_VECTORIZED static sizes measure(const double* restrict residuals, const double* restrict gains,
                                    size_t count) {
  sizes found = {0};
  for (size_t first = 0; first < count; first += LANES) {
#pragma GCC unroll 1
    for (size_t i = 0; i < LANES; i++) {
      const double size = fabs(residuals[first + i]) * gains[first + i];
      found.sums[i] += size;
      found.peaks[i] = size > found.peaks[i] ? size : found.peaks[i];
    }
  }
  return found;
}

static void take_out(const row_fit* self, size_t j) {
  const dmd_expectation* expected = self->expectation;
  const double excess = self->residuals[j] / expected->freedoms[j];
  self->excesses[j] += excess;
  self->residuals[j] -= excess;
  if (expected->filter.rows > 0) {
    cblas_daxpy((int)self->columns, excess, &DMD_AT(expected->filter, 0, j), 1, self->residuals, 1);
  } else {
    cblas_daxpy((int)expected->filling.rows, excess, &DMD_AT(expected->filling, 0, j), 1, self->pull, 1);
  }
}

// A misfit bends the fit of its whole row and the fill of its gaps. So the largest go first, and each sweep
// lets the gaps and the earlier misfits follow. Returns the deviation of what is left.
static double take_out_misfits(row_fit* self) {
  enum { MOST_SWEEPS = 60 };
  const dmd_expectation* expected = self->expectation;
  const dmd_matrix filling = expected->filling;
  const size_t gaps = self->free_count;
  for (size_t sweep = 0;; sweep++) {
    double unsettled = 0;
    for (size_t k = 0; k < self->free_count; k++) {
      const double size = fabs(self->residuals[self->free[k]]) * expected->gains[self->free[k]];
      unsettled = size > unsettled ? size : unsettled;
    }
    const sizes found = measure(self->residuals, self->gains, self->columns);
    double largest = 0;
    double sum = 0;
    for (size_t i = 0; i < LANES; i++) {
      largest = found.peaks[i] > largest ? found.peaks[i] : largest;
      sum += found.sums[i];
    }
    const double deviation =
        fmax(expected->deviation, DMD_DEVIATION_PER_MEAN * (sum - largest) / (double)(self->valid - 1));
    // In a row that fits badly, misfits may hide each other. So all that exceed the largest of noise are
    // tried.
    const double least = deviation * (deviation > 2 * expected->deviation
                                          ? fmin(DMD_RAISED_DEVIATIONS, sqrt(2 * log((double)self->columns)))
                                          : DMD_RAISED_DEVIATIONS);
    if (!(largest > least || unsettled > deviation) || sweep == MOST_SWEEPS ||
        4 * (self->free_count - gaps) > self->valid) {
      return deviation;
    }
    const double bar = fmax(least, fmax(largest, unsettled) / 2);
    const size_t earlier = self->free_count;
    for (size_t i = 0; i < LANES; i++) {
      for (size_t j = i; found.peaks[i] >= bar && j < self->columns && self->valid > 2; j += LANES) {
        const double size = size_at(self, j);
        if (size >= bar && size >= size_at(self, j - 1) && size > size_at(self, j + 1)) {
          self->free[self->free_count++] = (uint32_t)j;
          self->valid--;
        }
      }
    }
    for (size_t k = earlier; k < self->free_count; k++) {
      self->gains[self->free[k]] = 0;
      take_out(self, self->free[k]);
    }
    for (size_t k = 0; k < earlier; k++) {
      take_out(self, self->free[k]);
    }
    if (expected->filter.rows == 0) {
      cblas_dgemv(CblasColMajor, CblasTrans, (int)filling.rows, (int)filling.columns, 1, filling.data,
                  (int)filling.stride, self->pull, 1, 1, self->residuals, 1);
      memset(self->pull, 0, filling.rows * sizeof(double));
    }
  }
}

static double mended(const row_fit* self, dmd_matrix row, size_t j) {
  return DMD_AT(row, 0, j) - self->excesses[j];
}

// The mean change between steps that are far apart.
static double fluctuation_of(const row_fit* self, dmd_matrix row) {
  double sum = 0;
  for (size_t k = 0; k < PAIRS; k++) {
    sum += fabs(mended(self, row, self->far_apart[k][0]) - mended(self, row, self->far_apart[k][1]));
  }
  return sum / PAIRS;
}

// Whether the value stands out from the steps before and after it, as one on a front does not. Two wild
// values may be side by side.
static bool is_peak(const row_fit* self, dmd_matrix row, size_t j, double excess) {
  bool peak = true;
  for (ptrdiff_t side = -1; side <= 1; side += 2) {
    size_t beside = j + (size_t)side;
    beside += beside < self->columns && self->excesses[beside] / excess > 0.5 ? (size_t)side : 0;
    peak = peak && (beside < self->expectation->first_snapshot || beside >= self->columns ||
                    (DMD_AT(row, 0, j) - DMD_AT(row, 0, beside)) / excess > 0.25);
  }
  return peak;
}

typedef struct misfit_list {
  dmd_misfits found;
  size_t room;
} misfit_list;

static int compare_columns(const void* a, const void* b) {
  return (*(const uint32_t*)a > *(const uint32_t*)b) - (*(const uint32_t*)a < *(const uint32_t*)b);
}

static void list_row(dmd_scope* scope, row_fit* self, dmd_matrix raw, dmd_matrix filled, size_t row,
                     misfit_list* list) {
  const dmd_expectation* expected = self->expectation;
  const bool has_gaps = self->valid < self->columns;
  self->free_count = 0;
  for (uint32_t j = 0; j < self->columns && has_gaps; j++) {
    self->free[self->free_count] = j;
    self->free_count += isnan(DMD_AT(raw, row, j)) != 0;
    self->gains[j] *= !isnan(DMD_AT(raw, row, j));
  }
  const size_t gaps = self->free_count;
  const double deviation = take_out_misfits(self);
  qsort(self->free + gaps, self->free_count - gaps, sizeof *self->free, compare_columns);
  double fluctuation = -1;
  for (size_t k = gaps; k < self->free_count; k++) {
    const size_t j = self->free[k];
    const double excess = self->excesses[j] + self->residuals[j] / expected->freedoms[j];
    const double deviations = fabs(excess) * expected->freedoms[j] * expected->gains[j] / deviation;
    if (!(deviations >= DMD_RAISED_DEVIATIONS)) {
      continue;
    }
    fluctuation = fluctuation < 0 ? fluctuation_of(self, dmd_rows(filled, row, 1)) : fluctuation;
    if (list->found.count == list->room) {
      list->found.items =
          dmd_arena_grow(scope, &scope->scratch, list->found.items, &list->room, sizeof(dmd_misfit));
    }
    list->found.items[list->found.count++] =
        (dmd_misfit){(uint32_t)row,
                     (uint32_t)j,
                     excess,
                     deviations,
                     fabs(excess) / fmax(fluctuation, expected->fluctuation),
                     1,
                     is_peak(self, dmd_rows(filled, row, 1), j, excess),
                     .still = 10 * fluctuation < expected->fluctuation};
  }
}

static size_t root_of(size_t* parents, size_t item) {
  while (parents[item] != item) {
    item = parents[item] = parents[parents[item]];
  }
  return item;
}

// A wild value may fall on a real feature, but is then of another size.
static void meet(dmd_misfit* items, size_t* parents, size_t a, size_t b) {
  const double ratio = fabs(items[a].excess / items[b].excess);
  items[ratio < 1 ? a : b].overshadowed = true;
  a = root_of(parents, a);
  b = root_of(parents, b);
  if (a != b && ratio > 0.25 && ratio < 4) {
    parents[b] = a;
    items[a].cluster += items[b].cluster;
  }
}

void dmd_find_clusters(dmd_scope* scope, dmd_misfits found, size_t components) {
  dmd_misfit* items = found.items;
  size_t* parents = DMD_NEW(scope, size_t, found.count);
  for (size_t k = 0, beside = 0; k < found.count; k++) {
    parents[k] = k;
    if (k > 0 && items[k - 1].row == items[k].row && items[k - 1].column + 1 == items[k].column) {
      meet(items, parents, k - 1, k);
    }
    while (items[beside].row + components < items[k].row ||
           (items[beside].row + components == items[k].row && items[beside].column < items[k].column)) {
      beside++;
    }
    if (items[beside].row + components == items[k].row && items[beside].column == items[k].column) {
      meet(items, parents, beside, k);
    }
  }
  for (size_t k = 0; k < found.count; k++) {
    items[k].cluster = items[root_of(parents, k)].cluster;
  }
}

DMD_VECTORIZED static void count_values(double* restrict counts, const double* restrict values,
                                        size_t count) {
  for (size_t i = 0; i < count; i++) {
    counts[i] += values[i] == values[i] ? 1 : 0;
  }
}

dmd_misfits dmd_find_misfits(dmd_scope* scope, const dmd_expectation* expectation, dmd_matrix rows,
                             const double* reference) {
  const dmd_matrix filling = expectation->filling;
  double* valid = DMD_NEW(scope, double, rows.rows);
  for (size_t j = expectation->first_snapshot; j < rows.columns; j++) {
    count_values(valid, &DMD_AT(rows, 0, j), rows.rows);
  }
  dmd_matrix filled = rows;
  if (cblas_dasum((int)rows.rows, valid, 1) < (double)(rows.rows * rows.columns)) {
    filled = dmd_copy(scope, rows);
    dmd_fill_gaps(scope, filling, filled, reference);
  }
  const size_t padded = dmd_round_up(rows.columns, LANES);
  // A column for each row.
  const dmd_matrix residuals = dmd_rows(dmd_zeros(scope, padded, rows.rows), 0, rows.columns);
  dmd_assign_transposed(residuals, filled);
  dmd_gemm(-1, filling, 'T', dmd_product(scope, filling, 'N', residuals, 'N'), 'N', 1, residuals);
  row_fit self = {.expectation = expectation,
                  .columns = rows.columns,
                  .excesses = DMD_NEW(scope, double, rows.columns),
                  .free = DMD_NEW(scope, uint32_t, rows.columns + 1),
                  .gains = DMD_NEW(scope, double, padded),
                  .pull = DMD_NEW(scope, double, filling.rows)};
  for (size_t k = 0, first = expectation->first_snapshot; k < PAIRS; k++) {
    self.far_apart[k][0] = first + dmd_sample_place(k + 1, 0, rows.columns - first);
    self.far_apart[k][1] = first + dmd_sample_place(k + 1, 1, rows.columns - first);
  }
  misfit_list list = {0};
  for (size_t i = 0; i < rows.rows; i++) {
    self.valid = (size_t)valid[i];
    // With fewer values than this, a row cannot outvote one of them.
    if (self.valid < 2 || self.valid + expectation->first_snapshot < filling.rows + 4) {
      continue;
    }
    self.residuals = &DMD_AT(residuals, 0, i);
    memcpy(self.gains, expectation->gains, rows.columns * sizeof(double));
    memset(self.excesses, 0, rows.columns * sizeof(double));
    list_row(scope, &self, rows, filled, i, &list);
  }
  dmd_find_clusters(scope, list.found, expectation->components);
  return list.found;
}
