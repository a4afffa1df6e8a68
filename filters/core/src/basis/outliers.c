#include "basis/outliers.h"

#include "basis/axes.h"
#include "basis/consensus.h"
#include "basis/delays.h"
#include "basis/screen.h"
#include "basis/spikes.h"
#include "basis/survey.h"
#include "support/ranks.h"
#include "support/sorting.h"

#include <math.h>
#include <string.h>

// No real feature is this many fluctuations off and alone.
enum { BLATANT_SIZE = 100 };

// The stamp of one of the last `count` steps, or NULL if a window has forgotten it.
static const dmd_stamp* stamp_of(dmd_recent_steps steps, size_t index, size_t count) {
  return count - index <= steps.count ? &steps.stamps[steps.count - (count - index)] : NULL;
}

// The first step of a run may be an impulsive start. The last of a batch is judged again with the next.
static bool is_wild_step(const dmd_outlier_rule* rule, const dmd_misfit* misfit, dmd_recent_steps steps,
                         size_t count) {
  const size_t index = misfit->column;
  const dmd_stamp* stamp = stamp_of(steps, index, count);
  const bool starts = index == 0 || (stamp != NULL && stamp > steps.stamps && stamp[-1].run != stamp->run);
  const bool spared = starts || (steps.going_on && index + 1 == count);
  return dmd_is_outlier(rule, misfit) && (!spared || misfit->size > BLATANT_SIZE);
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

// Per step, the severity of the worst misfit of each kind among the channels.
// Channels may move together, so a step is one case.
typedef struct worst_misfits {
  double *alone, *accompanied, *lasting;
} worst_misfits;

static worst_misfits no_misfits(dmd_scope* scope, size_t steps) {
  double* all = DMD_NEW(scope, double, 3 * steps);
  return (worst_misfits){all, all + steps, all + 2 * steps};
}

// Returns whether any may be wild.
static bool add_channel(worst_misfits worst, dmd_misfits channel) {
  bool any = false;
  for (size_t k = 0; k < channel.count; k++) {
    const dmd_misfit* misfit = &channel.items[k];
    const size_t j = misfit->column;
    const double severity = dmd_severity(misfit);
    worst.alone[j] = fmax(worst.alone[j], dmd_is_alone(misfit) ? severity : 0);
    worst.accompanied[j] = fmax(worst.accompanied[j], dmd_leads_event(misfit) ? severity : 0);
    worst.lasting[j] = fmax(worst.lasting[j], misfit->cluster == DMD_LASTING ? severity : 0);
    any = any || misfit->deviations >= DMD_SUSPECT_DEVIATIONS;
  }
  return any;
}

static dmd_outlier_rule rule_for_steps(worst_misfits worst, size_t steps) {
  dmd_census census = {.values = (double)steps};
  for (size_t j = 0; j < steps; j++) {
    const double severity = fmax(worst.alone[j], worst.accompanied[j]);
    if (severity > 0) {
      dmd_count_misfit(&census, &(dmd_misfit){.deviations = DMD_GROSS_DEVIATIONS * severity,
                                              .size = severity,
                                              .cluster = 1 + (worst.accompanied[j] > worst.alone[j]),
                                              .peak = true});
    }
  }
  return dmd_choose_outlier_rule(&census, census.values);
}

// The events of one channel say nothing against the wild values of another. But each channel is one more
// chance to err, so it needs twice the cases.
static dmd_outlier_rule own_rule(dmd_misfits channel, size_t steps) {
  dmd_census census = {.values = (double)steps};
  for (size_t k = 0; k < channel.count; k++) {
    dmd_count_misfit(&census, &channel.items[k]);
  }
  return dmd_choose_outlier_rule(&census, census.values);
}

// The channels of a sketch of few rows, on every rank.
typedef struct channels {
  dmd_sketch* sketch;
  dmd_recent_steps steps;
  dmd_matrix values; // NaN where missing, hidden or not to be judged
  size_t* rows;      // of the store; SIZE_MAX on another rank
  double* fluctuations;
  dmd_census hidden;
} channels;

static channels gather_channels(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_store* store = &sketch->store;
  const channels self = {sketch, steps, dmd_zeros(scope, sketch->weighted_rows, store->snapshots),
                         .rows = DMD_NEW(scope, size_t, sketch->weighted_rows),
                         .fluctuations = DMD_NEW(scope, double, sketch->weighted_rows)};
  memset(self.rows, 0xff, sketch->weighted_rows * sizeof(size_t));
  bool* ignored = DMD_NEW(scope, bool, store->snapshots);
  ignore_short_runs(steps, store->snapshots, ignored);
  for (size_t row = 0, i = sketch->first_row; row < store->rows; row++) {
    if (store->root_weights[row] == 0) {
      continue;
    }
    for (size_t j = 0; j < store->snapshots && !isnan(store->reference[row]); j++) {
      const double value = store->gain * dmd_store_value(store, row, j);
      // Values so large are refused later, with their cause.
      const bool judged = fabs(value) < 1e140 && !ignored[j] && !dmd_store_is_hidden(store, row, j);
      DMD_AT(self.values, i, j) = judged ? value : NAN;
    }
    self.rows[i++] = row;
  }
  dmd_ranks_sum(scope, self.values.data, self.values.rows * self.values.columns);
  return self;
}

// Hides the suspects that the other channels do not bear out.
static void hide_unexplained(dmd_scope* scope, channels* self, dmd_misfits suspects) {
  if (suspects.count == 0) {
    return;
  }
  dmd_sketch* sketch = self->sketch;
  const dmd_matrix errors = dmd_zeros(scope, self->values.rows, self->values.columns);
  for (size_t k = 0; k < suspects.count; k++) {
    DMD_AT(errors, suspects.items[k].row, suspects.items[k].column) = fabs(suspects.items[k].excess);
  }
  dmd_acquit_by_other_channels(scope, self->values, errors);
  for (const dmd_misfit* misfit = suspects.items; misfit < suspects.items + suspects.count; misfit++) {
    if (DMD_AT(errors, misfit->row, misfit->column) == 0) {
      continue;
    }
    DMD_AT(self->values, misfit->row, misfit->column) = NAN;
    if (dmd_severity(misfit) >= 1) {
      dmd_count_misfit(&self->hidden, misfit);
    }
    if (self->rows[misfit->row] != SIZE_MAX) {
      dmd_store_allow_hiding(scope, &sketch->solve.memory, &sketch->store);
      dmd_hide_value(sketch, self->rows[misfit->row], misfit->column, misfit->size, &sketch->solve.wild);
    }
  }
}

// Searches one channel at a time. Returns whether anything stands out, wild or not.
static bool hide_spikes(dmd_scope* scope, channels* self) {
  const size_t count = self->values.columns;
  bool* missing = DMD_NEW(scope, bool, count);
  dmd_misfits* found = DMD_NEW(scope, dmd_misfits, self->values.rows);
  const worst_misfits worst = no_misfits(scope, count);
  size_t total = 0;
  for (size_t i = 0; i < self->values.rows; i++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_matrix channel = dmd_copy(scope, dmd_rows(self->values, i, 1));
    for (size_t j = 0; j < count; j++) {
      missing[j] = isnan(channel.data[j]);
    }
    const dmd_spikes spikes = dmd_find_spikes(scope, channel, missing);
    self->fluctuations[i] = spikes.fluctuation;
    if (add_channel(worst, spikes.misfits)) {
      found[i] = spikes.misfits;
      total += found[i].count;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
  const dmd_outlier_rule rule = rule_for_steps(worst, count);
  dmd_misfits suspects = {DMD_NEW(scope, dmd_misfit, total), 0};
  for (uint32_t i = 0; i < self->values.rows; i++) {
    const dmd_outlier_rule own = own_rule(found[i], count);
    for (dmd_misfit* misfit = found[i].items; misfit < found[i].items + found[i].count; misfit++) {
      // Where one channel is wild, the whole step may be.
      dmd_outlier_rule here = own.cases >= 2 * DMD_ENOUGH_CASES && rule.cases < DMD_ENOUGH_CASES ? own : rule;
      here.least_severity *= worst.alone[misfit->column] < rule.least_severity;
      if (is_wild_step(&here, misfit, self->steps, count) &&
          dmd_severity(misfit) > 4 * worst.lasting[misfit->column]) {
        misfit->row = i;
        suspects.items[suspects.count++] = *misfit;
      }
    }
  }
  hide_unexplained(scope, self, suspects);
  return total > 0;
}

// About its median, and in units of its fluctuation.
static void standardise(dmd_scope* scope, dmd_matrix channel, double fluctuation) {
  const double farthest = 1e6;
  double* sorted = DMD_NEW(scope, double, channel.columns + 1);
  size_t count = 0;
  for (size_t j = 0; j < channel.columns; j++) {
    sorted[count] = DMD_AT(channel, 0, j);
    count += !isnan(sorted[count]);
  }
  dmd_sort(sorted, count);
  for (size_t j = 0; j < channel.columns; j++) {
    const double value = (DMD_AT(channel, 0, j) - sorted[count / 2]) / fluctuation;
    DMD_AT(channel, 0, j) = isfinite(value) ? fmax(-farthest, fmin(value, farthest)) : NAN;
  }
}

// Amid gaps and each other, wild values escape that search. The fill sees all channels at once.
static void hide_misfits(dmd_scope* scope, channels* self, const dmd_timeline* timeline) {
  const size_t count = self->values.columns;
  for (size_t i = 0; i < self->values.rows; i++) {
    standardise(scope, dmd_rows(self->values, i, 1), self->fluctuations[i]);
  }
  dmd_census census = self->hidden;
  const dmd_misfits found = dmd_misfits_by_delays(scope, self->values, timeline, &census);
  dmd_find_clusters(scope, found, self->sketch->components);
  for (size_t first = 0, k = 1; k <= found.count; k++) {
    if (k == found.count || found.items[k].row != found.items[first].row) {
      dmd_keep_periodic(scope, (dmd_misfits){found.items + first, k - first});
      first = k;
    }
  }
  census.values = (double)(self->values.rows * count);
  for (size_t k = 0; k < found.count; k++) {
    // The fill can blame one value for a kink. That is an event all the same.
    found.items[k].cluster +=
        found.items[k].cluster == 1 && !found.items[k].peak && dmd_severity(&found.items[k]) >= 1;
    dmd_count_misfit(&census, &found.items[k]);
  }
  const dmd_outlier_rule rule = dmd_choose_outlier_rule(&census, census.values);
  dmd_misfits suspects = {found.items, 0};
  for (const dmd_misfit* misfit = found.items; misfit < found.items + found.count; misfit++) {
    if (rule.cases >= DMD_ENOUGH_CASES ? dmd_is_outlier(&rule, misfit)
                                       : is_wild_step(&rule, misfit, self->steps, count)) {
      suspects.items[suspects.count++] = *misfit;
    }
  }
  hide_unexplained(scope, self, suspects);
}

static bool hide_in_channels(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  channels self = gather_channels(scope, sketch, steps);
  if (hide_spikes(scope, &self)) {
    const size_t count = self.values.columns;
    const dmd_timeline timeline =
        dmd_timeline_of(scope, &scope->scratch, steps.stamps + steps.count - count, count, 0);
    if (self.hidden.scattered > 0 || sketch->survey.has_gaps || (timeline.on_grid && !timeline.even)) {
      hide_misfits(scope, &self, &timeline);
    }
  }
  return dmd_ranks_any(scope, sketch->solve.wild.count > 0);
}

// The last steps. They get noise in place of what they lost, or those that lost nothing would stand out.
static dmd_matrix judged_steps(dmd_scope* scope, const dmd_sketch* sketch) {
  enum { NOISE_ROWS = 64 };
  const dmd_solve* solve = &sketch->solve;
  const dmd_matrix steps = dmd_history_expand(
      scope, &sketch->history, dmd_columns(solve->factor, 1, solve->factor.columns - 1), solve->judged);
  const size_t lacking = solve->rest > 0 ? solve->judged : solve->judged - sketch->store.snapshots;
  if (lacking == 0) {
    return steps;
  }
  const double lost = solve->rest + dmd_sketch_dropped_energy(sketch, solve->judged);
  const dmd_matrix padded = dmd_zeros(scope, steps.rows + NOISE_ROWS, steps.columns);
  dmd_assign(padded, steps);
  dmd_add(dmd_block(padded, steps.rows, NOISE_ROWS, 0, lacking), sqrt(lost / (double)(NOISE_ROWS * lacking)),
          dmd_random_signs(scope, NOISE_ROWS, lacking));
  return padded;
}

typedef struct wild_steps {
  bool* wild;
  bool any_outlier; // even one that is spared, as a start is
  dmd_kriging predictor;
} wild_steps;

static wild_steps find_wild_steps(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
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
  const dmd_spikes spikes = dmd_find_spikes(scope, judged_steps(scope, sketch), missing);
  const worst_misfits worst = no_misfits(scope, solve->judged);
  add_channel(worst, spikes.misfits);
  const dmd_outlier_rule rule = rule_for_steps(worst, solve->judged);
  bool* wild = DMD_NEW(scope, bool, solve->judged);
  for (size_t k = 0; k < spikes.misfits.count; k++) {
    const dmd_misfit* misfit = &spikes.misfits.items[k];
    wild[misfit->column] = is_wild_step(&rule, misfit, steps, solve->judged);
  }
  dmd_ranks_broadcast(scope, wild, solve->judged * sizeof *wild);
  return (wild_steps){wild, rule.cases > 0, spikes.predictor};
}

// Their verdict rested on values that may be wild. Returns whether there were any.
static bool readmit_sparse_steps(dmd_sketch* sketch) {
  bool any = false;
  for (size_t j = 0; j < sketch->solve.judged && sketch->solve.verdicts != NULL; j++) {
    unsigned char* verdict = &sketch->solve.verdicts[j];
    any = any || *verdict == DMD_STEP_SPARSE;
    *verdict = *verdict == DMD_STEP_SPARSE ? DMD_STEP_USED : *verdict;
  }
  return any;
}

static void factor_again(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  readmit_sparse_steps(sketch);
  dmd_survey_store(scope, sketch);
  dmd_factor_with_gaps(scope, sketch, steps, false);
}

// Returns whether there are any.
static bool leave_out_wild_steps(dmd_scope* scope, dmd_sketch* sketch, const bool* wild) {
  bool any = false;
  for (size_t j = 0; j < sketch->solve.judged; j++) {
    if (wild[j]) {
      sketch->solve.verdicts[j] = DMD_STEP_WILD;
      sketch->store.left_out = dmd_stored_verdicts(scope, sketch);
      any = true;
    }
  }
  return any;
}

static void clean_many_rows(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  enum { MOST_ROUNDS = 4 };
  const bool factored = dmd_factor_with_gaps(scope, sketch, steps, true);
  wild_steps found = factored ? find_wild_steps(scope, sketch, steps) : (wild_steps){0};
  const bool suspect =
      !factored || (sketch->store.snapshots > 2 &&
                    (found.any_outlier || dmd_ranks_any(scope, sketch->past.wild.count > 0) ||
                     dmd_may_have_wild_values(scope, sketch, &found.predictor)));
  // A step that is not searched would bring its wild values back with it.
  const bool readmitted = suspect && readmit_sparse_steps(sketch);
  dmd_wild_search search = {0};
  if ((suspect && dmd_hide_wild_values(scope, sketch, &search)) || !factored || readmitted) {
    factor_again(scope, sketch, steps);
    found = find_wild_steps(scope, sketch, steps);
  }
  // A wild step bends the filling of others, and can hide a lesser one.
  for (size_t round = 0; round < MOST_ROUNDS && (leave_out_wild_steps(scope, sketch, found.wild) ||
                                                 dmd_hide_finer_values(scope, sketch, &search));
       round++) {
    factor_again(scope, sketch, steps);
    found = find_wild_steps(scope, sketch, steps);
  }
}

void dmd_factor_without_outliers(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (sketch->weighted_rows > DMD_FEW_CHANNELS) {
    clean_many_rows(scope, sketch, steps);
  } else if (hide_in_channels(scope, sketch, steps)) {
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
