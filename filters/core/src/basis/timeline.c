#include "basis/timeline.h"

#include <float.h>
#include <math.h>

// The stamps as multiples of one step from their run's start.
typedef struct grid {
  const dmd_stamp* stamps;
  size_t count;
  const size_t* run_starts;
  size_t run_count;
  double* multiples;
  double step;
} grid;

// How the stamps may have been rounded on their way through a file.
typedef struct rounding {
  bool single_precision; // floats, or floats that were then printed
  int digits;            // significant, if no stamp has more; else 0
  double last_decimal;   // if every stamp is a multiple of it; else 0
} rounding;

static bool is_multiple(double value, double unit) {
  return fabs(value - unit * round(value / unit)) <= 4 * DBL_EPSILON * fabs(value);
}

static double last_digit(double value, int digits) {
  return value == 0 ? DBL_MIN : pow(10, floor(log10(fabs(value))) + 1 - digits);
}

static rounding rounding_of(const grid* self) {
  enum { LEAST_DIGITS = 4, MOST_DIGITS = 12 };
  rounding found = {true, LEAST_DIGITS, 1};
  const double finest = 1e-7 * self->step;
  for (size_t j = 0; j < self->count; j++) {
    const double time = self->stamps[j].time;
    while (found.digits > 0 && !is_multiple(time, last_digit(time, found.digits))) {
      found.digits = found.digits < MOST_DIGITS ? found.digits + 1 : 0;
    }
    while (found.last_decimal > 0 && !is_multiple(time, found.last_decimal)) {
      found.last_decimal = found.last_decimal > finest ? found.last_decimal / 10 : 0;
    }
  }
  for (size_t j = 0; j < self->count && found.single_precision; j++) {
    const double time = self->stamps[j].time;
    const double printing = fmax(found.digits > 0 ? last_digit(time, found.digits) : 0, found.last_decimal);
    found.single_precision = fabs(time) <= FLT_MAX && fabs((float)time - time) <= 0.501 * printing;
  }
  return found;
}

// The gap between the stamps that could have been written near this one. A coarse one counts only if the
// format forced it: short stamps are more likely exact.
static double resolution(const rounding* format, double time, double step, bool repeated_jumps) {
  const double coarsest = repeated_jumps ? step : step / 3;
  const double by_digits = format->digits > 0 ? last_digit(time, format->digits) : 0;
  const double by_printing = fmax(by_digits <= (format->digits >= 6 ? coarsest : step / 8) ? by_digits : 0,
                                  format->last_decimal <= step / 8 ? format->last_decimal : 0);
  // Part of a series may have passed through floats, as after a restart in another format.
  const double by_precision = FLT_EPSILON * fabs(time);
  return by_printing +
         (by_precision <= (format->single_precision ? coarsest : step / 1000) ? by_precision : 0);
}

// Sets the step by least squares, with an offset for each run.
static void fit_step(grid* self) {
  double covariance = 0;
  double variance = 0;
  for (size_t run = 0; run < self->run_count; run++) {
    const size_t start = self->run_starts[run];
    const size_t end = self->run_starts[run + 1];
    double middle = 0;
    for (size_t j = start; j < end; j++) {
      middle += self->multiples[j];
    }
    middle /= (double)(end - start);
    for (size_t j = start; j < end; j++) {
      const double lead = self->stamps[j].time - self->stamps[start].time - self->multiples[j] * self->step;
      covariance += (self->multiples[j] - middle) * lead;
      variance += (self->multiples[j] - middle) * (self->multiples[j] - middle);
    }
  }
  self->step += covariance / variance;
}

static double gap_before(const grid* self, size_t j) {
  return self->stamps[j].time - self->stamps[j - 1].time;
}

static bool starts_run(const grid* self, size_t j) {
  return j == 0 || self->stamps[j].run != self->stamps[j - 1].run;
}

// Whether each stamp is its place on the grid, but for rounding. A solver that adds up its step in single
// precision drifts off any grid, so there it is enough that each step is right.
static bool stamps_lie_on(const grid* self, const rounding* format, bool repeated_jumps) {
  bool on_line = true;
  bool each_step_right = format != NULL && format->single_precision;
  for (size_t run = 0; run < self->run_count; run++) {
    const size_t start = self->run_starts[run];
    double lowest = -INFINITY;
    double highest = INFINITY;
    for (size_t j = start; j < self->run_starts[run + 1]; j++) {
      const double time = self->stamps[j].time;
      const double lead = time - self->stamps[start].time - self->multiples[j] * self->step;
      const double slack = 1e-6 * self->step + 4 * DBL_EPSILON * fabs(time) +
                           (format != NULL ? 0.75 * resolution(format, time, self->step, repeated_jumps) : 0);
      lowest = fmax(lowest, lead - slack);
      highest = fmin(highest, lead + slack);
      if (each_step_right && j > start) {
        const double expected = (self->multiples[j] - self->multiples[j - 1]) * self->step;
        const double last = self->stamps[self->run_starts[run + 1] - 1].time;
        each_step_right = fabs(gap_before(self, j) - expected) <=
                          fmin(FLT_EPSILON * fmax(fabs(time), fabs(last)), self->step / 100);
      }
    }
    on_line = on_line && lowest <= highest;
  }
  return on_line || each_step_right;
}

// Counts each gap as a whole number of `unit`s, or as one if that is 0. Returns how many count as more than
// one.
static size_t count_steps(grid* self, double unit) {
  size_t jumps = 0;
  double span = 0;
  double steps = 0;
  for (size_t j = 0; j < self->count; j++) {
    if (starts_run(self, j)) {
      self->multiples[j] = 0;
      continue;
    }
    const double taken = unit > 0 ? fmax(1, round(gap_before(self, j) / unit)) : 1;
    self->multiples[j] = self->multiples[j - 1] + taken;
    jumps += taken > 1;
    span += gap_before(self, j);
    steps += taken;
  }
  self->step = span / steps;
  fit_step(self);
  return jumps;
}

// The mean of the shortest gaps.
static double usual_gap(const grid* self) {
  double shortest = INFINITY;
  for (size_t j = 1; j < self->count; j++) {
    shortest = starts_run(self, j) ? shortest : fmin(shortest, gap_before(self, j));
  }
  double sum = 0;
  size_t count = 0;
  for (size_t j = 1; j < self->count; j++) {
    if (!starts_run(self, j) && gap_before(self, j) < 1.6 * shortest) {
      sum += gap_before(self, j);
      count++;
    }
  }
  return sum / (double)count;
}

// Leaves the mean step if there is no grid.
static bool find_grid(grid* self) {
  const size_t gaps = self->count - self->run_count;
  const double unit = usual_gap(self);
  const size_t jumps = count_steps(self, unit);
  if (jumps == 0 && stamps_lie_on(self, NULL, false)) {
    return true;
  }
  const rounding format = rounding_of(self);
  // Long gaps are lost steps, unless they come as regularly as coarse rounding makes them.
  count_steps(self, 0);
  if (stamps_lie_on(self, &format, jumps >= 3)) {
    return true;
  }
  count_steps(self, unit);
  if (jumps > 0 && 2 * jumps < gaps && stamps_lie_on(self, &format, false)) {
    return true;
  }
  self->step = 0;
  for (size_t run = 0; run < self->run_count; run++) {
    self->step +=
        (self->stamps[self->run_starts[run + 1] - 1].time - self->stamps[self->run_starts[run]].time) /
        (double)gaps;
  }
  return false;
}

// Where the stamps are no guide, each snapshot that was offered is one step.
static void count_snapshots(grid* self) {
  for (size_t j = 0, start = 0; j < self->count; j++) {
    start = starts_run(self, j) ? j : start;
    self->multiples[j] = (double)(self->stamps[j].ordinal - self->stamps[start].ordinal);
  }
}

static void require_intervals(dmd_scope* scope, size_t count, size_t run_count) {
  DMD_REQUIRE(
      scope, count >= run_count + 2, DMD_TOO_FEW_STEPS,
      "The %zu runs have only %zu time steps in all. At least two steps must follow another in their run.",
      run_count, count);
}

dmd_timeline dmd_timeline_of(dmd_scope* scope, dmd_arena* arena, const dmd_stamp* stamps, size_t count,
                             double time_step) {
  grid self = {.stamps = stamps, .count = count, .multiples = DMD_NEW(scope, double, count)};
  for (size_t j = 0; j < count; j++) {
    self.run_count += starts_run(&self, j);
  }
  require_intervals(scope, count, self.run_count);
  size_t* run_starts = dmd_arena_allocate(scope, arena, self.run_count + 1, sizeof(size_t));
  size_t* run_labels = dmd_arena_allocate(scope, arena, self.run_count, sizeof(size_t));
  for (size_t j = 0, run = 0; j < count; j++) {
    if (starts_run(&self, j)) {
      run_labels[run] = stamps[j].run;
      run_starts[run++] = j;
    }
  }
  run_starts[self.run_count] = count;
  self.run_starts = run_starts;
  bool on_grid = find_grid(&self);
  if (time_step > 0) {
    if (!on_grid) {
      count_snapshots(&self);
    }
    self.step = time_step;
    on_grid = true;
  }

  double* times = dmd_arena_allocate(scope, arena, count, sizeof(double));
  double* shown = dmd_arena_allocate(scope, arena, count, sizeof(double));
  double* given = time_step > 0 ? dmd_arena_allocate(scope, arena, count, sizeof(double)) : shown;
  bool* follows = dmd_arena_allocate(scope, arena, count, sizeof(bool));
  size_t pairs = 0;
  for (size_t run = 0; run < self.run_count; run++) {
    for (size_t j = run_starts[run]; j < run_starts[run + 1]; j++) {
      times[j] = on_grid ? stamps[run_starts[run]].time + self.multiples[j] * self.step : stamps[j].time;
      given[j] = stamps[j].time;
      shown[j] = time_step > 0 ? times[j] : stamps[j].time;
      follows[j] = on_grid && j + 1 < run_starts[run + 1] && self.multiples[j + 1] == self.multiples[j] + 1;
      pairs += follows[j];
      DMD_REQUIRE(scope, isfinite(times[j]) && (j == run_starts[run] || times[j] > times[j - 1]),
                  DMD_BAD_SETTING, "A time step of %g cannot be counted from the time %g. Change TimeStep.",
                  self.step, stamps[run_starts[run]].time);
    }
  }
  return (dmd_timeline){.times = times,
                        .stamps = shown,
                        .run_count = self.run_count,
                        .run_starts = run_starts,
                        .run_labels = run_labels,
                        .time_step = self.step,
                        .on_grid = on_grid,
                        .even = pairs == count - self.run_count,
                        .follows = follows,
                        .pair_count = pairs,
                        .given = given};
}

dmd_timeline dmd_timeline_select(dmd_scope* scope, dmd_arena* arena, const dmd_timeline* timeline,
                                 const size_t* steps, size_t count) {
  double* times = dmd_arena_allocate(scope, arena, count, sizeof(double));
  double* stamps = dmd_arena_allocate(scope, arena, count, sizeof(double));
  double* given = dmd_arena_allocate(scope, arena, count, sizeof(double));
  size_t* run_starts = dmd_arena_allocate(scope, arena, timeline->run_count + 1, sizeof(size_t));
  size_t* run_labels = dmd_arena_allocate(scope, arena, timeline->run_count, sizeof(size_t));
  bool* follows = dmd_arena_allocate(scope, arena, count, sizeof(bool));
  dmd_timeline part = {times,
                       stamps,
                       0,
                       run_starts,
                       run_labels,
                       timeline->time_step,
                       timeline->on_grid,
                       .follows = follows,
                       .given = given};
  for (size_t j = 0, next_run = 0; j < count; j++) {
    if (timeline->run_starts[next_run] <= steps[j]) {
      while (timeline->run_starts[next_run] <= steps[j]) {
        next_run++;
      }
      run_labels[part.run_count] = timeline->run_labels[next_run - 1];
      run_starts[part.run_count++] = j;
    }
    times[j] = timeline->times[steps[j]];
    stamps[j] = timeline->stamps[steps[j]];
    given[j] = timeline->given[steps[j]];
    follows[j] = j + 1 < count && steps[j + 1] == steps[j] + 1 && timeline->follows[steps[j]];
    part.pair_count += follows[j];
  }
  run_starts[part.run_count] = count;
  require_intervals(scope, count, part.run_count);
  part.even = part.pair_count == count - part.run_count;
  return part;
}
