#include "identify/whitening.h"

#include "support/triangular.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum {
  MOST_VALUES = 1 << 16, // that an autoregression is fitted to: far more than its few numbers need
  STEPS_PER_LAG = 4,
  MOST_MIXED = 64,       // channels whose covariance is used
  STEPS_PER_CHANNEL = 8, // at which estimating it costs an eighth of the efficiency that it wins
};

// The share of the variance that is left at least. A filter that could cancel all of a smooth misfit would
// cancel the lines too.
static const double LEAST_VARIANCE = 1e-6;

// OpenBLAS's drotm is not vectorised.
DMD_VECTORIZED static void cross_over(double* restrict ahead, double* restrict behind, size_t count,
                                      double reflection) {
  for (size_t j = 0; j < count; j++) {
    const double was = ahead[j];
    ahead[j] -= reflection * behind[j];
    behind[j] -= reflection * was;
  }
}

// Burg's reflection coefficient. The forward error at step j + order lies beside the backward one at step j.
static double reflect(const dmd_clock* clock, dmd_matrix forward, dmd_matrix backward, size_t order,
                      double largest, double* count) {
  double cross = 0;
  double squares = DBL_MIN;
  double reflection = 0;
  *count = 0;
  for (int updating = 0; updating < 2; updating++) {
    for (size_t c = 0; c < forward.columns; c++) {
      for (size_t k = 0; k < clock->stretch_count; k++) {
        const size_t first = clock->stretch_starts[k];
        const int length = (int)(clock->stretch_starts[k + 1] - first) - (int)order;
        if (length <= 0) {
          continue;
        }
        double* ahead = &DMD_AT(forward, first + order, c);
        double* behind = &DMD_AT(backward, first, c);
        if (updating) {
          cross_over(ahead, behind, (size_t)length, reflection);
        } else {
          cross += cblas_ddot(length, ahead, 1, behind, 1);
          squares += cblas_ddot(length, ahead, 1, ahead, 1) + cblas_ddot(length, behind, 1, behind, 1);
          *count += length;
        }
      }
    }
    reflection = fmax(fmin(2 * cross / squares, largest), -largest);
  }
  return reflection;
}

dmd_autoregression dmd_fit_autoregression(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                                          size_t most_lags, double least_gain) {
  most_lags = dmd_min(most_lags, clock->usual_length / STEPS_PER_LAG);
  const dmd_matrix filter = dmd_identity(scope, most_lags + 1);
  double* variances = DMD_NEW(scope, double, most_lags + 1);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t skip = dmd_min(values.rows * values.columns / MOST_VALUES + 1, values.columns);
  const dmd_matrix sample = dmd_every_column(values, skip);
  const dmd_matrix forward = dmd_copy(scope, sample);
  const dmd_matrix backward = dmd_copy(scope, sample);
  size_t best = 0;
  double gain = 0;
  variances[0] = 1;
  for (size_t order = 1; order <= most_lags && order <= 2 * best + 4; order++) {
    double count = 0;
    const double largest = sqrt(fmax(1 - LEAST_VARIANCE / variances[order - 1], 0));
    const double reflection = reflect(clock, forward, backward, order, largest, &count);
    for (size_t lag = 0; lag <= order; lag++) {
      DMD_AT(filter, lag, order) =
          DMD_AT(filter, lag, order - 1) - reflection * DMD_AT(filter, order - lag, order - 1);
    }
    variances[order] = variances[order - 1] * (1 - reflection * reflection);
    gain -= count * (log1p(-reflection * reflection) + least_gain) + log(count + 1);
    if (gain > 0) {
      best = order;
      gain = 0;
    }
  }
  dmd_scratch_rewind(scope, mark);
  for (size_t order = 0; order < best; order++) {
    dmd_scale(dmd_columns(filter, order, 1), sqrt(variances[best] / variances[order]));
  }
  return best > 0 ? dmd_block(filter, 0, best + 1, 0, best + 1) : (dmd_matrix){0};
}

enum { SIDE_BY_SIDE = 16 };

// From step `order` on. It reads up to SIDE_BY_SIDE values past the end.
DMD_VECTORIZED static void convolve(const double* taps, size_t order, const double* raw, double* out,
                                    size_t count) {
  typedef double quad __attribute__((vector_size(4 * sizeof(double))));
  for (size_t first = order; first < count; first += SIDE_BY_SIDE) {
    quad sums[SIDE_BY_SIDE / 4] = {{0}};
    for (size_t lag = 0; lag <= order; lag++) {
      for (size_t k = 0; k < SIDE_BY_SIDE / 4; k++) {
        quad next;
        memcpy(&next, raw + first + 4 * k - lag, sizeof next);
        sums[k] += taps[lag] * next;
      }
    }
    for (size_t k = 0; k < dmd_min(SIDE_BY_SIDE, count - first); k++) {
      out[first + k] = sums[k / 4][k % 4];
    }
  }
}

// A step after a longer lapse is predicted worse. This is by how much if the colour had its first lag alone,
// with a product of 1 over the steps. NULL if they are even.
static const double* weights_of_steps(dmd_scope* scope, const dmd_clock* clock, dmd_autoregression filter) {
  const double kept = -DMD_AT(filter, 1, 1) / DMD_AT(filter, 0, 1);
  if (clock->is_even || kept <= 0) {
    return NULL;
  }
  double* weights = DMD_NEW(scope, double, clock->steps);
  double logarithms = 0;
  for (size_t k = 0; k < clock->stretch_count; k++) {
    weights[clock->stretch_starts[k]] = 1;
    for (size_t j = clock->stretch_starts[k] + 1; j < clock->stretch_starts[k + 1]; j++) {
      const double lost = 2 * kept * (kept - pow(kept, clock->lapses[j] / clock->mean_lapse));
      weights[j] = 1 / sqrt(fmax(1 + lost / (1 - kept * kept), 0.25));
      logarithms += log(weights[j]);
    }
  }
  dmd_scale(dmd_matrix_view(weights, clock->steps, 1), exp(-logarithms / (double)clock->steps));
  return weights;
}

void dmd_whiten_in_time(dmd_scope* scope, const dmd_clock* clock, dmd_autoregression filter,
                        dmd_matrix values) {
  if (filter.columns == 0) {
    return;
  }
  const size_t order = filter.columns - 1;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const double* weights = weights_of_steps(scope, clock, filter);
  const dmd_matrix raw = dmd_rows(dmd_zeros(scope, values.rows + SIDE_BY_SIDE, 1), 0, values.rows);
  for (size_t c = 0; c < values.columns; c++) {
    dmd_assign(raw, dmd_columns(values, c, 1));
    convolve(&DMD_AT(filter, 0, order), order, raw.data, &DMD_AT(values, 0, c), values.rows);
    for (size_t k = 0; k < clock->stretch_count; k++) {
      const size_t first = clock->stretch_starts[k];
      for (size_t known = 0; known < dmd_min(order, clock->stretch_starts[k + 1] - first); known++) {
        DMD_AT(values, first + known, c) =
            cblas_ddot((int)known + 1, &DMD_AT(filter, 0, known), 1, raw.data + first, -1);
      }
    }
    for (size_t j = 0; j < values.rows && weights != NULL; j++) {
      DMD_AT(values, j, c) *= weights[j];
    }
  }
  dmd_scratch_rewind(scope, mark);
}

dmd_matrix dmd_white_copy(dmd_scope* scope, const dmd_clock* clock, dmd_autoregression filter,
                          dmd_matrix values) {
  const dmd_matrix white = dmd_copy(scope, values);
  dmd_whiten_in_time(scope, clock, filter, white);
  return white;
}

dmd_matrix dmd_floored_gram(dmd_scope* scope, dmd_matrix values, double floor) {
  const dmd_matrix gram = dmd_gram(scope, values, 'T');
  for (size_t c = 0; c < gram.rows; c++) {
    DMD_AT(gram, c, c) += floor * floor + (double)values.rows * DBL_EPSILON * DMD_AT(gram, c, c);
  }
  return gram;
}

dmd_channel_weights dmd_weigh_channels(dmd_scope* scope, dmd_matrix background, double freedom, double floor,
                                       size_t most_mixed) {
  freedom = fmax(freedom, 1);
  const size_t most = dmd_min(dmd_min(most_mixed, MOST_MIXED), (size_t)freedom / 2);
  const dmd_matrix root = dmd_root(scope, dmd_floored_gram(scope, dmd_columns(background, 0, most), floor));
  // As many are mixed as earn Akaike's price, in the form of Hurvich and Tsai (1989).
  size_t mixed = 0;
  dmd_channel_weights weights = {.scales = DMD_NEW(scope, double, background.columns)};
  double gain = 0;
  double price = 0;
  for (size_t c = 1; c < most; c++) {
    gain += 2 * log(dmd_norm(dmd_block(root, 0, c + 1, c, 1)) / DMD_AT(root, c, c));
    price += 2 * (double)c / (freedom - (double)c - 1);
    if (gain > price) {
      mixed = c + 1;
      weights.log_volume += price;
      gain = price = 0;
    }
  }
  weights.mixing = dmd_identity(scope, mixed);
  dmd_solve_upper(dmd_square(root, 0, mixed), 'N', weights.mixing);
  dmd_scale(weights.mixing, sqrt(freedom));
  const double pooled = dmd_norm(background) / sqrt((double)background.columns);
  for (size_t c = 0; c < background.columns; c++) {
    const double norm = freedom >= STEPS_PER_CHANNEL ? dmd_norm(dmd_columns(background, c, 1)) : pooled;
    weights.scales[c] = c < mixed ? DMD_AT(weights.mixing, c, c) : sqrt(freedom) / hypot(norm, floor);
    weights.log_volume -= 2 * log(weights.scales[c]);
  }
  return weights;
}

dmd_matrix dmd_weighted(dmd_scope* scope, const dmd_channel_weights* weights, dmd_matrix values) {
  const dmd_matrix result = dmd_copy(scope, values);
  const dmd_matrix mixing = weights->mixing;
  if (mixing.rows > 0) {
    cblas_dtrmm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)result.rows,
                (int)mixing.rows, 1, mixing.data, (int)mixing.stride, result.data, (int)result.stride);
  }
  for (size_t c = mixing.rows; c < values.columns; c++) {
    dmd_scale(dmd_columns(result, c, 1), weights->scales[c]);
  }
  return result;
}
