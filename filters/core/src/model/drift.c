#include "model/drift.h"

#include "identify/drift.h"
#include "model/expansion.h"

#include <math.h>
#include <string.h>

// Of a mode's energy. One whose free run misses less counts as a line.
static const double MOST_UNHELD = 0.02;

static dmd_cmatrix misses_of_free_runs(dmd_scope* scope, const dmd_model* model) {
  const dmd_cmatrix misses = dmd_czeros(scope, model->expansion.count, model->step_count);
  dmd_run_all_freely(model, misses);
  dmd_add(dmd_interleaved(misses), -1, dmd_interleaved(model->expansion.coefficients));
  return misses;
}

// The steps of the last window only follow on by the eigenvalues, which would pass for a change.
static dmd_clock clock_of_windows(dmd_scope* scope, dmd_timeline timeline, size_t delays) {
  const size_t runs = timeline.run_count;
  size_t* starts = dmd_arena_copy(scope, &scope->scratch, timeline.run_starts, runs + 1, sizeof *starts);
  starts[runs] -= dmd_min(delays - 1, (starts[runs] - starts[runs - 1]) / 2);
  timeline.run_starts = starts;
  return dmd_clock_of(scope, &timeline);
}

size_t dmd_fill_drift(dmd_scope* scope, dmd_model* model, const dmd_series* series) {
  const size_t count = model->expansion.count;
  dmd_structure structure = {clock_of_windows(scope, series->timeline, dmd_model_delays(model)),
                             DMD_NEW(scope, dmd_found_mode, count), .count = count};
  const double steps_in_one = series->timeline.time_step / model->time_step;
  const dmd_cmatrix unheld = misses_of_free_runs(scope, model);
  for (size_t i = 0; i < count; i++) {
    const dmd_mode* mode = &model->dynamics.modes[i];
    const dmd_cmatrix row = dmd_ccopy(scope, dmd_crows(model->expansion.coefficients, i, 1));
    const double norm = dmd_cnorm(row);
    dmd_scale(dmd_interleaved(row), isnormal(norm) ? 1 / norm : 0);
    const dmd_cmatrix shape = dmd_ccopy(scope, dmd_ccolumns(model->expansion.shapes, i, 1));
    dmd_scale(dmd_interleaved(shape), norm / model->singular_values[0]);
    // What a mode leaves of a step is rounding error if it is below half the digits.
    const bool is_exact = mode->residual < 1e-8;
    structure.modes[i] =
        (dmd_found_mode){{mode->logarithm * steps_in_one, mode->paired, is_exact},
                         .shape = shape.data,
                         .coefficients = row.data,
                         .is_line = dmd_cnorm(dmd_crows(unheld, i, 1)) < sqrt(MOST_UNHELD) * norm,
                         .energy = mode->energy};
  }
  dmd_measure_drift(scope, &structure, dmd_columns(series->coordinates, 0, structure.clock.steps),
                    (dmd_matrix){0});
  const dmd_named_columns* columns = &model->dynamics.columns;
  for (size_t k = 0; k < columns->values.columns; k++) {
    for (size_t i = 0; i < count && strcmp(columns->names[k], "Drift") == 0; i++) {
      DMD_AT(columns->values, i, k) = structure.modes[i].drift;
    }
  }
  return structure.change;
}

void dmd_warn_of_change(dmd_scope* scope, const dmd_model* model, size_t step) {
  if (step > 0) {
    dmd_warn(
        scope,
        "The dynamics change during the record, most of all near time %g (step %zu of %zu). The modes with a "
        "high Drift are averages, or stand in for that change together. Windowed DMD follows them in "
        "time.",
        model->stamps[step], step, model->step_count);
  }
}
