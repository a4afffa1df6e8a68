#include "control/control.h"

#include "control/order.h"
#include "identify/delays.h"
#include "identify/exponentials.h"
#include "identify/significance.h"
#include "support/decompose.h"

#include <float.h>

enum { FEW_CHANNELS = 32, SPARE_CHANNELS = 2, MOST_CHANNELS = 64, MOST_REST_ROWS = 256, LEAST_STEPS = 8 };

// Among few channels all may be signal, and none need stand out.
static dmd_forced_record record_of(dmd_scope* scope, const dmd_series* series, const dmd_structure* found) {
  const double unit = series->singular_values[0];
  const double negligible = dmd_negligible_level(series);
  const size_t rows = dmd_count_above(series->singular_values, series->coordinates.rows, negligible);
  const size_t wanted =
      series->value_count <= FEW_CHANNELS ? rows : dmd_signal_directions(series, negligible) + SPARE_CHANNELS;
  const size_t channels = dmd_max(dmd_min(dmd_min(wanted, rows), MOST_CHANNELS), 1);
  const dmd_forced_record record = {&found->clock, found->schedule,
                                    dmd_transpose(scope, dmd_rows(series->coordinates, 0, channels)),
                                    negligible / unit};
  dmd_scale(record.values, 1 / unit);
  return record;
}

// A forcing that is a sum of the other inputs and a constant cannot be told from them.
static void warn_of_idle_inputs(dmd_scope* scope, const dmd_schedule* schedule) {
  const size_t inputs = schedule->values.rows;
  const dmd_matrix acting = dmd_zeros(scope, schedule->times.columns, 1 + inputs);
  for (size_t run = 0; run < schedule->run_count; run++) {
    for (size_t knot = schedule->run_starts[run]; knot < schedule->last_steps[run]; knot++) {
      for (size_t k = 0; k <= inputs; k++) {
        DMD_AT(acting, knot, k) = k == 0 ? 1 : DMD_AT(schedule->values, k - 1, knot);
      }
    }
  }
  for (size_t k = 1; k <= inputs; k++) {
    const dmd_matrix own = dmd_columns(acting, k, 1);
    dmd_scale(own, 1 / fmax(dmd_norm(own), DBL_MIN));
    const dmd_matrix left = dmd_copy(scope, own);
    const dmd_matrix others = dmd_columns(acting, 0, k);
    dmd_gemm(-1, others, 'N', dmd_least_squares(scope, others, own, 1e-12), 'N', 1, left);
    if (dmd_norm(left) < 1e-6) {
      dmd_warn(scope,
               "The forcing \"%s\" %s, so the data does not tell its own response. Vary it, or leave it "
               "out of ControlColumns.",
               schedule->names[k - 1],
               k > 1 ? "is constant or follows from the other inputs" : "does not change");
    }
  }
}

// In all the coordinates: the fit's own in its channels, and least squares in the others.
static dmd_matrix whole_shapes(dmd_scope* scope, const dmd_series* series, const dmd_system* system,
                               dmd_matrix columns) {
  const dmd_matrix shapes =
      dmd_transpose(scope, dmd_solve_damped(scope, dmd_gram(scope, columns, 'T'), DBL_EPSILON,
                                            dmd_product(scope, columns, 'T', series->coordinates, 'T')));
  const dmd_matrix own = dmd_shape_columns(scope, system);
  dmd_scale(own, series->singular_values[0]);
  dmd_assign(dmd_rows(shapes, 0, own.rows), own);
  return shapes;
}

// A coefficient is known to about its parameters' share of the evidence for the mode.
static double error_variance(const dmd_system* system, size_t index, dmd_matrix curvature,
                             dmd_cmatrix coefficients) {
  const dmd_system_mode* mode = &system->modes[index];
  const size_t first = dmd_parameter_of(system, index, system->gains);
  const size_t count = (1 + mode->paired) * (system->width - system->gains);
  double evidence = DBL_MIN;
  for (size_t a = 0; a < count; a++) {
    for (size_t b = 0; b < count; b++) {
      const double* numbers = (const double*)(mode->numbers + system->gains);
      evidence +=
          numbers[a << !mode->paired] * DMD_AT(curvature, first + a, first + b) * numbers[b << !mode->paired];
    }
  }
  return pow(dmd_cnorm(coefficients), 2) / (double)coefficients.rows *
         fmin((double)(count + 1) / evidence, 1);
}

// Takes them out of `rest`.
static void add_forced_modes(dmd_scope* scope, const dmd_series* series, const dmd_forced_record* record,
                             const dmd_forced_fit* fit, dmd_matrix rest, dmd_structure* found) {
  const dmd_system* system = &fit->system;
  const dmd_matrix columns = dmd_courses(scope, record, system, 1);
  const dmd_matrix shapes = whole_shapes(scope, series, system, columns);
  const dmd_matrix curvature = dmd_linearize(scope, record, system, &fit->colour).curvature;
  size_t* rates = DMD_NEW(scope, size_t, columns.columns);
  found->modes = DMD_NEW(scope, dmd_found_mode, system->count);
  for (size_t i = 0; i < system->count; i++) {
    const dmd_system_mode* own = &system->modes[i];
    const size_t state = dmd_system_states(system, i);
    if (!own->forced) {
      continue;
    }
    dmd_found_mode* mode = &found->modes[found->count++];
    *mode = (dmd_found_mode){{own->numbers[0], own->paired, false},
                             found->rank,
                             DMD_NEW(scope, double complex, shapes.rows),
                             DMD_NEW(scope, double complex, columns.rows),
                             .drift = NAN,
                             .gains = own->numbers + system->gains};
    for (size_t row = 0; row < shapes.rows; row++) {
      mode->shape[row] = CMPLX(DMD_AT(shapes, row, state), own->paired ? -DMD_AT(shapes, row, state + 1) : 0);
    }
    for (size_t j = 0; j < columns.rows; j++) {
      mode->coefficients[j] =
          CMPLX(DMD_AT(columns, j, state), own->paired ? DMD_AT(columns, j, state + 1) : 0);
    }
    mode->error_variance =
        error_variance(system, i, curvature, dmd_cmatrix_view(mode->coefficients, columns.rows, 1));
    for (size_t part = 0; part <= own->paired; part++) {
      rates[found->rank++] = dmd_parameter_of(system, i, 0) + part;
    }
    const size_t parts = 1 + own->paired;
    dmd_gemm(-1, dmd_columns(shapes, state, parts), 'N', dmd_columns(columns, state, parts), 'T', 1, rest);
  }
  // What is too faint to be worth a mode is no noise, and widens no ellipse.
  dmd_forced_record exact = *record;
  exact.floor = fmax(series->rounding / series->singular_values[0], 1e-12);
  const dmd_colour deep =
      dmd_fit_deep_colour(scope, &exact, dmd_system_misfit(scope, record, system), columns.columns);
  found->covariance = dmd_covariance_of(scope, record, system, &deep, rates, found->rank);
}

// Its `to_whole` gives the series's leading rows.
static dmd_series series_of_rest(dmd_scope* scope, const dmd_series* series, dmd_matrix rest) {
  const size_t rows = dmd_min(rest.rows, MOST_REST_ROWS);
  dmd_series whole = *series;
  whole.coordinates = dmd_rows(rest, 0, rows);
  whole.dropped_energy += pow(dmd_norm(dmd_rows(rest, rows, rest.rows - rows)), 2);
  whole.rounding = dmd_negligible_level(series);
  whole.first_array = dmd_columns(series->first_array, 0, rows);
  whole.to_whole = (dmd_matrix){0};
  whole.mean_subtracted = false;
  return dmd_series_cut(scope, &whole, 0, rest.columns);
}

// Whether two estimates are of one eigenvalue, by their covariances.
static bool agree(dmd_scope* scope, const dmd_structure* found, const dmd_found_mode* a,
                  const dmd_found_mode* b) {
  const size_t size = 1 + a->exponent.paired;
  const double complex ratio = cexp(b->exponent.rate - a->exponent.rate);
  const double complex shift = ratio - 1;
  const dmd_matrix apart = dmd_matrix_view((double[]){creal(shift), cimag(shift)}, size, 1);
  const dmd_matrix spread = dmd_copy(scope, dmd_block(found->covariance, a->state, size, a->state, size));
  dmd_add(spread, dmd_squared_magnitude(ratio), dmd_block(found->covariance, b->state, size, b->state, size));
  return dmd_product(scope, apart, 'T', dmd_solve_damped(scope, spread, 1e-12, apart), 'N').data[0] <
         dmd_chance_gain((double)size, (double)found->clock.steps);
}

// Disturbances drive the modes that the forcing does. Returns whether this is one of the first `forced`,
// which then takes it in.
static bool merge(dmd_scope* scope, dmd_structure* found, size_t forced, size_t rows,
                  const dmd_found_mode* other) {
  dmd_found_mode* best = NULL;
  double complex factor = 0;
  double likeness = 0.5;
  const dmd_cmatrix shape = dmd_cmatrix_view(other->shape, rows, 1);
  for (dmd_found_mode* mode = found->modes; mode < found->modes + forced && !other->exponent.constant;
       mode++) {
    const dmd_cmatrix own = dmd_cmatrix_view(mode->shape, rows, 1);
    const double complex along = dmd_cproduct(scope, own, 'H', shape, 'N').data[0] / dmd_cnorm(own);
    if (mode->exponent.paired == other->exponent.paired && cabs(along) > likeness * dmd_cnorm(shape) &&
        agree(scope, found, mode, other)) {
      best = mode;
      factor = along / dmd_cnorm(own);
      likeness = cabs(along) / dmd_cnorm(shape);
    }
  }
  if (best == NULL) {
    return false;
  }
  double driven = 0;
  double total = DBL_MIN;
  for (size_t j = 0; j < found->clock.steps; j++) {
    best->coefficients[j] += factor * other->coefficients[j];
    driven += other->driven * dmd_squared_magnitude(factor * other->coefficients[j]);
    total += dmd_squared_magnitude(best->coefficients[j]);
  }
  best->driven = fmin(best->driven + driven / total, 1);
  best->process_variance += dmd_squared_magnitude(factor) * other->process_variance;
  best->error_variance += dmd_squared_magnitude(factor) * other->error_variance;
  return true;
}

// `forced` stays as it is.
static dmd_structure join(dmd_scope* scope, const dmd_structure* forced, const dmd_structure* others,
                          dmd_matrix to_whole, size_t rows) {
  dmd_structure all = *forced;
  all.modes = DMD_NEW(scope, dmd_found_mode, forced->count + others->count);
  for (size_t i = 0; i < forced->count; i++) {
    all.modes[i] = forced->modes[i];
    all.modes[i].coefficients = dmd_arena_copy(scope, &scope->scratch, forced->modes[i].coefficients,
                                               all.clock.steps, sizeof(double complex));
  }
  const size_t first = forced->rank;
  const size_t size = others->covariance.rows;
  all.covariance = dmd_zeros(scope, first + size, first + size);
  dmd_assign(dmd_block(all.covariance, 0, first, 0, first), forced->covariance);
  dmd_assign(dmd_block(all.covariance, first, size, first, size), others->covariance);
  for (size_t i = 0; i < others->count; i++) {
    dmd_found_mode mode = others->modes[i];
    const dmd_cmatrix shape = dmd_czeros(scope, rows, 1);
    dmd_cgemm(1, dmd_complex(scope, to_whole), 'N', dmd_cmatrix_view(mode.shape, to_whole.columns, 1), 'N', 0,
              dmd_crows(shape, 0, to_whole.rows));
    mode.shape = shape.data;
    mode.state += first;
    if (!merge(scope, &all, forced->count, rows, &mode)) {
      all.modes[all.count++] = mode;
      all.rank += 1 + mode.exponent.paired;
    }
  }
  all.misfit = others->misfit;
  all.change = others->change;
  return all;
}

static dmd_structure add_other_modes(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                                     const dmd_structure* forced, dmd_matrix left) {
  const dmd_series rest = series_of_rest(scope, series, left);
  const dmd_structure others = dmd_identify(scope, &rest, &(dmd_settings){0});
  const dmd_structure all = join(scope, forced, &others, rest.to_whole, left.rows);
  if (all.rank >= (size_t)settings->rank) {
    return all;
  }
  const dmd_structure more =
      dmd_identify(scope, &rest, &(dmd_settings){.rank = (int)others.rank + settings->rank - (int)all.rank});
  return join(scope, forced, &more, rest.to_whole, left.rows);
}

dmd_structure dmd_identify_forced(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  if (settings->forcing == NULL) {
    return dmd_identify(scope, series, settings);
  }
  const dmd_matrix rest = dmd_copy(scope, series->coordinates);
  DMD_REQUIRE(scope, rest.columns >= LEAST_STEPS, DMD_TOO_FEW_STEPS,
              "The response to a forcing takes at least %d steps to find, and there are %zu.", LEAST_STEPS,
              rest.columns);
  dmd_schedule* schedule = DMD_NEW(scope, dmd_schedule, 1);
  *schedule = dmd_schedule_of(scope, settings->forcing, &series->timeline);
  warn_of_idle_inputs(scope, schedule);
  dmd_structure found = {.clock = dmd_clock_of(scope, &series->timeline), .schedule = schedule};
  const dmd_forced_record record = record_of(scope, series, &found);
  const dmd_forced_fit fit = dmd_find_system(scope, &record);
  add_forced_modes(scope, series, &record, &fit, rest, &found);
  if (found.count == 0) {
    dmd_warn(
        scope,
        "No response to the forcing was found, so every mode is free of it. Check that its times are the "
        "data's, or force harder, with more variety or for longer.");
  }
  const double root_steps = sqrt((double)rest.columns);
  const double negligible = dmd_negligible_level(series);
  found.misfit = hypot(dmd_norm(rest), sqrt(series->dropped_energy)) / root_steps;
  if (dmd_norm(rest) > negligible) {
    found = add_other_modes(scope, series, settings, &found, rest);
  }
  dmd_trim_structure(&found, rest.rows, (size_t)settings->rank);
  found.directions = dmd_min(dmd_max(record.values.columns, found.rank), rest.rows);
  const double noise = found.misfit / sqrt((double)dmd_min(series->value_count, rest.columns));
  found.delays = settings->delays > 0 ? (size_t)settings->delays
                 : found.count > 0
                     ? dmd_delays_for(scope, &found, rest.rows, noise, negligible / root_steps).best
                     : 1;
  return found;
}
