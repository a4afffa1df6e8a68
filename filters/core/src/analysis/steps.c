#include "analysis/steps.h"

#include "basis/timeline.h"
#include "support/sorting.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// Many formats store times in single precision.
static double rounding(double time, double gap) {
  return fmin(2 * FLT_EPSILON * fabs(time) + 1e-12 * gap, 0.01 * gap);
}

bool dmd_window_holds(const double* window, double time, double gap) {
  const double slack = rounding(time, gap);
  return (window[0] == 0 && window[1] == 0) || (time >= window[0] - slack && time <= window[1] + slack);
}

double dmd_median_gap(dmd_scope* scope, const double* times, size_t count) {
  double* gaps = DMD_NEW(scope, double, count);
  size_t gap_count = 0;
  for (size_t j = 1; j < count; j++) {
    gaps[gap_count] = fabs(times[j] - times[j - 1]);
    gap_count += times[j] != times[j - 1];
  }
  return gap_count > 0 ? dmd_quantile(scope, gaps, gap_count, 0.5) : 0;
}

typedef struct listing {
  double time;
  size_t index;
} listing;

static int by_time(const void* a, const void* b) {
  const double first = ((const listing*)a)->time;
  const double second = ((const listing*)b)->time;
  return (first > second) - (first < second);
}

dmd_steps dmd_distinct_steps(dmd_scope* scope, dmd_arena* arena, const dmd_input* input,
                             const double* window) {
  const size_t count = input->time_count;
  listing* order = DMD_NEW(scope, listing, count);
  for (size_t j = 0; j < count; j++) {
    DMD_REQUIRE(scope, isfinite(input->times[j]), DMD_BAD_INPUT,
                "The time of step %zu is %g. Correct the input's times.", j, input->times[j]);
    order[j] = (listing){input->times[j], j};
  }
  qsort(order, count, sizeof *order, by_time);

  const double gap = dmd_median_gap(scope, input->times, count);
  dmd_steps steps = {.times = dmd_arena_allocate(scope, arena, count, sizeof(double)),
                     .listed = dmd_arena_allocate(scope, arena, count, sizeof(size_t))};
  for (size_t next = 0; next < count;) {
    const double first = order[next].time;
    listing latest = order[next];
    while (++next < count && order[next].time - first <= rounding(first, gap)) {
      steps.repeats++;
      latest = order[next].index > latest.index ? order[next] : latest;
    }
    if (dmd_window_holds(window, latest.time, gap)) {
      steps.times[steps.count] = latest.time;
      steps.listed[steps.count++] = latest.index;
    } else if (steps.count == 0) {
      steps.before++;
    }
  }
  return steps;
}

size_t* dmd_step_places(dmd_scope* scope, dmd_arena* arena, const double* times, size_t count,
                        size_t stride) {
  size_t* places = dmd_arena_reserve(scope, arena, count, sizeof(size_t));
  for (size_t j = 0; j < count; j++) {
    places[j] = j;
  }
  if (stride == 1 || count < 3) {
    return places;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_stamp* stamps = DMD_NEW(scope, dmd_stamp, count);
  for (size_t j = 0; j < count; j++) {
    stamps[j] = (dmd_stamp){.time = times[j], .ordinal = j};
  }
  const dmd_timeline timeline = dmd_timeline_of(scope, &scope->scratch, stamps, count, 0);
  for (size_t j = 0; j < count && timeline.on_grid; j++) {
    places[j] = (size_t)round((timeline.times[j] - timeline.times[0]) / timeline.time_step);
  }
  dmd_scratch_rewind(scope, mark);
  return places;
}

size_t dmd_next_step(const size_t* places, size_t count, size_t step, size_t stride) {
  size_t next = step + 1;
  while (next < count && (places[next] - places[step]) % stride != 0) {
    next++;
  }
  return next;
}

// The index of the first step after the time.
static size_t step_after(const dmd_input* input, double time) {
  size_t low = 0;
  for (size_t high = input->time_count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (input->times[middle] <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

dmd_request dmd_nearest_step(const dmd_input* input, double time) {
  const double* times = input->times;
  if (input->time_count == 0) {
    return (dmd_request){.time = time};
  }
  const size_t next = input->live ? input->time_count : step_after(input, time);
  const bool earlier = next == input->time_count || (next > 0 && time - times[next - 1] < times[next] - time);
  return (dmd_request){.time = times[next - earlier], .listed = next - earlier};
}

bool dmd_lists_step_between(const dmd_input* input, double first, double last) {
  const size_t next = step_after(input, first);
  return next < input->time_count && input->times[next] < last;
}

void dmd_refuse_window(dmd_scope* scope, const double* window, const char* input, const double* times,
                       size_t count) {
  double first = INFINITY;
  double last = -INFINITY;
  for (size_t j = 0; j < count; j++) {
    first = fmin(first, times[j]);
    last = fmax(last, times[j]);
  }
  dmd_fail(
      scope, DMD_BAD_SETTING,
      "TimeWindow [%.10g, %.10g] holds no step of %s, whose times run from %.10g to %.10g. Widen it, or set "
      "it to [0, 0] for all steps.",
      window[0], window[1], input, first, last);
}

const char* dmd_input_name(dmd_scope* scope, size_t index, size_t count) {
  return count > 1 ? dmd_format(scope, &scope->scratch, "input %zu", index + 1) : "the input";
}
