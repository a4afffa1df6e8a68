#include "linear/optimized.h"

#include "linear/even_order.h"
#include "linear/exponents.h"
#include "linear/noise.h"
#include "linear/one_step.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>

// The series with its steps taken as even, if too few are. The mean map over one step has the true modes, and
// eigenvalues that are near enough to start from; unlike interpolation, this leaves white noise white.
static dmd_series as_if_even(dmd_scope* scope, const dmd_series* series) {
  dmd_series even = *series;
  dmd_timeline* timeline = &even.timeline;
  if (!dmd_is_nearly_even(timeline)) {
    bool* follows = DMD_NEW(scope, bool, series->coordinates.columns);
    for (size_t run = 0; run < timeline->run_count; run++) {
      for (size_t j = timeline->run_starts[run]; j + 1 < timeline->run_starts[run + 1]; j++) {
        follows[j] = true;
      }
    }
    timeline->follows = follows;
    timeline->pair_count = series->coordinates.columns - timeline->run_count;
  }
  return even;
}

static dmd_exponents search(dmd_scope* scope, const dmd_series* series, const dmd_series* even,
                            dmd_order guess, dmd_exponent_plan plan) {
  if (guess.rank > 0) {
    plan.start = dmd_one_step_fit(scope, even, DMD_METHOD_EXACT, guess);
  }
  return dmd_search_exponents(scope, series, &plan);
}

// A direction needs an eigenvalue of its own, so more rows than the rank would only add to the misfit.
static size_t fitted_rows(const dmd_series* series, size_t rank, size_t directions, double tolerance) {
  const size_t available = dmd_count_above(series->singular_values, series->coordinates.rows, tolerance);
  return dmd_max(dmd_min(dmd_max(rank, directions), available), 1);
}

static size_t longest_run(const dmd_timeline* timeline) {
  size_t longest = 0;
  for (size_t run = 0; run < timeline->run_count; run++) {
    longest = dmd_max(longest, timeline->run_starts[run + 1] - timeline->run_starts[run]);
  }
  return longest;
}

// Each run has weights of its own, which fit anything in a run that is no longer than the rank.
static bool runs_are_too_short(const dmd_timeline* timeline, size_t rank) {
  return timeline->run_count > 1 && rank >= longest_run(timeline);
}

// Up to the last row of which the exponentials explain the greater part, beyond what they would of noise.
static size_t explained_rows(dmd_scope* scope, const dmd_series* series, size_t rows,
                             dmd_exponents exponents) {
  const dmd_samples samples = dmd_take_samples(scope, series, rows, DMD_SEARCHED_STEPS);
  const dmd_matrix misfit = dmd_exponential_misfit(scope, &samples, exponents);
  const double used = (double)(dmd_exponent_rank(exponents) * samples.run_count) / (double)misfit.rows;
  const double share = sqrt(fmax(1 - used, 0.01) / 2);
  while (rows > 0 && dmd_norm(dmd_columns(misfit, rows - 1, 1)) >
                         share * dmd_norm(dmd_columns(samples.values, rows - 1, 1))) {
    rows--;
  }
  return rows;
}

dmd_order dmd_uneven_order(dmd_scope* scope, const dmd_series* series, size_t rank, double tolerance) {
  const dmd_series even = as_if_even(scope, series);
  // Delays would describe the pattern of the steps.
  const dmd_order guess = dmd_even_order(scope, &even, rank, 1, tolerance);
  if (runs_are_too_short(&series->timeline, guess.rank)) {
    return (dmd_order){.rank = guess.rank, .delays = 1, .directions = guess.directions, .misfit = INFINITY};
  }
  const size_t directions = dmd_max(guess.directions, dmd_signal_directions(scope, &even, tolerance));
  if (rank == 0 && directions == 0) {
    return (dmd_order){.delays = 1};
  }
  const dmd_exponent_plan plan = {.rows = fitted_rows(series, rank, directions, tolerance),
                                  .rank = rank,
                                  .least_rank = dmd_min(guess.rank, guess.directions),
                                  .tolerance = tolerance};
  const dmd_exponents exponents = search(scope, series, &even, guess, plan);
  dmd_order order = {.rank = dmd_exponent_rank(exponents),
                     .logarithms = exponents.values,
                     .logarithm_count = exponents.count};
  order.directions = dmd_max(
      dmd_min(dmd_max(guess.directions, explained_rows(scope, series, plan.rows, exponents)), order.rank), 1);
  const double steps = (double)series->coordinates.columns;
  const double freedom = fmax(steps - 2 * (double)(order.rank * series->timeline.run_count), 1);
  order.misfit =
      hypot(series->singular_values[0] * sqrt(exponents.cost / freedom), dmd_size_after(series, plan.rows));
  order.delays = order.rank > order.directions ? (order.rank + order.directions - 1) / order.directions : 1;
  return order;
}

// Each run has its own weights for an exponential. The mode is the one shape that is nearest to them all.
static void share_shape(dmd_scope* scope, dmd_cmatrix in_runs, dmd_cmatrix mode) {
  enum { POWER_ITERATIONS = 20 };
  const dmd_mark mark = dmd_scratch_mark(scope);
  size_t strongest = 0;
  for (size_t run = 1; run < in_runs.columns; run++) {
    if (dmd_cnorm(dmd_ccolumns(in_runs, run, 1)) > dmd_cnorm(dmd_ccolumns(in_runs, strongest, 1))) {
      strongest = run;
    }
  }
  dmd_cassign(mode, dmd_ccolumns(in_runs, strongest, 1));
  for (int i = 0; i < POWER_ITERATIONS && in_runs.columns > 1; i++) {
    const dmd_cmatrix shares = dmd_cproduct(scope, in_runs, 'H', mode, 'N');
    dmd_cgemm(1 / fmax(dmd_cnorm(shares), DBL_MIN), in_runs, 'N', shares, 'N', 0, mode);
  }
  dmd_scratch_rewind(scope, mark);
}

static dmd_cmatrix modes_of(dmd_scope* scope, const dmd_series* series, dmd_exponents exponents) {
  const size_t rows = series->coordinates.rows;
  const size_t runs = series->timeline.run_count;
  const dmd_cmatrix modes = dmd_czeros(scope, rows, exponents.count);
  const dmd_cmatrix in_runs = dmd_czeros(scope, rows, exponents.count * runs);
  const dmd_samples samples = dmd_take_samples(scope, series, rows, series->coordinates.columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < runs; run++) {
    // A run that is too short leaves its weights open.
    if (samples.run_starts[run + 1] - samples.run_starts[run] < dmd_exponent_rank(exponents)) {
      continue;
    }
    const dmd_matrix weights = dmd_exponential_weights(scope, &samples, exponents, run);
    for (size_t i = 0, cosine = 0; i < exponents.count; cosine += 1 + dmd_is_pair(exponents.values[i++])) {
      for (size_t row = 0; row < rows; row++) {
        const double sine = dmd_is_pair(exponents.values[i]) ? DMD_AT(weights, cosine + 1, row) : 0;
        DMD_AT(in_runs, row, i * runs + run) = CMPLX(DMD_AT(weights, cosine, row), -sine);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
  for (size_t i = 0; i < exponents.count; i++) {
    share_shape(scope, dmd_ccolumns(in_runs, i * runs, runs), dmd_ccolumns(modes, i, 1));
  }
  return modes;
}

dmd_fit dmd_optimized_fit(dmd_scope* scope, const dmd_series* series, dmd_order order) {
  DMD_REQUIRE(
      scope, !runs_are_too_short(&series->timeline, order.rank), DMD_TOO_FEW_STEPS,
      "Method Optimized needs a run with more steps than the rank, %zu, but the longest has %zu. Use longer "
      "runs, a lower Rank, or on even steps Method Exact.",
      order.rank, longest_run(&series->timeline));
  dmd_exponents exponents = {order.logarithms, order.logarithm_count, 0};
  if (dmd_exponent_rank(exponents) != order.rank) {
    const dmd_series even = as_if_even(scope, series);
    const dmd_exponent_plan plan = {.rows =
                                        fitted_rows(series, order.rank, order.directions, series->rounding),
                                    .rank = order.rank,
                                    .tolerance = series->rounding};
    exponents = search(scope, series, &even, order, plan);
  }
  const dmd_fit fit = {.count = exponents.count,
                       .eigenvalues = DMD_NEW(scope, double complex, exponents.count),
                       .logarithms = DMD_NEW(scope, double complex, exponents.count),
                       .paired = DMD_NEW(scope, bool, exponents.count),
                       .modes = modes_of(scope, series, exponents),
                       .delays = order.delays,
                       .parallel_modes = true,
                       .directions_used = fitted_rows(series, 0, order.directions, series->rounding)};
  for (size_t i = 0; i < fit.count; i++) {
    fit.logarithms[i] = exponents.values[i];
    fit.paired[i] = dmd_is_pair(exponents.values[i]);
    fit.eigenvalues[i] = fit.paired[i] ? cexp(exponents.values[i]) : creal(cexp(exponents.values[i]));
  }
  return fit;
}
