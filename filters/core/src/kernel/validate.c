#include "kernel/validate.h"

#include "kernel/map.h"
#include "model/expansion.h"
#include "support/threads.h"

#include <math.h>

// Horizons are 1, 2, 4, ... steps.
enum { MOST_HORIZONS = 7 };

// Stands in for the error of a forecast that overflows.
static const double WORST_ERROR = 1e30;

typedef struct held_out {
  dmd_matrix features; // of each pair's first state
  size_t horizon_count;
  // At each horizon: the pairs that have that many steps held out after them, and the newest snapshot then.
  size_t* starts[MOST_HORIZONS];
  dmd_matrix targets[MOST_HORIZONS];
  double mean_errors[MOST_HORIZONS];
} held_out;

typedef struct folds {
  const dmd_validation* validation;
  dmd_matrix outputs;
  dmd_matrix errors; // folds x candidates, and a last column for a perfect forecast
} folds;

static held_out hold_out(dmd_scope* scope, const dmd_validation* validation, dmd_steps held,
                         const double* mean) {
  const size_t* before = held.at;
  const size_t count = held.count;
  const dmd_kernel_problem* problem = validation->problem;
  const dmd_embedding* embedding = validation->embedding;
  held_out test = {.features = dmd_pick_columns(scope, embedding->features.values, held, 0)};
  for (size_t steps = 1; test.horizon_count < MOST_HORIZONS; steps *= 2) {
    size_t* starts = DMD_NEW(scope, size_t, count);
    dmd_matrix targets = dmd_zeros(scope, validation->judged, count);
    double mean_error = 0;
    targets.columns = 0;
    for (size_t j = 0; j + steps <= count; j++) {
      if (before[j + steps - 1] != before[j] + steps - 1) {
        continue;
      }
      const size_t step = embedding->states.steps[before[j]] + validation->delays - 1 + steps;
      for (size_t i = 0; i < targets.rows; i++) {
        DMD_AT(targets, i, targets.columns) = DMD_AT(problem->coordinates, i, step) / problem->fluctuation;
        mean_error += pow(DMD_AT(targets, i, targets.columns) - mean[i], 2);
      }
      starts[targets.columns++] = j;
    }
    if (4 * targets.columns < count) {
      break;
    }
    test.starts[test.horizon_count] = starts;
    test.targets[test.horizon_count] = targets;
    test.mean_errors[test.horizon_count++] = mean_error / (double)targets.columns;
  }
  return test;
}

static double squared_error(dmd_matrix outputs, const size_t* starts, dmd_matrix targets, bool divides) {
  double sum = 0;
  for (size_t j = 0; j < targets.columns; j++) {
    const double* output = &DMD_AT(outputs, 0, starts[j]);
    const double factor = divides ? 1 / fmax(output[targets.rows], 0.5) : 1;
    for (size_t i = 0; i < targets.rows; i++) {
      const double difference = factor * output[i] - DMD_AT(targets, i, j);
      sum += difference * difference;
    }
  }
  return fmin(sum / (double)targets.columns, WORST_ERROR);
}

static double log_ratio(const held_out* test, size_t horizon, double error, double floor) {
  return log((error + floor) / (test->mean_errors[horizon] + floor)) / (double)test->horizon_count;
}

static double forecast_error(dmd_scope* scope, const dmd_validation* validation, const held_out* test,
                             dmd_reduced_map map) {
  // A state's first snapshot is read, so its newest one shows delays - 1 steps later.
  const size_t lead = validation->delays - (validation->problem->settings.algorithm == DMD_ALGORITHM_OPTIMAL);
  dmd_matrix readout = map.readout;
  for (size_t step = 0; step < lead; step++) {
    readout = dmd_product(scope, readout, 'N', map.advance, 'N');
  }
  const dmd_matrix reduced = dmd_product(scope, map.encode, 'N', test->features, 'N');
  dmd_matrix power = map.advance;
  double error = 0;
  for (size_t h = 0; h < test->horizon_count; h++) {
    if (h > 1) {
      power = dmd_product(scope, power, 'N', power, 'N');
    }
    if (h > 0) {
      readout = dmd_product(scope, readout, 'N', power, 'N');
    }
    const double squared = squared_error(dmd_product(scope, readout, 'N', reduced, 'N'), test->starts[h],
                                         test->targets[h], dmd_preimage_divides(validation->problem));
    error += log_ratio(test, h, squared, validation->floor);
  }
  return error;
}

static void validate_fold(dmd_scope* scope, size_t fold, void* arguments) {
  const folds* all = arguments;
  const dmd_validation* validation = all->validation;
  const dmd_embedding* embedding = validation->embedding;
  const dmd_steps before = embedding->states.before;
  const size_t first = fold * before.count / DMD_FOLDS;
  const dmd_steps held = {before.at + first, (fold + 1) * before.count / DMD_FOLDS - first};
  const dmd_steps training = {DMD_NEW(scope, size_t, before.count), before.count - held.count};
  for (size_t j = 0; j < training.count; j++) {
    training.at[j] = before.at[j < first ? j : j + held.count];
  }
  const dmd_feature_map map =
      dmd_fit_feature_map(scope, validation->problem->settings.algorithm, embedding, all->outputs, training);
  const held_out test = hold_out(
      scope, validation, held, dmd_time_mean(scope, dmd_pick_columns(scope, all->outputs, training, 1)).data);

  dmd_matrix rotation = {0};
  for (size_t c = 0; c < validation->candidate_count; c++) {
    const dmd_candidate* candidate = &validation->candidates[c];
    const size_t kept = dmd_kept_weights(&map, candidate->cut, candidate->rank);
    const bool rotates = candidate->rank > 0 && candidate->rank < kept;
    if (rotates && rotation.rows != kept) {
      rotation = dmd_optimal_rotation(scope, &map.linear, kept, embedding->deepest_cut);
    }
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_reduced_map reduced =
        rotates ? dmd_rotate_map(scope, &map,
                                 dmd_columns(rotation, 0, dmd_min(candidate->rank, rotation.columns)))
                : dmd_truncate_map(&map, kept);
    DMD_AT(all->errors, fold, c) = forecast_error(scope, validation, &test, reduced);
    dmd_scratch_rewind(scope, mark);
  }
  for (size_t h = 0; h < test.horizon_count; h++) {
    DMD_AT(all->errors, fold, validation->candidate_count) += log_ratio(&test, h, 0, validation->floor);
  }
}

static double mean_of_folds(dmd_matrix errors, size_t column) {
  double sum = 0;
  for (size_t fold = 0; fold < DMD_FOLDS; fold++) {
    sum += DMD_AT(errors, fold, column);
  }
  return sum / DMD_FOLDS;
}

double dmd_validate(dmd_scope* scope, const dmd_validation* validation) {
  folds all = {
      validation,
      dmd_state_outputs(scope, validation->problem, &validation->embedding->states, validation->judged),
      dmd_zeros(scope, DMD_FOLDS, validation->candidate_count + 1)};
  dmd_parallel_for(scope, DMD_FOLDS, validate_fold, &all);
  for (size_t c = 0; c < validation->candidate_count; c++) {
    validation->candidates[c].error = mean_of_folds(all.errors, c);
  }
  return mean_of_folds(all.errors, validation->candidate_count);
}
