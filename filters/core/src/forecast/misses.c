#include "forecast/misses.h"

#include "forecast/cycle.h"
#include "model/expansion.h"
#include "model/response.h"
#include "support/vectorize.h"

#include <math.h>

enum { OUTLOOK_LEADS = 8 };

// Some forecasts: the origins' numbers, the steps that they start from and aim at, and the time steps
// between.
typedef struct trials {
  dmd_starts numbers, from, to;
  double* leads;
} trials;

static trials no_trials(dmd_scope* scope, size_t room) {
  return (trials){{DMD_NEW(scope, size_t, room), 0},
                  {DMD_NEW(scope, size_t, room), 0},
                  {DMD_NEW(scope, size_t, room), 0},
                  DMD_NEW(scope, double, room)};
}

static void add_trial(const dmd_backtest* test, size_t number, size_t ahead, double lead, trials* chosen) {
  chosen->numbers.at[chosen->numbers.count++] = number;
  chosen->leads[chosen->from.count] = lead;
  chosen->from.at[chosen->from.count++] = test->origins.at[number];
  chosen->to.at[chosen->to.count++] = test->origins.at[number] + ahead;
}

static dmd_matrix run_model(dmd_scope* scope, const dmd_backtest* test, const trials* chosen) {
  const dmd_model* model = test->model;
  const size_t count = chosen->from.count;
  if (dmd_is_fed_back(model)) {
    const dmd_matrix reached = dmd_zeros(scope, test->paths.rows, count);
    for (size_t k = 0; k < count; k++) {
      const size_t column =
          (chosen->to.at[k] - chosen->from.at[k]) * test->origins.count + chosen->numbers.at[k];
      dmd_assign(dmd_columns(reached, k, 1), dmd_columns(test->paths, column, 1));
    }
    return dmd_add_to_each(dmd_product(scope, test->directions, 'N', reached, 'N'), 1, test->center);
  }
  const dmd_cmatrix coefficients = dmd_czeros(scope, model->expansion.count, count);
  for (size_t k = 0; k < count; k++) {
    const double steps = chosen->leads[k] * test->whole->time_step / model->time_step;
    for (size_t i = 0; i < coefficients.rows; i++) {
      const double complex state = DMD_AT(test->states, i, chosen->numbers.at[k]);
      DMD_AT(coefficients, i, k) = state * dmd_mode_power(&model->dynamics.modes[i], steps);
    }
    dmd_add_response(&test->response, chosen->to.at[k], 1, dmd_ccolumns(coefficients, k, 1));
  }
  return dmd_add_to_each(dmd_sum_modes(scope, model, test->modes, coefficients), 1, test->center);
}

static dmd_matrix run_cycle(dmd_scope* scope, const dmd_backtest* test, const trials* chosen) {
  double* times = DMD_NEW(scope, double, chosen->from.count);
  for (size_t k = 0; k < chosen->from.count; k++) {
    times[k] = chosen->leads[k] -
               dmd_model_steps_between(test->whole, chosen->from.at[k], test->whole->step_count - 1);
  }
  return dmd_add_to_each(dmd_cycle_at(scope, &test->cycle, times, chosen->from.count), 1, test->mean);
}

static dmd_matrix anomalies_of(dmd_scope* scope, const dmd_backtest* test, dmd_matrix at_origins) {
  const dmd_matrix anomalies = dmd_snapshots_at(scope, test->snapshots, test->origins, 0);
  dmd_add(anomalies, -1, at_origins);
  return anomalies;
}

void dmd_measure_anomalies(dmd_scope* scope, dmd_backtest* test) {
  trials all = no_trials(scope, test->origins.count);
  for (size_t number = 0; number < test->origins.count; number++) {
    add_trial(test, number, 0, 0, &all);
  }
  test->anomalies_of_modes = anomalies_of(scope, test, run_model(scope, test, &all));
  if (test->cycle.weights.columns > 0) {
    test->anomalies_of_cycle = anomalies_of(scope, test, run_cycle(scope, test, &all));
  }
}

static dmd_matrix carry_anomaly(dmd_scope* scope, dmd_matrix forecast, dmd_matrix anomalies,
                                const trials* chosen) {
  const dmd_matrix sum = dmd_snapshots_at(scope, anomalies, chosen->numbers, 0);
  dmd_add(sum, 1, forecast);
  return sum;
}

// In place. A forecast that overflows is only a bad one.
DMD_VECTORIZED static void turn_to_misses(const dmd_backtest* test, dmd_starts steps, dmd_matrix forecasts) {
  const double scale = 1 / test->whole->singular_values[0];
  const double worst = 1e30;
  for (size_t k = 0; k < forecasts.columns; k++) {
    for (size_t i = 0; i < forecasts.rows; i++) {
      const double miss = scale * (DMD_AT(test->snapshots, i, steps.at[k]) - DMD_AT(forecasts, i, k));
      DMD_AT(forecasts, i, k) = fabs(miss) < worst ? miss : worst;
    }
  }
}

static dmd_misses misses_of(dmd_scope* scope, const dmd_backtest* test, const trials* chosen) {
  const size_t count = chosen->to.count;
  dmd_misses misses = {0};
  dmd_matrix* of = misses.of;
  of[DMD_WAY_MODES] = run_model(scope, test, chosen);
  of[DMD_WAY_MEAN] = dmd_add_to_each(dmd_zeros(scope, test->snapshots.rows, count), 1, test->mean);
  if (test->anomalies_of_modes.columns > 0) {
    of[DMD_WAY_LAST] = dmd_snapshots_at(scope, test->snapshots, chosen->from, 0);
    of[DMD_WAY_MODES_AND_ANOMALY] = carry_anomaly(scope, of[DMD_WAY_MODES], test->anomalies_of_modes, chosen);
  }
  if (test->anomalies_of_cycle.columns > 0) {
    of[DMD_WAY_CYCLE] = run_cycle(scope, test, chosen);
    of[DMD_WAY_CYCLE_AND_ANOMALY] = carry_anomaly(scope, of[DMD_WAY_CYCLE], test->anomalies_of_cycle, chosen);
  }
  for (size_t way = 0; way < DMD_WAY_COUNT; way++) {
    turn_to_misses(test, chosen->to, of[way]);
  }
  for (size_t k = 0; k < count; k++) {
    misses.lead += chosen->leads[k] / (double)count;
  }
  return misses;
}

dmd_misses dmd_backtest_misses(dmd_scope* scope, const dmd_backtest* test, size_t lead) {
  const size_t each = dmd_min(lead, dmd_max(dmd_most_forecasts(test) / test->origins.count, 1));
  trials chosen = no_trials(scope, each * test->origins.count);
  for (size_t k = 0; k < each * test->origins.count; k++) {
    const size_t number = k / each;
    const size_t origin = test->origins.at[number];
    const double offset = (double)(k % each) + fmod((double)number * M_SQRT2, 1);
    const size_t ahead = lead + (size_t)(offset * (double)lead / (double)each);
    if (ahead <= test->reach[number]) {
      add_trial(test, number, ahead, dmd_model_steps_between(test->whole, origin, origin + ahead), &chosen);
    }
  }
  return misses_of(scope, test, &chosen);
}

// At long leads any state may do about as well as none, so the first counts too.
static double error_up_to(dmd_scope* scope, const dmd_backtest* test, size_t lead) {
  return dmd_norm(dmd_backtest_misses(scope, test, 1).of[DMD_WAY_MODES]) *
         dmd_norm(dmd_backtest_misses(scope, test, lead).of[DMD_WAY_MODES]);
}

void dmd_refresh_states(dmd_scope* scope, dmd_backtest* test, size_t lead) {
  if (!dmd_has_filter(test->model)) {
    return;
  }
  dmd_backtest fresh = *test;
  dmd_fit_states(scope, &fresh);
  if (error_up_to(scope, &fresh, lead) < error_up_to(scope, test, lead)) {
    *test = fresh;
  }
}

dmd_misses dmd_backtest_outlook(dmd_scope* scope, const dmd_backtest* test, double lead) {
  trials chosen = no_trials(scope, OUTLOOK_LEADS);
  // Its shares are used up to the next lead, at twice this one.
  for (size_t k = 1; k <= OUTLOOK_LEADS; k++) {
    add_trial(test, test->origins.count - 1, 0, round(lead * pow(2, (double)k / OUTLOOK_LEADS)), &chosen);
  }
  return misses_of(scope, test, &chosen);
}
