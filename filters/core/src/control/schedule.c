#include "control/schedule.h"

#include <math.h>

// A row this near to a step, in time steps, is at that step but for the rounding of their stamps.
static const double SAME_TIME = 0.05;
// An input whose mean is so many of its deviations from 0, as a temperature in kelvin is, tells nothing of
// what happens at 0. It counts from its mean.
static const double FAR_FROM_ZERO = 10;

static size_t last_at_or_before(const double* rising, size_t count, double value) {
  size_t at = 0;
  for (size_t after = count; after - at > 1;) {
    const size_t middle = at + (after - at) / 2;
    *(rising[middle] <= value ? &at : &after) = middle;
  }
  return at;
}

size_t dmd_knot_at(const dmd_schedule* schedule, size_t run, double time) {
  const size_t first = schedule->run_starts[run];
  return first + last_at_or_before(schedule->times.data + first, schedule->run_starts[run + 1] - first, time);
}

double dmd_count_steps(const double* stamps, const double* counts, size_t count, double pace, double time) {
  const size_t j = last_at_or_before(stamps, count, time);
  if (time > stamps[0] && j + 1 < count) {
    pace = (stamps[j + 1] - stamps[j]) / (counts[j + 1] - counts[j]);
  }
  return counts[j] + (time - stamps[j]) / pace;
}

static dmd_schedule make_room(dmd_scope* scope, dmd_matrix levels, size_t knots, size_t runs, size_t steps) {
  return (dmd_schedule){.times = dmd_columns(dmd_zeros(scope, 1, knots), 0, 0),
                        .values = dmd_columns(dmd_zeros(scope, levels.rows, knots), 0, 0),
                        .levels = levels,
                        .run_starts = DMD_NEW(scope, size_t, runs + 1),
                        .last_steps = DMD_NEW(scope, size_t, runs),
                        .step_knots = DMD_NEW(scope, size_t, steps)};
}

static size_t add_knot(dmd_schedule* self, double time, const double* values) {
  const size_t knot = self->times.columns++;
  self->values.columns++;
  self->times.data[knot] = time;
  for (size_t k = 0; k < self->values.rows; k++) {
    DMD_AT(self->values, k, knot) = values[k];
  }
  return knot;
}

// A run's rows on their way into a schedule.
typedef struct merger {
  dmd_forcing rows; // with their times in time steps
  size_t next;
  double* held;
} merger;

// Returns whether it changes anything.
static bool take_row(merger* self, const dmd_schedule* schedule) {
  const double* row = self->rows.values + self->next++ * self->rows.input_count;
  bool changes = false;
  for (size_t k = 0; k < self->rows.input_count; k++) {
    const double value = isnan(row[k]) ? self->held[k] : row[k] - schedule->levels.data[k];
    changes |= value != self->held[k];
    self->held[k] = value;
  }
  return changes;
}

// Rows that lie closer together than SAME_TIME keep their own times.
static bool is_next_at(const merger* self, double time) {
  const double* times = self->rows.times;
  const size_t row = self->next;
  const double room = fmin(row > 0 ? times[row] - times[row - 1] : INFINITY,
                           row + 1 < self->rows.row_count ? times[row + 1] - times[row] : INFINITY);
  return fabs(times[row] - time) <= fmin(SAME_TIME, room / 4);
}

// Takes the rows up to a time. Those before it become knots if `wanted`.
static void take_rows(merger* self, dmd_schedule* schedule, double time, bool wanted) {
  while (self->next < self->rows.row_count) {
    const double own = self->rows.times[self->next];
    const bool at_time = is_next_at(self, time);
    if (!at_time && own > time) {
      return;
    }
    if (take_row(self, schedule) && wanted && !at_time) {
      add_knot(schedule, own, self->held);
    }
  }
}

dmd_forcing dmd_rows_of_run(const dmd_forcing* forcing, size_t label, size_t* cursor) {
  if (forcing->runs == NULL) {
    return *forcing;
  }
  while (*cursor < forcing->row_count && forcing->runs[*cursor] < label) {
    ++*cursor;
  }
  dmd_forcing rows = {forcing->input_count, .times = forcing->times + *cursor,
                      .values = forcing->values + *cursor * forcing->input_count, .names = forcing->names};
  while (*cursor + rows.row_count < forcing->row_count && forcing->runs[*cursor + rows.row_count] == label) {
    rows.row_count++;
  }
  return rows;
}

static void add_run(dmd_scope* scope, dmd_schedule* self, dmd_forcing rows, const dmd_timeline* timeline) {
  const size_t run = self->run_count++;
  const size_t first = timeline->run_starts[run];
  const size_t steps = timeline->run_starts[run + 1] - first;
  const double* given = timeline->given + first;
  double* counts = DMD_NEW(scope, double, steps);
  for (size_t j = 0; j < steps; j++) {
    const double count = (timeline->times[first + j] - timeline->times[first]) / timeline->time_step;
    counts[j] = timeline->on_grid ? round(count) : count;
  }
  const double pace = steps > 1 ? (given[steps - 1] - given[0]) / counts[steps - 1] : timeline->time_step;
  double* times = DMD_NEW(scope, double, rows.row_count);
  for (size_t row = 0; row < rows.row_count; row++) {
    times[row] = dmd_count_steps(given, counts, steps, pace, rows.times[row]);
  }
  merger merging = {rows, .held = DMD_NEW(scope, double, rows.input_count)};
  merging.rows.times = times;
  for (size_t k = 0; k < rows.input_count; k++) {
    merging.held[k] = NAN;
  }
  for (size_t j = 0; j < steps; j++) {
    take_rows(&merging, self, counts[j], j > 0);
    for (size_t k = 0; k < rows.input_count && j == 0; k++) {
      DMD_REQUIRE(scope, !isnan(merging.held[k]), DMD_BAD_INPUT,
                  "The forcing \"%s\" has no value at the first step of run %zu, at time %.10g. Give it "
                  "one there or earlier, or start later with TimeWindow.",
                  self->names[k], timeline->run_labels[run] + 1, given[0]);
    }
    self->last_steps[run] = self->step_knots[self->step_count++] = add_knot(self, counts[j], merging.held);
  }
  take_rows(&merging, self, INFINITY, true);
  self->run_starts[run + 1] = self->times.columns;
}

static const char* name_of(dmd_scope* scope, const dmd_forcing* forcing, size_t input) {
  return forcing->names != NULL ? forcing->names[input]
                                : dmd_format(scope, &scope->scratch, "u%zu", input + 1);
}

static void check_forcing(dmd_scope* scope, const dmd_forcing* forcing) {
  DMD_REQUIRE(scope, forcing->input_count > 0 && forcing->input_count <= DMD_MAX_INPUTS, DMD_BAD_INPUT,
              "The forcing has %zu inputs. List between 1 and %d in ControlColumns.", forcing->input_count,
              DMD_MAX_INPUTS);
  for (size_t row = 0; row < forcing->row_count; row++) {
    const bool follows = row > 0 && (forcing->runs == NULL || forcing->runs[row] == forcing->runs[row - 1]);
    DMD_REQUIRE(
        scope, isfinite(forcing->times[row]) && !(follows && forcing->times[row] <= forcing->times[row - 1]),
        DMD_BAD_INPUT, "The forcing's times must rise, and row %zu has %.10g.", row + 1, forcing->times[row]);
    for (size_t k = 0; k < forcing->input_count; k++) {
      const double value = forcing->values[row * forcing->input_count + k];
      DMD_REQUIRE(scope, !(fabs(value) > 1e100), DMD_BAD_INPUT,
                  "The forcing \"%s\" is %g in row %zu. Replace that, or use a larger unit.",
                  name_of(scope, forcing, k), value, row + 1);
    }
  }
}

static dmd_matrix levels_of(dmd_scope* scope, const dmd_forcing* forcing) {
  const dmd_matrix levels = dmd_zeros(scope, forcing->input_count, 1);
  for (size_t k = 0; k < levels.rows; k++) {
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (size_t row = 0; row < forcing->row_count; row++) {
      const double value = forcing->values[row * levels.rows + k];
      const double change = isnan(value) ? 0 : value - mean;
      count += !isnan(value);
      mean += change / fmax(count, 1);
      squares += change * change * (1 - 1 / fmax(count, 1));
    }
    levels.data[k] = fabs(mean) * sqrt(count) > FAR_FROM_ZERO * sqrt(squares) ? mean : 0;
  }
  return levels;
}

dmd_schedule dmd_schedule_of(dmd_scope* scope, const dmd_forcing* forcing, const dmd_timeline* timeline) {
  check_forcing(scope, forcing);
  const size_t runs = timeline->run_count;
  const size_t steps = timeline->run_starts[runs];
  dmd_schedule self = make_room(scope, levels_of(scope, forcing),
                                steps + forcing->row_count * (forcing->runs == NULL ? runs : 1), runs, steps);
  self.names = DMD_NEW(scope, const char*, forcing->input_count);
  for (size_t k = 0; k < forcing->input_count; k++) {
    self.names[k] = name_of(scope, forcing, k);
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0, cursor = 0; run < runs; run++) {
    add_run(scope, &self, dmd_rows_of_run(forcing, timeline->run_labels[run], &cursor), timeline);
    dmd_scratch_rewind(scope, mark);
  }
  return self;
}

dmd_schedule dmd_override_schedule(dmd_scope* scope, const dmd_schedule* recorded, size_t run,
                                   const dmd_forcing* forcing) {
  const size_t first = recorded->run_starts[run];
  const size_t end = recorded->run_starts[run + 1];
  const size_t inputs = recorded->values.rows;
  merger merging = {forcing != NULL ? *forcing : (dmd_forcing){.input_count = inputs},
                    .held = dmd_copy(scope, dmd_columns(recorded->values, first, 1)).data};
  check_forcing(scope, &merging.rows);
  dmd_schedule self = make_room(scope, recorded->levels, end - first + merging.rows.row_count + 1, 1, 0);
  self.names = recorded->names;
  if (merging.rows.row_count > 0 && merging.rows.times[0] < -SAME_TIME) {
    take_row(&merging, &self);
    add_knot(&self, merging.rows.times[0], merging.held);
  }
  for (size_t knot = first; knot < end; knot++) {
    take_rows(&merging, &self, recorded->times.data[knot], true);
    if (merging.next == 0) {
      dmd_assign(dmd_matrix_view(merging.held, inputs, 1), dmd_columns(recorded->values, knot, 1));
    }
    add_knot(&self, recorded->times.data[knot], merging.held);
  }
  take_rows(&merging, &self, INFINITY, true);
  self.run_starts[self.run_count = 1] = self.times.columns;
  return self;
}

dmd_schedule dmd_keep_schedule(dmd_scope* scope, dmd_arena* arena, dmd_schedule schedule) {
  schedule.times = dmd_keep(scope, arena, schedule.times);
  schedule.values = dmd_keep(scope, arena, schedule.values);
  schedule.levels = dmd_keep(scope, arena, schedule.levels);
  schedule.names = dmd_arena_copy(scope, arena, schedule.names, schedule.levels.rows, sizeof *schedule.names);
  for (size_t k = 0; k < schedule.levels.rows; k++) {
    schedule.names[k] = dmd_format(scope, arena, "%s", schedule.names[k]);
  }
  schedule.run_starts =
      dmd_arena_copy(scope, arena, schedule.run_starts, schedule.run_count + 1, sizeof(size_t));
  schedule.last_steps = dmd_arena_copy(scope, arena, schedule.last_steps, schedule.run_count, sizeof(size_t));
  schedule.step_knots =
      dmd_arena_copy(scope, arena, schedule.step_knots, schedule.step_count, sizeof(size_t));
  return schedule;
}
