// The reweighted fill of gaps_learn.c, on windows of consecutive steps: the gaps minimise the sum over
// windows h of h^T K h, with K the inverse of the windows' covariance, floored at a falling threshold.
#include "basis/gaps.h"
#include "support/decompose.h"

#include <cblas.h>
#include <math.h>

enum { WINDOW_VALUES = 64, MOST_ROUNDS = 40, MOST_WINDOWS = 8192, MOST_ITERATIONS = 60 };

typedef struct gappy_rows {
  double* values; // step after step
  size_t channels, steps, delays;
  size_t* gaps; // indices into values
  size_t gap_count;
} gappy_rows;

static size_t window_count(const gappy_rows* rows) {
  return rows->steps - rows->delays + 1;
}

static dmd_symmetric_eigen window_spectrum(dmd_scope* scope, const gappy_rows* rows) {
  const size_t count = dmd_min(window_count(rows), MOST_WINDOWS);
  const dmd_matrix windows = dmd_zeros(scope, rows->channels * rows->delays, count);
  for (size_t j = 0; j < count; j++) {
    // The golden ratio spreads a sample without beating against a period of the data.
    const double place = fmod((double)j * 0.6180339887498949, 1) * (double)window_count(rows);
    const size_t step = count == window_count(rows) ? j : (size_t)place;
    cblas_dcopy((int)windows.rows, rows->values + step * rows->channels, 1, &DMD_AT(windows, 0, j), 1);
  }
  return dmd_symmetric_decomposition(scope, dmd_gram(scope, windows, 'N'));
}

// K, and for each channel the sum of K's columns over all the windows that hold a step far from both ends.
typedef struct penalty {
  dmd_matrix k;
  dmd_matrix stencils;
} penalty;

static penalty penalty_of(dmd_scope* scope, const gappy_rows* rows, dmd_symmetric_eigen eigen, double floor) {
  const size_t size = eigen.vectors.rows;
  for (size_t j = 0; j < size; j++) {
    dmd_scale(dmd_columns(eigen.vectors, j, 1), sqrt(floor / fmax(eigen.values[j], floor)));
  }
  const penalty result = {dmd_gram(scope, eigen.vectors, 'N'),
                          dmd_zeros(scope, 2 * size - rows->channels, rows->channels)};
  for (size_t lag = 0; lag < rows->delays; lag++) {
    dmd_add(dmd_rows(result.stencils, (rows->delays - 1 - lag) * rows->channels, size), 1,
            dmd_columns(result.k, lag * rows->channels, rows->channels));
  }
  return result;
}

// Half the gradient of the penalty on `values`, at each gap.
static void gradient(const gappy_rows* rows, const penalty* weights, const double* values, double* result) {
  const size_t reach = rows->delays - 1;
  for (size_t g = 0; g < rows->gap_count; g++) {
    const size_t step = rows->gaps[g] / rows->channels;
    if (step >= reach && step < window_count(rows)) {
      result[g] = cblas_ddot((int)weights->stencils.rows,
                             &DMD_AT(weights->stencils, 0, rows->gaps[g] % rows->channels), 1,
                             values + (step - reach) * rows->channels, 1);
      continue;
    }
    result[g] = 0;
    for (size_t window = step - dmd_min(step, reach); window <= step && window < window_count(rows);
         window++) {
      const size_t first = window * rows->channels;
      result[g] += cblas_ddot((int)weights->k.rows, &DMD_AT(weights->k, 0, rows->gaps[g] - first), 1,
                              values + first, 1);
    }
  }
}

// Conjugate gradients from the present fill. Returns the norm of the change.
static double minimise(dmd_scope* scope, const gappy_rows* rows, const penalty* weights) {
  const int count = (int)rows->gap_count;
  double* slope = DMD_NEW(scope, double, rows->gap_count);
  double* curvature = DMD_NEW(scope, double, rows->gap_count);
  double* change = DMD_NEW(scope, double, rows->gap_count);
  double* direction = DMD_NEW(scope, double, rows->channels * rows->steps);
  gradient(rows, weights, rows->values, slope);
  const double initial = cblas_ddot(count, slope, 1, slope, 1);
  double last = initial;
  double current = initial;
  for (size_t iteration = 0; iteration < MOST_ITERATIONS && current > 1e-6 * initial; iteration++) {
    for (size_t g = 0; g < rows->gap_count; g++) {
      direction[rows->gaps[g]] = current / last * direction[rows->gaps[g]] - slope[g];
    }
    gradient(rows, weights, direction, curvature);
    double stiffness = 0;
    for (size_t g = 0; g < rows->gap_count; g++) {
      stiffness += direction[rows->gaps[g]] * curvature[g];
    }
    if (!(stiffness > 0)) {
      break;
    }
    for (size_t g = 0; g < rows->gap_count; g++) {
      change[g] += current / stiffness * direction[rows->gaps[g]];
    }
    cblas_daxpy(count, current / stiffness, curvature, 1, slope, 1);
    last = current;
    current = cblas_ddot(count, slope, 1, slope, 1);
  }
  for (size_t g = 0; g < rows->gap_count; g++) {
    rows->values[rows->gaps[g]] += change[g];
  }
  return cblas_dnrm2(count, change, 1);
}

// Lists the gaps, and starts each at the last value before it.
static void list_gaps(dmd_scope* scope, gappy_rows* rows) {
  const size_t total = rows->channels * rows->steps;
  rows->gaps = DMD_NEW(scope, size_t, total);
  for (size_t i = 0; i < total; i++) {
    if (isnan(rows->values[i])) {
      rows->gaps[rows->gap_count++] = i;
      rows->values[i] = i >= rows->channels ? rows->values[i - rows->channels] : 0;
    }
  }
}

void dmd_gaps_fill_by_delays(dmd_scope* scope, dmd_matrix rows) {
  const dmd_matrix packed = dmd_copy(scope, rows);
  const size_t window_values = dmd_min(WINDOW_VALUES, rows.columns / 2);
  gappy_rows self = {.values = packed.data,
                     .channels = rows.rows,
                     .steps = rows.columns,
                     .delays = dmd_max(1, dmd_min(rows.columns / 3, window_values / dmd_max(rows.rows, 1)))};
  list_gaps(scope, &self);
  const double size =
      dmd_norm(packed) * sqrt((double)self.gap_count / (double)dmd_max(rows.rows * rows.columns, 1));
  double floor = INFINITY;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t round = 0; round < MOST_ROUNDS && size > 0; round++) {
    dmd_progress(scope, (double)round / MOST_ROUNDS);
    const dmd_symmetric_eigen eigen = window_spectrum(scope, &self);
    if (!(eigen.values[0] > 0)) {
      break;
    }
    const size_t count = dmd_min(eigen.vectors.rows, window_count(&self));
    const double noise = fmax(2 * eigen.values[3 * count / 4], 1e-14 * eigen.values[0]);
    floor = fmax(0.2 * fmin(floor, eigen.values[0]), noise);
    const penalty weights = penalty_of(scope, &self, eigen, floor);
    const double change = minimise(scope, &self, &weights);
    if (floor == noise && change < 0.01 * size * sqrt(noise / eigen.values[0])) {
      break;
    }
    dmd_scratch_rewind(scope, mark);
  }
  dmd_scratch_rewind(scope, mark);
  dmd_assign(rows, packed);
}
