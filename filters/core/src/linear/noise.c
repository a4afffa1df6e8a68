#include "linear/noise.h"

#include "linear/pairs.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
  FEW_DIRECTIONS = 8,   // so many are tried even if they do not stand out
  LEAST_BACKGROUND = 16 // fewer directions than this say nothing about the colour of the noise
};

double dmd_negligible_level(const dmd_series* series) {
  const dmd_matrix z = series->coordinates;
  const double unit = series->singular_values[0];
  double fluctuation = 0;
  for (size_t i = 0; i < z.rows; i++) {
    double mean = 0;
    for (size_t j = 0; j < z.columns; j++) {
      mean += DMD_AT(z, i, j) / (double)z.columns;
    }
    for (size_t j = 0; j < z.columns; j++) {
      const double deviation = (DMD_AT(z, i, j) - mean) / unit;
      fluctuation += deviation * deviation;
    }
  }
  return fmax(series->rounding, unit * fmax(1e-6 * sqrt(fluctuation), 1e-12));
}

double dmd_level_after(const dmd_series* series, size_t rows) {
  if (rows < series->coordinates.rows) {
    return series->singular_values[rows];
  }
  return sqrt(series->dropped_energy / (double)dmd_max(series->dropped_count, 1));
}

// The rank that noise alone would have.
static size_t full_rank(const dmd_series* series) {
  return dmd_min(series->value_count, series->coordinates.columns - series->mean_subtracted);
}

static int compare_numbers(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

double dmd_quantile(dmd_scope* scope, const double* values, size_t count, double fraction) {
  double* sorted = dmd_arena_copy(scope, &scope->scratch, values, count, sizeof(double));
  qsort(sorted, count, sizeof(double), compare_numbers);
  return sorted[dmd_min((size_t)(fraction * (double)count), count - 1)];
}

// Sums over the pairs (x, y) of one row, which has unit norm.
typedef struct lag_sums {
  double xx, xy, yy;
} lag_sums;

static lag_sums* sum_lags(dmd_scope* scope, const dmd_series* series, size_t rows) {
  lag_sums* sums = DMD_NEW(scope, lag_sums, rows);
  for (size_t j = 0; j + 1 < series->coordinates.columns; j++) {
    for (size_t i = 0; i < rows && series->timeline.follows[j]; i++) {
      const double x = DMD_AT(series->coordinates, i, j) / series->singular_values[i];
      const double y = DMD_AT(series->coordinates, i, j + 1) / series->singular_values[i];
      sums[i] = (lag_sums){sums[i].xx + x * x, sums[i].xy + x * y, sums[i].yy + y * y};
    }
  }
  return sums;
}

// The logarithms of the rows' norms once red noise, y = persistence x + white, is made white.
typedef struct whitened {
  double persistence;
  double* levels;
  double median;
  double spread; // about the median
} whitened;

static whitened whiten(dmd_scope* scope, const dmd_series* series, const lag_sums* sums, size_t rows,
                       double persistence) {
  whitened result = {.persistence = persistence, .levels = DMD_NEW(scope, double, rows)};
  const double square = persistence * persistence;
  for (size_t i = 0; i < rows; i++) {
    // A step without a predecessor counts with the weight of Prais and Winsten.
    const double gain =
        sums[i].yy - 2 * persistence * sums[i].xy + square * sums[i].xx + (1 - square) * (1 - sums[i].yy);
    result.levels[i] = log(series->singular_values[i]) + log(gain) / 2;
  }
  // The directions that the basis dropped are the weakest.
  const double fraction = 1 - (double)dmd_max(full_rank(series), rows) / (double)(2 * rows);
  result.median = fraction > 0 ? dmd_quantile(scope, result.levels, rows, fraction)
                               : log(fmax(dmd_level_after(series, rows), DBL_MIN));
  for (size_t i = 0; i < rows; i++) {
    result.spread += fabs(result.levels[i] - result.median);
  }
  return result;
}

// The background is red if whitening makes the singular values clearly flatter. The persistence stays short
// of 1, since a travelling front has the inner products of a random walk.
static whitened flattest(dmd_scope* scope, const dmd_series* series, const lag_sums* sums, size_t rows) {
  const whitened white = whiten(scope, series, sums, rows, 0);
  whitened best = white;
  for (int i = 4; i < 20 && rows >= LEAST_BACKGROUND && 2 * rows > full_rank(series); i++) {
    const whitened red = whiten(scope, series, sums, rows, 0.05 * i);
    if (red.spread < fmin(best.spread, 0.9 * white.spread)) {
      best = red;
    }
  }
  return best;
}

// Gavish and Donoho (2014), for noise of unknown level.
static size_t count_outliers(const dmd_series* series, whitened background, size_t rows) {
  const size_t steps = series->coordinates.columns;
  const double aspect =
      (double)dmd_min(series->value_count, steps) / (double)dmd_max(series->value_count, steps);
  const double factor = ((0.56 * aspect - 0.95) * aspect + 1.82) * aspect + 1.43;
  while (rows > 0 && background.levels[rows - 1] <= background.median + log(factor)) {
    rows--;
  }
  return rows;
}

static size_t count_before_gap(const dmd_series* series, size_t rows, double tolerance) {
  for (size_t count = dmd_min(rows, full_rank(series) - 1); count > 0; count--) {
    const double next = dmd_level_after(series, count);
    if (series->singular_values[count - 1] > 10 * next ||
        (count == rows && 2 * rows <= full_rank(series) && next <= tolerance)) {
      return count;
    }
  }
  return 0;
}

// With few channels most directions may be signal, and the median is no measure of the noise. There are then
// enough steps to ask of each row whether the step before predicts it, beyond the background's persistence.
static size_t count_predictable(dmd_scope* scope, const dmd_series* series, size_t rows, double persistence) {
  const size_t steps = dmd_min(series->coordinates.columns, dmd_max(4096, 16 * rows));
  const dmd_matrix x = dmd_copy(scope, dmd_block(series->coordinates, 0, rows, 0, steps - 1));
  const dmd_matrix y = dmd_copy(scope, dmd_block(series->coordinates, 0, rows, 1, steps - 1));
  dmd_add(y, -persistence, x);
  double pairs = 0;
  for (size_t j = 0; j < x.columns; j++) {
    pairs += series->timeline.follows[j];
    dmd_scale(dmd_columns(x, j, 1), series->timeline.follows[j]);
    dmd_scale(dmd_columns(y, j, 1), series->timeline.follows[j]);
  }
  for (size_t i = 0; i < rows; i++) {
    dmd_scale(dmd_rows(x, i, 1), 1 / fmax(dmd_norm(dmd_rows(x, i, 1)), DBL_MIN));
    dmd_scale(dmd_rows(y, i, 1), 1 / fmax(dmd_norm(dmd_rows(y, i, 1)), DBL_MIN));
  }
  const dmd_matrix correlations = dmd_product(scope, x, 'N', y, 'T');
  // For white noise the statistic is chi-squared, with a degree of freedom for each row.
  const double threshold = (double)rows + 5 * sqrt(2 * (double)rows) + 5;
  size_t count = rows;
  while (count > 0 && pairs * pow(dmd_norm(dmd_columns(correlations, count - 1, 1)), 2) < threshold) {
    count--;
  }
  return count;
}

size_t dmd_signal_directions(dmd_scope* scope, const dmd_series* series, double tolerance) {
  const size_t rows = dmd_count_above(series->singular_values, series->coordinates.rows, tolerance);
  if (rows <= FEW_DIRECTIONS) {
    return rows;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const lag_sums* sums = sum_lags(scope, series, rows);
  const whitened background = flattest(scope, series, sums, rows);
  size_t count = dmd_max(count_outliers(series, background, rows), count_before_gap(series, rows, tolerance));
  if (count < rows && 2 * rows <= series->timeline.pair_count) {
    count = dmd_max(count, count_predictable(scope, series, rows, background.persistence));
  }
  dmd_scratch_rewind(scope, mark);
  return background.persistence > 0 ? count : dmd_max(count, FEW_DIRECTIONS);
}
