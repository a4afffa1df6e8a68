// A series cut in time.
#include "basis/axes.h"
#include "basis/series.h"

#include <math.h>

dmd_series dmd_series_cut(dmd_scope* scope, const dmd_series* series, size_t first, size_t count) {
  const size_t steps = series->coordinates.columns;
  DMD_REQUIRE(scope, count > 0 && count <= steps && first <= steps - count, DMD_BAD_SETTING,
              "A series of %zu steps has no %zu steps from step %zu on.", steps, count, first);
  dmd_series cut = *series;
  size_t* chosen = DMD_NEW(scope, size_t, count);
  for (size_t j = 0; j < count; j++) {
    chosen[j] = first + j;
  }
  cut.timeline = dmd_timeline_select(scope, &scope->scratch, &series->timeline, chosen, count);
  const dmd_matrix columns = dmd_copy(scope, dmd_columns(series->coordinates, first, count));
  if (series->mean_subtracted) {
    dmd_remove_mean(scope, columns);
  }
  const dmd_axes own = dmd_principal_axes(scope, columns);
  DMD_REQUIRE(scope, own.norms[0] > 0, DMD_BAD_INPUT,
              "The data does not change from time %g to %g. Use steps in which it does.",
              cut.timeline.stamps[0], cut.timeline.stamps[count - 1]);
  dmd_arena_free(&scope->scratch, columns.data);
  cut.coordinates = own.rows;
  cut.singular_values = own.norms;
  cut.first_array = dmd_product(scope, series->first_array, 'N', own.axes, 'N');
  cut.to_whole =
      series->to_whole.rows > 0 ? dmd_product(scope, series->to_whole, 'N', own.axes, 'N') : own.axes;
  cut.source = NULL;
  const double share = (double)count / (double)steps;
  cut.rounding *= sqrt(share);
  cut.dropped_energy *= share;
  cut.dropped_count = dmd_max(own.rows.rows, dmd_min(series->value_count, count)) - own.rows.rows;
  return cut;
}
