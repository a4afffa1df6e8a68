#include "model/resample.h"

#include <math.h>

dmd_instants dmd_run_instants(dmd_scope* scope, const dmd_model* model, size_t run) {
  const size_t first = model->run_starts[run];
  const size_t count = model->run_starts[run + 1] - first;
  const dmd_instants instants = {DMD_NEW(scope, double, count), count};
  for (size_t j = 0; j < count; j++) {
    instants.at[j] = dmd_model_steps_between(model, first, first + j);
  }
  return instants;
}

double dmd_grid_spacing(const dmd_model* model) {
  const double most_per_step = 8;
  double span = 0;
  for (size_t run = 0; run < model->run_count; run++) {
    span += dmd_model_steps_between(model, model->run_starts[run], model->run_starts[run + 1] - 1);
  }
  return fmax(span / (most_per_step * (double)model->step_count), 1);
}

dmd_instants dmd_even_instants(dmd_scope* scope, dmd_instants uneven, double spacing) {
  const size_t count = (size_t)round(uneven.at[uneven.count - 1] / spacing) + 1;
  const dmd_instants even = {DMD_NEW(scope, double, count), count};
  for (size_t j = 0; j < count; j++) {
    even.at[j] = spacing * (double)j;
  }
  return even;
}

dmd_matrix dmd_resample(dmd_scope* scope, dmd_matrix values, dmd_instants from, dmd_instants to) {
  const dmd_matrix result = dmd_zeros(scope, values.rows, to.count);
  for (size_t j = 0, before = 0; j < to.count; j++) {
    while (before + 1 < from.count && from.at[before + 1] <= to.at[j]) {
      before++;
    }
    const size_t after = dmd_min(before + 1, from.count - 1);
    const double gap = from.at[after] - from.at[before];
    const double share = gap > 0 ? (to.at[j] - from.at[before]) / gap : 0;
    for (size_t i = 0; i < values.rows; i++) {
      DMD_AT(result, i, j) = (1 - share) * DMD_AT(values, i, before) + share * DMD_AT(values, i, after);
    }
  }
  return result;
}
