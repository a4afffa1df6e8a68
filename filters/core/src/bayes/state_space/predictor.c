// Which channels carry dynamics, and how far back their past matters.
#include "bayes/state_space/start.h"

#include "bayes/state_space/stacks.h"
#include "model/expansion.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <math.h>

enum { MOST_CHANNELS = 128, MOST_AUTOMATIC_CHANNELS = 64, MOST_STACKED = 192 };

// What a predictor must gain in twice the log-likelihood. Chance gains 1 a parameter, give or take the root
// of twice their number.
static double cost_of(double parameters) {
  return 1.5 * parameters + 3 * sqrt(parameters) + 10;
}

dmd_channels dmd_principal_channels(dmd_scope* scope, dmd_matrix coordinates, double tolerance) {
  const size_t m = coordinates.columns;
  const dmd_matrix leading = dmd_rows(coordinates, 0, dmd_min(coordinates.rows, MOST_CHANNELS));
  const dmd_matrix centered = dmd_less_mean(scope, leading, dmd_time_mean(scope, leading));
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, dmd_gram(scope, centered, 'N'));
  const size_t count = dmd_count_above(eigen.values, centered.rows, tolerance * tolerance);
  const dmd_matrix map = dmd_transpose(scope, dmd_columns(eigen.vectors, 0, count));
  for (size_t i = 0; i < count; i++) {
    eigen.values[i] = sqrt(eigen.values[i] / (double)m);
    dmd_scale(dmd_rows(map, i, 1), 1 / eigen.values[i]);
  }
  const dmd_channels channels = {dmd_product(scope, map, 'N', centered, 'N'), map, eigen.values};
  dmd_arena_free(&scope->scratch, centered.data);
  return channels;
}

static double log_determinant(dmd_scope* scope, dmd_matrix covariance) {
  const dmd_matrix factor = dmd_copy(scope, covariance);
  dmd_cholesky_damped(scope, factor);
  double sum = 0;
  for (size_t i = 0; i < factor.rows; i++) {
    sum += 2 * log(DMD_AT(factor, i, i));
  }
  return sum;
}

// The mean of minus the logarithm of Wilks's lambda, for white noise.
static double chance_gain(size_t channels, size_t regressors, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < channels; i++) {
    sum += log((double)(count - i - 2) / (double)(count - i - 2 - regressors));
  }
  return sum;
}

// Tries every number of channels at these lags, and keeps what beats the score.
static void try_lags(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                     size_t lags, dmd_predictor* best, double* best_score) {
  const size_t most = dmd_min(dmd_most_channels(scope, channels, timeline, lags),
                              dmd_min(MOST_AUTOMATIC_CHANNELS, dmd_max(MOST_STACKED / lags, 1)));
  if (most == 0) {
    return;
  }
  const dmd_stacks stacks = dmd_list_stacks(scope, timeline, lags + 1);
  const dmd_matrix covariance = dmd_stack_covariance(scope, dmd_rows(channels->values, 0, most), &stacks);
  // With the past in the order of the channels, one factorisation serves every number of them.
  const size_t size = most * lags;
  const dmd_matrix past = dmd_zeros(scope, size, size);
  const dmd_matrix explained = dmd_zeros(scope, size, most);
  for (size_t i = 0; i < size; i++) {
    const size_t row = i % lags * most + i / lags;
    for (size_t j = i; j < size; j++) {
      DMD_AT(past, i, j) = DMD_AT(covariance, row, j % lags * most + j / lags);
    }
    dmd_assign(dmd_rows(explained, i, 1), dmd_block(covariance, row, 1, size, most));
  }
  dmd_cholesky_damped(scope, past);
  dmd_solve_upper(past, 'T', explained);
  const dmd_matrix present = dmd_block(covariance, size, most, size, most);
  const dmd_matrix errors = dmd_copy(scope, present);
  for (size_t p = 1; p <= most; p++) {
    const dmd_matrix added = dmd_rows(explained, (p - 1) * lags, lags);
    dmd_gemm(-1, added, 'T', added, 'N', 1, errors);
    const double gain = log_determinant(scope, dmd_block(present, 0, p, 0, p)) -
                        log_determinant(scope, dmd_block(errors, 0, p, 0, p));
    const double parameters = (double)(p * p * lags);
    const double score = parameters * gain / chance_gain(p, p * lags, stacks.count) - cost_of(parameters);
    if (score > *best_score) {
      double squares = 0;
      for (size_t i = 0; i < channels->values.rows; i++) {
        squares += pow(channels->deviations[i], 2) * (i < p ? fabs(DMD_AT(errors, i, i)) : 1);
      }
      *best = (dmd_predictor){p, lags, sqrt(squares * (double)channels->values.columns)};
      *best_score = score;
    }
  }
}

size_t dmd_most_channels(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                         size_t lags) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t count = dmd_list_stacks(scope, timeline, 2 * lags).count;
  dmd_scratch_rewind(scope, mark);
  // The past and the future together must leave a good share of the stacks free.
  return count < 8 ? 0 : dmd_min(channels->values.rows, (count - 3) * 2 / (5 * lags));
}

dmd_predictor dmd_choose_predictor(dmd_scope* scope, const dmd_channels* channels,
                                   const dmd_timeline* timeline, size_t lags) {
  static const size_t candidates[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};
  dmd_predictor best = {0, dmd_max(lags, 1), INFINITY};
  double best_score = 0;
  for (size_t i = 0; i < (lags > 0 ? 1 : sizeof candidates / sizeof *candidates); i++) {
    if (lags == 0 && best.channels > 0 && candidates[i] > 3 * best.lags + 1) {
      break;
    }
    dmd_progress(scope, 0);
    const dmd_mark mark = dmd_scratch_mark(scope);
    try_lags(scope, channels, timeline, lags > 0 ? lags : candidates[i], &best, &best_score);
    dmd_scratch_rewind(scope, mark);
  }
  return best;
}
