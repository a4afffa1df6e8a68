#include "forecast/backtest.h"

#include "identify/exponentials.h"
#include "model/expansion.h"
#include "model/kernel.h"
#include "model/response.h"
#include "support/decompose.h"

#include <math.h>

// A model that is fed its own output pays for every step on the way.
enum { FED_BACK_ORIGINS = 24, FED_BACK_REACH = 1023 };
enum { MOST_SAMPLES = 4096, STEPS_PER_CAUSE = 8 };

static bool runs_freely(const dmd_backtest* test) {
  return dmd_can_blend(test->whole) && !dmd_model_has(test->model, DMD_PART_KERNEL);
}

static void choose_origins(dmd_scope* scope, dmd_backtest* test, size_t first) {
  const dmd_model* whole = test->whole;
  size_t* steps = DMD_NEW(scope, size_t, whole->step_count);
  size_t count = 0;
  for (size_t run = 0; run < whole->run_count; run++) {
    const size_t earliest = dmd_max(whole->run_starts[run] + dmd_model_delays(test->model) - 1, first);
    for (size_t step = earliest; step + 1 < whole->run_starts[run + 1]; step++) {
      steps[count++] = step;
    }
  }
  const size_t taken =
      dmd_min(count, dmd_is_fed_back(test->model) ? FED_BACK_ORIGINS : dmd_most_forecasts(test));
  test->origins = (dmd_starts){steps, taken + 1};
  test->reach = DMD_NEW(scope, size_t, taken + 1);
  for (size_t k = 0, run = 0; k < taken; k++) {
    // Scattered within their shares, since even ones could fall in step with a period.
    const size_t start = k * count / taken;
    const size_t share = (k + 1) * count / taken - start;
    steps[k] = steps[start + (size_t)(fmod((double)(k * k) * M_SQRT2, 1) * (double)share)];
    while (whole->run_starts[run + 1] <= steps[k]) {
      run++;
    }
    test->reach[k] = dmd_min(whole->run_starts[run + 1] - 1 - steps[k],
                             dmd_is_fed_back(test->model) ? FED_BACK_REACH : SIZE_MAX);
  }
  steps[taken] = whole->step_count - 1;
}

// Zeros unless the model runs freely.
static dmd_cmatrix free_run(dmd_scope* scope, const dmd_backtest* test, dmd_starts steps, size_t back) {
  const dmd_cmatrix coefficients = dmd_czeros(scope, test->model->expansion.count, steps.count);
  for (size_t k = 0; k < steps.count && runs_freely(test); k++) {
    const double since = (test->whole->times[steps.at[k] - back] - test->whole->times[test->first_step]) /
                         test->model->time_step;
    for (size_t i = 0; i < coefficients.rows; i++) {
      DMD_AT(coefficients, i, k) = dmd_model_free_run(test->model, i, 0, since);
    }
  }
  return coefficients;
}

dmd_matrix dmd_snapshots_at(dmd_scope* scope, dmd_matrix snapshots, dmd_starts steps, size_t back) {
  const dmd_matrix picked = dmd_zeros(scope, snapshots.rows, steps.count);
  for (size_t k = 0; k < steps.count; k++) {
    dmd_assign(dmd_columns(picked, k, 1), dmd_columns(snapshots, steps.at[k] - back, 1));
  }
  return picked;
}

// The `delays` snapshots that end at each origin, oldest on top, in a frame, less the free run.
static dmd_matrix windows(dmd_scope* scope, const dmd_backtest* test, dmd_matrix frame) {
  const size_t delays = dmd_model_delays(test->model);
  const dmd_matrix stacked = dmd_zeros(scope, frame.columns * delays, test->origins.count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t lag = 0; lag < delays; lag++) {
    const size_t back = delays - 1 - lag;
    const dmd_matrix rest =
        dmd_add_to_each(dmd_snapshots_at(scope, test->unforced, test->origins, back), -1, test->center);
    dmd_gemm(-1, test->modes, 'N', dmd_interleaved(free_run(scope, test, test->origins, back)), 'N', 1, rest);
    dmd_gemm(1, frame, 'T', rest, 'N', 0, dmd_rows(stacked, lag * frame.columns, frame.columns));
    dmd_scratch_rewind(scope, mark);
  }
  return stacked;
}

void dmd_fit_states(dmd_scope* scope, dmd_backtest* test) {
  const size_t delays = dmd_model_delays(test->model);
  const dmd_matrix frame = test->frame.span;
  const dmd_cmatrix powers = dmd_window_powers(scope, test->model, NULL, delays);
  const dmd_matrix inverse = dmd_window_inverse(scope, dmd_product(scope, frame, 'T', test->modes, 'N'),
                                                powers, test->whole->on_grid ? 0 : DMD_WINDOW_DAMPING);
  const dmd_cmatrix factors = dmd_czeros(scope, powers.rows, test->origins.count);
  dmd_gemm(1, inverse, 'N', windows(scope, test, frame), 'N', 0, dmd_interleaved(factors));
  test->states = free_run(scope, test, test->origins, 0);
  for (size_t k = 0; k < factors.columns; k++) {
    for (size_t i = 0; i < factors.rows; i++) {
      DMD_AT(test->states, i, k) += DMD_AT(factors, i, k) * DMD_AT(powers, i, delays - 1);
    }
  }
}

static void predict(const dmd_backtest* test, size_t step, const double complex* state,
                    double complex* next) {
  const double lapse = dmd_model_steps_between(test->whole, step - 1, step);
  for (size_t i = 0; i < test->model->expansion.count; i++) {
    const dmd_mode* mode = &test->model->dynamics.modes[i];
    next[i] = state[i] * (lapse == 1 ? mode->eigenvalue : dmd_mode_power(mode, lapse));
  }
}

// A steady Kalman filter adds gain times innovation to its prediction at each step. So the gain can be read
// off the coefficients that it gave, by regression, whatever method made them. The filter's own shapes differ
// a little from the modes', which the large gains of smooth data would make unstable. So where the steps
// allow, the prediction gets a gain too, in the columns after the innovation's.
static dmd_matrix read_gain(dmd_scope* scope, const dmd_backtest* test, dmd_matrix modes,
                            dmd_matrix snapshots) {
  const dmd_model* model = test->model;
  const dmd_cmatrix own = test->coefficients;
  const size_t stride = 1 + model->step_count / MOST_SAMPLES;
  const dmd_cmatrix predicted = dmd_czeros(scope, own.rows, model->step_count / stride + model->run_count);
  const dmd_cmatrix kicks = dmd_czeros(scope, own.rows, predicted.columns);
  dmd_matrix causes = dmd_zeros(scope, snapshots.rows + 2 * own.rows, predicted.columns);
  const dmd_matrix innovations = dmd_rows(causes, 0, snapshots.rows);
  const dmd_matrix gain = dmd_zeros(scope, 2 * own.rows, causes.rows);
  size_t count = 0;
  for (size_t run = 0; run < model->run_count; run++) {
    for (size_t step = model->run_starts[run] + 1; step < model->run_starts[run + 1];
         step += stride, count++) {
      predict(test, test->first_step + step, &DMD_AT(own, 0, step - 1), &DMD_AT(predicted, 0, count));
      dmd_cassign(dmd_ccolumns(kicks, count, 1), dmd_ccolumns(own, step, 1));
      dmd_assign(dmd_columns(innovations, count, 1), dmd_columns(snapshots, test->first_step + step, 1));
    }
  }
  dmd_add(dmd_interleaved(kicks), -1, dmd_interleaved(predicted));
  dmd_gemm(-1, modes, 'N', dmd_interleaved(predicted), 'N', 1, innovations);
  dmd_assign(dmd_rows(causes, snapshots.rows, 2 * own.rows), dmd_interleaved(predicted));
  causes = count >= STEPS_PER_CAUSE * causes.rows ? causes : innovations;
  // A mode that grows over a very long gap overflows, and then no gain follows it.
  if (isfinite(dmd_norm(causes))) {
    const dmd_matrix solution =
        dmd_solve_damped(scope, dmd_gram(scope, causes, 'N'), 1e-12,
                         dmd_product(scope, causes, 'N', dmd_interleaved(kicks), 'T'));
    dmd_assign(dmd_columns(gain, 0, causes.rows), dmd_transpose(scope, solution));
  }
  return gain;
}

// Carries the filter on past the model's own steps, to the origins from `next` on.
static void track_states(dmd_scope* scope, const dmd_backtest* test, size_t next) {
  const dmd_model* model = test->model;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix frame = test->frame.span;
  const dmd_matrix modes = dmd_product(scope, frame, 'T', test->modes, 'N');
  const dmd_matrix snapshots = dmd_add_to_each(dmd_product(scope, frame, 'T', test->unforced, 'N'), -1,
                                               dmd_product(scope, frame, 'T', test->center, 'N'));
  const dmd_matrix gain = read_gain(scope, test, modes, snapshots);
  const dmd_cmatrix state = dmd_ccopy(scope, dmd_ccolumns(test->coefficients, model->step_count - 1, 1));
  const dmd_matrix causes = dmd_zeros(scope, gain.columns, 1);
  const dmd_matrix innovation = dmd_rows(causes, 0, snapshots.rows);
  for (size_t step = test->first_step + model->step_count, run = 0; next < test->origins.count; step++) {
    while (step >= test->whole->run_starts[run + 1]) {
      run++;
    }
    dmd_assign(innovation, dmd_columns(snapshots, step, 1));
    if (step > test->whole->run_starts[run]) {
      predict(test, step, state.data, state.data);
      dmd_gemm(-1, modes, 'N', dmd_interleaved(state), 'N', 1, innovation);
      dmd_assign(dmd_rows(causes, snapshots.rows, gain.rows), dmd_interleaved(state));
      dmd_gemm(1, gain, 'N', causes, 'N', 1, dmd_interleaved(state));
    } else {
      dmd_assign(dmd_interleaved(state), dmd_least_squares(scope, modes, innovation, 1e-10));
    }
    if (step == test->origins.at[next]) {
      dmd_cassign(dmd_ccolumns(test->states, next++, 1), state);
    }
  }
  dmd_scratch_rewind(scope, mark);
}

// The method's own coefficients, as known at each origin.
static void filter_states(dmd_scope* scope, dmd_backtest* test) {
  test->states = dmd_czeros(scope, test->model->expansion.count, test->origins.count);
  for (size_t k = 0; k < test->origins.count; k++) {
    const size_t step = test->origins.at[k] - test->first_step;
    if (step >= test->model->step_count) {
      track_states(scope, test, k);
      return;
    }
    dmd_cassign(dmd_ccolumns(test->states, k, 1), dmd_ccolumns(test->coefficients, step, 1));
  }
}

static void encode_states(dmd_scope* scope, dmd_backtest* test) {
  const dmd_model* model = test->model;
  const dmd_matrix features = dmd_evaluate_kernel(scope, model->kernel.function, model->kernel.landmarks,
                                                  windows(scope, test, test->directions), 0);
  test->states = dmd_czeros(scope, model->expansion.count, features.columns);
  dmd_gemm(1, dmd_interleaved(model->kernel.eigenfunctions), 'N', features, 'N', 0,
           dmd_interleaved(test->states));
  for (size_t i = 0; i < test->states.rows; i++) {
    const double complex power =
        dmd_mode_power(&model->dynamics.modes[i], (double)model->dynamics.delays - 1);
    for (size_t k = 0; k < test->states.columns; k++) {
      DMD_AT(test->states, i, k) *= power;
    }
  }
}

static void run_paths(dmd_scope* scope, dmd_backtest* test) {
  const size_t count = test->origins.count;
  const size_t size = test->directions.columns;
  size_t reach = 0;
  for (size_t k = 0; k < count; k++) {
    reach = dmd_max(reach, test->reach[k]);
  }
  const dmd_matrix states = windows(scope, test, test->directions);
  test->paths = dmd_zeros(scope, size, count * (reach + 1));
  for (size_t lead = 0; lead <= reach; lead++) {
    dmd_assign(dmd_columns(test->paths, lead * count, count), dmd_rows(states, states.rows - size, size));
    dmd_step_states(scope, &test->model->kernel.feedback, states, 0);
  }
}

static dmd_matrix in_whole(dmd_scope* scope, dmd_matrix to_whole, dmd_matrix a) {
  return to_whole.rows > 0 ? dmd_product(scope, to_whole, 'N', a, 'N') : a;
}

static void find_states(dmd_scope* scope, dmd_backtest* test) {
  const dmd_model* model = test->model;
  if (dmd_model_has(model, DMD_PART_KERNEL)) {
    encode_states(scope, test);
  } else if (dmd_has_filter(model)) {
    filter_states(scope, test);
  } else {
    dmd_fit_states(scope, test);
  }
  if (model == test->whole) {
    dmd_cassign(dmd_ccolumns(test->states, test->origins.count - 1, 1),
                dmd_ccolumns(test->coefficients, model->step_count - 1, 1));
  }
}

static void remove_response(dmd_scope* scope, dmd_backtest* test) {
  test->unforced = test->snapshots;
  test->coefficients =
      test->model->filtered.data != NULL ? test->model->filtered : test->model->expansion.coefficients;
  if (dmd_model_has(test->model, DMD_PART_CONTROL)) {
    test->response = dmd_respond(scope, test->model, &test->whole->control.response.schedule);
    const dmd_cmatrix forced = dmd_czeros(scope, test->model->expansion.count, test->snapshots.columns);
    dmd_add_response(&test->response, 0, 1, forced);
    test->unforced = dmd_copy(scope, test->snapshots);
    dmd_gemm(-1, test->modes, 'N', dmd_interleaved(forced), 'N', 1, test->unforced);
    test->coefficients = dmd_ccopy(scope, test->coefficients);
    dmd_add_response(&test->response, test->first_step, -1, test->coefficients);
  }
}

dmd_backtest dmd_prepare_backtest(dmd_scope* scope, dmd_part_model part, const dmd_model* whole,
                                  const dmd_series* series, size_t first_origin) {
  const dmd_model* model = part.model;
  const dmd_matrix all = series->coordinates;
  dmd_backtest test = {.model = model,
                       .first_step = part.first_step,
                       .whole = whole,
                       .snapshots = all,
                       .modes = in_whole(scope, part.to_whole, dmd_mode_columns(scope, model)),
                       .center = dmd_time_mean(scope, dmd_columns(all, part.first_step, model->step_count)),
                       .mean =
                           dmd_time_mean(scope, dmd_columns(all, 0, part.first_step + model->step_count))};
  test.frame = dmd_frame_of_modes(scope, test.modes);
  test.cycle.weights = dmd_zeros(scope, all.rows, 0);
  // A model without modes forecasts the mean.
  dmd_scale(test.center, model->centered || model->expansion.count == 0);
  remove_response(scope, &test);
  choose_origins(scope, &test, first_origin);
  if (dmd_model_has(model, DMD_PART_KERNEL)) {
    test.directions = in_whole(scope, part.to_whole, model->kernel.directions);
  }
  (dmd_is_fed_back(model) ? run_paths : find_states)(scope, &test);
  return test;
}
