#include "identify/power_law.h"

#include "identify/significance.h"
#include "support/triangular.h"

#include <float.h>

enum {
  MOST_COSINES = 4 * DMD_SLOW_CYCLES, // the slow lines lie in the lower half
  STEPS_PER_COSINE = 4,
  STEEPEST = 4, // power, past which the cosines leak into each other
  HALVINGS = 6  // find a power to a thirtieth
};

// The slowest cosines of each run. They are nearly independent under any smooth spectrum. A column has one
// run after another.
typedef struct slow_band {
  const dmd_clock* clock;
  size_t count;
  dmd_matrix turns;  // of each cosine in a step
  dmd_matrix values; // less the lines outside the band
} slow_band;

// Of the restricted likelihood of one channel, under variances that are known but for their level.
typedef struct weighing {
  double level, freedom, log_determinants;
} weighing;

static dmd_matrix run_of(const slow_band* band, dmd_matrix columns, size_t run) {
  return dmd_rows(columns, run * band->count, band->count);
}

// Each step counts for the time that it stands for, so that uneven steps leak little.
static dmd_matrix transform(dmd_scope* scope, const slow_band* band, dmd_matrix values) {
  const dmd_clock* clock = band->clock;
  const dmd_matrix sums = dmd_zeros(scope, band->turns.rows, values.columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix cosines = dmd_zeros(scope, band->count, clock->steps);
  for (size_t run = 0; run < clock->run_count; run++) {
    const size_t first = clock->run_starts[run];
    const size_t last = clock->run_starts[run + 1] - 1;
    const double turn = run_of(band, band->turns, run).data[1];
    for (size_t j = first; j <= last; j++) {
      const double lapses = (j > first ? clock->lapses[j] : clock->usual_lapse) +
                            (j < last ? clock->lapses[j + 1] : clock->usual_lapse);
      const double slowest = cos(turn * (clock->times[j] + clock->usual_lapse / 2));
      double* each = &DMD_AT(cosines, 0, j);
      each[0] = lapses * sqrt(turn);
      each[1] = each[0] * slowest;
      for (size_t k = 2; k < band->count; k++) {
        each[k] = 2 * slowest * each[k - 1] - each[k - 2];
      }
    }
    dmd_gemm(1, dmd_columns(cosines, first, last + 1 - first), 'N', dmd_run_rows(clock, values, run), 'N', 0,
             run_of(band, sums, run));
  }
  dmd_scratch_rewind(scope, mark);
  return sums;
}

static dmd_matrix scaled_rows(dmd_scope* scope, dmd_matrix values, const double* factors) {
  const dmd_matrix scaled = dmd_copy(scope, values);
  for (size_t c = 0; c < scaled.columns; c++) {
    for (size_t k = 0; k < scaled.rows; k++) {
      DMD_AT(scaled, k, c) *= factors[k];
    }
  }
  return scaled;
}

// `weights` are 1 over the cosines' deviations.
static weighing weigh(dmd_scope* scope, const slow_band* band, dmd_matrix lines, const double* weights) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix misfit = scaled_rows(scope, band->values, weights);
  lines = scaled_rows(scope, lines, weights);
  weighing result = {.freedom = (double)(band->clock->run_count * (band->count - lines.columns))};
  for (size_t run = 0; run < band->clock->run_count; run++) {
    const dmd_matrix own = run_of(band, lines, run);
    const dmd_matrix root = dmd_root(scope, dmd_gram(scope, own, 'T'));
    const dmd_matrix amplitudes = dmd_product(scope, own, 'T', run_of(band, misfit, run), 'N');
    dmd_solve_by_root(root, amplitudes);
    dmd_gemm(-1, own, 'N', amplitudes, 'N', 1, run_of(band, misfit, run));
    result.log_determinants += dmd_log_determinant(root);
  }
  for (size_t k = 0; k < misfit.rows; k++) {
    result.log_determinants -= 2 * log(weights[k]);
  }
  result.level = pow(dmd_norm(misfit), 2) / result.freedom + DBL_MIN;
  dmd_scratch_rewind(scope, mark);
  return result;
}

static double deviance(weighing fit) {
  return fit.log_determinants + fit.freedom * log(fit.level);
}

static const double* power_weights(dmd_scope* scope, const slow_band* band, double power) {
  double* weights = DMD_NEW(scope, double, band->turns.rows);
  for (size_t k = 0; k < band->turns.rows; k++) {
    weights[k] = pow(band->turns.data[k], power / 2);
  }
  return weights;
}

static const double* colour_weights(dmd_scope* scope, const slow_band* band, dmd_autoregression colour) {
  double* weights = DMD_NEW(scope, double, band->turns.rows);
  for (size_t k = 0; k < band->turns.rows; k++) {
    const double complex delay = cexp(I * band->turns.data[k] * band->clock->mean_lapse);
    double complex response = 0;
    for (size_t lag = colour.columns; lag-- > 0;) {
      response = response * delay + DMD_AT(colour, lag, colour.columns - 1);
    }
    weights[k] = cabs(response) + DBL_EPSILON;
  }
  return weights;
}

static const double* best_power_weights(dmd_scope* scope, const slow_band* band, dmd_matrix lines) {
  double best = STEEPEST / 2.0;
  double least = deviance(weigh(scope, band, lines, power_weights(scope, band, best)));
  for (int halving = 1; halving <= HALVINGS; halving++) {
    const double middle = best;
    for (int side = -1; side <= 1; side += 2) {
      const double power = middle + side * ldexp(STEEPEST / 2.0, -halving);
      const double own = deviance(weigh(scope, band, lines, power_weights(scope, band, power)));
      best = own < least ? power : best;
      least = fmin(own, least);
    }
  }
  return power_weights(scope, band, best);
}

// What twice one channel's log likelihood loses if the power law takes the place of the last `states` of
// `lines`. That is what they gain against it, and by how much worse it fits the other cosines. The law pays
// nothing for its height under them, where their own background has no data.
static double loss_without(dmd_scope* scope, const slow_band* band, dmd_autoregression colour,
                           dmd_matrix lines, size_t states) {
  const double with = fmin(deviance(weigh(scope, band, lines, colour_weights(scope, band, colour))),
                           deviance(weigh(scope, band, lines, best_power_weights(scope, band, lines))));
  const dmd_matrix others = dmd_columns(lines, 0, lines.columns - states);
  const double* law = best_power_weights(scope, band, others);
  weighing without = weigh(scope, band, lines, law);
  without.level = weigh(scope, band, others, law).level;
  return deviance(without) - with + (double)(states * band->clock->run_count);
}

// The cosines of the mean and the slow lines that are kept, with those of line `last` at the end.
static dmd_matrix slow_lines(dmd_scope* scope, dmd_exponents all, dmd_matrix cosines, const bool* is_slow,
                             size_t last) {
  dmd_matrix lines = dmd_columns(dmd_zeros(scope, cosines.rows, cosines.columns), 0, 0);
  for (size_t k = 1; k <= all.count; k++) {
    const size_t i = (last + k) % all.count;
    const size_t states = is_slow[i] * (1 + all.at[i].paired);
    lines.columns += states;
    dmd_assign(dmd_columns(lines, lines.columns - states, states),
               dmd_columns(cosines, dmd_states_before(all, i), states));
  }
  return lines;
}

static slow_band band_of(dmd_scope* scope, const dmd_line_search* search, size_t count, const bool* is_slow) {
  const dmd_clock* clock = search->target.clock;
  slow_band band = {clock, count, .turns = dmd_zeros(scope, count * clock->run_count, 1)};
  for (size_t k = 0; k < band.turns.rows; k++) {
    const double duration = clock->times[clock->run_starts[k / count + 1] - 1] + clock->usual_lapse;
    // The mean is always fitted, so its variance does not matter.
    band.turns.data[k] = M_PI * (double)dmd_max(k % count, 1) / duration;
  }
  dmd_projection fast = search->fit;
  fast.amplitudes = dmd_copy(scope, fast.amplitudes);
  for (size_t i = 0; i < fast.exponents.count; i++) {
    const size_t first = dmd_states_before(fast.exponents, i);
    dmd_scale(dmd_rows(fast.amplitudes, first, 1 + fast.exponents.at[i].paired), !is_slow[i]);
  }
  const dmd_matrix values = dmd_weighted(scope, &search->weights, search->record->values);
  dmd_add_exponentials(scope, clock, &fast, -1, values);
  band.values = transform(scope, &band, values);
  return band;
}

static size_t count_cosines(const dmd_clock* clock) {
  size_t count = MOST_COSINES;
  for (size_t run = 0; run < clock->run_count; run++) {
    count = dmd_min(count, dmd_run_length(clock, run) / STEPS_PER_COSINE);
  }
  return count;
}

dmd_exponents dmd_lines_above_power_law(dmd_scope* scope, const dmd_line_search* search) {
  const dmd_target* target = &search->target;
  const dmd_clock* clock = target->clock;
  const dmd_exponents all = search->fit.exponents;
  const size_t count = count_cosines(clock);
  bool* is_slow = DMD_NEW(scope, bool, all.count);
  size_t slow_states = 0;
  for (size_t i = 0; i < all.count; i++) {
    is_slow[i] = cabs(all.at[i].rate) * clock->span < M_PI * (double)count / 2;
    slow_states += is_slow[i] * (1 + all.at[i].paired);
  }
  // A power law would have coloured the faster steps too.
  if (target->colour.columns == 0 || slow_states < 2 || slow_states + 2 > count) {
    return all;
  }
  const slow_band band = band_of(scope, search, count, is_slow);
  const dmd_matrix cosines = transform(scope, &band, dmd_exponentials(scope, clock, all));
  const double channels = (double)band.values.columns;
  dmd_exponents kept = dmd_copy_exponents(scope, all, 0);
  for (size_t i = all.count; --i > 0;) {
    if (!is_slow[i]) {
      continue;
    }
    const dmd_mark mark = dmd_scratch_mark(scope);
    const size_t states = 1 + all.at[i].paired;
    const dmd_matrix lines = slow_lines(scope, all, cosines, is_slow, i);
    const double loss =
        channels * target->mixing_loss * loss_without(scope, &band, target->colour, lines, states);
    if (loss < dmd_chance_gain(channels * (double)(states * clock->run_count), (double)count)) {
      is_slow[i] = false;
      kept.at[i] = kept.at[--kept.count];
    }
    dmd_scratch_rewind(scope, mark);
  }
  return kept;
}
