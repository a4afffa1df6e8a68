// Turbulence has dynamics in more channels than any model holds, so where the model ends is a matter of
// chance, and the eigenvalues move with it. Least squares on half to twice the channels shows how far.
#include "bayes/state_space/order_spread.h"

#include "bayes/random.h"
#include "bayes/state_space/stacks.h"
#include "support/decompose.h"
#include "support/threads.h"
#include "support/triangular.h"

#include <math.h>

enum { MOST_ORDERS = 12, MOST_STACKED = 128 };

// A mode is missing from a model whose channels hold less than this share of its energy.
static const double LEAST_SHARE = 0.9;

typedef struct comparison {
  dmd_matrix covariance; // of the stacks of all the channels compared
  size_t lags;
  size_t orders[MOST_ORDERS]; // numbers of channels, other than the start's
  size_t count;
  dmd_cmatrix eigenvalues; // a column for each order
} comparison;

// A chi-squared test of each channel's correlation with its step before.
static bool are_white(dmd_scope* scope, dmd_matrix values, const dmd_timeline* timeline) {
  const dmd_stacks pairs = dmd_list_stacks(scope, timeline, 2);
  const dmd_matrix covariance = dmd_stack_covariance(scope, values, &pairs);
  double squares = 0;
  for (size_t i = 0; i < values.rows; i++) {
    squares += (double)pairs.count * pow(DMD_AT(covariance, i, values.rows + i), 2);
  }
  return squares < 2 * (double)values.rows + 20;
}

// Of the companion matrix of the leading channels' autoregression.
static dmd_eigen decompose(dmd_scope* scope, const comparison* self, size_t order) {
  const size_t all = self->covariance.rows / (self->lags + 1);
  const size_t size = order * self->lags;
  const dmd_matrix covariance = dmd_zeros(scope, size, size + order);
  for (size_t j = 0; j < covariance.columns; j++) {
    for (size_t i = 0; i < size; i++) {
      DMD_AT(covariance, i, j) =
          DMD_AT(self->covariance, i / order * all + i % order, j / order * all + j % order);
    }
  }
  const dmd_matrix past = dmd_copy(scope, dmd_columns(covariance, 0, size));
  const dmd_matrix transposed = dmd_columns(covariance, order, size);
  dmd_cholesky_damped(scope, past);
  dmd_solve_upper(past, 'T', transposed);
  dmd_solve_upper(past, 'N', transposed);
  return dmd_eigen_decomposition(scope, dmd_transpose(scope, transposed));
}

static void find_eigenvalues(dmd_scope* scope, size_t index, void* arguments) {
  const comparison* self = arguments;
  const size_t size = self->orders[index] * self->lags;
  dmd_cassign(dmd_cblock(self->eigenvalues, 0, size, index, 1),
              dmd_cmatrix_view(decompose(scope, self, self->orders[index]).values, size, 1));
}

static size_t nearest(const double complex* values, size_t count, double complex to) {
  size_t best = 0;
  for (size_t i = 1; i < count; i++) {
    best = cabs(values[i] - to) < cabs(values[best] - to) ? i : best;
  }
  return best;
}

static size_t channels_needed(const dmd_channels* channels, const double complex* shape, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; i++) {
    total += dmd_squared_magnitude(channels->deviations[i] * shape[i]);
  }
  size_t needed = 0;
  for (double held = 0; held < LEAST_SHARE * total; needed++) {
    held += dmd_squared_magnitude(channels->deviations[needed] * shape[needed]);
  }
  return needed;
}

// Adds Gaussian noise whose second moments are those of the moves.
static void widen(dmd_cmatrix draws, const double complex* moves, size_t count, bool paired,
                  dmd_random* random) {
  for (size_t row = 0; row < draws.rows; row++) {
    double complex move = 0;
    for (size_t i = 0; i < count; i++) {
      move += dmd_random_normal(random) * moves[i] / sqrt((double)count);
    }
    const double complex draw = draws.data[row] + (paired ? move : creal(move));
    draws.data[row] = CMPLX(creal(draw), fabs(cimag(draw)));
  }
}

void dmd_add_order_spread(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                          const dmd_start* start, uint64_t seed, dmd_fit* fit, size_t count) {
  const size_t p = start->shapes.rows;
  comparison self = {.lags = dmd_max(start->delays, 1)};
  const dmd_stacks stacks = dmd_list_stacks(scope, timeline, self.lags + 1);
  const size_t most = dmd_min(dmd_min(dmd_max(2 * p, p + 4), channels->values.rows),
                              dmd_min(stacks.count * 3 / 4, MOST_STACKED) / self.lags);
  if (!timeline->on_grid || most <= p ||
      are_white(scope, dmd_rows(channels->values, p, most - p), timeline)) {
    return;
  }
  self.covariance = dmd_stack_covariance(scope, dmd_rows(channels->values, 0, most), &stacks);
  for (size_t i = 0; i < MOST_ORDERS; i++) {
    const double least = (double)p / 2;
    const size_t order = (size_t)round(least * pow((double)most / least, (double)i / (MOST_ORDERS - 1)));
    if (order != p && (self.count == 0 || order != self.orders[self.count - 1])) {
      self.orders[self.count++] = order;
    }
  }
  self.eigenvalues = dmd_czeros(scope, most * self.lags, self.count);
  dmd_parallel_for(scope, self.count, find_eigenvalues, &self);

  const dmd_eigen own = decompose(scope, &self, p);
  for (size_t mode = 0; mode < count; mode++) {
    const size_t index = nearest(own.values, p * self.lags, fit->eigenvalues[mode]);
    const size_t needed = channels_needed(channels, &DMD_AT(own.vectors, 0, index), p);
    double complex moves[MOST_ORDERS];
    size_t move_count = 0;
    for (size_t i = 0; i < self.count; i++) {
      const double complex* values = &DMD_AT(self.eigenvalues, 0, i);
      if (self.orders[i] >= needed) {
        moves[move_count++] =
            values[nearest(values, self.orders[i] * self.lags, own.values[index])] - own.values[index];
      }
    }
    dmd_random random = dmd_random_stream(seed, mode, 1);
    widen(dmd_ccolumns(fit->posterior.eigenvalues, mode, 1), moves, move_count, fit->paired[mode], &random);
  }
}
