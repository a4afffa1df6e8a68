#include "forecast/backtest.h"

#include "forecast/tracking.h"
#include "kernel/feedback.h"
#include "model/expansion.h"
#include "support/decompose.h"

#include <math.h>

// A model that is fed its own output pays for every step on the way.
enum { FED_BACK_ORIGINS = 24, FED_BACK_REACH = 1023 };

static bool feeds_back(const dmd_model* model) {
  return model->kernel.feedback.weights.rows > 0;
}

// At one lead. Each costs a snapshot's coordinates several times over.
static size_t most_forecasts(const dmd_backtest* test) {
  return test->snapshots.rows > 64 ? 128 : 512;
}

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
  const size_t taken = dmd_min(count, feeds_back(test->model) ? FED_BACK_ORIGINS : most_forecasts(test));
  test->origins = (dmd_steps){steps, taken};
  test->reach = DMD_NEW(scope, size_t, taken);
  for (size_t k = 0, run = 0; k < taken; k++) {
    // Scattered within their shares, since even ones could fall in step with a period.
    const size_t start = k * count / taken;
    const size_t share = (k + 1) * count / taken - start;
    steps[k] = steps[start + (size_t)(fmod((double)(k * k) * M_SQRT2, 1) * (double)share)];
    while (whole->run_starts[run + 1] <= steps[k]) {
      run++;
    }
    test->reach[k] = dmd_min(whole->run_starts[run + 1] - 1 - steps[k],
                             feeds_back(test->model) ? FED_BACK_REACH : SIZE_MAX);
  }
}

// Zeros unless the model runs freely.
static dmd_cmatrix free_run(dmd_scope* scope, const dmd_backtest* test, dmd_steps steps, size_t back) {
  const dmd_cmatrix coefficients = dmd_czeros(scope, test->model->expansion.count, steps.count);
  for (size_t k = 0; k < steps.count && runs_freely(test); k++) {
    const double since = dmd_model_steps_between(test->whole, 0, steps.at[k] - back);
    for (size_t i = 0; i < coefficients.rows; i++) {
      DMD_AT(coefficients, i, k) = dmd_model_free_run(test->model, i, 0, since);
    }
  }
  return coefficients;
}

static dmd_matrix snapshots_at(dmd_scope* scope, const dmd_backtest* test, dmd_steps steps, size_t back) {
  const dmd_matrix picked = dmd_zeros(scope, test->snapshots.rows, steps.count);
  for (size_t k = 0; k < steps.count; k++) {
    dmd_assign(dmd_columns(picked, k, 1), dmd_columns(test->snapshots, steps.at[k] - back, 1));
  }
  return picked;
}

static dmd_matrix add_mean(const dmd_backtest* test, double factor, dmd_matrix snapshots) {
  dmd_add(snapshots, factor, (dmd_matrix){test->mean.data, snapshots.rows, snapshots.columns, 0});
  return snapshots;
}

// The `delays` snapshots that end at each origin, oldest on top, in a frame, less the free run.
static dmd_matrix windows(dmd_scope* scope, const dmd_backtest* test, dmd_matrix frame) {
  const size_t delays = dmd_model_delays(test->model);
  const dmd_matrix stacked = dmd_zeros(scope, frame.columns * delays, test->origins.count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t lag = 0; lag < delays; lag++) {
    const size_t back = delays - 1 - lag;
    const dmd_matrix rest =
        add_mean(test, -(double)test->model->centered, snapshots_at(scope, test, test->origins, back));
    dmd_gemm(-1, test->modes, 'N', dmd_interleaved(free_run(scope, test, test->origins, back)), 'N', 1, rest);
    dmd_gemm(1, frame, 'T', rest, 'N', 0, dmd_rows(stacked, lag * frame.columns, frame.columns));
    dmd_scratch_rewind(scope, mark);
  }
  return stacked;
}

// As dmd_fit_coefficients fits a run's last step.
static void fit_states(dmd_scope* scope, dmd_backtest* test) {
  const size_t delays = dmd_model_delays(test->model);
  const dmd_matrix frame = dmd_singular_decomposition(scope, test->modes).u;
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

// A smoother's coefficients may give a filter that runs away. Then the windows are nearer to what it does.
static void try_tracking(dmd_scope* scope, dmd_backtest* test) {
  dmd_backtest tracked = *test;
  tracked.states = dmd_track_states(scope, test);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const double by_windows = dmd_norm(dmd_backtest_misses(scope, test, 1).of[DMD_WAY_MODES]);
  const double by_filter = dmd_norm(dmd_backtest_misses(scope, &tracked, 1).of[DMD_WAY_MODES]);
  dmd_scratch_rewind(scope, mark);
  test->states = by_filter < 2 * by_windows ? tracked.states : test->states;
}

dmd_backtest dmd_prepare_backtest(dmd_scope* scope, const dmd_model* model, const dmd_model* whole,
                                  const dmd_series* series, dmd_matrix to_whole, size_t first_origin) {
  dmd_backtest test = {.model = model,
                       .whole = whole,
                       .snapshots = series->coordinates,
                       .modes = in_whole(scope, to_whole, dmd_mode_columns(scope, model)),
                       .mean = dmd_time_mean(scope, dmd_columns(series->coordinates, 0, model->step_count))};
  choose_origins(scope, &test, first_origin);
  if (!dmd_model_has(model, DMD_PART_KERNEL)) {
    fit_states(scope, &test);
    if (model->own_coefficients && model->expansion.count > 0) {
      try_tracking(scope, &test);
    }
    return test;
  }
  test.directions = in_whole(scope, to_whole, model->kernel.directions);
  if (feeds_back(model)) {
    run_paths(scope, &test);
  } else {
    encode_states(scope, &test);
  }
  return test;
}

// Some forecasts: the origins' numbers, and the steps that they start from and aim at.
typedef struct trials {
  size_t* numbers;
  dmd_steps from, to;
} trials;

static trials choose_trials(dmd_scope* scope, const dmd_backtest* test, size_t lead) {
  const size_t each = dmd_min(lead, dmd_max(most_forecasts(test) / dmd_max(test->origins.count, 1), 1));
  const size_t most = each * test->origins.count;
  trials chosen = {
      DMD_NEW(scope, size_t, most), {DMD_NEW(scope, size_t, most), 0}, {DMD_NEW(scope, size_t, most), 0}};
  for (size_t k = 0; k < most; k++) {
    const size_t number = k / each;
    const double offset = (double)(k % each) + fmod((double)number * M_SQRT2, 1);
    const size_t ahead = lead + (size_t)(offset * (double)lead / (double)each);
    if (ahead <= test->reach[number]) {
      chosen.numbers[chosen.from.count] = number;
      chosen.from.at[chosen.from.count++] = test->origins.at[number];
      chosen.to.at[chosen.to.count++] = test->origins.at[number] + ahead;
    }
  }
  return chosen;
}

// A model without modes forecasts the mean.
static dmd_matrix sum_modes(dmd_scope* scope, const dmd_backtest* test, dmd_cmatrix coefficients) {
  return add_mean(test, test->model->centered || coefficients.rows == 0,
                  dmd_sum_modes(scope, test->model, test->modes, coefficients));
}

static dmd_matrix run_model(dmd_scope* scope, const dmd_backtest* test, const trials* chosen, dmd_steps to) {
  const dmd_model* model = test->model;
  if (feeds_back(model)) {
    const dmd_matrix reached = dmd_zeros(scope, test->paths.rows, to.count);
    for (size_t k = 0; k < to.count; k++) {
      const size_t column = (to.at[k] - chosen->from.at[k]) * test->origins.count + chosen->numbers[k];
      dmd_assign(dmd_columns(reached, k, 1), dmd_columns(test->paths, column, 1));
    }
    return add_mean(test, 1, dmd_product(scope, test->directions, 'N', reached, 'N'));
  }
  const dmd_cmatrix coefficients = dmd_czeros(scope, model->expansion.count, to.count);
  for (size_t k = 0; k < to.count; k++) {
    const double steps =
        (test->whole->times[to.at[k]] - test->whole->times[chosen->from.at[k]]) / model->time_step;
    for (size_t i = 0; i < coefficients.rows; i++) {
      const double complex state = DMD_AT(test->states, i, chosen->numbers[k]);
      DMD_AT(coefficients, i, k) =
          steps == 0 ? state : state * dmd_mode_power(&model->dynamics.modes[i], steps);
    }
  }
  return sum_modes(scope, test, coefficients);
}

// The forecast, plus what it misses of the origin's snapshot.
static dmd_matrix carry_anomaly(dmd_scope* scope, dmd_matrix forecast, dmd_matrix at_origin,
                                dmd_matrix last) {
  const dmd_matrix sum = dmd_copy(scope, forecast);
  dmd_add(sum, -1, at_origin);
  dmd_add(sum, 1, last);
  return sum;
}

dmd_misses dmd_backtest_misses(dmd_scope* scope, const dmd_backtest* test, size_t lead) {
  const trials chosen = choose_trials(scope, test, lead);
  const size_t count = chosen.to.count;
  dmd_misses misses = {0};
  dmd_matrix* of = misses.of;
  of[DMD_WAY_MODES] = run_model(scope, test, &chosen, chosen.to);
  of[DMD_WAY_MEAN] = add_mean(test, 1, dmd_zeros(scope, test->snapshots.rows, count));
  if (dmd_can_blend(test->whole)) {
    const dmd_matrix last = of[DMD_WAY_LAST] = snapshots_at(scope, test, chosen.from, 0);
    of[DMD_WAY_MODES_AND_ANOMALY] =
        carry_anomaly(scope, of[DMD_WAY_MODES], run_model(scope, test, &chosen, chosen.from), last);
  }
  if (runs_freely(test)) {
    of[DMD_WAY_FREE_RUN] = sum_modes(scope, test, free_run(scope, test, chosen.to, 0));
    of[DMD_WAY_FREE_RUN_AND_ANOMALY] =
        carry_anomaly(scope, of[DMD_WAY_FREE_RUN],
                      sum_modes(scope, test, free_run(scope, test, chosen.from, 0)), of[DMD_WAY_LAST]);
  }
  const dmd_matrix truth = snapshots_at(scope, test, chosen.to, 0);
  const double unit = test->whole->singular_values[0];
  // A forecast that overflows is only a bad one.
  const double worst = 1e30;
  for (size_t way = 0; way < DMD_WAY_COUNT; way++) {
    for (size_t k = 0; k < of[way].rows * of[way].columns; k++) {
      const double miss = (truth.data[k] - of[way].data[k]) / unit;
      of[way].data[k] = fabs(miss) < worst ? miss : worst;
    }
  }
  for (size_t k = 0; k < count; k++) {
    misses.lead += dmd_model_steps_between(test->whole, chosen.from.at[k], chosen.to.at[k]) / (double)count;
  }
  return misses;
}
