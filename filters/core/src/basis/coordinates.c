#include "basis/coordinates.h"

#include "basis/axes.h"
#include "basis/focus.h"
#include "basis/gaps.h"
#include "basis/spectrum.h"
#include "support/ranks.h"

#include <math.h>

static dmd_spectrum keep_spectrum(dmd_scope* scope, dmd_arena* arena, dmd_spectrum spectrum) {
  return (dmd_spectrum){dmd_arena_copy(scope, arena, spectrum.values, spectrum.vt.rows, sizeof(double)),
                        dmd_keep(scope, arena, spectrum.vt), spectrum.resolved};
}

bool dmd_coordinates_prepare(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch, size_t wanted,
                             const dmd_matrix* focus) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (!sketch->decomposed) {
    dmd_gaps_learn(scope, basis, sketch);
  }
  const bool focused = focus != NULL && sketch->verbatim && sketch->history.count == 0;
  const bool fresh = !sketch->decomposed || sketch->focused || focused;
  if (fresh) {
    sketch->focused = focused;
    sketch->refined = sketch->few_rows || focused;
    if (focused) {
      dmd_focus_sketch(scope, &basis->solve_memory, sketch, *focus);
    } else if (!sketch->few_rows) {
      const dmd_matrix gram = dmd_gram_complete(scope, &basis->memory, sketch);
      sketch->reference_scale = dmd_balance_reference(gram);
      sketch->spectrum = keep_spectrum(scope, &basis->solve_memory, dmd_spectrum_of_gram(scope, gram));
    }
    sketch->decomposed = true;
  }
  const bool coarse = !sketch->refined && dmd_spectrum_is_coarse(&sketch->spectrum, sketch, wanted);
  if (coarse) {
    sketch->spectrum =
        keep_spectrum(scope, &basis->solve_memory,
                      dmd_spectrum_refine(scope, &sketch->spectrum, sketch, sketch->reference_scale));
    sketch->refined = true;
  }
  dmd_scratch_rewind(scope, mark);
  return fresh || coarse;
}

size_t dmd_coordinates_count(const dmd_sketch* sketch, size_t wanted) {
  // Past these, more directions cost the methods much time and change no mode.
  enum { MOST_OF_A_LONG_SERIES = 322, SPARE = 16 };
  const size_t directions = sketch->store.directions;
  const size_t most =
      dmd_max(directions > 0 ? directions + SPARE : MOST_OF_A_LONG_SERIES, wanted + wanted / 2);
  return sketch->few_rows ? sketch->weighted_rows : dmd_min(sketch->spectrum.resolved, most);
}

// The store's columns on the leading directions, and on the one more that completes the reference.
static dmd_matrix leading_rows(dmd_scope* scope, const dmd_sketch* sketch, size_t count,
                               double* dropped_energy) {
  const dmd_matrix rows = dmd_spectrum_rows(scope, &sketch->spectrum, sketch->spectrum.resolved);
  const dmd_matrix rest = dmd_rows(rows, count, rows.rows - count);
  const dmd_matrix reference = dmd_columns(rest, 0, 1);
  const double reference_norm = dmd_norm(reference);
  *dropped_energy += pow(dmd_norm(rest), 2);
  if (reference_norm > 0) {
    const dmd_matrix completion = dmd_product(scope, reference, 'T', rest, 'N');
    dmd_scale(completion, 1 / reference_norm);
    dmd_assign(dmd_rows(rows, count++, 1), completion);
    *dropped_energy = fmax(0, *dropped_energy - pow(dmd_norm(completion), 2));
  }
  dmd_scale(dmd_columns(rows, 0, 1), 1 / sketch->reference_scale);
  return dmd_rows(rows, 0, count);
}

dmd_array_coordinates dmd_coordinates_of(dmd_scope* scope, const dmd_basis* basis, size_t array,
                                         size_t wanted) {
  const dmd_sketch* sketch = &basis->sketches[array];
  const dmd_store* store = &sketch->store;
  double totals[] = {0, 0};
  for (size_t i = 0; i < store->rows; i++) {
    const double root = isnan(store->reference[i]) ? 0 : store->root_weights[i];
    totals[0] += root * root;
    totals[1] += root > 0 && (sketch->repeated == NULL || !sketch->repeated[i]);
  }
  dmd_ranks_sum(scope, totals, 2);
  dmd_array_coordinates result = {.total_weight = totals[0] / (double)basis->layout.arrays[array].components,
                                  .value_count = (size_t)totals[1],
                                  .dropped_energy =
                                      sketch->focused ? sketch->unfocused_energy : sketch->dropped_energy};
  const dmd_matrix rows =
      sketch->few_rows
          ? dmd_gather_rows(scope, sketch, false)
          : leading_rows(scope, sketch, dmd_coordinates_count(sketch, wanted), &result.dropped_energy);
  const size_t steps = dmd_basis_window(basis);
  dmd_scale(rows, 1 / sqrt(result.total_weight));
  result.dropped_energy *= (double)steps / (double)basis->step_count / result.total_weight;
  result.fluctuations =
      dmd_history_expand(scope, &sketch->history, dmd_columns(rows, 1, rows.columns - 1), steps);
  result.mean = dmd_remove_mean(scope, result.fluctuations);
  dmd_add(result.mean, 1, dmd_columns(rows, 0, 1));
  return result;
}
