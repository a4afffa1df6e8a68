// Bayesian DMD with noise in both the dynamics and the measurement. docs/methods/state-space.md has the
// method.
#include "bayes/state_space.h"

#include "bayes/diagnostics.h"
#include "bayes/state_space/free_run.h"
#include "bayes/state_space/order_spread.h"
#include "bayes/state_space/report.h"
#include "linear/noise.h"

#include <math.h>

enum {
  DEFAULT_DRAWS = 2000,
  MOST_AUTOMATIC_RANK = 50,
  MOST_GROWN_RANK = 4,
  MOST_RANK = 100,
  MOST_DELAYS = 256
};

// Up to this many steps, the linear methods cost too little to be worth ruling out beforehand.
enum { FEW_STEPS = 400 };

enum { FEW_CHANNELS = 8, MOST_FREE_RUN_ENTRIES = 50000 };

static const double REFINED_PROGRESS = 0.5;

typedef struct analysis {
  const dmd_series* series;
  const dmd_bayesian_settings* settings;
  size_t draws;
  double tolerance;
  size_t rows; // of the coordinates that may hold dynamics
  dmd_channels channels;
  dmd_predictor predictor;
} analysis;

static bool is_exact(const analysis* self, double unexplained) {
  return unexplained < 3 * self->tolerance;
}

static bool may_be_exact(const analysis* self) {
  return is_exact(self, self->predictor.unexplained) ||
         (self->series->coordinates.columns <= FEW_STEPS &&
          self->channels.values.rows <= MOST_AUTOMATIC_RANK &&
          self->series->dropped_energy < pow(self->tolerance, 2));
}

static bool is_white(dmd_scope* scope, const analysis* self, dmd_matrix residual) {
  const dmd_channels channels =
      dmd_principal_channels(scope, dmd_rows(residual, 0, self->rows), self->tolerance);
  return dmd_choose_predictor(scope, &channels, &self->series->timeline, 0).channels == 0;
}

static void warn_of_poor_draws(dmd_scope* scope, const dmd_fit* fit) {
  const dmd_posterior* posterior = &fit->posterior;
  size_t poor = 0;
  double least_ess = INFINITY;
  double highest_r_hat = 1;
  for (size_t i = 0; i < fit->count; i++) {
    const double r_hat = posterior->r_hat != NULL ? posterior->r_hat[i] : 1;
    poor += posterior->ess[i] < DMD_TARGET_ESS || r_hat >= DMD_TARGET_R_HAT;
    least_ess = fmin(least_ess, posterior->ess[i]);
    highest_r_hat = fmax(highest_r_hat, r_hat);
  }
  if (poor > 0) {
    dmd_warn(
        scope,
        "Within its budget, the sampler did not reach ESS %g and R-hat %g for %zu of %zu modes (at worst "
        "%.0f and %.3f), so their ellipses are rough. The ESS and RHat columns say which. Raise Draws, or "
        "lower Rank.",
        DMD_TARGET_ESS, DMD_TARGET_R_HAT, poor, fit->count, least_ess, highest_r_hat);
  }
}

typedef struct candidate {
  dmd_start start;
  dmd_system system;
} candidate;

static candidate refine(dmd_scope* scope, const analysis* self, dmd_start start) {
  candidate fitted = {start, dmd_build_system(scope, self->series, &self->channels, &start)};
  dmd_refine_system(scope, &fitted.system, REFINED_PROGRESS);
  return fitted;
}

static dmd_fit sample(dmd_scope* scope, const analysis* self, const candidate* fitted,
                      const dmd_expansion* expansion) {
  dmd_fit fit = dmd_sample_system(scope, &fitted->system, expansion, self->draws, self->settings->seed,
                                  REFINED_PROGRESS);
  dmd_add_order_spread(scope, &self->channels, &self->series->timeline, &fitted->start, self->settings->seed,
                       &fit, fit.count - (expansion->mean.data != NULL));
  fit.directions_used = fitted->start.shapes.rows;
  fit.delays = self->settings->common.delays > 0 ? fitted->start.delays : fit.delays;
  if (self->settings->draws == 0) {
    warn_of_poor_draws(scope, &fit);
  }
  return fit;
}

// Adds states to a single noise-driven channel for as long as they predict it significantly better.
static candidate grow(dmd_scope* scope, const analysis* self, candidate best, dmd_wanted_order wanted) {
  const dmd_timeline* timeline = &self->series->timeline;
  const size_t lags = dmd_smoothing_lags(self->predictor);
  const double steps = (double)self->series->coordinates.columns - (double)(lags * timeline->run_count);
  while (best.start.shapes.rows == 1 && best.start.states.rows < MOST_GROWN_RANK &&
         best.system.blocks[0].best > 0 && dmd_most_channels(scope, &self->channels, timeline, lags) > 0) {
    wanted.smooth_states++;
    const candidate larger =
        refine(scope, self, dmd_identify(scope, &self->channels, timeline, self->predictor, &wanted));
    const double gain = steps * log(dmd_prediction_squares(scope, best.system.blocks, lags) /
                                    dmd_prediction_squares(scope, larger.system.blocks, lags));
    // A spurious state widens the ellipses of the others, so the bar rises with their number.
    if (!(gain > 6 * (double)best.start.states.rows) || larger.system.block_count > 1) {
      break;
    }
    best = larger;
  }
  return best;
}

// In few channels, tones that run freely are found and resolved better by fitting them to the whole record.
static dmd_start prefer_free_run(dmd_scope* scope, const analysis* self, dmd_start start) {
  const size_t k = start.states.rows;
  const bool few_channels = self->channels.values.rows <= FEW_CHANNELS || k > start.shapes.rows + 1;
  if (!few_channels || self->series->coordinates.columns * (k + 4) > MOST_FREE_RUN_ENTRIES) {
    return start;
  }
  const dmd_free_run run = dmd_fit_free_run(scope, self->series, &(dmd_settings){0}, DMD_METHOD_OPTIMIZED);
  if (run.states.rows < dmd_max(k, 2) || run.states.rows > MOST_AUTOMATIC_RANK ||
      !is_white(scope, self, run.residual)) {
    return start;
  }
  const dmd_start tones = dmd_free_run_start(scope, &run, &self->channels);
  return tones.states.rows >= dmd_max(k, 2) ? tones : start;
}

static dmd_fit fit_from_subspace(dmd_scope* scope, const analysis* self) {
  const dmd_series* series = self->series;
  const size_t rank = (size_t)self->settings->common.rank;
  // The mean counts in Rank, but only the fit tells whether there is one. A wrong guess costs a second fit.
  const double fluctuation = self->channels.deviations[0] * sqrt((double)series->coordinates.columns);
  bool has_mean = series->singular_values[0] > 1.1 * fluctuation;
  for (size_t attempt = 0;; attempt++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_wanted_order wanted = {.rank = rank - (rank > 1 && has_mean),
                                     .most = MOST_AUTOMATIC_RANK - has_mean,
                                     .fixed_lags = self->settings->common.delays > 0};
    const bool automatic = rank == 0 && !wanted.fixed_lags;
    const dmd_start subspace =
        dmd_identify(scope, &self->channels, &series->timeline, self->predictor, &wanted);
    const dmd_start start =
        automatic && series->timeline.on_grid ? prefer_free_run(scope, self, subspace) : subspace;
    if (start.count == 0) {
      return (dmd_fit){.modes = dmd_czeros(scope, series->coordinates.rows, 0),
                       .delays = 1,
                       .posterior = dmd_empty_posterior(scope, 0, self->draws, series->coordinates.columns)};
    }
    candidate fitted = refine(scope, self, start);
    if (automatic && start.states.data == subspace.states.data) {
      fitted = grow(scope, self, fitted, wanted);
    }
    const dmd_expansion expansion = dmd_expand_series(scope, series, &fitted.system);
    if (rank <= 1 || attempt > 0 || has_mean == (expansion.mean.data != NULL)) {
      if (start.states.rows < wanted.rank) {
        dmd_warn(scope, "Rank was cut from %zu to %zu: with %zu steps, the data holds no more.", rank,
                 start.states.rows + has_mean, series->coordinates.columns);
      }
      return sample(scope, self, &fitted, &expansion);
    }
    has_mean = !has_mean;
    dmd_scratch_rewind(scope, mark);
  }
}

dmd_fit dmd_state_space_fit(dmd_scope* scope, const dmd_series* series,
                            const dmd_bayesian_settings* settings) {
  const dmd_settings* common = &settings->common;
  DMD_REQUIRE(
      scope, common->rank <= MOST_RANK, DMD_BAD_SETTING,
      "Rank is %d, and Model State Space takes at most %d. Lower it, or set it to 0 for an automatic choice.",
      common->rank, MOST_RANK);
  DMD_REQUIRE(scope, common->delays <= MOST_DELAYS, DMD_BAD_SETTING,
              "Delays is %d, and Model State Space takes at most %d. Lower it, or set it to 0 for an "
              "automatic choice.",
              common->delays, MOST_DELAYS);
  const dmd_timeline* timeline = &series->timeline;
  analysis self = {series, settings, settings->draws > 0 ? (size_t)settings->draws : DEFAULT_DRAWS,
                   .tolerance = dmd_negligible_level(series)};
  self.rows =
      dmd_min(dmd_max(dmd_steady_rows(scope, series), (size_t)common->rank), series->coordinates.rows);
  self.channels = dmd_principal_channels(scope, dmd_rows(series->coordinates, 0, self.rows), self.tolerance);
  // Too few steps to tell the two kinds of noise apart.
  if (dmd_most_channels(scope, &self.channels, timeline, dmd_max((size_t)common->delays, 1)) <
      dmd_max(dmd_min(self.channels.values.rows, 4), 1)) {
    const dmd_free_run run = dmd_fit_free_run(scope, series, common, DMD_METHOD_AUTOMATIC);
    return dmd_free_run_posterior(scope, series, &run, self.draws, settings->seed);
  }
  self.predictor = dmd_choose_predictor(scope, &self.channels, timeline, (size_t)common->delays);
  if (may_be_exact(&self) || !timeline->on_grid) {
    dmd_free_run run =
        dmd_fit_free_run(scope, series, &(dmd_settings){.delays = common->delays}, DMD_METHOD_AUTOMATIC);
    const bool exact = is_exact(&self, dmd_norm(run.residual));
    if (exact || (!timeline->on_grid && run.fit.count > 0 && is_white(scope, &self, run.residual))) {
      run = common->rank > 0 ? dmd_fit_free_run(scope, series, common, DMD_METHOD_AUTOMATIC) : run;
      const dmd_start start = exact ? (dmd_start){0} : dmd_free_run_start(scope, &run, &self.channels);
      if (start.count == 0) {
        return dmd_free_run_posterior(scope, series, &run, self.draws, settings->seed);
      }
      const candidate fitted = refine(scope, &self, start);
      const dmd_expansion expansion = dmd_expand_series(scope, series, &fitted.system);
      return sample(scope, &self, &fitted, &expansion);
    }
  }
  return fit_from_subspace(scope, &self);
}
