#include "pairs/one_step.h"

#include "identify/directions.h"
#include "pairs/low_rank.h"
#include "pairs/pairs.h"
#include "pairs/windows.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>

enum { THIN_SVD_ROWS = 300, LARGEST_STATE = 4096, LARGEST_TRIED_STATE = 256 };

// A method keeps to single snapshots, as it was published, while they give the eigenvalues to within this.
static const double PLAIN_DISTANCE = 0.01;

// A map of rank k. For its eigenvector w, the mode is Y images w, and the same state in terms of X is
// X sources w.
typedef struct reduced_map {
  dmd_matrix matrix; // k x k
  dmd_matrix images, sources;
  double noise_variance;
} reduced_map;

// How many leading rows of the coordinates are stacked into a state.
static size_t state_rows(const dmd_series* series, dmd_order order) {
  // Room above the rank lets the truncation choose.
  const size_t for_rank = (2 * order.rank + order.delays - 1) / order.delays;
  const size_t wanted = dmd_max(dmd_max(order.directions, for_rank), order.delays == 1 ? THIN_SVD_ROWS : 1);
  return dmd_min(dmd_min(wanted, LARGEST_STATE / order.delays), series->coordinates.rows);
}

static size_t cut_rank(dmd_svd svd, size_t rank, double tolerance) {
  return dmd_min(rank, dmd_count_above(svd.values, svd.count, tolerance));
}

// Tu et al. (2014): U^T Y V S^-1, for X = U S V^T.
static reduced_map exact(dmd_scope* scope, dmd_matrix x, dmd_matrix y, size_t rank, double tolerance) {
  const dmd_svd svd = dmd_singular_decomposition(scope, x);
  rank = cut_rank(svd, rank, tolerance);
  const dmd_matrix inverse = dmd_transpose(scope, dmd_rows(svd.vt, 0, rank));
  for (size_t j = 0; j < rank; j++) {
    dmd_scale(dmd_columns(inverse, j, 1), 1 / svd.values[j]);
  }
  const dmd_matrix image = dmd_product(scope, y, 'N', inverse, 'N');
  return (reduced_map){dmd_product(scope, dmd_columns(svd.u, 0, rank), 'T', image, 'N'), inverse, inverse, 0};
}

// Hemati et al. (2017): Exact, on the pairs projected on the leading right singular vectors of [X; Y].
static reduced_map total_least_squares(dmd_scope* scope, const dmd_series* series, const dmd_windows* pairs,
                                       dmd_order order, double tolerance) {
  const size_t size = pairs->x.rows;
  const dmd_matrix both = dmd_zeros(scope, 2 * size, pairs->x.columns);
  dmd_assign(dmd_rows(both, 0, size), pairs->x);
  dmd_assign(dmd_rows(both, size, size), pairs->y);
  const dmd_svd svd = dmd_singular_decomposition(scope, both);
  const size_t rank = cut_rank(svd, dmd_min(order.rank, size), tolerance);
  const dmd_matrix kept = dmd_rows(svd.vt, 0, rank);
  reduced_map map = exact(scope, dmd_product(scope, pairs->x, 'N', kept, 'T'),
                          dmd_product(scope, pairs->y, 'N', kept, 'T'), rank, tolerance);
  map.images = map.sources = dmd_product(scope, kept, 'T', map.images, 'N');

  // Takeishi et al. (2017), proposition 1: the mean of the other eigenvalues of the pairs' covariance.
  double variance = 2 * (double)order.delays * pow(dmd_size_after(series, size / order.delays), 2);
  for (size_t i = rank; i < svd.count; i++) {
    variance += pow(svd.values[i], 2) / (double)pairs->pair_count;
  }
  // The weights add up to 1, so a value's variance is n times a direction's.
  const double values = (double)series->value_count;
  map.noise_variance = variance * values / (2 * (double)order.delays * values - (double)rank);
  return map;
}

static reduced_map optimal_low_rank(dmd_scope* scope, const dmd_windows* pairs, size_t rank, double noise,
                                    double tolerance) {
  const dmd_weight_map map = dmd_fit_weight_map(scope, pairs->x, pairs->y, 0);
  // Inverting a direction of noise would amplify it.
  const size_t inverted =
      cut_rank(map.before, dmd_max(rank, cut_rank(map.before, SIZE_MAX, noise)), tolerance);
  dmd_matrix rotation = dmd_optimal_rotation(scope, &map, inverted, 0);
  rotation.columns = dmd_min(rotation.columns, rank);
  const dmd_matrix advanced = dmd_advance_weights(scope, &map, rotation);
  const dmd_matrix vt = dmd_rows(map.before.vt, 0, inverted);
  return (reduced_map){dmd_product(scope, rotation, 'T', advanced, 'N'),
                       dmd_product(scope, vt, 'T', rotation, 'N'), dmd_product(scope, vt, 'T', advanced, 'N'),
                       0};
}

// [leading; rest] weights vectors
static dmd_cmatrix combine(dmd_scope* scope, dmd_matrix leading, dmd_matrix rest, dmd_matrix weights,
                           dmd_cmatrix vectors) {
  const dmd_matrix both = dmd_zeros(scope, leading.rows + rest.rows, weights.columns);
  dmd_gemm(1, leading, 'N', weights, 'N', 1, dmd_rows(both, 0, leading.rows));
  dmd_gemm(1, rest, 'N', weights, 'N', 1, dmd_rows(both, leading.rows, rest.rows));
  return dmd_cproduct(scope, dmd_complex(scope, both), 'N', vectors, 'N');
}

static bool is_zero(double complex value) {
  return cabs(value) < sqrt(DBL_EPSILON);
}

dmd_fit dmd_fit_of_eigenvalues(dmd_scope* scope, const double complex* values, size_t count, size_t mode_rows,
                               size_t* places) {
  dmd_fit fit = {.eigenvalues = DMD_NEW(scope, double complex, count), .paired = DMD_NEW(scope, bool, count)};
  for (size_t j = 0; j < count; j++) {
    if (cimag(values[j]) >= 0) {
      places[fit.count] = j;
      fit.paired[fit.count] = cimag(values[j]) > 0;
      // Zero needs a finite growth rate, and a frequency that rounding does not decide.
      fit.eigenvalues[fit.count++] = is_zero(values[j]) && cimag(values[j]) == 0 ? DBL_EPSILON : values[j];
    }
  }
  fit.modes = dmd_czeros(scope, mode_rows, fit.count);
  return fit;
}

static dmd_fit modes_of(dmd_scope* scope, const dmd_windows* pairs, size_t rows, const reduced_map* map) {
  const size_t rank = map->matrix.rows;
  const dmd_eigen eigen = dmd_eigen_decomposition(scope, map->matrix);
  const dmd_cmatrix before = combine(scope, pairs->x, pairs->x_rest, map->sources, eigen.vectors);
  const dmd_cmatrix after = combine(scope, pairs->y, pairs->y_rest, map->sources, eigen.vectors);
  const dmd_cmatrix images =
      combine(scope, dmd_rows(pairs->y, 0, rows), pairs->y_rest, map->images, eigen.vectors);
  size_t* places = DMD_NEW(scope, size_t, rank);
  dmd_fit fit = dmd_fit_of_eigenvalues(scope, eigen.values, rank, images.rows, places);
  fit.residuals = DMD_NEW(scope, double, fit.count);
  for (size_t k = 0; k < fit.count; k++) {
    const size_t j = places[k];
    const double complex value = eigen.values[j];
    for (size_t i = 0; i < after.rows; i++) {
      DMD_AT(after, i, j) -= value * DMD_AT(before, i, j);
    }
    fit.residuals[k] =
        dmd_cnorm(dmd_ccolumns(after, j, 1)) / fmax(dmd_cnorm(dmd_ccolumns(before, j, 1)), DBL_MIN);
    const bool vanishes = is_zero(value) || cabs(value) < fmin(0.1, 3 * fit.residuals[k]);
    const dmd_cmatrix mode = dmd_ccolumns(fit.modes, k, 1);
    // The image is only noise if the mode vanishes in one step, and lacks the first snapshot of a window.
    if (vanishes || rows < pairs->x.rows) {
      dmd_cassign(mode, dmd_cblock(before, 0, rows, j, 1));
      dmd_cassign(dmd_crows(mode, rows, pairs->x_rest.rows),
                  dmd_cblock(before, pairs->x.rows, pairs->x_rest.rows, j, 1));
    } else {
      dmd_cassign(mode, dmd_ccolumns(images, j, 1));
    }
  }
  return fit;
}

dmd_fit dmd_one_step_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order) {
  const dmd_fit none = {.modes = dmd_czeros(scope, series->coordinates.rows, 0), .delays = order.delays};
  if (order.rank == 0) {
    return none;
  }
  const size_t rows = state_rows(series, order);
  const dmd_windows pairs = dmd_condense_pairs(scope, series, rows, order.delays);
  const double stacking = sqrt((double)order.delays);
  const double tolerance = series->rounding;
  reduced_map map;
  if (method == DMD_METHOD_TOTAL_LEAST_SQUARES) {
    map = total_least_squares(scope, series, &pairs, order, tolerance);
  } else if (method == DMD_METHOD_OPTIMAL_LOW_RANK) {
    const double noise = fmax(dmd_level_after(series, order.directions), dmd_negligible_level(series));
    map = optimal_low_rank(scope, &pairs, order.rank, noise * stacking, tolerance);
  } else {
    map = exact(scope, pairs.x, pairs.y, order.rank, tolerance);
  }
  dmd_fit fit = map.matrix.rows > 0 ? modes_of(scope, &pairs, rows, &map) : none;
  fit.delays = order.delays;
  fit.directions_used = order.delays == 1 ? map.matrix.rows : rows;
  if (method == DMD_METHOD_TOTAL_LEAST_SQUARES) {
    fit.facts[0] = (dmd_fact){"NoiseVariance", map.noise_variance};
  }
  return fit;
}

// The geometric mean of the distances between the fit's eigenvalues and the expected ones. Each of those, the
// strongest first, takes the nearest that is left.
static double distance_of(dmd_scope* scope, const dmd_fit* fit, dmd_cmatrix expected) {
  const size_t count = dmd_min(expected.rows, fit->count);
  bool* taken = DMD_NEW(scope, bool, fit->count);
  double sum = 0;
  for (size_t k = 0; k < count; k++) {
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < fit->count; i++) {
      const double distance = taken[i] ? INFINITY : cabs(fit->eigenvalues[i] - expected.data[k]);
      nearest = distance < least ? i : nearest;
      least = fmin(least, distance);
    }
    taken[nearest] = true;
    sum += log(fmax(least, sqrt(DBL_EPSILON))) / (double)count;
  }
  return exp(sum);
}

static bool can_try(dmd_scope* scope, const dmd_series* series, dmd_order order) {
  const size_t state = state_rows(series, order) * order.delays;
  return state >= order.rank && state <= LARGEST_TRIED_STATE &&
         dmd_window_starts(scope, &series->timeline, order.delays + 1).count >=
             dmd_max(order.delays, order.rank);
}

// Moves the delays by `factor` while each time takes a fifth off the distance.
static dmd_fit walk(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order,
                    double factor, dmd_fit best) {
  for (;;) {
    order.delays = (size_t)(factor * (double)best.delays);
    if (order.delays == 0 || !can_try(scope, series, order)) {
      return best;
    }
    const dmd_fit other = dmd_one_step_fit(scope, series, method, order);
    if (!(distance_of(scope, &other, order.expected) < 0.8 * distance_of(scope, &best, order.expected))) {
      return best;
    }
    best = other;
  }
}

// More delays average the noise out of a free mode, and make a driven one seem less damped.
dmd_fit dmd_nearest_one_step_fit(dmd_scope* scope, const dmd_series* series, dmd_method method,
                                 dmd_order order) {
  const dmd_fit first = dmd_one_step_fit(scope, series, method, order);
  if (order.expected.rows == 0 ||
      (order.delays == 1 && distance_of(scope, &first, order.expected) < PLAIN_DISTANCE)) {
    return first;
  }
  const dmd_fit longer = walk(scope, series, method, order, 2, first);
  return longer.delays > order.delays ? longer : walk(scope, series, method, order, 0.5, first);
}
