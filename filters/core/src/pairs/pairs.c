#include "pairs/pairs.h"

#include <math.h>

static size_t step_count(const dmd_timeline* timeline) {
  return timeline->run_starts[timeline->run_count];
}

void dmd_require_pairs(dmd_scope* scope, const dmd_timeline* timeline) {
  const size_t intervals = step_count(timeline) - timeline->run_count;
  DMD_REQUIRE(
      scope, 3 * timeline->pair_count >= 2 * intervals, DMD_BAD_SETTING,
      "This method needs even time steps, but the steps are uneven: %zu of %zu intervals are %g long. "
      "Use Dynamic Mode Decomposition with Method Automatic or Bayesian DMD with Model State Space, "
      "or set TimeStep if the time stamps are wrong.",
      timeline->pair_count, intervals, timeline->time_step);
}

dmd_starts dmd_window_starts(dmd_scope* scope, const dmd_timeline* timeline, size_t length) {
  dmd_starts starts = {DMD_NEW(scope, size_t, step_count(timeline)), 0};
  size_t stretch = 0;
  for (size_t j = 0; j < step_count(timeline); j++) {
    stretch = j > 0 && timeline->follows[j - 1] ? stretch + 1 : 1;
    if (stretch >= length) {
      starts.at[starts.count++] = j + 1 - length;
    }
  }
  return starts;
}

dmd_starts dmd_pair_starts(dmd_scope* scope, const dmd_timeline* timeline, size_t delays) {
  dmd_require_pairs(scope, timeline);
  const dmd_starts starts = dmd_window_starts(scope, timeline, delays + 1);
  DMD_REQUIRE(scope, starts.count > 0, DMD_TOO_FEW_STEPS,
              "Delays = %zu needs %zu evenly spaced steps in a row, and no run of these %zu steps has them. "
              "Lower Delays, or set it to 0.",
              delays, delays + 1, step_count(timeline));
  return starts;
}

void dmd_gather_windows(dmd_matrix windows, dmd_matrix coordinates, const size_t* starts) {
  const size_t length = windows.rows / dmd_max(coordinates.rows, 1);
  for (size_t j = 0; j < windows.columns; j++) {
    double* entry = &DMD_AT(windows, 0, j);
    for (size_t step = starts[j]; step < starts[j] + length; step++) {
      for (size_t i = 0; i < coordinates.rows; i++) {
        *entry++ = DMD_AT(coordinates, i, step);
      }
    }
  }
}

dmd_pairs dmd_stack_pairs(dmd_scope* scope, dmd_matrix coordinates, const dmd_timeline* timeline,
                          size_t delays) {
  const dmd_starts starts = dmd_pair_starts(scope, timeline, delays);
  const size_t size = coordinates.rows * delays;
  const dmd_pairs pairs = {dmd_zeros(scope, size, starts.count), dmd_zeros(scope, size, starts.count),
                           starts.at};
  dmd_gather_windows(pairs.x, coordinates, starts.at);
  dmd_gather_windows(pairs.y, dmd_columns(coordinates, 1, coordinates.columns - 1), starts.at);
  return pairs;
}
