#include "basis/outliers.h"

#include "basis/axes.h"
#include "basis/screen.h"
#include "basis/step_rule.h"
#include "basis/survey.h"
#include "basis/wild_channels.h"
#include "support/ranks.h"

#include <math.h>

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
    const dmd_stamp* stamp = dmd_stamp_of(steps, j, solve->judged);
    const bool compressed = j + sketch->store.snapshots < solve->judged;
    missing[j] = solve->verdicts[j] != DMD_STEP_USED ||
                 (compressed && stamp != NULL && stamp->verdict != DMD_STEP_USED);
  }
  dmd_ignore_short_runs(steps, solve->judged, missing);
  const dmd_spikes spikes = dmd_find_spikes(scope, judged_steps(scope, sketch), missing);
  const dmd_worst_misfits worst = dmd_no_misfits(scope, solve->judged);
  dmd_add_worst(worst, spikes.misfits);
  const dmd_outlier_rule rule = dmd_rule_for_steps(worst, solve->judged);
  bool* wild = DMD_NEW(scope, bool, solve->judged);
  for (size_t k = 0; k < spikes.misfits.count; k++) {
    const dmd_misfit* misfit = &spikes.misfits.items[k];
    wild[misfit->column] = dmd_is_wild_step(&rule, misfit, steps, solve->judged);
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

// Returns whether anything has changed.
static bool search_again(dmd_scope* scope, dmd_sketch* sketch, dmd_wild_search* search) {
  if (!dmd_fill_is_closer(scope, sketch, search)) {
    return false;
  }
  const bool readmitted = readmit_sparse_steps(sketch);
  // The fill knows nothing of the steps that the survey leaves out.
  if (readmitted) {
    dmd_survey_store(scope, sketch);
  }
  return dmd_hide_finer_values(scope, sketch, search) || readmitted;
}

static void clean_many_rows(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  enum { MOST_ROUNDS = 6 };
  const bool factored = !sketch->seems_wild && dmd_factor_with_gaps(scope, sketch, steps, true);
  wild_steps found = factored ? find_wild_steps(scope, sketch, steps) : (wild_steps){0};
  const bool suspect =
      !factored || (sketch->store.snapshots > 2 &&
                    (found.any_outlier || dmd_ranks_any(scope, sketch->past.wild.count > 0) ||
                     dmd_screen_for_wild_values(scope, sketch, &found.predictor) > 0));
  // A step that is not searched would bring its wild values back with it.
  const bool readmitted = suspect && readmit_sparse_steps(sketch);
  dmd_wild_search search = {0};
  if ((suspect && dmd_hide_wild_values(scope, sketch, &search)) || !factored || readmitted) {
    factor_again(scope, sketch, steps);
    found = find_wild_steps(scope, sketch, steps);
  }
  // A wild step bends the filling of others, and can hide a lesser one.
  for (size_t round = 0; round < MOST_ROUNDS && (leave_out_wild_steps(scope, sketch, found.wild) ||
                                                 search_again(scope, sketch, &search));
       round++) {
    factor_again(scope, sketch, steps);
    found = find_wild_steps(scope, sketch, steps);
  }
}

void dmd_factor_without_outliers(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (sketch->weighted_rows > DMD_FEW_CHANNELS) {
    clean_many_rows(scope, sketch, steps);
  } else if (dmd_hide_in_channels(scope, sketch, steps)) {
    factor_again(scope, sketch, steps);
  } else {
    dmd_factor_with_gaps(scope, sketch, steps, false);
  }
  dmd_wild_values* wild = &sketch->solve.wild;
  if (wild->count > 0) {
    const dmd_stamp* stamp = dmd_stamp_of(steps, wild->snapshot, sketch->store.snapshots);
    wild->value = dmd_store_value(&sketch->store, wild->row, wild->snapshot);
    wild->time = stamp != NULL ? stamp->time : NAN;
  }
  dmd_scratch_rewind(scope, mark);
}
