#include "bayes/state_space/free_run.h"

#include "bayes/random.h"
#include "bayes/state_space/report.h"
#include "linear/linear.h"
#include "model/expansion.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>

static double complex logarithm_of(const dmd_fit* fit, size_t mode) {
  return fit->logarithms != NULL ? fit->logarithms[mode] : clog(fit->eigenvalues[mode] + 1e-100);
}

// Steps x modal states: the powers of each eigenvalue, at most 1, and then those times the time.
static dmd_matrix list_powers(dmd_scope* scope, const dmd_fit* fit, size_t states, const double* times,
                              size_t length, double time_step) {
  const dmd_matrix powers = dmd_zeros(scope, length, 2 * states);
  for (size_t i = 0, state = 0; i < fit->count; state += 1 + fit->paired[i++]) {
    const double complex logarithm = logarithm_of(fit, i);
    for (size_t j = 0; j < length; j++) {
      const double steps = (times[j] - times[creal(logarithm) > 0 ? length - 1 : 0]) / time_step;
      const double complex power = cexp(logarithm * steps);
      DMD_AT(powers, j, state + fit->paired[i]) = cimag(power);
      DMD_AT(powers, j, state) = creal(power);
      for (size_t part = state; part <= state + fit->paired[i]; part++) {
        DMD_AT(powers, j, states + part) = steps * DMD_AT(powers, j, part);
      }
    }
  }
  return powers;
}

// Fits one run, and adds to `information` the squared derivative of its residual by each logarithm.
static void fit_run(dmd_scope* scope, const dmd_series* series, size_t index, dmd_free_run* run,
                    double* information) {
  const dmd_fit* fit = &run->fit;
  const size_t first = series->timeline.run_starts[index];
  const size_t length = series->timeline.run_starts[index + 1] - first;
  const size_t k = run->states.rows;
  const dmd_matrix both =
      list_powers(scope, fit, k, series->timeline.times + first, length, series->timeline.time_step);
  const dmd_matrix powers = dmd_columns(both, 0, k);
  const dmd_matrix slopes = dmd_columns(both, k, k);
  const dmd_matrix residual = dmd_columns(run->residual, first, length);
  const dmd_matrix shapes = dmd_least_squares(scope, powers, dmd_transpose(scope, residual), 1e-13);
  dmd_gemm(-1, shapes, 'T', powers, 'T', 1, residual);
  dmd_gemm(-1, powers, 'N', dmd_least_squares(scope, powers, slopes, 1e-13), 'N', 1, slopes);
  for (size_t i = 0, state = 0; i < fit->count; state += 1 + fit->paired[i++]) {
    const size_t parts = 1 + fit->paired[i];
    information[i] +=
        pow(dmd_norm(dmd_rows(shapes, state, parts)) * dmd_norm(dmd_columns(slopes, state, parts)), 2) /
        (double)parts;
    double complex amplitude = 0;
    for (size_t row = 0; row < shapes.columns; row++) {
      const double complex shape =
          CMPLX(DMD_AT(shapes, state, row), parts == 2 ? -DMD_AT(shapes, state + 1, row) : 0);
      amplitude += conj(DMD_AT(fit->modes, row, i)) * shape;
    }
    for (size_t j = 0; j < length; j++) {
      const double complex coefficient =
          amplitude * CMPLX(DMD_AT(powers, j, state), parts == 2 ? DMD_AT(powers, j, state + 1) : 0);
      DMD_AT(run->states, state + parts - 1, first + j) = cimag(coefficient);
      DMD_AT(run->states, state, first + j) = creal(coefficient);
    }
  }
}

dmd_free_run dmd_fit_free_run(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                              dmd_method method) {
  const size_t m = series->coordinates.columns;
  dmd_free_run run = {.fit = dmd_linear_fit(scope, series, method, dmd_choose_order(scope, series, settings)),
                      .residual = dmd_copy(scope, series->coordinates)};
  size_t k = 0;
  for (size_t i = 0; i < run.fit.count; i++) {
    k += 1 + run.fit.paired[i];
  }
  run.states = dmd_zeros(scope, k, m);
  run.errors = DMD_NEW(scope, double, run.fit.count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t index = 0; index < series->timeline.run_count && k > 0; index++) {
    fit_run(scope, series, index, &run, run.errors);
    dmd_scratch_rewind(scope, mark);
  }
  // The noise is taken to lie in the modes' span, which errs on the wide side.
  const double free_steps = fmax((double)m - (double)(k * series->timeline.run_count) - 1, 1);
  run.variance = pow(hypot(dmd_norm(run.residual), series->rounding), 2) / free_steps /
                 (double)dmd_max(dmd_min(k, series->coordinates.rows), 1);
  for (size_t i = 0; i < run.fit.count; i++) {
    run.errors[i] = fmax(fmin(sqrt(run.variance / run.errors[i]), 1), 4 * DBL_EPSILON);
  }
  return run;
}

dmd_fit dmd_free_run_posterior(dmd_scope* scope, const dmd_series* series, const dmd_free_run* run,
                               size_t draws, uint64_t seed) {
  dmd_fit fit = run->fit;
  const size_t m = series->coordinates.columns;
  fit.posterior = dmd_empty_posterior(scope, fit.count, draws, m);
  for (size_t i = 0; i < fit.count; i++) {
    dmd_random random = dmd_random_stream(seed, i, 0);
    double complex change = 0;
    for (size_t row = 0; row < draws; row++) {
      // Opposite pairs keep the median at the fit, which is known to more digits than the draws could give.
      change = row % 2 == 0 ? M_SQRT2 * run->errors[i] * dmd_random_complex_normal(&random) : -change;
      DMD_AT(fit.posterior.eigenvalues, row, i) =
          fit.eigenvalues[i] * cexp(fit.paired[i] ? change : creal(change));
    }
    fit.posterior.ess[i] = (double)draws / 2;
    // A shape is fitted to m steps, and a coefficient shares its error with all of them.
    const double size = dmd_cnorm(dmd_ccolumns(fit.modes, i, 1));
    for (size_t j = 0; j < m; j++) {
      DMD_AT(fit.posterior.coefficient_variances, i, j) = 4 * run->variance / (double)m / (size * size);
    }
  }
  for (size_t i = 0, state = 0; i < fit.count; state += 1 + fit.paired[i++]) {
    const double squared_size = pow(dmd_cnorm(dmd_ccolumns(fit.modes, i, 1)), 2);
    const double norm = dmd_norm(dmd_rows(run->states, state, 1 + fit.paired[i])) / squared_size;
    fit.posterior.mode_deviations[i] = norm > 0 ? (1 + fit.paired[i]) / norm : 0;
  }
  const double variance = (pow(dmd_norm(run->residual), 2) + series->dropped_energy) / (double)m;
  for (size_t row = 0; row < draws; row++) {
    DMD_AT(fit.posterior.noise, row, DMD_MEASUREMENT_VARIANCE) = variance;
  }
  dmd_summarize_noise(scope, &fit);
  return fit;
}

dmd_start dmd_free_run_start(dmd_scope* scope, const dmd_free_run* run, const dmd_channels* channels) {
  const dmd_fit* fit = &run->fit;
  const size_t m = run->states.columns;
  dmd_start start = {.logarithms = DMD_NEW(scope, double complex, fit->count),
                     .paired = DMD_NEW(scope, bool, fit->count),
                     .errors = DMD_NEW(scope, double, fit->count),
                     .delays = dmd_max(fit->delays, 1),
                     .states = dmd_copy(scope, run->states)};
  size_t k = 0;
  for (size_t i = 0, state = 0; i < fit->count; state += 1 + fit->paired[i++]) {
    const dmd_matrix own = dmd_rows(run->states, state, 1 + fit->paired[i]);
    if (cabs(logarithm_of(fit, i)) > fmax(0.01 / (double)m, fit->paired[i] ? 0 : 3 * run->errors[i]) &&
        dmd_norm(own) > 0) {
      dmd_assign(dmd_rows(start.states, k, own.rows), own);
      dmd_scale(dmd_rows(start.states, k, own.rows), sqrt((double)m) / dmd_norm(own));
      k += own.rows;
      start.logarithms[start.count] = logarithm_of(fit, i);
      start.errors[start.count] = run->errors[i];
      start.paired[start.count++] = fit->paired[i];
    }
  }
  start.states = dmd_rows(start.states, 0, k);
  const dmd_matrix centered = dmd_less_mean(scope, start.states, dmd_time_mean(scope, start.states));
  start.covariance = dmd_gram(scope, centered, 'N');
  dmd_scale(start.covariance, 1 / (double)m);
  const dmd_matrix cross = dmd_product(scope, centered, 'N', channels->values, 'T');
  dmd_scale(cross, 1 / (double)m);
  const dmd_matrix shapes = dmd_least_squares(scope, start.covariance, cross, 1e-13);
  const dmd_matrix explained = dmd_product(scope, cross, 'T', shapes, 'N');
  size_t p = dmd_min(channels->values.rows, dmd_min(2 * k, m / 3));
  while (p > 1 && DMD_AT(explained, p - 1, p - 1) < fmin((3 * (double)k + 20) / (double)m, 0.8)) {
    p--;
  }
  start.shapes = dmd_transpose(scope, dmd_columns(shapes, 0, p));
  start.noise = dmd_identity(scope, p);
  dmd_scale(start.noise, 1 + 1e-13);
  dmd_add(start.noise, -1, dmd_block(explained, 0, p, 0, p));
  return start;
}
