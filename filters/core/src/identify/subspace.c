#include "identify/subspace.h"

#include "identify/groups.h"
#include "identify/periodogram.h"
#include "identify/significance.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <cblas.h>
#include <float.h>

enum {
  MOST_LAGS = 24,
  MOST_FEATURES = 192,
  STEPS_PER_FEATURE = 4,
  STEPS_PER_MEMORY = 16 // of the slowest average
};

// Single steps, and after them averages that forget ever more slowly. They reach the slowest time scale at a
// cost that hardly grows with the sampling rate.
typedef struct filter_bank {
  size_t lags, averages;
  double ratio; // of an average's memory to that of the one before, which for the first is a step
} filter_bank;

// One column for each filter and channel. The past ends at a row's own step, and the future starts after it.
static dmd_matrix features_of(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, filter_bank bank,
                              bool future) {
  const dmd_matrix features = dmd_zeros(scope, values.rows, (bank.lags + bank.averages) * values.columns);
  for (size_t column = 0; column < features.columns; column++) {
    const size_t filter = column / values.columns;
    const size_t lag = (filter < bank.lags ? filter : 0) + future;
    const double share = filter < bank.lags ? 1 : pow(bank.ratio, -(double)(filter - bank.lags + 1));
    for (size_t run = 0; run < clock->run_count; run++) {
      const size_t length = dmd_run_length(clock, run);
      const double* from = &DMD_AT(values, clock->run_starts[run], column % values.columns);
      double* to = &DMD_AT(features, clock->run_starts[run], column);
      double average = 0;
      for (size_t k = lag; k < length; k++) {
        average += share * (from[future ? length - 1 - k + lag : k - lag] - average);
        to[future ? length - 1 - k : k] = average;
      }
    }
  }
  return features;
}

// The upper factor of the Gram matrix, with rounding error's worth on its diagonal.
static dmd_matrix root_of(dmd_scope* scope, dmd_matrix gram) {
  for (size_t i = 0; i < gram.rows; i++) {
    DMD_AT(gram, i, i) *= 1 + 64 * DBL_EPSILON;
  }
  return dmd_root(scope, gram);
}

static dmd_matrix noisy_gram(dmd_scope* scope, dmd_matrix features, double noise) {
  const dmd_matrix gram = dmd_tall_gram(scope, features);
  for (size_t i = 0; i < gram.rows; i++) {
    DMD_AT(gram, i, i) *= 1 + noise;
  }
  return gram;
}

// The rows and columns of a bank's features and of the next step, out of the widest bank's.
static dmd_matrix narrowed(dmd_scope* scope, dmd_matrix gram, size_t kept, size_t skipped) {
  const dmd_matrix part = dmd_zeros(scope, gram.rows - skipped, gram.rows - skipped);
  for (size_t j = 0; j < part.columns; j++) {
    for (size_t i = 0; i < part.rows; i++) {
      DMD_AT(part, i, j) = DMD_AT(gram, i < kept ? i : i + skipped, j < kept ? j : j + skipped);
    }
  }
  return part;
}

// The part of the widest bank that predicts the next step best, by Akaike's criterion with the correction of
// Hurvich and Tsai (1993). It has at least `least_lags`.
static filter_bank choose_bank(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                               filter_bank widest, size_t least_lags, double least_noise) {
  const size_t channels = values.columns;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const bool* usable = dmd_unbroken_steps(scope, clock, widest.lags - 1, 1);
  const dmd_matrix past = dmd_usable_rows(scope, features_of(scope, clock, values, widest, false), usable, 0);
  const dmd_matrix next = dmd_usable_rows(scope, values, usable, 1);
  const dmd_matrix gram = dmd_zeros(scope, past.columns + channels, past.columns + channels);
  dmd_assign(dmd_block(gram, 0, past.columns, 0, past.columns), noisy_gram(scope, past, least_noise));
  dmd_gemm(1, past, 'T', next, 'N', 0, dmd_block(gram, 0, past.columns, past.columns, channels));
  dmd_assign(dmd_block(gram, past.columns, channels, past.columns, channels),
             noisy_gram(scope, next, least_noise));
  const double count = (double)past.rows / dmd_unsteadiness(values);
  filter_bank best = {least_lags, 0, widest.ratio};
  double least = INFINITY;
  for (size_t lags = least_lags; lags <= widest.lags; lags += 1 + lags / 4) {
    const dmd_matrix root =
        root_of(scope, narrowed(scope, gram, lags * channels, (widest.lags - lags) * channels));
    for (size_t averages = 0; averages <= widest.averages; averages++) {
      const size_t used = (lags + averages) * channels;
      const dmd_matrix errors = dmd_block(root, used, root.rows - used, root.columns - channels, channels);
      const double spare = count - (double)(used + channels + 1);
      const double price = (double)(channels * (2 * used + channels + 1));
      const double criterion =
          dmd_log_determinant(root_of(scope, dmd_gram(scope, errors, 'T'))) + price / spare;
      if (spare > 0 && criterion < least) {
        least = criterion;
        best = (filter_bank){lags, averages, widest.ratio};
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
  return best;
}

static filter_bank bank_for(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, size_t least_lags,
                            double least_noise) {
  const size_t filters =
      dmd_min(dmd_max(MOST_FEATURES / values.columns, 2), clock->steps / STEPS_PER_FEATURE / values.columns);
  const double slowest = (double)clock->usual_length / STEPS_PER_MEMORY;
  filter_bank widest = {.averages = dmd_min((size_t)fmax(log2(slowest), 0), filters * 2 / 5)};
  widest.ratio = pow(slowest, 1 / (double)(widest.averages + (widest.averages < 3)));
  widest.lags = dmd_min(dmd_min(filters - widest.averages, MOST_LAGS), clock->usual_length / 3);
  return widest.lags > least_lags ? choose_bank(scope, clock, values, widest, least_lags, least_noise)
                                  : (filter_bank){least_lags, 0, 1};
}

// The past and the future of the usable steps, and their canonical correlations, each over what it leaves.
typedef struct analysis {
  const dmd_clock* clock;
  dmd_matrix past, future;
  dmd_matrix past_root;     // of the past's Gram matrix
  dmd_matrix error_weights; // whiten what the past leaves of the future
  dmd_svd svd;
  double unsteadiness;
} analysis;

// Of a correlation with so many times the usual variance, against the edge of what noise gives in the rows
// and columns left.
static double surprise_of(const analysis* self, size_t index, double inflation) {
  const double taken = self->clock->taken;
  const double futures = (double)(self->svd.u.rows - index);
  const double pasts = (double)(self->svd.vt.columns - index);
  const dmd_squares explained = {pow(fmax(self->svd.values[index] - taken, 0), 2) / inflation,
                                 dmd_noise_edge(futures, pasts)};
  const dmd_squares rest = {1, (double)self->past.rows / self->unsteadiness * (1 - taken) -
                                   (double)self->past.columns - futures + 1};
  return dmd_surprise(explained, rest);
}

// Futures overlap, and noise may come in bursts. So the products of one pair of variates vary more than
// independent ones would, which sums over batches show.
static double inflation_of(dmd_scope* scope, const analysis* self, size_t index, size_t batch) {
  const dmd_matrix combination = dmd_transpose(scope, dmd_rows(self->svd.vt, index, 1));
  dmd_solve_upper(self->past_root, 'N', combination);
  const dmd_matrix cause = dmd_product(scope, self->past, 'N', combination, 'N');
  const dmd_matrix error =
      dmd_product(scope, self->future, 'N',
                  dmd_product(scope, self->error_weights, 'N', dmd_columns(self->svd.u, index, 1), 'N'), 'N');
  dmd_add(error, -self->svd.values[index], cause);
  double squares = 0;
  for (size_t first = 0; first < cause.rows; first += batch) {
    const size_t count = dmd_min(batch, cause.rows - first);
    squares += pow(cblas_ddot((int)count, cause.data + first, 1, error.data + first, 1), 2);
  }
  // So many batches give that variance to a third, and fewer count for less.
  const double trust = 1 / (1 + 16 * (double)batch / (double)cause.rows);
  return 1 + trust * fmax(squares * (double)cause.rows - 1, 0);
}

static size_t count_correlations(dmd_scope* scope, const analysis* self, size_t lags) {
  size_t order = 0;
  while (order < self->svd.count && surprise_of(self, order, 1) > dmd_least_surprise(1)) {
    order++;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  while (order > 0 && surprise_of(self, order - 1, inflation_of(scope, self, order - 1, 2 * lags - 1)) <
                          dmd_least_surprise(1)) {
    dmd_scratch_rewind(scope, mark);
    order--;
  }
  return order;
}

static dmd_matrix error_weights_of(dmd_scope* scope, dmd_matrix errors, filter_bank bank) {
  const size_t channels = errors.rows / (bank.lags + bank.averages);
  const dmd_matrix weights = dmd_identity(scope, errors.rows);
  dmd_solve_upper(root_of(scope, errors), 'N', weights);
  // An average has one independent value in twice its memory, and so correlates more with the past by chance.
  for (size_t k = 0; k < bank.averages; k++) {
    const double apart = 2 * pow(bank.ratio, (double)k + 1);
    dmd_scale(dmd_columns(weights, (bank.lags + k) * channels, channels), 1 / sqrt(apart));
  }
  return weights;
}

dmd_subspace dmd_find_states(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, size_t order,
                             size_t lags, double least_noise) {
  const size_t channels = values.columns;
  const filter_bank bank =
      lags > 0 ? (filter_bank){lags, 0, 1}
               : bank_for(scope, clock, values, dmd_max((order + channels - 1) / channels, 1), least_noise);
  dmd_subspace found = {.usable = dmd_unbroken_steps(scope, clock, bank.lags - 1, 1),
                        .lags = bank.lags,
                        .least_noise = least_noise};
  const dmd_matrix features = features_of(scope, clock, values, bank, false);
  const bool* usable = dmd_unbroken_steps(scope, clock, bank.lags - 1, bank.lags);
  const dmd_matrix combinations = dmd_zeros(scope, features.columns, features.columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix past = dmd_usable_rows(scope, features, usable, 0);
  const dmd_matrix future = dmd_usable_rows(scope, features_of(scope, clock, values, bank, true), usable, 0);
  found.features = features.columns;
  if (past.rows == 0) {
    return found;
  }
  const dmd_matrix past_root = root_of(scope, noisy_gram(scope, past, least_noise));
  const dmd_matrix predicted = dmd_product(scope, past, 'T', future, 'N');
  dmd_solve_upper(past_root, 'T', predicted);
  const dmd_matrix errors = noisy_gram(scope, future, least_noise);
  dmd_gemm(-1, predicted, 'T', predicted, 'N', 1, errors);
  analysis self = {clock,
                   past,
                   future,
                   past_root,
                   .error_weights = error_weights_of(scope, errors, bank),
                   .unsteadiness = dmd_unsteadiness(values)};
  self.svd = dmd_singular_decomposition(scope, dmd_product(scope, self.error_weights, 'T', predicted, 'T'));
  const bool is_chosen = order == 0;
  order = is_chosen ? count_correlations(scope, &self, bank.lags)
                    : dmd_min(dmd_min(order, self.svd.count), past.rows);
  // Where most of many channels are states, the others are too weak to show it, and leaving them out bends
  // the rest.
  if (is_chosen && found.features == channels && order > DMD_FEW_CAUSES && 2 * order > channels) {
    order = self.svd.count;
  }
  found.is_full = order == self.svd.count || surprise_of(&self, order, 1) < 1;
  dmd_assign(combinations, dmd_transpose(scope, self.svd.vt));
  dmd_solve_upper(past_root, 'N', combinations);
  dmd_scratch_rewind(scope, mark);
  found.states = dmd_product(scope, features, 'N', dmd_columns(combinations, 0, order), 'N');
  return found;
}
