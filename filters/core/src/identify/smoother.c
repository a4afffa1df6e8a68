#include "identify/smoother.h"

#include "identify/components.h"
#include "identify/exponentials.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

// White noise in the measurement has covariance R = (1 - shapes gains) Σ, and a filtered state's error has
// covariance P with shapes P = R gains^T. With fewer channels than states, this is the least such P.
static dmd_matrix error_covariance(dmd_scope* scope, const dmd_predictor* filter, dmd_matrix innovations) {
  const dmd_matrix noise = dmd_copy(scope, innovations);
  dmd_gemm(-1, filter->shapes, 'N', dmd_product(scope, filter->gains, 'N', noise, 'N'), 'N', 1, noise);
  return dmd_least_squares(scope, filter->shapes, dmd_product(scope, noise, 'N', filter->gains, 'T'), 1e-6);
}

// Bryson and Frazier's recursion, a column for each step: what the later innovations tell of its state's
// error.
static dmd_matrix adjoints_of(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* filter,
                              const dmd_filtered* filtered, dmd_matrix innovations) {
  const dmd_exponents modes = filter->exponents;
  const int order = (int)filter->gains.rows;
  const int channels = (int)filter->gains.columns;
  const dmd_matrix seen = dmd_solve_damped(scope, innovations, 1e-9, filter->shapes);
  const dmd_matrix news = dmd_product(scope, seen, 'T', filtered->innovations, 'T');
  const dmd_matrix adjoints = dmd_zeros(scope, news.rows, news.columns);
  double* shown = DMD_NEW(scope, double, filter->gains.columns);
  double complex* factors = DMD_NEW(scope, double complex, modes.count);
  double lapse = 0;
  for (size_t j = clock->steps; j-- > 1;) {
    if (clock->lapses[j] == 0) {
      continue;
    }
    const dmd_matrix before = dmd_matrix_view(&DMD_AT(adjoints, 0, j - 1), 1, adjoints.rows);
    for (size_t s = 0; s < adjoints.rows; s++) {
      before.data[s] = DMD_AT(news, s, j) + DMD_AT(adjoints, s, j);
    }
    cblas_dgemv(CblasColMajor, CblasTrans, order, channels, 1, filter->gains.data, (int)filter->gains.stride,
                &DMD_AT(adjoints, 0, j), 1, 0, shown, 1);
    cblas_dgemv(CblasColMajor, CblasTrans, channels, order, -1, filter->shapes.data,
                (int)filter->shapes.stride, shown, 1, 1, before.data, 1);
    for (size_t i = 0, s = 0; i < modes.count; s += 1 + modes.at[i++].paired) {
      factors[i] = clock->lapses[j] == lapse ? factors[i] : conj(dmd_power(modes.at[i], clock->lapses[j]));
      dmd_turn_columns(dmd_columns(before, s, 1 + modes.at[i].paired), factors[i]);
    }
    lapse = clock->lapses[j];
  }
  return adjoints;
}

// Under white measurement noise a filter moves its fit at most as far as the step's innovation. One that
// stands for a moving average goes far past it, with a mode that dies within a step and must be huge to reach
// the next. Along those directions there is no noise to take out, so the states go back along the gains until
// they meet the data.
static void undo_overshoot(dmd_scope* scope, const dmd_predictor* filter, const dmd_filtered* filtered,
                           dmd_matrix innovations, dmd_matrix states) {
  const dmd_matrix root = dmd_root(scope, innovations);
  const dmd_matrix shapes = dmd_copy(scope, filter->shapes);
  dmd_solve_upper(root, 'T', shapes);
  const dmd_matrix gains = dmd_product(scope, filter->gains, 'N', root, 'T');
  const dmd_svd moves = dmd_singular_decomposition(scope, dmd_product(scope, shapes, 'N', gains, 'N'));
  const dmd_matrix directions = dmd_columns(moves.u, 0, dmd_count_above(moves.values, moves.count, 1));
  for (size_t k = 0; k < directions.columns; k++) {
    dmd_scale(dmd_columns(directions, k, 1), 1 / moves.values[k]);
  }
  dmd_solve_upper(root, 'N', directions);

  const dmd_matrix misfit = dmd_copy(scope, filtered->innovations);
  dmd_gemm(1, filtered->predicted, 'N', filter->shapes, 'T', 1, misfit);
  dmd_gemm(-1, states, 'N', filter->shapes, 'T', 1, misfit);
  const double before = dmd_norm(misfit);
  const dmd_matrix shifts =
      dmd_product(scope, dmd_product(scope, misfit, 'N', directions, 'N'), 'N',
                  dmd_product(scope, dmd_rows(moves.vt, 0, directions.columns), 'N', gains, 'T'), 'N');
  dmd_gemm(-1, shifts, 'N', filter->shapes, 'T', 1, misfit);
  if (dmd_norm(misfit) < before) {
    dmd_add(states, 1, shifts);
  }
}

// Moves one step's state along the gains, as far as that lowers its misfit, and by at most `most` of the way.
static void meet_step(dmd_scope* scope, dmd_matrix shapes, dmd_matrix gains, dmd_matrix value, double most,
                      dmd_matrix state) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix misfit = dmd_copy(scope, value);
  dmd_gemm(-1, shapes, 'N', state, 'T', 1, misfit);
  const dmd_matrix move = dmd_product(scope, misfit, 'T', gains, 'N');
  const dmd_matrix shown = dmd_product(scope, shapes, 'N', move, 'T');
  const double best =
      dmd_product(scope, shown, 'T', misfit, 'N').data[0] / (pow(dmd_norm(shown), 2) + DBL_MIN);
  dmd_add(state, fmax(fmin(best, most), 0), move);
  dmd_scratch_rewind(scope, mark);
}

// After a long gap the filter's gains are far too small. The states are then about as unknown as they are
// large, so they follow what the misfit has beyond the usual, as they follow the values elsewhere. So do
// those that miss by more than the values ever swing, as a filter's first can, but from the mean state.
static void catch_up(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* filter,
                     const dmd_filtered* filtered, dmd_matrix states) {
  const dmd_matrix values = dmd_transpose(scope, filtered->innovations);
  dmd_gemm(1, filter->shapes, 'N', filtered->predicted, 'T', 1, values);
  const dmd_matrix misfit = dmd_copy(scope, values);
  dmd_gemm(-1, filter->shapes, 'N', states, 'T', 1, misfit);
  const double* misses = dmd_squared_column_norms(scope, misfit);
  const double swing = pow(dmd_largest_column_norm(dmd_centered(scope, values)), 2);
  bool* is_sound = DMD_NEW(scope, bool, clock->steps);
  double squares = 0;
  for (size_t j = 0; j < clock->steps; j++) {
    is_sound[j] = !dmd_follows_gap(clock, j) && misses[j] <= swing;
    squares += is_sound[j] ? misses[j] : 0;
  }
  const size_t count = dmd_usable_count(is_sound, clock->steps);
  if (count == clock->steps || count == 0) {
    return;
  }
  const dmd_matrix causes = dmd_usable_rows(scope, dmd_transpose(scope, values), is_sound, 0);
  const dmd_matrix effects = dmd_usable_rows(scope, states, is_sound, 0);
  dmd_take_means(scope, causes);
  const dmd_matrix mean_state = dmd_take_means(scope, effects);
  // The other steps may not show every direction, so what is left takes the shortest way.
  const dmd_matrix gains[] = {
      dmd_regression(scope, causes, effects),
      dmd_transpose(scope, dmd_least_squares(scope, filter->shapes, dmd_identity(scope, values.rows), 1e-3))};
  for (size_t j = 0; j < clock->steps; j++) {
    if (!(misses[j] <= swing)) {
      dmd_assign(dmd_rows(states, j, 1), mean_state);
    }
    const double excess = 1 - squares / (double)count / misses[j];
    for (size_t k = 0; k < 2 && !is_sound[j]; k++) {
      meet_step(scope, filter->shapes, gains[k], dmd_columns(values, j, 1), excess, dmd_rows(states, j, 1));
    }
  }
}

// Moves the filtered states by what the later steps tell, and sets their variances.
static void look_ahead(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* predictor,
                       const dmd_filtered* filtered, dmd_matrix innovations, const dmd_smoothed* smoothed) {
  const dmd_matrix errors = error_covariance(scope, predictor, innovations);
  const dmd_matrix shifts =
      dmd_product(scope, adjoints_of(scope, clock, predictor, filtered, innovations), 'T', errors, 'T');
  const double* moves = dmd_squared_column_norms(scope, shifts);
  const double* sizes = dmd_squared_column_norms(scope, predictor->shapes);
  // A smoother takes off no more than the filter's error. Where it would, the noise is not white.
  double squares = DBL_MIN;
  double allowed = 0;
  for (size_t s = 0; s < errors.rows; s++) {
    allowed += sizes[s] * fmax(DMD_AT(errors, s, s), 0) * (double)clock->steps;
    squares += sizes[s] * moves[s];
  }
  const bool is_sound = squares < 2 * allowed;
  if (is_sound) {
    dmd_add(smoothed->states, 1, shifts);
  }
  const dmd_matrix kicks = dmd_product(scope, dmd_product(scope, predictor->gains, 'N', innovations, 'N'),
                                       'N', predictor->gains, 'T');
  for (size_t i = 0, s = 0; i < predictor->exponents.count; i++) {
    const dmd_exponent mode = predictor->exponents.at[i];
    for (size_t part = 0; part <= mode.paired; part++, s++) {
      const double error = fmax(DMD_AT(errors, s, s), 0);
      smoothed->variances[s] = is_sound ? fmax(error - moves[s] / (double)clock->steps, error / 4) : error;
      smoothed->process_variances[s] = DMD_AT(kicks, s, s) - error * expm1(2 * fmin(creal(mode.rate), 0));
    }
  }
}

dmd_smoothed dmd_smooth(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* predictor,
                        const dmd_filtered* filtered, dmd_matrix innovations) {
  const size_t order = predictor->gains.rows;
  const dmd_smoothed smoothed = {dmd_copy(scope, filtered->states), DMD_NEW(scope, double, order),
                                 DMD_NEW(scope, double, order)};
  if (order == 0) {
    return smoothed;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  look_ahead(scope, clock, predictor, filtered, innovations, &smoothed);
  dmd_scratch_rewind(scope, mark);
  const double* before = dmd_squared_column_norms(scope, smoothed.states);
  undo_overshoot(scope, predictor, filtered, innovations, smoothed.states);
  const double* after = dmd_squared_column_norms(scope, smoothed.states);
  catch_up(scope, clock, predictor, filtered, smoothed.states);
  // A state that has shrunk takes its variances with it.
  for (size_t s = 0; s < order; s++) {
    smoothed.variances[s] *= fmin(after[s] / before[s], 1);
    smoothed.process_variances[s] *= fmin(after[s] / before[s], 1);
  }
  dmd_scratch_rewind(scope, mark);
  return smoothed;
}
