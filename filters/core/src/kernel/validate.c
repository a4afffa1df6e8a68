#include "kernel/validate.h"

#include "kernel/feedback.h"
#include "model/expansion.h"
#include "support/threads.h"

#include <math.h>

// Horizons are 1, 2, 4, ... steps.
enum { MOST_HORIZONS = 7 };
// Of a fold. Each costs the kernel at every step.
enum { FED_BACK_STARTS = 16 };

// Stands in for the error of a forecast that overflows.
static const double WORST_ERROR = 1e30;

// The held-out pairs that have a number of held-out steps after them, and the state that is reached then.
typedef struct horizon {
  size_t* starts;
  dmd_matrix oldest, newest; // snapshots of that state
  double mean_error;         // of the training mean as a forecast of the newest
} horizon;

typedef struct held_out {
  dmd_starts pairs;
  dmd_matrix features; // of each pair's first state
  horizon horizons[MOST_HORIZONS];
  size_t horizon_count;
} held_out;

typedef struct folds {
  const dmd_validation* validation;
  dmd_matrix outputs;
  dmd_matrix errors; // folds x candidates, and a last column for a perfect forecast
} folds;

static held_out hold_out(dmd_scope* scope, const dmd_validation* validation, dmd_starts held,
                         dmd_matrix mean) {
  const dmd_kernel_problem* problem = validation->problem;
  const dmd_embedding* embedding = validation->embedding;
  const dmd_matrix judged = dmd_rows(problem->coordinates, 0, validation->judged);
  held_out test = {.pairs = held, .features = dmd_pick_columns(scope, embedding->features.values, held, 0)};
  const size_t most_horizons = validation->kind == DMD_ONE_STEP ? 1 : MOST_HORIZONS;
  for (size_t steps = 1; test.horizon_count < most_horizons; steps *= 2) {
    size_t* starts = DMD_NEW(scope, size_t, held.count);
    dmd_starts ends = {DMD_NEW(scope, size_t, held.count), 0};
    for (size_t j = 0; j + steps <= held.count; j++) {
      if (held.at[j + steps - 1] == held.at[j] + steps - 1) {
        starts[ends.count] = j;
        ends.at[ends.count++] = embedding->states.steps[held.at[j]] + steps;
      }
    }
    if (4 * ends.count < held.count) {
      break;
    }
    const dmd_matrix oldest = dmd_pick_columns(scope, judged, ends, 0);
    const dmd_matrix newest = dmd_pick_columns(scope, judged, ends, validation->delays - 1);
    dmd_scale(oldest, 1 / problem->fluctuation);
    dmd_scale(newest, 1 / problem->fluctuation);
    const double spread = dmd_norm(dmd_less_mean(scope, newest, dmd_rows(mean, 0, judged.rows)));
    test.horizons[test.horizon_count++] =
        (horizon){starts, oldest, newest, spread * spread / (double)ends.count};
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

// The mean of the logarithms alone would trade a long forecast that blows up for digits in a short one.
static double combine_horizons(const held_out* test, const double* errors, double floor) {
  double mean = 0;
  double mean_logarithm = 0;
  for (size_t h = 0; h < test->horizon_count; h++) {
    const double ratio = (errors[h] + floor) / (test->horizons[h].mean_error + floor);
    mean += ratio / (double)test->horizon_count;
    mean_logarithm += log(ratio) / (double)test->horizon_count;
  }
  return (mean_logarithm + 2 * log(mean)) / 3;
}

static double forecast_error(dmd_scope* scope, const dmd_validation* validation, const held_out* test,
                             dmd_reduced_map map) {
  const bool divides = dmd_preimage_divides(validation->problem);
  const bool williams = validation->problem->settings.algorithm == DMD_ALGORITHM_WILLIAMS;
  dmd_matrix oldest = williams ? dmd_product(scope, map.readout, 'N', map.advance, 'N') : map.readout;
  // The modes hold a state's oldest snapshot, so its newest one shows delays - 1 steps later.
  dmd_matrix newest = oldest;
  for (size_t lag = 1; lag < validation->delays; lag++) {
    newest = dmd_product(scope, newest, 'N', map.advance, 'N');
  }
  const dmd_matrix reduced = dmd_product(scope, map.encode, 'N', test->features, 'N');
  dmd_matrix power = map.advance;
  double errors[MOST_HORIZONS];
  // The readouts are advanced, since they are fewer than the states.
  for (size_t h = 0; h < test->horizon_count; h++) {
    const horizon* ahead = &test->horizons[h];
    power = h > 1 ? dmd_product(scope, power, 'N', power, 'N') : power;
    newest = h > 0 ? dmd_product(scope, newest, 'N', power, 'N') : newest;
    errors[h] =
        squared_error(dmd_product(scope, newest, 'N', reduced, 'N'), ahead->starts, ahead->newest, divides);
    // Or else long delays would be rewarded for skipping a transient.
    if (validation->delays > 1) {
      oldest = h > 0 ? dmd_product(scope, oldest, 'N', power, 'N') : oldest;
      errors[h] = fmax(errors[h], squared_error(dmd_product(scope, oldest, 'N', reduced, 'N'), ahead->starts,
                                                ahead->oldest, divides));
    }
  }
  return combine_horizons(test, errors, validation->floor);
}

static double one_step_error(dmd_scope* scope, const dmd_validation* validation, const held_out* test,
                             dmd_reduced_map map) {
  const bool williams = validation->problem->settings.algorithm == DMD_ALGORITHM_WILLIAMS;
  const dmd_matrix readout = williams ? dmd_product(scope, map.readout, 'N', map.advance, 'N') : map.readout;
  const dmd_matrix outputs =
      dmd_product(scope, dmd_product(scope, readout, 'N', map.encode, 'N'), 'N', test->features, 'N');
  const double errors[MOST_HORIZONS] = {squared_error(outputs, test->horizons[0].starts,
                                                      test->horizons[0].newest,
                                                      dmd_preimage_divides(validation->problem))};
  return combine_horizons(test, errors, validation->floor);
}

// From a few of the pairs that reach the last horizon.
static double fed_back_error(dmd_scope* scope, const dmd_validation* validation, const held_out* test,
                             dmd_reduced_map map) {
  const dmd_kernel_problem* problem = validation->problem;
  const dmd_states* all = &validation->embedding->states;
  const size_t directions = all->values.rows / validation->delays;
  const dmd_step_map step = dmd_make_step_map(scope, problem, validation->embedding, map, validation->judged);
  const horizon* last = &test->horizons[test->horizon_count - 1];
  const size_t count = dmd_min(last->newest.columns, FED_BACK_STARTS);
  dmd_starts starts = {DMD_NEW(scope, size_t, count), count};
  for (size_t k = 0; k < count; k++) {
    starts.at[k] = test->pairs.at[last->starts[k * last->newest.columns / count]];
  }
  const dmd_matrix states = dmd_pick_columns(scope, all->values, starts, 0);
  double errors[MOST_HORIZONS];
  for (size_t h = 0, steps = 0; h < test->horizon_count; h++) {
    for (; steps < (size_t)1 << h; steps++) {
      dmd_step_states(scope, &step, states, 0);
    }
    const dmd_matrix misses = dmd_pick_columns(scope, all->values, starts, steps);
    dmd_add(misses, -1, states);
    const double miss =
        dmd_norm(dmd_rows(misses, misses.rows - directions, directions)) / problem->fluctuation;
    errors[h] = fmin(miss * miss / (double)count, WORST_ERROR);
  }
  return combine_horizons(test, errors, validation->floor);
}

static void validate_fold(dmd_scope* scope, size_t fold, void* arguments) {
  const folds* all = arguments;
  const dmd_validation* validation = all->validation;
  const dmd_embedding* embedding = validation->embedding;
  const dmd_starts before = embedding->states.before;
  const size_t first = fold * before.count / DMD_FOLDS;
  const dmd_starts held = {before.at + first, (fold + 1) * before.count / DMD_FOLDS - first};
  const dmd_starts training = {DMD_NEW(scope, size_t, before.count), before.count - held.count};
  for (size_t j = 0; j < training.count; j++) {
    training.at[j] = before.at[j < first ? j : j + held.count];
  }
  const dmd_feature_map map =
      dmd_fit_feature_map(scope, validation->problem->settings.algorithm, embedding, all->outputs, training);
  const held_out test = hold_out(scope, validation, held, map.mean);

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
    DMD_AT(all->errors, fold, c) =
        validation->kind == DMD_BY_MODES   ? forecast_error(scope, validation, &test, reduced)
        : validation->kind == DMD_ONE_STEP ? one_step_error(scope, validation, &test, reduced)
                                           : fed_back_error(scope, validation, &test, reduced);
    dmd_scratch_rewind(scope, mark);
  }
  DMD_AT(all->errors, fold, validation->candidate_count) =
      combine_horizons(&test, (double[MOST_HORIZONS]){0}, validation->floor);
}

static double mean_of_folds(dmd_matrix errors, size_t column) {
  double sum = 0;
  for (size_t fold = 0; fold < DMD_FOLDS; fold++) {
    sum += DMD_AT(errors, fold, column);
  }
  return sum / DMD_FOLDS;
}

double dmd_validate(dmd_scope* scope, const dmd_validation* validation) {
  const dmd_matrix outputs = dmd_outputs(scope, validation->problem, validation->judged);
  folds all = {validation,
               validation->kind == DMD_BY_MODES ? outputs : dmd_newest_outputs(outputs, validation->delays),
               dmd_zeros(scope, DMD_FOLDS, validation->candidate_count + 1)};
  dmd_parallel_for(scope, DMD_FOLDS, validate_fold, &all);
  for (size_t c = 0; c < validation->candidate_count; c++) {
    validation->candidates[c].error = mean_of_folds(all.errors, c);
  }
  return mean_of_folds(all.errors, validation->candidate_count);
}
