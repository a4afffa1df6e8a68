#include "pairs/even_pairs.h"

#include "support/sorting.h"

#include <math.h>

// February is a tenth shorter than the median month.
static const double TOLERANCE = 0.125;

const dmd_series* dmd_with_even_pairs(dmd_scope* scope, const dmd_series* series) {
  const dmd_timeline* timeline = &series->timeline;
  if (timeline->on_grid) {
    return series;
  }
  const size_t steps = series->coordinates.columns;
  double* gaps = DMD_NEW(scope, double, steps);
  double* listed = DMD_NEW(scope, double, steps);
  size_t count = 0;
  for (size_t run = 0; run < timeline->run_count; run++) {
    for (size_t j = timeline->run_starts[run]; j + 1 < timeline->run_starts[run + 1]; j++) {
      listed[count++] = gaps[j] = timeline->times[j + 1] - timeline->times[j];
    }
  }
  const double usual = dmd_quantile(scope, listed, count, 0.5);
  bool* follows = DMD_NEW(scope, bool, steps);
  size_t pairs = 0;
  double span = 0;
  for (size_t j = 0; j < steps; j++) {
    follows[j] = fabs(gaps[j] / usual - 1) < TOLERANCE;
    pairs += follows[j];
    span += follows[j] ? gaps[j] : 0;
  }
  dmd_series* view = dmd_arena_copy(scope, &scope->scratch, series, 1, sizeof *series);
  view->timeline.follows = follows;
  view->timeline.pair_count = pairs;
  view->timeline.time_step = pairs > 0 ? span / (double)pairs : usual;
  return view;
}
