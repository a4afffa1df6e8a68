#include "basis/gaps.h"

#include "basis/axes.h"
#include "basis/delays.h"
#include "basis/factor.h"
#include "basis/patches.h"
#include "basis/survey.h"
#include "support/ranks.h"
#include "support/sorting.h"
#include "support/triangular.h"

#include <math.h>

// Most of its values lie within this of the middle one, whatever the wild ones are.
static double spread_of(dmd_matrix row) {
  enum { MOST = 128 };
  double values[MOST];
  size_t count = 0;
  double largest = 0;
  for (size_t j = 0; j < row.columns; j++) {
    largest = fmax(largest, fabs(DMD_AT(row, 0, j)));
  }
  for (size_t k = 0; k < dmd_min(MOST, row.columns); k++) {
    values[count] = DMD_AT(row, 0, row.columns > MOST ? dmd_sample_place(k, 0, row.columns) : k);
    count += !isnan(values[count]);
  }
  dmd_sort(values, count);
  const double spread = count > 0 ? values[count - 1 - count / 10] - values[count / 10] : 0;
  return spread > 0 ? spread : largest;
}

// Without the rows that never change.
static dmd_matrix varying_rows(const dmd_sketch* sketch, dmd_matrix rows) {
  size_t kept = 0;
  for (size_t i = 0; i < rows.rows; i++) {
    const double spread = spread_of(dmd_rows(rows, i, 1));
    if (spread > 1e-300) {
      dmd_assign(dmd_rows(rows, kept, 1), dmd_rows(rows, i, 1));
      dmd_scale(dmd_rows(rows, kept++, 1), sketch->channels ? 1 / spread : 1);
    }
  }
  return dmd_rows(rows, 0, kept);
}

dmd_gappy_rows dmd_gaps_sample(dmd_scope* scope, const dmd_sketch* sketch, double gap_share) {
  enum { LEAST_ROWS = 2048, MOST_VALUES = 4 << 20 };
  const double all = (double)sketch->weighted_rows;
  const double columns = (double)dmd_store_columns(&sketch->store);
  // The fill carries the errors of the sample into the result, in proportion to the share of gaps. This many
  // keep them to half the errors of the whole.
  const double enough = fmin(4 * gap_share * gap_share * all, MOST_VALUES / columns);
  const double wanted = fmax(fmax(LEAST_ROWS, 2 * columns), enough);
  dmd_matrix rows = dmd_sketch_sample(scope, sketch, 2 * wanted > all ? 1 : wanted / all);
  if ((double)rows.rows < wanted / 2 && 2 * wanted <= all) {
    rows = dmd_sketch_sample(scope, sketch, wanted / all * wanted / (double)(rows.rows + 1));
  }
  return (dmd_gappy_rows){.rows = sketch->few_rows ? varying_rows(sketch, rows) : rows,
                          .constant = dmd_sketch_constant(scope, sketch),
                          .first_snapshot = sketch->store.directions};
}

static void set_filling(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix filling) {
  dmd_solve* solve = &sketch->solve;
  const dmd_matrix kept = dmd_shared_copy(scope, &solve->memory, filling);
  dmd_arena_free(&solve->memory, solve->filling.data);
  solve->filling = kept;
  dmd_forget_patches(solve);
  sketch->gram_columns = 0;
}

// With the filled rows themselves as the functions of time, loading gives those values back.
static void fill_along_time(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_gappy_rows sample = dmd_gaps_sample(scope, sketch, 1);
  const dmd_matrix rows = dmd_copy(scope, sample.rows);
  const dmd_timeline timeline =
      dmd_timeline_of(scope, &scope->scratch, steps.stamps + steps.count - rows.columns, rows.columns, 0);
  dmd_fill_by_delays(scope, rows, &timeline);
  dmd_remove_span(scope, rows, sample.constant);
  const dmd_svd svd = dmd_singular_decomposition(scope, rows);
  const double noise = svd.count > 0 ? DMD_LEAST_NOISE * svd.values[0] : 0;
  set_filling(scope, sketch,
              dmd_filling_of(scope, sample.constant,
                             dmd_rows(svd.vt, 0, dmd_count_above(svd.values, svd.count, noise)), svd.values,
                             noise));
  const unsigned char* verdicts = dmd_stored_verdicts(scope, sketch);
  double gaps = 0;
  double values = 0;
  for (size_t j = 0; j < rows.columns; j++) {
    for (size_t i = 0; i < rows.rows && verdicts[j] == DMD_STEP_USED; i++, values++) {
      gaps += isnan(DMD_AT(sample.rows, i, j)) != 0;
    }
  }
  sketch->solve.guessed_share = gaps / fmax(values, 1);
}

// A method that weighs all steps alike gains from one more only if its variance is below twice their mean. A
// step that is lost costs pairs too, so twice that is allowed, and a third of the steps always stay.
static double most_inflation(dmd_scope* scope, const double* inflations, size_t count) {
  double* sorted = dmd_arena_copy(scope, &scope->scratch, inflations, count, sizeof(double));
  dmd_sort(sorted, count);
  double sum = 0;
  double least_variance = INFINITY;
  double allowed = INFINITY;
  for (size_t kept = 1; kept <= count; kept++) {
    sum += sorted[kept - 1];
    const double variance = sum / (double)(kept * kept);
    if (3 * kept >= count && kept >= dmd_min(count, 8) && variance < least_variance) {
      least_variance = variance;
      allowed = fmax(4 * sum / (double)kept, sorted[kept - 1]);
    }
  }
  return allowed;
}

static void judge_steps(dmd_scope* scope, dmd_sketch* sketch, const dmd_completion* completion,
                        dmd_matrix rows) {
  const size_t count = sketch->store.snapshots;
  double* inflations =
      dmd_variance_inflations(scope, completion, dmd_columns(rows, rows.columns - count, count));
  // The errors of the whole mesh are those of the sample, over the number of times that it is larger.
  double unit = completion->noise * (double)(completion->shapes.rows * (sketch->history.steps + count)) /
                fmax(completion->energy, 1e-300) * fmin(1, (double)rows.rows / (double)sketch->distinct_rows);
  dmd_ranks_broadcast(scope, inflations, count * sizeof(double));
  dmd_ranks_broadcast(scope, &unit, sizeof unit);
  const double allowed = most_inflation(scope, inflations, count);
  unsigned char* verdicts = dmd_stored_verdicts(scope, sketch);
  for (size_t j = 0; j < count; j++) {
    if (verdicts[j] == DMD_STEP_USED && inflations[j] > allowed && unit * (inflations[j] - 1) > 1e-9) {
      verdicts[j] = DMD_STEP_SPARSE;
    }
  }
}

static double gap_share_of(dmd_scope* scope, const dmd_sketch* sketch) {
  const dmd_store* store = &sketch->store;
  double counts[] = {0, 0};
  for (size_t i = 0; i < store->rows; i++) {
    const bool counted = store->root_weights[i] > 0 && !isnan(store->reference[i]);
    counts[0] += counted && sketch->survey.absences != NULL ? sketch->survey.absences[i] : 0;
    counts[1] += counted ? (double)store->snapshots : 0;
  }
  dmd_ranks_sum(scope, counts, 2);
  return counts[0] / fmax(counts[1], 1);
}

// A sample may miss a function of time that lives in a small part of the mesh. Returns whether it did, and
// then takes the functions from the whole.
static bool mend_filling(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix constant,
                         double relative_threshold) {
  const dmd_matrix factor = sketch->solve.factor;
  const dmd_matrix centered = dmd_copy(scope, dmd_columns(factor, 1, factor.columns - 1));
  dmd_remove_span(scope, centered, constant);
  const double threshold = relative_threshold * dmd_norm(centered);
  const dmd_matrix rest = dmd_copy(scope, centered);
  dmd_remove_span(scope, rest, sketch->solve.filling);
  const dmd_matrix probe = dmd_random_signs(scope, 1, rest.columns);
  double strongest = 0;
  for (int pass = 0; pass < 8 && dmd_norm(probe) > 0; pass++) {
    dmd_scale(probe, 1 / dmd_norm(probe));
    const dmd_matrix image = dmd_product(scope, probe, 'N', rest, 'T');
    strongest = dmd_norm(image);
    dmd_gemm(1, image, 'N', rest, 'N', 0, probe);
  }
  if (!dmd_ranks_any(scope, strongest > 2 * threshold)) {
    return false;
  }
  const dmd_axes whole = dmd_principal_axes(scope, centered);
  const dmd_matrix vt = dmd_rows(
      whole.rows, 0, dmd_count_above(whole.norms, dmd_min(whole.rows.rows, rest.columns / 2), threshold));
  dmd_orthonormalize_rows(scope, vt);
  set_filling(scope, sketch, dmd_filling_of(scope, constant, vt, whole.norms, threshold / 2));
  return true;
}

bool dmd_factor_with_gaps(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps, bool wary) {
  enum { MOST_MENDINGS = 4 };
  const dmd_mark mark = dmd_scratch_mark(scope);
  sketch->solve.gap_share = sketch->survey.has_gaps ? gap_share_of(scope, sketch) : 0;
  if (!sketch->survey.has_gaps) {
    sketch->solve.filling = (dmd_matrix){0};
    sketch->solve.guessed_share = 0;
    dmd_factor_for_checks(scope, sketch);
  } else if (sketch->weighted_rows <= DMD_FEW_CHANNELS) {
    fill_along_time(scope, sketch, steps);
    dmd_factor_for_checks(scope, sketch);
  } else {
    dmd_gappy_rows sample = dmd_gaps_sample(scope, sketch, sketch->solve.gap_share);
    sample.wary = wary;
    sample.coarse = dmd_ranks_any(scope, sketch->solve.wild.count > 0);
    const dmd_completion completion = dmd_complete(scope, &sample);
    if (dmd_ranks_any(scope, completion.gave_up)) {
      dmd_scratch_rewind(scope, mark);
      return false;
    }
    set_filling(scope, sketch, completion.expectation.filling);
    sketch->solve.scatter = sqrt(completion.noise);
    judge_steps(scope, sketch, &completion, sample.rows);
    const bool partial =
        !sketch->few_rows && !sketch->verbatim && 2 * sample.rows.rows <= sketch->distinct_rows;
    const double threshold =
        completion.energy > 0 ? completion.threshold / sqrt(completion.energy) : DMD_LEAST_NOISE;
    dmd_scratch_rewind(scope, mark);
    dmd_factor_for_checks(scope, sketch);
    for (size_t round = 0; partial && round < MOST_MENDINGS &&
                           mend_filling(scope, sketch, dmd_sketch_constant(scope, sketch), threshold);
         round++) {
      dmd_scratch_rewind(scope, mark);
      dmd_factor_for_checks(scope, sketch);
    }
  }
  dmd_scratch_rewind(scope, mark);
  return true;
}

void dmd_gaps_settle(dmd_scope* scope, dmd_sketch* sketch, size_t snapshots) {
  const dmd_store* store = &sketch->store;
  dmd_past* past = &sketch->past;
  uint32_t* recent = sketch->survey.absences;
  const size_t steps = past->steps + snapshots;
  const size_t enough = dmd_min(3 * sketch->solve.filling.rows, steps / 2);
  bool open = false;
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    if (!store->holes[tile] && past->absences == NULL) {
      continue;
    }
    if (past->absences == NULL) {
      past->absences = dmd_arena_allocate(scope, &sketch->memory, store->rows, sizeof(uint32_t));
    }
    store->holes[tile] = false;
    for (size_t row = tile * store->tile_rows, end = row + dmd_store_tile_rows(store, tile); row < end;
         row++) {
      const bool unseen = isnan(store->reference[row]);
      past->absences[row] = unseen ? (uint32_t)steps : past->absences[row] + recent[row];
      recent[row] = 0;
      store->holes[tile] |= unseen;
      if (!unseen && steps - past->absences[row] < enough) {
        open = true;
        dmd_store_clear_directions(store, row);
      }
    }
  }
  past->steps = steps;
  sketch->survey.has_gaps = past->open = dmd_ranks_any(scope, open);
}
