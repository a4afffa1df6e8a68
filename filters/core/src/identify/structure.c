#include "identify/structure.h"

#include "identify/delays.h"
#include "identify/drift.h"
#include "identify/driven.h"
#include "identify/lines.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// What the modes found so far leave, of the record's channels and of all the coordinates.
typedef struct builder {
  dmd_record rest;
  dmd_matrix all;
  dmd_structure found;
} builder;

static dmd_found_mode* add_mode(dmd_scope* scope, builder* self, dmd_exponent exponent, size_t state) {
  dmd_found_mode* mode = &self->found.modes[self->found.count++];
  *mode = (dmd_found_mode){exponent, state, DMD_NEW(scope, double complex, self->all.columns),
                           DMD_NEW(scope, double complex, self->all.rows), .is_line = false};
  self->found.rank += 1 + exponent.paired;
  return mode;
}

// values -= Re(coefficients shape^T)
static void subtract(dmd_matrix values, double complex* coefficients, const double complex* shape,
                     bool paired) {
  for (size_t c = 0; c < values.columns; c++) {
    const double real = creal(shape[c]);
    const double imaginary = paired ? cimag(shape[c]) : 0;
    for (size_t j = 0; j < values.rows; j++) {
      DMD_AT(values, j, c) -= real * creal(coefficients[j]) - imaginary * cimag(coefficients[j]);
    }
  }
}

// Takes the part along `sizes`, one for each run, out of the runs' shapes, and returns it.
static dmd_cmatrix take_shape(dmd_scope* scope, dmd_cmatrix in_runs, dmd_cmatrix sizes) {
  const dmd_cmatrix shape = dmd_cproduct(scope, in_runs, 'N', sizes, 'H');
  dmd_cgemm(-1, shape, 'N', sizes, 'N', 1, in_runs);
  return shape;
}

// The runs share a line's shape. Where they differ by more than all else that is left, it has several.
static void add_line(dmd_scope* scope, builder* self, const dmd_projection* fits, size_t index, double left) {
  const dmd_clock* clock = &self->rest.clock;
  const dmd_exponent line = fits[0].exponents.at[index];
  const dmd_cmatrix few = dmd_amplitudes_of(scope, &fits[0], index, clock->run_count);
  const dmd_cmatrix all = dmd_amplitudes_of(scope, &fits[1], index, clock->run_count);
  const dmd_cmatrix powers = dmd_czeros(scope, clock->steps, 1);
  dmd_fill_powers(clock, line, powers.data);
  for (size_t part = 0; part < dmd_min(few.rows, few.columns); part++) {
    const dmd_cmatrix sizes = dmd_cproduct(scope, dmd_leading_direction(scope, few), 'H', few, 'N');
    const double norm = dmd_cnorm(sizes);
    if (!isnormal(norm) || (part > 0 && norm * dmd_cnorm(powers) < left * sqrt((double)clock->run_count))) {
      break;
    }
    dmd_scale(dmd_interleaved(sizes), 1 / norm);
    dmd_found_mode* mode = add_mode(scope, self, line, dmd_states_before(fits[0].exponents, index));
    mode->is_line = true;
    mode->shape = take_shape(scope, all, sizes).data;
    for (size_t run = 0; run < clock->run_count; run++) {
      for (size_t j = clock->run_starts[run]; j < clock->run_starts[run + 1]; j++) {
        mode->coefficients[j] = sizes.data[run] * powers.data[j];
      }
    }
    subtract(self->rest.values, mode->coefficients, take_shape(scope, few, sizes).data, line.paired);
    subtract(self->all, mode->coefficients, mode->shape, line.paired);
  }
}

// With no line beside it, the mean is left to the driven modes.
static builder builder_of(dmd_scope* scope, const dmd_series* series, const dmd_record* record,
                          const dmd_lines* lines) {
  const dmd_clock* clock = &record->clock;
  const dmd_exponents exponents = lines->exponents;
  builder self = {*record, dmd_transpose(scope, series->coordinates), {.clock = *clock}};
  self.rest.values = dmd_copy(scope, record->values);
  dmd_scale(self.all, 1 / series->singular_values[0]);
  if (exponents.count == 0 || (exponents.count == 1 && exponents.at[0].constant)) {
    return self;
  }
  self.found.modes =
      DMD_NEW(scope, dmd_found_mode, exponents.count * dmd_min(clock->run_count, record->values.columns));
  self.rest.clock.taken = fmin(1 - dmd_freedom_after(record, exponents) / (double)clock->steps, 1);
  const dmd_projection fits[] = {dmd_project_lines(scope, clock, lines, self.rest.values),
                                 dmd_project_lines(scope, clock, lines, self.all)};
  const dmd_matrix left = dmd_copy(scope, self.rest.values);
  dmd_add_exponentials(scope, clock, &fits[0], -1, left);
  const double norm_left = fmax(dmd_norm(left), 10 * record->floor);
  for (size_t i = 0; i < exponents.count; i++) {
    add_line(scope, &self, fits, i, norm_left);
  }
  return self;
}

// How much of the energy that a mode starts a run with its kicks have renewed by the end. A start
// counts as no less than the run's mean, since a mode that grows makes much of little.
static double renewed_share(dmd_scope* scope, const dmd_clock* clock, const dmd_found_mode* mode) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  double complex* factors = DMD_NEW(scope, double complex, clock->steps);
  dmd_fill_factors(clock, mode->exponent, factors);
  const double complex* values = mode->filtered;
  double kicks = 0;
  double starts = DBL_MIN;
  for (size_t run = 0; run < clock->run_count; run++) {
    const size_t first = clock->run_starts[run];
    double sum = 0;
    for (size_t j = first + 1; j < clock->run_starts[run + 1]; j++) {
      kicks += dmd_squared_magnitude(values[j] - factors[j] * values[j - 1]);
      sum += dmd_squared_magnitude(values[j]);
    }
    starts += fmax(dmd_squared_magnitude(values[first]), sum / (double)dmd_run_length(clock, run));
  }
  dmd_scratch_rewind(scope, mark);
  return kicks / starts;
}

// A fit may happen to find few kicks. So a mode is no freer than its phase is known over its duration, at the
// edge of the 95% ellipse.
static double driven_share(dmd_scope* scope, const dmd_clock* clock, const dmd_found_mode* mode,
                           dmd_matrix covariance) {
  double energy = DBL_MIN;
  double squares = DBL_MIN;
  for (size_t j = 0; j < clock->steps; j++) {
    energy += dmd_squared_magnitude(mode->filtered[j]);
    squares += pow(dmd_squared_magnitude(mode->filtered[j]), 2);
  }
  const double duration = energy / squares * energy / (double)clock->steps * clock->span;
  const double variance = DMD_AT(covariance, 0, 0) + (mode->exponent.paired ? DMD_AT(covariance, 1, 1) : 0);
  return fmin(fmax(renewed_share(scope, clock, mode), log(20) * variance * duration * duration), 1);
}

// Noise cannot hold a growing mode down, so it grows no faster than its coefficient does over a run.
static double steepest_growth(const dmd_clock* clock, const dmd_found_mode* mode) {
  double halves[] = {DBL_MIN, DBL_MIN};
  for (size_t j = 0; j < clock->steps; j++) {
    halves[2 * clock->times[j] > clock->span] += dmd_squared_magnitude(mode->coefficients[j]);
  }
  return (fmax(log(halves[1]) - log(halves[0]), 0) + 1) / clock->span;
}

static dmd_matrix beside_ones(dmd_scope* scope, dmd_matrix values, size_t steps, bool has_ones) {
  const dmd_matrix both = dmd_zeros(scope, steps, values.columns + has_ones);
  dmd_assign(dmd_columns(both, 0, values.columns), values);
  for (size_t j = 0; j < steps && has_ones; j++) {
    DMD_AT(both, j, values.columns) = 1;
  }
  return both;
}

// A state has taken in its own step's noise, so regressing that step on it overstates the shape. What the
// model takes for noise in its channels is taken out first.
static dmd_matrix driven_shapes(dmd_scope* scope, const builder* self, const dmd_driven* driven) {
  const size_t steps = self->all.rows;
  const dmd_matrix states = beside_ones(scope, driven->smoothed.states, steps, driven->has_mean);
  const dmd_matrix shapes = dmd_regression(scope, states, self->all);
  if (driven->exponents.count > 0) {
    const dmd_matrix noise = dmd_copy(scope, driven->channels);
    dmd_gemm(-1, driven->smoothed.states, 'N', driven->shapes, 'T', 1, noise);
    const dmd_matrix to_all =
        dmd_regression(scope, beside_ones(scope, driven->channels, steps, true), self->all);
    const dmd_matrix excess = dmd_regression(scope, states, noise);
    dmd_gemm(-1, dmd_rows(excess, 0, driven->shapes.columns), 'N', dmd_rows(to_all, 0, noise.columns), 'N', 1,
             dmd_rows(shapes, 0, driven->shapes.columns));
  }
  dmd_gemm(-1, states, 'N', shapes, 'N', 1, self->all);
  // Slow states nearly cancel the mean, which must follow their shapes.
  if (driven->has_mean) {
    dmd_add(dmd_rows(shapes, shapes.rows - 1, 1), 1, dmd_take_means(scope, self->all));
  }
  return shapes;
}

static void add_driven(dmd_scope* scope, builder* self, const dmd_driven* driven, size_t first_state) {
  const dmd_exponents exponents = driven->exponents;
  if (exponents.count + driven->has_mean == 0) {
    return;
  }
  const dmd_matrix shapes = driven_shapes(scope, self, driven);
  for (size_t i = 0, s = 0; i < exponents.count + driven->has_mean; i++) {
    const bool is_mean = i == exponents.count;
    dmd_found_mode* mode =
        add_mode(scope, self, is_mean ? (dmd_exponent){.constant = true} : exponents.at[i], first_state + s);
    const bool paired = mode->exponent.paired;
    for (size_t c = 0; c < shapes.columns; c++) {
      mode->shape[c] = CMPLX(DMD_AT(shapes, s, c), paired ? -DMD_AT(shapes, s + 1, c) : 0);
    }
    mode->filtered = DMD_NEW(scope, double complex, self->all.rows);
    for (size_t j = 0; j < self->all.rows; j++) {
      mode->coefficients[j] = is_mean ? 1 : dmd_coefficient(driven->smoothed.states, j, s, paired);
      mode->filtered[j] = is_mean ? 1 : dmd_coefficient(driven->filtered, j, s, paired);
    }
    for (size_t part = 0; part <= paired && !is_mean; part++, s++) {
      mode->error_variance += driven->smoothed.variances[s];
      mode->process_variance += driven->smoothed.process_variances[s];
    }
    if (creal(mode->exponent.rate) > 0) {
      mode->exponent.rate = CMPLX(fmin(creal(mode->exponent.rate), steepest_growth(&self->rest.clock, mode)),
                                  cimag(mode->exponent.rate));
    }
    mode->driven = is_mean
                       ? 0
                       : driven_share(scope, &self->rest.clock, mode,
                                      dmd_square(driven->covariance, mode->state - first_state, 1 + paired));
  }
}

static dmd_driven find_driven(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                              const builder* self, size_t lags) {
  const bool about_mean = self->found.count == 0;
  dmd_driven_search search = {.lags = lags,
                              .about_mean = about_mean,
                              .negligible = dmd_negligible_level(series) / series->singular_values[0]};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_driven driven = dmd_find_driven(scope, &self->rest, search);
  const size_t others = self->found.rank + driven.has_mean;
  const size_t rank = (size_t)settings->rank;
  if (others + dmd_state_count(driven.exponents) >= rank) {
    return driven;
  }
  dmd_scratch_rewind(scope, mark);
  search = (dmd_driven_search){rank - others, (size_t)settings->delays, about_mean, 10 * self->rest.floor};
  return dmd_find_driven(scope, &self->rest, search);
}

static int by_falling_energy(const void* a, const void* b) {
  const double difference = ((const dmd_found_mode*)b)->energy - ((const dmd_found_mode*)a)->energy;
  return (difference > 0) - (difference < 0);
}

static void sort_by_energy(dmd_structure* found, size_t rows) {
  for (size_t i = 0; i < found->count; i++) {
    dmd_found_mode* mode = &found->modes[i];
    mode->energy = pow(dmd_cnorm(dmd_cmatrix_view(mode->shape, rows, 1)) *
                           dmd_cnorm(dmd_cmatrix_view(mode->coefficients, found->clock.steps, 1)),
                       2) /
                   (1 + mode->exponent.paired);
  }
  qsort(found->modes, found->count, sizeof(dmd_found_mode), by_falling_energy);
}

// With a Rank, the weaker modes count as background. A pair is not split.
static void keep_strongest(dmd_structure* found, size_t rank) {
  while (rank > 0 && found->count > 0 &&
         found->rank > rank + found->modes[found->count - 1].exponent.paired) {
    found->rank -= 1 + found->modes[--found->count].exponent.paired;
  }
}

// Most data was single precision at some time, and the rounding errors of a periodic signal are periodic. So
// a negligible mode stays only if it is above those, and has directions of its own.
static void drop_rounding(const dmd_series* series, dmd_structure* found) {
  const double negligible = dmd_negligible_level(series);
  for (; found->count > 0; found->rank -= 1 + found->modes[--found->count].exponent.paired) {
    const double size = series->singular_values[0] * sqrt(found->modes[found->count - 1].energy);
    const size_t directions = dmd_count_above(series->singular_values, series->coordinates.rows, size / 4);
    if (size > negligible || (size > negligible / DMD_NEGLIGIBLE_MARGIN && directions >= found->rank)) {
      return;
    }
  }
}

// A mean that is mostly noise adds more error than it explains (Mallows 1973). Where a share p of the values
// is given, a fill leaves the misfit p of the noise and gives the mean 1 / p.
static void drop_noisy_means(const dmd_series* series, dmd_structure* found) {
  const double noise = pow(found->misfit / series->singular_values[0] / (1 - series->gap_share), 2);
  const size_t count = found->count;
  found->count = 0;
  for (size_t i = 0; i < count; i++) {
    const bool is_noise = found->modes[i].exponent.constant && found->modes[i].energy < 2 * noise;
    found->modes[found->count] = found->modes[i];
    found->count += !is_noise;
    found->rank -= is_noise;
  }
}

// However little the record tells, an eigenvalue lies about within the unit circle.
static void bound_covariance(dmd_structure* found) {
  for (size_t i = 0; i < found->count; i++) {
    const dmd_found_mode* mode = &found->modes[i];
    const double widest = mode->exponent.paired ? 1 : exp(-fmin(creal(mode->exponent.rate), 0));
    for (size_t s = mode->state; s <= mode->state + mode->exponent.paired; s++) {
      const double factor = fmin(widest / sqrt(DMD_AT(found->covariance, s, s)), 1);
      dmd_scale(dmd_rows(found->covariance, s, 1), factor);
      dmd_scale(dmd_columns(found->covariance, s, 1), factor);
    }
  }
}

void dmd_trim_structure(dmd_structure* found, size_t rows, size_t rank) {
  sort_by_energy(found, rows);
  keep_strongest(found, rank);
  bound_covariance(found);
}

// With `lags`, the state of the driven modes is held to so many snapshots.
static dmd_delays build(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                        const dmd_record* record, dmd_lines lines, size_t lags, dmd_structure* found) {
  const double unit = series->singular_values[0];
  const size_t rows = series->coordinates.rows;
  builder self = builder_of(scope, series, record, &lines);
  const bool is_complete =
      lines.exact &&
      (lines.is_curve || dmd_norm(self.rest.values) < fmax(10 * record->floor, record->negligible));
  const dmd_driven driven =
      is_complete || lines.is_curve ? (dmd_driven){0} : find_driven(scope, series, settings, &self, lags);
  dmd_found_mode* modes = DMD_NEW(scope, dmd_found_mode, self.found.count + driven.exponents.count + 1);
  for (size_t i = 0; i < self.found.count; i++) {
    modes[i] = self.found.modes[i];
  }
  self.found.modes = modes;
  const size_t first = lines.covariance.rows;
  const size_t order = driven.covariance.rows;
  add_driven(scope, &self, &driven, first);
  *found = self.found;
  found->covariance = dmd_zeros(scope, first + order + 1, first + order + 1);
  dmd_assign(dmd_square(found->covariance, 0, first), lines.covariance);
  dmd_assign(dmd_square(found->covariance, first, order), driven.covariance);
  sort_by_energy(found, rows);
  if (!is_complete) {
    dmd_measure_drift(scope, found, series->coordinates, self.all);
  }
  const double root_steps = sqrt((double)record->clock.steps);
  found->misfit = hypot(unit * dmd_norm(self.all), sqrt(series->dropped_energy)) / root_steps;
  if (settings->rank == 0) {
    drop_noisy_means(series, found);
    drop_rounding(series, found);
  }
  keep_strongest(found, (size_t)settings->rank);
  bound_covariance(found);

  double noise = record->floor;
  for (size_t c = 0; c < rows; c++) {
    noise = fmax(noise, dmd_norm(dmd_columns(self.all, c, 1)));
  }
  dmd_arena_free(&scope->scratch, self.all.data);

  // Even a state that one step shows in full has that step's noise along its shape, less what the steps
  // on either side tell.
  const double level =
      pow(found->misfit / unit, 2) / fmax((double)series->value_count - (double)found->rank, 1);
  for (size_t i = 0; i < found->count; i++) {
    const double size = dmd_cnorm(dmd_cmatrix_view(modes[i].shape, rows, 1)) / (1 + modes[i].exponent.paired);
    const bool is_seen = modes[i].driven > 0 && series->value_count > found->rank;
    const double told = size * size / (level + DBL_MIN) + 2 / (modes[i].process_variance + DBL_MIN);
    modes[i].error_variance = fmax(modes[i].error_variance, is_seen ? 1 / told : 0);
  }
  found->directions = dmd_min(dmd_max(record->standing, found->rank), rows);
  const dmd_delays delays =
      found->count > 0 ? dmd_delays_for(scope, found, rows, noise / root_steps, record->floor / root_steps)
                       : (dmd_delays){1, 1};
  for (size_t i = 0; i < found->count; i++) {
    dmd_scale(dmd_interleaved(dmd_cmatrix_view(modes[i].shape, rows, 1)), unit);
  }
  return delays;
}

static bool has_line(const dmd_structure* found, size_t count, size_t state) {
  bool has = false;
  for (size_t i = 0; i < count; i++) {
    has = has || (found->modes[i].is_line && found->modes[i].state == state);
  }
  return has;
}

// Whether the Rank has left out a line that one of the others was fitted against.
static bool lacks_a_partner(const dmd_structure* found, dmd_exponents lines) {
  bool lacks = false;
  for (size_t k = 0; k < lines.count; k++) {
    for (size_t i = 0; i < found->count && !has_line(found, found->count, dmd_states_before(lines, k)); i++) {
      lacks = lacks || (found->modes[i].is_line && lines.at[k].paired &&
                        dmd_overlap(&found->clock, lines.at[k], found->modes[i].exponent, 1));
    }
  }
  return lacks;
}

static dmd_exponents kept_lines(dmd_scope* scope, const dmd_structure* found) {
  dmd_exponents lines = {DMD_NEW(scope, dmd_exponent, found->count), 0};
  for (size_t i = 0; i < found->count; i++) {
    lines.at[lines.count] = found->modes[i].exponent;
    lines.count += found->modes[i].is_line && !has_line(found, i, found->modes[i].state);
  }
  return lines;
}

dmd_structure dmd_identify(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const size_t wanted = (size_t)settings->delays;
  dmd_record record = dmd_record_of(scope, series, (size_t)settings->rank, false);
  DMD_REQUIRE(scope, wanted < record.clock.steps, DMD_TOO_FEW_STEPS,
              "Delays = %zu needs more steps than that, and there are %zu. Lower Delays, or set it to 0.",
              wanted, record.clock.steps);
  dmd_lines lines = dmd_seed_lines(scope, &record);
  if (!lines.exact && record.unseen > 0 && record.unseen < record.standing) {
    record = dmd_record_of(scope, series, (size_t)settings->rank, true);
    lines = dmd_seed_lines(scope, &record);
  }
  lines = lines.exact ? lines : dmd_find_lines(scope, &record, lines.exponents);
  dmd_structure found = {0};
  const dmd_delays delays = build(scope, series, settings, &record, lines, 0, &found);
  if (settings->rank > 0 && !lines.exact && !lines.is_curve && lacks_a_partner(&found, lines.exponents)) {
    const dmd_structure whole = found;
    build(scope, series, settings, &record, dmd_refit_lines(scope, &record, kept_lines(scope, &whole)), 0,
          &found);
    found.change = whole.change;
  }
  if (wanted > 0 && wanted < delays.least) {
    build(scope, series, settings, &record, (dmd_lines){0}, wanted, &found);
  }
  found.delays = wanted > 0 ? wanted : delays.best;
  return found;
}
