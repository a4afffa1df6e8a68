#include "linear/even_order.h"

#include "linear/forecast.h"
#include "linear/noise.h"
#include "linear/one_step.h"
#include "linear/state_size.h"
#include "support/threads.h"

#include <math.h>

enum {
  EVERY_RANK = 32,  // above this, only some ranks are tried
  LONG_DELAYS = 32, // past this, longer delays only refine a fit
  SMALL_STATE = 64, // up to this size, longer delays are tried even if the last ones did not help
  LARGE_STATE = 256
};

typedef struct search {
  const dmd_series* series;
  size_t rank; // 0 = to be chosen
  size_t most_rank;
  size_t least_delays, most_delays;
  size_t rows; // those that are to be forecast
  double tolerance;
  double exact; // an RMS error of rounding
  double noise; // an RMS error that is as good as none
} search;

typedef struct candidate {
  size_t rank, delays;
  double merit;          // the gain in log likelihood per pair, less the penalties
  size_t predicted_rows; // up to the last that is forecast better than by chance
  double misfit;         // RMS over the horizons
  size_t denied_delays;
  bool at_noise; // nothing is left for delays to explain
} candidate;

typedef struct trial {
  const search* search;
  dmd_forecaster forecaster;
  dmd_matrix unforecast; // the errors of rank 0
  candidate* candidates;
} trial;

// What overfitting can gain, with a margin, and what delays must gain to be worth having.
static double penalty(const search* self, const candidate* model, size_t pair_count) {
  const double doublings = log2((double)model->delays);
  const double rows = (double)dmd_min(model->rank, self->rows);
  const double parameters = (double)model->rank * rows * (1 + doublings / 4);
  const double freedom = (double)(pair_count + 2 - model->rank);
  return (2.5 * parameters + 10 * sqrt(parameters)) / freedom + 0.04 * rows * doublings;
}

// Each row counts by its own relative error, so that a weak mode weighs as much as a strong one.
static void score(dmd_scope* scope, size_t index, void* arguments) {
  const trial* self = arguments;
  candidate* model = &self->candidates[index];
  dmd_progress(scope, 0);
  const double noise = self->search->noise;
  const size_t pair_count = self->forecaster.pair_count;
  const dmd_matrix errors = dmd_forecast_errors(scope, &self->forecaster, model->rank);
  model->merit = -penalty(self->search, model, pair_count);
  model->misfit = dmd_norm(errors) / sqrt((double)errors.columns);
  model->at_noise = true;
  for (size_t i = 0; i < errors.rows; i++) {
    double gain = 0;
    for (size_t h = 0; h < errors.columns; h++) {
      // The next step counts as much as all later horizons together.
      const double weight = errors.columns == 1 ? 2 : h == 0 ? 1 : 1 / (double)(errors.columns - 1);
      const double error = DMD_AT(errors, i, h);
      gain += 2 * weight * log(hypot(DMD_AT(self->unforecast, i, h), noise) / hypot(error, noise));
      const bool explained =
          error < 2 * noise && error < fmax(0.5 * DMD_AT(self->unforecast, i, h), self->search->exact);
      model->at_noise &= i < model->rank ? explained : error < 2 * noise || self->search->rank > 0;
    }
    model->merit += gain;
    if (gain > fmin(0.5, (2 * (double)model->rank + 12) / (double)pair_count)) {
      model->predicted_rows = i + 1;
    }
  }
  if (isnan(model->merit)) {
    model->merit = -INFINITY;
  }
}

// Above EVERY_RANK, one rank in each stretch of an eighth: that before the widest gap, which splits no pair.
static size_t list_ranks(const search* self, const dmd_forecaster* forecaster, candidate* candidates) {
  const double* values = forecaster->svd.values;
  const size_t most = forecaster->most_rank;
  size_t count = 0;
  for (size_t first = 1, end = 0; self->rank == 0 && first < most; first = end) {
    end = dmd_min(first + (first < EVERY_RANK ? 1 : first / 8), most);
    size_t best = first;
    for (size_t rank = first + 1; rank < end; rank++) {
      if (values[rank] / values[rank - 1] < values[best] / values[best - 1]) {
        best = rank;
      }
    }
    candidates[count++].rank = best;
  }
  candidates[count++].rank = most;
  return count;
}

static candidate best_with_delays(dmd_scope* scope, const search* self, size_t delays) {
  const dmd_series* series = self->series;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t rows =
      dmd_min(dmd_max(self->rows, (self->rank + delays - 1) / delays), series->coordinates.rows);
  const dmd_forecast_plan plan = {.coordinates = dmd_rows(series->coordinates, 0, rows),
                                  .timeline = &series->timeline,
                                  .scored_rows = self->rows,
                                  .delays = delays,
                                  .most_rank = self->most_rank,
                                  .tolerance = self->tolerance * sqrt((double)delays)};
  trial work = {self, dmd_forecaster_create(scope, &plan), {0}, NULL};
  // As many eigenvalues as pairs fit anything, unless further values are there to contradict them.
  if (self->rank == 0 && work.forecaster.most_rank == work.forecaster.pair_count &&
      (delays > 1 || series->value_count <= work.forecaster.pair_count)) {
    work.forecaster.most_rank--;
  }
  work.unforecast = dmd_forecast_errors(scope, &work.forecaster, 0);
  work.candidates = DMD_NEW(scope, candidate, work.forecaster.most_rank + 1);
  const size_t count = list_ranks(self, &work.forecaster, work.candidates);
  for (size_t i = 0; i < count; i++) {
    work.candidates[i].delays = delays;
  }
  dmd_parallel_for(scope, count, score, &work);
  candidate best = work.candidates[0];
  for (size_t i = 1; i < count; i++) {
    if (work.candidates[i].merit > best.merit) {
      best = work.candidates[i];
    }
  }
  dmd_scratch_rewind(scope, mark);
  return best;
}

static bool leaves_enough_pairs(dmd_scope* scope, const search* self, size_t delays) {
  const dmd_timeline* timeline = &self->series->timeline;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t count = dmd_window_starts(scope, timeline, delays + 1).count;
  dmd_scratch_rewind(scope, mark);
  return count > delays && (2 * count >= timeline->pair_count || count >= 4 * self->rows * delays + 32);
}

// A rank that the user set is reached if delays can reach it, unless a lower one leaves nothing unexplained.
static bool is_better(const search* self, const candidate* longer, const candidate* best) {
  return self->rank > 0 && longer->rank != best->rank ? longer->rank > best->rank
                                                      : longer->merit > best->merit;
}

static candidate best_of_all(dmd_scope* scope, const search* self) {
  const dmd_timeline* timeline = &self->series->timeline;
  candidate best = best_with_delays(scope, self, self->least_delays);
  for (size_t delays = 2 * best.delays; delays <= self->most_delays && !best.at_noise; delays *= 2) {
    const size_t size = self->rows * delays;
    const bool short_of_rank = best.rank < self->rank;
    const bool promising = 2 * best.delays == delays && (size <= LARGE_STATE || delays == 2 || short_of_rank);
    if (size > SMALL_STATE && !promising) {
      break;
    }
    if (!leaves_enough_pairs(scope, self, delays)) {
      best.denied_delays = !timeline->even && delays <= LONG_DELAYS ? delays : 0;
      break;
    }
    dmd_progress(scope, fmin(1, (double)size / LARGE_STATE));
    const candidate longer = best_with_delays(scope, self, delays);
    if (is_better(self, &longer, &best)) {
      best = longer;
    }
  }
  return best;
}

// Rows of noise crowd the state, and keep the delays short.
static candidate without_noise_rows(dmd_scope* scope, search* self, candidate best) {
  if (best.delays == 1 || best.predicted_rows == 0 || best.predicted_rows == self->rows) {
    return best;
  }
  self->rows = best.predicted_rows;
  return best_of_all(scope, self);
}

// Where noise drives hidden states, extra eigenvalues improve the forecast by describing the noise. The
// canonical correlations count only the true ones.
static candidate without_noise_states(dmd_scope* scope, search* self, candidate best) {
  if (best.rank <= self->rows || best.at_noise) {
    return best;
  }
  // Short windows see weak correlations best, and long ones see close frequencies.
  const dmd_matrix leading = dmd_rows(self->series->coordinates, 0, self->rows);
  size_t size = self->rows;
  for (size_t delays = best.delays; delays > 1 && size < dmd_min(best.rank, self->rows * delays);
       delays /= 2) {
    size = dmd_max(size, dmd_state_size(scope, leading, &self->series->timeline, delays));
  }
  if (size >= best.rank - best.rank / 8) {
    return best;
  }
  // A state no larger than the rank cannot average the noise out.
  while (size > self->rows && self->least_delays < best.delays &&
         self->rows * self->least_delays < 2 * size) {
    self->least_delays *= 2;
  }
  self->most_rank = size;
  self->most_delays = best.delays;
  const candidate smaller = best_of_all(scope, self);
  // Describing the noise gains little. A large loss means a transient, which the correlations miss.
  return smaller.merit > best.merit - 1.5 * (double)self->rows ? smaller : best;
}

dmd_order dmd_even_order(dmd_scope* scope, const dmd_series* series, size_t rank, size_t delays,
                         double tolerance) {
  const size_t directions = dmd_signal_directions(scope, series, tolerance);
  const double root_steps = sqrt((double)series->coordinates.columns);
  // Delays are not there to filter out what a rank that the user set leaves unfitted.
  const double truncation = rank > 0 ? 0.3 * dmd_level_after(series, rank) : 0;
  search self = {.series = series,
                 .rank = rank,
                 .most_rank = rank > 0 ? rank : dmd_min(dmd_max(LARGE_STATE, 2 * directions), DMD_MAX_RANK),
                 .least_delays = dmd_max(delays, 1),
                 .most_delays = delays > 0 ? delays : DMD_MAX_DELAYS,
                 .rows = rank > 0 ? dmd_min(dmd_max(directions, 1), rank + 2) : directions,
                 .tolerance = tolerance,
                 .exact = 2 * tolerance / root_steps,
                 .noise =
                     fmax(fmax(dmd_level_after(series, directions), truncation), tolerance) / root_steps};
  self.rows = dmd_min(
      self.rows, dmd_state_rows(series, (dmd_order){.delays = self.least_delays, .directions = self.rows}));
  if (self.rows == 0) {
    return (dmd_order){.delays = self.least_delays};
  }
  candidate best = best_of_all(scope, &self);
  const size_t denied_delays = best.denied_delays;
  if (rank == 0 && !(best.merit > 0)) {
    return (dmd_order){
        .delays = self.least_delays, .denied_delays = denied_delays, .misfit = dmd_size_after(series, 0)};
  }
  if (rank == 0) {
    best = without_noise_states(scope, &self, without_noise_rows(scope, &self, best));
  }
  const size_t observed = dmd_max(best.predicted_rows, dmd_min(best.rank, self.rows));
  return (dmd_order){.rank = best.rank,
                     .delays = best.delays,
                     .directions = best.delays > 1 ? self.rows : observed,
                     .denied_delays = denied_delays,
                     .misfit = hypot(best.misfit, dmd_size_after(series, self.rows))};
}
