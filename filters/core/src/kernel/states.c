#include "kernel/states.h"

#include "support/sorting.h"

#include <math.h>

enum { STRETCHES = 8, MEDIAN_SAMPLE = 400 };

static const double MOST_VALUES = 1e8;

// The pair that is number `index` of the `taken` out of `count`.
static size_t spread(size_t index, size_t taken, size_t count) {
  const size_t stretch = index * STRETCHES / taken;
  return index + (count - taken) * stretch / (STRETCHES - 1);
}

dmd_states dmd_collect_states(dmd_scope* scope, dmd_matrix coordinates, const dmd_timeline* timeline,
                              size_t delays, size_t most_pairs) {
  const dmd_starts starts = dmd_pair_starts(scope, timeline, delays);
  const size_t taken = dmd_min(starts.count, most_pairs);
  dmd_states states = {.steps = DMD_NEW(scope, size_t, 2 * taken),
                       .before = {DMD_NEW(scope, size_t, taken), taken}};
  size_t count = 0;
  for (size_t j = 0; j < taken; j++) {
    const size_t step = starts.at[spread(j, taken, starts.count)];
    if (count == 0 || states.steps[count - 1] != step) {
      states.steps[count++] = step;
    }
    states.before.at[j] = count - 1;
    states.steps[count++] = step + 1;
  }
  DMD_REQUIRE(scope, (double)(coordinates.rows * delays) * (double)count <= MOST_VALUES, DMD_BAD_SETTING,
              "Delays = %zu makes states of more than %g values in all. Lower Delays.", delays, MOST_VALUES);
  states.values = dmd_zeros(scope, coordinates.rows * delays, count);
  dmd_gather_windows(states.values, coordinates, states.steps);
  return states;
}

size_t dmd_count_pairs(dmd_scope* scope, const dmd_timeline* timeline, size_t delays) {
  return dmd_window_starts(scope, timeline, delays + 1).count;
}

dmd_matrix dmd_pick_columns(dmd_scope* scope, dmd_matrix a, dmd_starts indices, size_t shift) {
  const dmd_matrix picked = dmd_zeros(scope, a.rows, indices.count);
  dmd_gather_windows(picked, dmd_columns(a, shift, a.columns - shift), indices.at);
  return picked;
}

double dmd_median_distance(dmd_scope* scope, dmd_matrix states) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t count = dmd_min(states.columns, MEDIAN_SAMPLE);
  size_t* indices = DMD_NEW(scope, size_t, count);
  for (size_t j = 0; j < count; j++) {
    // Steps of the golden ratio, because even ones could fall in step with a period.
    indices[j] = count == states.columns ? j : (size_t)(fmod(0.6180339887498949 * j, 1) * states.columns);
  }
  const dmd_matrix sample = dmd_pick_columns(scope, states, (dmd_starts){indices, count}, 0);
  const double rms = dmd_norm(states) / sqrt((double)states.columns);
  dmd_scale(sample, 1 / rms);
  const dmd_matrix gram = dmd_gram(scope, sample, 'T');
  double* distances = DMD_NEW(scope, double, count* count / 2);
  size_t found = 0;
  for (size_t j = 0; j < count; j++) {
    for (size_t i = 0; i < j; i++) {
      const double squared = DMD_AT(gram, i, i) + DMD_AT(gram, j, j) - 2 * DMD_AT(gram, i, j);
      if (squared > 1e-12) {
        distances[found++] = sqrt(squared);
      }
    }
  }
  const double median = found == 0 ? 1 : dmd_quantile(scope, distances, found, 0.5);
  dmd_scratch_rewind(scope, mark);
  return median * rms;
}
