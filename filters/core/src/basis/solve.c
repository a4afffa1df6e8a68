// Builds the series of series.h for some settings, and keeps it for as long as it serves.
#include "basis/compress.h"
#include "basis/factor.h"
#include "basis/focus.h"
#include "basis/join.h"
#include "basis/prepare.h"
#include "basis/report.h"
#include "support/ranks.h"

#include <math.h>

const dmd_series* dmd_series_retain(const dmd_series* series) {
  series->source->references++;
  return series;
}

void dmd_series_release(const dmd_series* series) {
  if (series != NULL && --series->source->references == 0) {
    dmd_arena_release(&series->source->memory);
  }
}

// The basis owns it from the start, so that a failure leaks nothing.
static dmd_series_source* new_source(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings) {
  dmd_series_release(basis->series);
  basis->series = NULL;
  dmd_arena memory = {0};
  dmd_series_source* source = dmd_arena_allocate(scope, &memory, 1, sizeof *source);
  *source = (dmd_series_source){.series = {.mean_subtracted = settings->subtract_mean,
                                           .logarithmic = basis->settings.logarithmic,
                                           .source = source},
                                .memory = memory,
                                .references = 1,
                                .settings = *settings,
                                .run = basis->restart.run,
                                .appended = basis->appended};
  basis->series = &source->series;
  source->weight_factors =
      dmd_arena_allocate(scope, &source->memory, basis->layout.array_count, sizeof(double*));
  return source;
}

// A copy of the window's stamps, with the verdicts of all arrays.
static dmd_recent_steps prepare_window(dmd_scope* scope, dmd_basis* basis, size_t rank) {
  const size_t count = dmd_basis_window(basis);
  const dmd_recent_steps window = {dmd_arena_copy(scope, &scope->scratch,
                                                  basis->stamps + basis->stamp_count - count, count,
                                                  sizeof(dmd_stamp)),
                                   count, false};
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    dmd_sketch* sketch = &basis->sketches[a];
    if (sketch->few_rows && sketch->store.snapshots > count) {
      dmd_store_keep_last(&sketch->store, count);
    }
    sketch->rank = rank;
    dmd_sketch_prepare(scope, sketch, dmd_basis_steps(basis), basis->settings.keep_outliers);
    dmd_sketch_mark_steps(sketch, window);
    // The factor has all of it, unless more snapshots are to come.
    if (basis->appended == basis->settings.expected_steps) {
      dmd_arena_free(&sketch->memory, sketch->gram.data);
      sketch->gram = (dmd_matrix){0};
      sketch->gram_columns = 0;
    }
  }
  return window;
}

// A Rank below what is kept anyway asks for nothing.
static size_t least_rows_for(const dmd_basis* basis, const dmd_settings* settings) {
  const size_t wanted = settings->rank > 0 ? (size_t)settings->rank + settings->subtract_mean : 0;
  size_t anyway = DMD_ROWS_ALWAYS_KEPT;
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    const size_t directions = basis->sketches[a].store.directions;
    anyway = directions > 0 ? dmd_min(anyway, directions + DMD_SPARE_DIRECTIONS) : anyway;
  }
  return dmd_max(anyway, wanted + wanted / 2);
}

static void describe_gaps(const dmd_basis* basis, dmd_series* series) {
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    const dmd_sketch* sketch = &basis->sketches[a];
    series->has_gaps = series->has_gaps || sketch->survey.has_gaps || sketch->past.had_gaps;
    series->gap_share += sketch->solve.gap_share / (double)basis->layout.array_count;
    series->guessed_share += sketch->solve.guessed_share / (double)basis->layout.array_count;
  }
}

static void build_series(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings,
                         dmd_recent_steps window, const dmd_matrix* focus) {
  dmd_series_source* source = new_source(scope, basis, settings);
  size_t* steps = dmd_arena_allocate(scope, &source->memory, window.count, sizeof(size_t));
  size_t count = 0;
  for (size_t j = 0; j < window.count; j++) {
    steps[count] = j;
    count += window.stamps[j].verdict == DMD_STEP_USED;
  }
  dmd_require_steps(scope, basis, count, window.count - count);
  source->selection = (dmd_selection){window.count, steps, count, least_rows_for(basis, settings)};
  // The steps that are left out show the grid too.
  const dmd_timeline whole =
      dmd_timeline_of(scope, &source->memory, window.stamps, window.count, settings->time_step);
  source->series.timeline =
      count < window.count ? dmd_timeline_select(scope, &source->memory, &whole, steps, count) : whole;
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    dmd_sketch* sketch = &basis->sketches[a];
    if (sketch->verbatim && focus != NULL) {
      dmd_focus_sketch(scope, sketch, &source->selection, *focus);
    } else if (sketch->solve.partial) {
      dmd_factor_compute(scope, sketch);
    }
  }
  dmd_join_arrays(scope, basis, source);
  describe_gaps(basis, &source->series);
}

static bool serves(const dmd_basis* basis, const dmd_series_source* source, const dmd_settings* settings) {
  const dmd_settings* last = &source->settings;
  return last->time_step == settings->time_step && last->subtract_mean == settings->subtract_mean &&
         last->unscaled == settings->unscaled &&
         source->selection.least_rows == least_rows_for(basis, settings);
}

// `focus` is NULL, or as for dmd_basis_series_along.
static const dmd_series* solve(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings,
                               const dmd_matrix* focus, bool report) {
  dmd_basis_require_intact(scope, basis);
  dmd_basis_require_confirmed(scope, basis, false);
  dmd_require_steps(scope, basis, basis->step_count, 0);
  dmd_basis_wait(scope, basis);
  // A failure may have struck the ranks at different points of the last solve.
  if (dmd_ranks_any(scope, basis->solving)) {
    dmd_basis_forget_solve(basis);
  }
  basis->solving = true;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_recent_steps window = prepare_window(scope, basis, (size_t)settings->rank);
  bool outdated = dmd_series_is_focused(basis) || (focus != NULL && basis->sketches[0].verbatim);
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    outdated |= dmd_factor_follow_rank(scope, &basis->sketches[a]);
  }
  if (outdated || basis->series == NULL || !serves(basis, basis->series->source, settings)) {
    build_series(scope, basis, settings, window, focus);
  }
  if (report) {
    dmd_report_unused(scope, basis, window);
  }
  dmd_scratch_rewind(scope, mark);
  basis->solving = false;
  return basis->series;
}

const dmd_series* dmd_basis_series(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings) {
  return solve(scope, basis, settings, NULL, true);
}

const dmd_series* dmd_basis_series_along(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings,
                                         dmd_matrix functions) {
  return solve(scope, basis, settings, &functions, true);
}

const dmd_series* dmd_basis_refocus(dmd_scope* scope, dmd_basis* basis, dmd_matrix functions) {
  const dmd_settings settings = basis->series->source->settings;
  return solve(scope, basis, &settings, &functions, false);
}
