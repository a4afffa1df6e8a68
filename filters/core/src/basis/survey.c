#include "basis/survey.h"

#include "basis/values.h"
#include "support/ranks.h"
#include "support/sorting.h"
#include "support/threads.h"
#include "support/vectorize.h"

#include <math.h>
#include <string.h>

unsigned char* dmd_stored_verdicts(dmd_scope* scope, dmd_sketch* sketch) {
  dmd_solve* solve = &sketch->solve;
  if (solve->verdicts == NULL) {
    solve->judged = dmd_max(solve->judged, sketch->store.snapshots);
    solve->verdicts = dmd_arena_allocate(scope, &solve->memory, solve->judged, 1);
  }
  return solve->verdicts + solve->judged - sketch->store.snapshots;
}

// What one task finds.
typedef struct findings {
  dmd_range range;
  bool has_gaps;
  double* seen; // per snapshot: its values in the fit
} findings;

typedef struct surveying {
  dmd_sketch* sketch;
  findings* parts;
} surveying;

// Returns how many there are.
DMD_VECTORIZED static size_t count_absences(uint32_t* restrict absences, const double* restrict values,
                                            size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; i++) {
    absences[i] += values[i] != values[i];
    total += values[i] != values[i];
  }
  return total;
}

DMD_VECTORIZED static size_t count_fitted(const double* weights, const double* values, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; i++) {
    total += (weights[i] > 0) & (values[i] == values[i]);
  }
  return total;
}

// Returns how many still have none.
DMD_VECTORIZED static size_t take_references(double* restrict reference, const double* restrict values,
                                             size_t count) {
  size_t lacking = 0;
  for (size_t i = 0; i < count; i++) {
    reference[i] = reference[i] != reference[i] ? values[i] : reference[i];
    lacking += reference[i] != reference[i];
  }
  return lacking;
}

static bool has_no_past(const dmd_past* past, size_t row) {
  return past->steps == 0 || (past->absences != NULL && past->absences[row] == past->steps);
}

static void hide_markers(const dmd_sketch* sketch, size_t tile, size_t snapshot, const double* values) {
  const dmd_store* store = &sketch->store;
  for (size_t k = 0; k < sketch->survey.markers.count; k++) {
    for (size_t i = 0; i < dmd_store_tile_rows(store, tile); i++) {
      if (values[i] == sketch->survey.markers.values[k]) {
        dmd_store_hide(store, tile * store->tile_rows + i, snapshot);
      }
    }
  }
}

static void survey_tile(const dmd_sketch* sketch, size_t tile, findings* found) {
  const dmd_store* store = &sketch->store;
  const size_t first = tile * store->tile_rows;
  const size_t count = dmd_store_tile_rows(store, tile);
  double* reference = store->reference + first;
  uint32_t* absences = memset(sketch->survey.absences + first, 0, count * sizeof(uint32_t));
  for (size_t i = 0; i < count; i++) {
    reference[i] = has_no_past(&sketch->past, first + i) ? NAN : reference[i];
  }
  size_t absent = 0;
  for (size_t j = 0, lacking = count; j < store->snapshots; j++) {
    if (store->left_out != NULL && store->left_out[j]) {
      continue;
    }
    double values[DMD_TILE_ROWS];
    dmd_store_read(store, tile, j, values);
    hide_markers(sketch, tile, j, values);
    dmd_store_blank(store, tile, j, values);
    absent += count_absences(absences, values, count);
    lacking = lacking > 0 ? take_references(reference, values, count) : 0;
    dmd_add_to_range(&found->range, values, count, tile);
    found->seen[j] += (double)count_fitted(store->root_weights + first, values, count);
  }
  store->holes[tile] = absent > 0 || store->left_out != NULL;
  for (size_t i = 0; i < count; i++) {
    const bool starts_late = sketch->past.steps > 0 && has_no_past(&sketch->past, first + i);
    found->has_gaps = found->has_gaps || (!isnan(reference[i]) && (absences[i] > 0 || starts_late));
    store->holes[tile] |= isnan(reference[i]) != 0;
  }
}

static void survey_part(dmd_scope* scope, size_t part, void* arguments) {
  (void)scope;
  const surveying* self = arguments;
  const size_t tiles = self->sketch->store.tile_count;
  const size_t parts = dmd_sketch_part_count(self->sketch);
  for (size_t tile = dmd_part_start(tiles, part, parts); tile < dmd_part_start(tiles, part + 1, parts);
       tile++) {
    survey_tile(self->sketch, tile, &self->parts[part]);
  }
}

// Returns whether it found more steps without enough data.
static bool survey_once(dmd_scope* scope, dmd_sketch* sketch) {
  dmd_store* store = &sketch->store;
  dmd_survey* survey = &sketch->survey;
  const size_t parts = dmd_sketch_part_count(sketch);
  surveying request = {sketch, DMD_NEW(scope, findings, parts)};
  for (size_t part = 0; part < parts; part++) {
    request.parts[part] = (findings){dmd_no_range(), false, DMD_NEW(scope, double, store->snapshots)};
  }
  dmd_parallel_for(scope, parts, survey_part, &request);
  double* seen = DMD_NEW(scope, double, store->snapshots + 1);
  double* has_gaps = &seen[store->snapshots];
  survey->range = dmd_no_range();
  for (const findings* found = request.parts; found < request.parts + parts; found++) {
    dmd_merge_ranges(&survey->range, found->range);
    *has_gaps += found->has_gaps;
    for (size_t j = 0; j < store->snapshots; j++) {
      seen[j] += found->seen[j];
    }
  }
  dmd_ranks_sum(scope, seen, store->snapshots + 1);
  survey->has_gaps = *has_gaps > 0 || sketch->past.open;
  // A step with a fifth of the usual values would be found too sparse later, after misleading the search for
  // it.
  const double least = sketch->weighted_rows > DMD_FEW_CHANNELS && store->snapshots > 0 && survey->has_gaps
                           ? dmd_quantile(scope, seen, store->snapshots, 2.0 / 3) / 5
                           : 0;
  bool more = false;
  for (size_t j = 0; j < store->snapshots; j++) {
    if (seen[j] <= least && (store->left_out == NULL || !store->left_out[j])) {
      unsigned char* verdicts = dmd_stored_verdicts(scope, sketch);
      verdicts[j] = seen[j] > 0 ? DMD_STEP_SPARSE : DMD_STEP_EMPTY;
      store->left_out = verdicts;
      more = true;
    }
  }
  return more;
}

void dmd_survey_store(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_survey* survey = &sketch->survey;
  survey->outdated = true;
  sketch->gram_columns = 0;
  if (survey->absences == NULL) {
    survey->absences = dmd_arena_reserve(scope, &sketch->memory, sketch->store.rows, sizeof(uint32_t));
  }
  if (survey->markers.count > 0) {
    dmd_store_allow_hiding(scope, &sketch->solve.memory, &sketch->store);
  }
  while (survey_once(scope, sketch)) {
  }
  survey->outdated = false;
  dmd_scratch_rewind(scope, mark);
}

static dmd_value_sample sample_array(dmd_scope* scope, const dmd_sketch* sketch) {
  const dmd_store* store = &sketch->store;
  const size_t count = dmd_min(DMD_MARKER_SAMPLE, sketch->weighted_rows * store->snapshots);
  double* values = DMD_NEW(scope, double, 2 * count);
  const size_t end = count * (sketch->first_row + sketch->own_rows) / sketch->weighted_rows;
  for (size_t k = count * sketch->first_row / sketch->weighted_rows; k < end; k++) {
    const size_t row = dmd_sample_place(k, 0, store->rows);
    const size_t snapshot = dmd_sample_place(k, 1, store->snapshots);
    values[k] = dmd_store_value(store, row, snapshot);
    values[count + k] = dmd_store_value(store, row, snapshot + 1);
  }
  dmd_ranks_sum(scope, values, 2 * count);
  return (dmd_value_sample){.values = values, .next = values + count, .count = count};
}

static void find_array_markers(dmd_scope* scope, dmd_sketch* sketch) {
  dmd_survey* survey = &sketch->survey;
  dmd_value_sample sample = sample_array(scope, sketch);
  // Each marker that goes may uncover another at the end of the range.
  for (size_t round = 0; round <= DMD_MOST_MARKERS; round++) {
    double range[] = {-survey->range.lowest, survey->range.highest};
    dmd_ranks_maximum(scope, range, 2);
    sample.lowest = -range[0];
    sample.highest = range[1];
    dmd_markers found = dmd_find_markers(scope, &sample, &sketch->past.markers, &survey->markers);
    bool same = found.count == survey->markers.count;
    dmd_blank_markers(&found, survey->markers.values, survey->markers.count);
    for (size_t k = 0; k < survey->markers.count; k++) {
      same = same && isnan(survey->markers.values[k]);
    }
    survey->markers = found;
    if (same && !survey->outdated) {
      return;
    }
    dmd_arena_free(&sketch->solve.memory, sketch->store.hidden);
    sketch->store.hidden = NULL;
    sketch->store.left_out = NULL;
    sketch->solve.verdicts = NULL;
    dmd_survey_store(scope, sketch);
  }
}

// Returns whether it has any.
static bool hide_channel_markers(dmd_scope* scope, dmd_sketch* sketch, size_t row) {
  dmd_store* store = &sketch->store;
  const size_t steps = store->snapshots;
  const size_t count = dmd_min(DMD_MARKER_SAMPLE, steps);
  double* all = DMD_NEW(scope, double, steps + 1);
  double* values = DMD_NEW(scope, double, 2 * count);
  for (size_t j = 0; j <= steps; j++) {
    all[j] = dmd_store_value(store, row, j);
  }
  for (size_t k = 0; k < count; k++) {
    const size_t j = count < steps ? dmd_sample_place(k, 0, steps) : k;
    values[k] = all[j];
    values[count + k] = all[j + 1];
  }
  dmd_markers found = {0};
  for (size_t before = SIZE_MAX; found.count != before;) {
    dmd_value_sample sample = {values, values + count, count, INFINITY, -INFINITY};
    dmd_blank_markers(&found, all, steps);
    dmd_widen_range(all, steps, &sample.lowest, &sample.highest);
    before = found.count;
    found = dmd_find_markers(scope, &sample, &found, &(dmd_markers){0});
  }
  for (size_t j = 0; j < steps && found.count > 0; j++) {
    if (isnan(all[j])) {
      dmd_store_allow_hiding(scope, &sketch->solve.memory, store);
      dmd_store_hide(store, row, j);
    }
  }
  return found.count > 0;
}

void dmd_survey_markers(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  sketch->survey.outdated = dmd_ranks_any(scope, sketch->survey.outdated);
  if (!sketch->channels) {
    find_array_markers(scope, sketch);
    dmd_scratch_rewind(scope, mark);
    return;
  }
  bool changed = sketch->survey.outdated;
  for (size_t row = 0; row < sketch->store.rows; row++) {
    changed = hide_channel_markers(scope, sketch, row) || changed;
    dmd_scratch_rewind(scope, mark);
  }
  if (dmd_ranks_any(scope, changed)) {
    dmd_survey_store(scope, sketch);
  }
}
