#include "linear/noise.h"

#include "basis/noise.h"
#include "linear/pairs.h"
#include "support/decompose.h"
#include "support/sorting.h"

#include <float.h>
#include <math.h>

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
  const double dropped = sqrt(series->dropped_energy / (double)dmd_max(series->dropped_count, 1));
  // The last rows of a compressed series may be weaker than what was dropped.
  return rows < series->coordinates.rows ? fmax(series->singular_values[rows], dropped) : dropped;
}

double dmd_size_after(const dmd_series* series, size_t rows) {
  double norm = sqrt(series->dropped_energy);
  for (size_t i = rows; i < series->coordinates.rows; i++) {
    norm = hypot(norm, series->singular_values[i]);
  }
  return norm / sqrt((double)series->coordinates.columns);
}

// The rank that noise alone would have.
static size_t full_rank(const dmd_series* series) {
  return dmd_min(series->value_count, series->coordinates.columns - series->mean_subtracted);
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

// The rows that stand out (Gavish and Donoho 2014) once red noise, y = persistence x + white, is made white.
static size_t count_outliers(dmd_scope* scope, const dmd_series* series, const lag_sums* sums, size_t rows,
                             double persistence) {
  double* levels = DMD_NEW(scope, double, rows);
  const double square = persistence * persistence;
  for (size_t i = 0; i < rows; i++) {
    // A step without a predecessor counts with the weight of Prais and Winsten.
    const double gain =
        sums[i].yy - 2 * persistence * sums[i].xy + square * sums[i].xx + (1 - square) * (1 - sums[i].yy);
    levels[i] = series->singular_values[i] * sqrt(gain);
  }
  // The directions that the basis dropped are the weakest.
  const double fraction = 1 - (double)dmd_max(full_rank(series), rows) / (double)(2 * rows);
  const double median =
      fraction > 0 ? dmd_quantile(scope, levels, rows, fraction) : dmd_level_after(series, rows);
  const double ceiling = median * dmd_white_noise_factor(series->value_count, series->coordinates.columns);
  while (rows > 0 && levels[rows - 1] <= ceiling) {
    rows--;
  }
  return rows;
}

// The persistence of the rows that do not stand out; 0 unless it is marked. It stays short of 1, since a
// travelling front has the inner products of a random walk.
static double background_persistence(dmd_scope* scope, const dmd_series* series, const lag_sums* sums,
                                     size_t rows) {
  enum { PASSES = 6 };
  const double least = 0.2;
  const double most = 0.95;
  double persistence = 2 * rows > full_rank(series) ? most : 0;
  for (int pass = 0; pass < PASSES && persistence > 0; pass++) {
    const size_t first = count_outliers(scope, series, sums, rows, persistence);
    double xx = 0;
    double xy = 0;
    for (size_t i = first; i < rows; i++) {
      const double energy = pow(series->singular_values[i] / series->singular_values[first], 2);
      xx += energy * sums[i].xx;
      xy += energy * sums[i].xy;
    }
    persistence = rows - first >= LEAST_BACKGROUND && xy > least * xx ? fmin(xy / xx, most) : 0;
  }
  return persistence;
}

static size_t count_before_gap(const dmd_series* series, size_t rows, double tolerance) {
  if (!series->compressed && 2 * rows <= full_rank(series) && dmd_level_after(series, rows) <= tolerance) {
    return rows;
  }
  const size_t longer_side = dmd_max(series->value_count, series->coordinates.columns);
  for (size_t count = dmd_min(rows, full_rank(series) - 1); count > 0; count--) {
    // The last singular values of a square matrix of noise fall steeply.
    const double gap = count + 3 >= longer_side ? 1e4 : 10;
    if (series->singular_values[count - 1] > gap * dmd_level_after(series, count)) {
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
  // Sorting the rows of red noise by variance spreads their own persistences.
  for (size_t i = 0; i < rows && persistence > 0; i++) {
    DMD_AT(correlations, i, i) /= 3;
  }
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
  // If every step brings a new direction, the last one cannot be predicted.
  const size_t steps = series->coordinates.columns - series->mean_subtracted;
  const size_t few = dmd_min(dmd_min(rows, FEW_DIRECTIONS), steps - 1);
  if (rows <= FEW_DIRECTIONS) {
    return few;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const lag_sums* sums = sum_lags(scope, series, rows);
  const double persistence = background_persistence(scope, series, sums, rows);
  size_t count = dmd_max(count_before_gap(series, rows, tolerance),
                         count_outliers(scope, series, sums, rows, persistence));
  if (count < rows && 2 * rows <= series->timeline.pair_count && !series->compressed) {
    count = dmd_max(count, count_predictable(scope, series, rows, persistence));
  }
  dmd_scratch_rewind(scope, mark);
  // The leading rows of red noise are smooth, and would pass for oscillations, as would compressed noise.
  return persistence > 0 || series->compressed ? count : dmd_max(count, few);
}

size_t dmd_steady_rows(dmd_scope* scope, const dmd_series* series) {
  return series->compressed ? dmd_max(dmd_signal_directions(scope, series, dmd_negligible_level(series)), 1)
                            : series->coordinates.rows;
}
