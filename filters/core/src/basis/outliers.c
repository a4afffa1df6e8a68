#include "basis/outliers.h"

#include "basis/axes.h"
#include "basis/consensus.h"
#include "basis/outlier_rule.h"
#include "basis/spikes.h"
#include "basis/survey.h"
#include "basis/values.h"
#include "support/ranks.h"
#include "support/threads.h"

#include <math.h>

void dmd_add_wild_values(dmd_wild_values* sum, const dmd_wild_values* more) {
  const size_t count = sum->count + more->count;
  *sum = more->excess > sum->excess ? *more : *sum;
  sum->count = count;
}

static void hide(const dmd_sketch* sketch, size_t row, size_t snapshot, double excess,
                 dmd_wild_values* tally) {
  const dmd_store* store = &sketch->store;
  dmd_store_hide(store, row, snapshot);
  if (store->root_weights[row] > 0 && (sketch->repeated == NULL || !sketch->repeated[row])) {
    dmd_add_wild_values(tally, &(dmd_wild_values){1, excess, .row = row, .snapshot = snapshot});
  }
}

// The stamp of one of the last `count` steps, or NULL if a window has forgotten it.
static const dmd_stamp* stamp_of(dmd_recent_steps steps, size_t index, size_t count) {
  return count - index <= steps.count ? &steps.stamps[steps.count - (count - index)] : NULL;
}

// The first step of a run may be an impulsive start. The last of a batch is judged again with the next.
static bool is_wild_step(const double* sizes, dmd_recent_steps steps, size_t index, size_t count) {
  const dmd_stamp* stamp = stamp_of(steps, index, count);
  const bool starts = index == 0 || (stamp != NULL && stamp > steps.stamps && stamp[-1].run != stamp->run);
  return sizes[index] > (starts || (steps.going_on && index + 1 == count) ? DMD_BLATANT_SIZE : 0);
}

// Among the last `count` steps.
static void ignore_short_runs(dmd_recent_steps steps, size_t count, bool* missing) {
  for (size_t end = steps.count, start = end; end > 0 && steps.count - end < count; end = start) {
    while (start > 0 && steps.count - start < count + DMD_LEAST_JUDGED_STEPS &&
           steps.stamps[start - 1].run == steps.stamps[end - 1].run) {
      start--;
    }
    for (size_t j = start; j < end && end - start < DMD_LEAST_JUDGED_STEPS; j++) {
      if (steps.count - j <= count) {
        missing[count - (steps.count - j)] = true;
      }
    }
  }
}

// Among many real events, some seem to leave no trace.
static double* spike_sizes(const dmd_spikes* spikes, double cases, double lasting) {
  return cases >= fmax(DMD_ENOUGH_CASES, lasting) ? spikes->lesser : spikes->gross;
}

// `sizes` has a row for each weighted one, and only this rank's are set.
static void hide_unexplained(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix sizes) {
  dmd_store* store = &sketch->store;
  const dmd_matrix values = dmd_zeros(scope, sizes.rows, sizes.columns);
  for (size_t row = 0, i = sketch->first_row; row<store->rows; i += store->root_weights[row++]> 0) {
    for (size_t j = 0; j < sizes.columns && store->root_weights[row] > 0 && !isnan(store->reference[row]);
         j++) {
      DMD_AT(values, i, j) = dmd_store_is_hidden(store, row, j) ? NAN : dmd_store_value(store, row, j);
    }
  }
  dmd_ranks_sum(scope, values.data, values.rows * values.columns);
  dmd_ranks_sum(scope, sizes.data, sizes.rows * sizes.columns);
  dmd_acquit_by_other_channels(scope, values, sizes);
  for (size_t row = 0, i = sketch->first_row; row<store->rows; i += store->root_weights[row++]> 0) {
    for (size_t j = 0; j < sizes.columns && store->root_weights[row] > 0; j++) {
      if (DMD_AT(sizes, i, j) > 0) {
        dmd_store_allow_hiding(scope, &sketch->solve.memory, store);
        hide(sketch, row, j, DMD_AT(sizes, i, j), &sketch->solve.wild);
      }
    }
  }
}

// For a sketch of few rows.
static bool hide_spikes(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  dmd_store* store = &sketch->store;
  const size_t count = store->snapshots;
  const dmd_matrix values = dmd_zeros(scope, 1, count);
  bool* missing = DMD_NEW(scope, bool, count);
  dmd_spikes* found = DMD_NEW(scope, dmd_spikes, store->rows);
  const dmd_matrix buffer = dmd_store_buffer(scope, store, dmd_store_columns(store));
  double* events = DMD_NEW(scope, double, count + 2); // per step, the channels that show a real one
  double* cases = events + count;
  double* lasting = cases + 1;
  for (size_t row = 0, loaded = SIZE_MAX; row < store->rows; row++) {
    if (store->root_weights[row] == 0) {
      continue;
    }
    if (loaded != row / store->tile_rows) {
      dmd_sketch_load_gaps(sketch, loaded = row / store->tile_rows, false, buffer);
    }
    for (size_t j = 0; j < count; j++) {
      values.data[j] = DMD_AT(buffer, row % store->tile_rows, 1 + j);
      // Values so large are refused later, with their cause.
      missing[j] = !(fabs(values.data[j]) < 1e140);
    }
    ignore_short_runs(steps, count, missing);
    const dmd_mark mark = dmd_scratch_mark(scope);
    found[row] = dmd_find_spikes(scope, values, missing);
    *cases += (double)found[row].gross_count;
    *lasting += (double)found[row].lasting_count;
    for (size_t j = 0; j < count && found[row].lasting_count > 0; j++) {
      events[j] += found[row].lasting[j];
    }
    if (found[row].lesser_count == 0) {
      dmd_scratch_rewind(scope, mark);
    }
  }
  dmd_ranks_sum(scope, events, count + 2);
  if (*cases == 0) {
    return false;
  }
  const dmd_matrix suspects = dmd_zeros(scope, sketch->weighted_rows, count);
  for (size_t row = 0, i = sketch->first_row; row<store->rows; i += store->root_weights[row++]> 0) {
    const double* sizes = spike_sizes(&found[row], *cases, *lasting);
    for (size_t j = 0; j < count && found[row].lesser_count > 0; j++) {
      if (is_wild_step(sizes, steps, j, count) && (events[j] < 2 || sizes[j] > DMD_BLATANT_SIZE)) {
        DMD_AT(suspects, i, j) = sizes[j];
      }
    }
  }
  hide_unexplained(scope, sketch, suspects);
  return dmd_ranks_any(scope, sketch->solve.wild.count > 0);
}

// The last steps. Those that were compressed get noise in place of what they lost, or the others would stand
// out.
static dmd_matrix judged_steps(dmd_scope* scope, const dmd_sketch* sketch) {
  enum { NOISE_ROWS = 64 };
  const dmd_solve* solve = &sketch->solve;
  const dmd_matrix steps = dmd_history_expand(
      scope, &sketch->history, dmd_columns(solve->factor, 1, solve->factor.columns - 1), solve->judged);
  const size_t compressed = solve->judged - sketch->store.snapshots;
  if (compressed == 0) {
    return steps;
  }
  const dmd_matrix padded = dmd_zeros(scope, steps.rows + NOISE_ROWS, steps.columns);
  dmd_assign(padded, steps);
  dmd_add(dmd_block(padded, steps.rows, NOISE_ROWS, 0, compressed),
          sqrt(dmd_sketch_dropped_energy(sketch, solve->judged) / (double)(NOISE_ROWS * compressed)),
          dmd_random_signs(scope, NOISE_ROWS, compressed));
  return padded;
}

static dmd_spikes find_wild_steps(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_solve* solve = &sketch->solve;
  dmd_stored_verdicts(scope, sketch);
  bool* missing = DMD_NEW(scope, bool, solve->judged);
  for (size_t j = 0; j < solve->judged; j++) {
    const dmd_stamp* stamp = stamp_of(steps, j, solve->judged);
    const bool compressed = j + sketch->store.snapshots < solve->judged;
    missing[j] = solve->verdicts[j] != DMD_STEP_USED ||
                 (compressed && stamp != NULL && stamp->verdict != DMD_STEP_USED);
  }
  ignore_short_runs(steps, solve->judged, missing);
  dmd_spikes spikes = dmd_find_spikes(scope, judged_steps(scope, sketch), missing);
  spikes.gross = spike_sizes(&spikes, (double)spikes.gross_count, (double)spikes.lasting_count);
  dmd_ranks_broadcast(scope, spikes.gross, solve->judged * sizeof(double));
  return spikes;
}

// Whether some value stands out from its neighbours in time and among the rows, by far more than the usual
// error of predicting it and by a good part of the fluctuation.
static bool has_spikes(dmd_scope* scope, const dmd_predictor* predictor, dmd_matrix rows, size_t components,
                       double fluctuation) {
  const size_t reach = dmd_min(predictor->reach, (rows.columns + 1) / 4);
  const dmd_stencil stencil = dmd_stencil_for(predictor, dmd_neighbours_within(reach), DMD_MOST_NEIGHBOURS);
  const dmd_matrix errors = dmd_zeros(scope, rows.rows, reach > 0 ? rows.columns - 2 * reach : 0);
  double means[DMD_TILE_ROWS] = {0};
  double mean = 0;
  for (size_t j = 0; j < errors.columns; j++) {
    dmd_stencil_error(&stencil, rows, reach + j, &DMD_AT(errors, 0, j));
    for (size_t i = 0; i < rows.rows; i++) {
      means[i] += fabs(DMD_AT(errors, i, j)) / (double)errors.columns;
    }
  }
  for (size_t i = 0; i < rows.rows; i++) {
    mean += means[i] / (double)rows.rows;
  }
  const double factor = 1.25 * DMD_SUSPECT_DEVIATIONS;
  const double least = fmax(factor * mean, DMD_LEAST_WILD_SIZE * fluctuation);
  for (size_t j = 0; j < errors.columns; j++) {
    for (size_t i = 0; i < rows.rows; i++) {
      const double error = DMD_AT(errors, i, j);
      const double* value = &DMD_AT(rows, i, reach + j);
      // A spike adds its own size to the errors of its row, and about twice that through its neighbours.
      if (fabs(error) > least &&
          fabs(error) > factor * (means[i] - 3 * fabs(error) / (double)errors.columns) &&
          (*value - value[rows.stride]) / error > 0.5 && (*value - *(value - rows.stride)) / error > 0.5 &&
          !(i >= components && DMD_AT(errors, i - components, j) / error > 0.25) &&
          !(i + components < rows.rows && DMD_AT(errors, i + components, j) / error > 0.25)) {
        return true;
      }
    }
  }
  return false;
}

// Wild values that are common show in a few tiles. Rare ones matter only if they show in their step, or are
// the extremes of the array.
static bool may_have_wild_values(dmd_scope* scope, const dmd_sketch* sketch, const dmd_spikes* steps) {
  enum { TILE_STRIDE = 101, FAR = 100 };
  const dmd_store* store = &sketch->store;
  const dmd_matrix buffer = dmd_store_buffer(scope, store, dmd_store_columns(store));
  bool found = steps->lesser_count > 0 || sketch->past.wild.count > 0;

  double lowest = INFINITY;
  double highest = -INFINITY;
  const size_t looks = store->tile_count > 0 ? 3 + store->tile_count / TILE_STRIDE : 0;
  for (size_t k = 0, looked = 0; k < store->tile_count && looked < looks && !found; k++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const size_t tile = store->tile_count <= looks ? k
                        : k < 2                    ? sketch->survey.range.tiles[k]
                                                   : dmd_sample_place(k, 0, store->tile_count);
    const dmd_matrix block = dmd_sketch_load(scope, sketch, tile, false, buffer);
    const dmd_matrix rows = dmd_columns(block, 1 + store->directions, store->snapshots);
    const double fluctuation = dmd_norm(rows) / sqrt(2 * (double)(rows.rows * rows.columns));
    found = fluctuation > 0 && has_spikes(scope, &steps->predictor, rows, sketch->components, fluctuation);
    looked += fluctuation > 0 || k >= 8 * looks;
    for (size_t j = 0; j < dmd_min(store->snapshots, 8); j++) {
      double values[DMD_TILE_ROWS];
      dmd_store_read(store, tile, dmd_sample_place(j + 1, 1, store->snapshots), values);
      dmd_blank_markers(&sketch->survey.markers, values, rows.rows);
      dmd_widen_range(values, rows.rows, &lowest, &highest);
    }
    dmd_scratch_rewind(scope, mark);
  }
  double maxima[] = {found, -lowest, highest, -sketch->survey.range.lowest, sketch->survey.range.highest};
  dmd_ranks_maximum(scope, maxima, 5);
  return maxima[0] > 0 || (!sketch->channels && maxima[3] + maxima[4] > FAR * (maxima[1] + maxima[2]));
}

typedef struct scan {
  const dmd_sketch* sketch;
  dmd_expectation expectation;
  dmd_outlier_rule rule;
  dmd_wild_values* tallies; // per part
} scan;

static void scan_part(dmd_scope* scope, size_t part, void* arguments) {
  const scan* self = arguments;
  const dmd_store* store = &self->sketch->store;
  const size_t parts = dmd_sketch_part_count(self->sketch);
  const dmd_matrix buffer = dmd_store_buffer(scope, store, dmd_store_columns(store));
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t end = dmd_part_start(store->tile_count, part + 1, parts);
  for (size_t tile = dmd_part_start(store->tile_count, part, parts); tile < end; tile++) {
    const size_t first = tile * store->tile_rows;
    const dmd_matrix block = dmd_sketch_load_gaps(self->sketch, tile, false, buffer);
    const dmd_misfits found = dmd_find_misfits(
        scope, &self->expectation, dmd_columns(block, 1, block.columns - 1), store->reference + first);
    for (size_t k = 0; k < found.count; k++) {
      const dmd_misfit* misfit = &found.items[k];
      if (dmd_is_outlier(&self->rule, misfit)) {
        hide(self->sketch, first + misfit->row, misfit->column - store->directions, misfit->size,
             &self->tallies[part]);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static bool hide_wild_values(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_gappy_rows sample = dmd_gaps_sample(scope, sketch, 0);
  sample.robust = sample.coarse = true;
  const size_t parts = dmd_sketch_part_count(sketch);
  const dmd_completion fit = dmd_complete(scope, &sample);
  scan request = {sketch, fit.expectation, .tallies = DMD_NEW(scope, dmd_wild_values, parts)};
  if (sample.rows.rows > 0) {
    if (sketch->channels) {
      request.expectation.deviation = request.expectation.fluctuation = 0;
    }
    request.rule = dmd_choose_outlier_rule(scope, &request.expectation, sample.rows, sketch->distinct_rows);
    dmd_store_allow_hiding(scope, &sketch->solve.memory, &sketch->store);
    dmd_parallel_for(scope, parts, scan_part, &request);
  }
  for (size_t part = 0; part < parts; part++) {
    dmd_add_wild_values(&sketch->solve.wild, &request.tallies[part]);
  }
  dmd_scratch_rewind(scope, mark);
  return dmd_ranks_any(scope, sketch->solve.wild.count > 0);
}

static void factor_again(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  for (size_t j = 0; j < sketch->solve.judged && sketch->solve.verdicts != NULL; j++) {
    unsigned char* verdict = &sketch->solve.verdicts[j];
    *verdict = *verdict == DMD_STEP_SPARSE ? DMD_STEP_USED : *verdict;
  }
  dmd_survey_store(scope, sketch);
  dmd_factor_with_gaps(scope, sketch, steps, false);
}

// Returns whether there are any.
static bool leave_out_wild_steps(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps,
                                 const dmd_spikes* spikes) {
  bool any = false;
  for (size_t j = 0; j < sketch->solve.judged; j++) {
    if (is_wild_step(spikes->gross, steps, j, sketch->solve.judged)) {
      sketch->solve.verdicts[j] = DMD_STEP_WILD;
      sketch->store.left_out = dmd_stored_verdicts(scope, sketch);
      any = true;
    }
  }
  return any;
}

static void clean_many_rows(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const bool factored = dmd_factor_with_gaps(scope, sketch, steps, true);
  dmd_spikes spikes = factored ? find_wild_steps(scope, sketch, steps) : (dmd_spikes){0};
  const bool suspect =
      !factored || (sketch->store.snapshots > 2 && may_have_wild_values(scope, sketch, &spikes));
  if ((suspect && hide_wild_values(scope, sketch)) || !factored) {
    factor_again(scope, sketch, steps);
    spikes = find_wild_steps(scope, sketch, steps);
  }
  if (leave_out_wild_steps(scope, sketch, steps, &spikes)) {
    factor_again(scope, sketch, steps);
  }
}

void dmd_factor_without_outliers(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (sketch->weighted_rows > DMD_FEW_CHANNELS) {
    clean_many_rows(scope, sketch, steps);
  } else if (hide_spikes(scope, sketch, steps)) {
    factor_again(scope, sketch, steps);
  } else {
    dmd_factor_with_gaps(scope, sketch, steps, false);
  }
  dmd_wild_values* wild = &sketch->solve.wild;
  if (wild->count > 0) {
    const dmd_stamp* stamp = stamp_of(steps, wild->snapshot, sketch->store.snapshots);
    wild->value = dmd_store_value(&sketch->store, wild->row, wild->snapshot);
    wild->time = stamp != NULL ? stamp->time : NAN;
  }
  dmd_scratch_rewind(scope, mark);
}
