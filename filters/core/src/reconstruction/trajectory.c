// The modes' coefficients at any time, and how uncertain they are.
#include "model/expansion.h"
#include "model/response.h"
#include "reconstruction/reconstruction.h"

#include <math.h>

// A time, as the step at or before it and the time steps since then.
typedef struct moment {
  size_t step;
  double since;
  double gap;  // time steps from `step` to the next; 0 where the model runs freely from `step`
  double bend; // the share of its departure from a straight line that the sum keeps there
} moment;

// A stamp that was rounded stands for its step exactly.
static moment locate(const dmd_reconstruction* self, double time) {
  const dmd_model* model = self->model;
  const size_t first = model->run_starts[self->run];
  if (self->start != NULL || self->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    return (moment){first, fmax(time - self->start_time, 0) / model->time_step, 0, 1};
  }
  const size_t end = model->run_starts[self->run + 1];
  moment at = {.step = first};
  for (size_t after = end; after - at.step > 1;) {
    const size_t middle = at.step + (after - at.step) / 2;
    if (model->stamps[middle] <= time) {
      at.step = middle;
    } else {
      after = middle;
    }
  }
  const double* stamp = model->stamps + at.step;
  at.gap = at.step + 1 < end ? dmd_model_steps_between(model, at.step, at.step + 1) : 0;
  at.since = fmax(time - stamp[0], 0) / (at.gap > 0 ? (stamp[1] - stamp[0]) / at.gap : model->time_step);
  return self->coefficients == DMD_COEFFICIENTS_FITTED
             ? at
             : (moment){first, dmd_model_steps_between(model, first, at.step) + at.since, 0, 1};
}

static dmd_mode with_growth(dmd_mode mode, double growth) {
  mode.logarithm = CMPLX(growth, cimag(mode.logarithm));
  return mode;
}

// Without the response to the recorded forcing.
static double complex fitted(const dmd_reconstruction* self, size_t index, size_t step) {
  return DMD_AT(self->steps, index, step - self->model->run_starts[self->run]) -
         (self->chosen[index] ? dmd_response_at_step(&self->model->control.response, index, step) : 0);
}

static double complex response(const dmd_reconstruction* self, size_t index, moment at) {
  if (self->forcing == NULL || !self->chosen[index]) {
    return 0;
  }
  const double before =
      self->start != NULL ? self->forcing->start
                          : dmd_model_steps_between(self->model, self->model->run_starts[self->run], at.step);
  return dmd_response_at(self->model, &self->forcing->response, index, 0, before + at.since);
}

// Follows the eigenvalue from one of the two steps, and phases in what the other has beyond that. It starts
// from the side from which the mode decays, since the other way would blow up that step's noise.
static double complex interpolate(const dmd_reconstruction* self, size_t index, moment at) {
  const dmd_mode* mode = &self->model->dynamics.modes[index];
  const bool grows = creal(mode->logarithm) > 0;
  const double gap = grows ? -at.gap : at.gap;
  const double since = grows ? at.since - at.gap : at.since;
  const double complex start = fitted(self, index, at.step + grows);
  const double complex surprise = fitted(self, index, at.step + !grows) - start * dmd_mode_power(mode, gap);
  const dmd_mode steady = with_growth(*mode, 0);
  return start * dmd_mode_power(mode, since) +
         surprise * (since / gap) * dmd_mode_power(&steady, since - gap);
}

static double complex straight_between(const dmd_reconstruction* self, size_t index, moment at) {
  const double share = at.since / at.gap;
  return (1 - share) * fitted(self, index, at.step) + share * fitted(self, index, at.step + 1);
}

static bool is_single(moment at) {
  return at.gap > 0 && at.gap < 1.5;
}

static bool is_summed(const dmd_reconstruction* self, size_t index) {
  return self->chosen[index] || self->band_passed;
}

static void fill_bends(const dmd_reconstruction* self, moment at, dmd_cmatrix column) {
  for (size_t i = 0; i < column.rows; i++) {
    column.data[i] = is_summed(self, i) ? interpolate(self, i, at) - straight_between(self, i, at) : 0;
  }
}

static dmd_matrix sum_of(dmd_scope* scope, const dmd_reconstruction* self, dmd_cmatrix coefficients) {
  return dmd_product(scope, self->mode_columns, 'N', dmd_interleaved(coefficients), 'N');
}

static double kept_share(double found, double most) {
  return found > most ? pow(most / found, 2) : 1;
}

// Half way between two steps, a wave that they resolve lies off the straight line by at most half of their
// difference, and across any gap by twice its amplitude. Where modes go clearly further, they cancel only at
// the steps, and the line is the better guess.
void dmd_limit_bend(dmd_scope* scope, dmd_reconstruction* self) {
  const dmd_model* model = self->model;
  const size_t count = dmd_min(self->steps.columns - 1, DMD_STEP_BLOCK);
  const dmd_cmatrix bends = dmd_czeros(scope, model->expansion.count, count);
  const dmd_cmatrix differences = dmd_czeros(scope, model->expansion.count, count);
  const dmd_cmatrix values = dmd_czeros(scope, model->expansion.count, 2 * count);
  for (size_t k = 0; k < count; k++) {
    const size_t step = model->run_starts[self->run] + k * (self->steps.columns - 1) / count;
    const double gap = dmd_model_steps_between(model, step, step + 1);
    const moment at = {step, gap / 2, gap, 1};
    for (size_t i = 0; i < bends.rows; i++) {
      if (is_summed(self, i)) {
        DMD_AT(values, i, 2 * k) = fitted(self, i, step);
        DMD_AT(values, i, 2 * k + 1) = fitted(self, i, step + 1);
        DMD_AT(differences, i, k) = is_single(at) ? fitted(self, i, step + 1) - fitted(self, i, step) : 0;
      }
    }
    if (is_single(at)) {
      fill_bends(self, at, dmd_ccolumns(bends, k, 1));
    }
  }
  self->bend = kept_share(dmd_norm(sum_of(scope, self, bends)), dmd_norm(sum_of(scope, self, differences)));
  self->swing = 3 * dmd_largest_column_norm(dmd_centered(scope, sum_of(scope, self, values)));
}

static double bend_at(dmd_scope* scope, const dmd_reconstruction* self, moment at) {
  if (!(at.since > 0 && at.gap > 0)) {
    return 1;
  }
  const dmd_cmatrix bends = dmd_czeros(scope, self->model->expansion.count, 1);
  fill_bends(self, at, bends);
  return fmin(is_single(at) ? self->bend : 1, kept_share(dmd_norm(sum_of(scope, self, bends)), self->swing));
}

static double complex coefficient(const dmd_reconstruction* self, size_t index, moment at) {
  const dmd_model* model = self->model;
  const dmd_mode* mode = &model->dynamics.modes[index];
  if (self->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    const dmd_mode steady = with_growth(*mode, 0);
    return (self->start != NULL ? self->start[index] : dmd_model_amplitude(model, index, self->run)) *
           dmd_mode_power(&steady, at.since);
  }
  if (self->start == NULL && self->coefficients == DMD_COEFFICIENTS_FREE_RUN) {
    return dmd_model_free_run(model, index, self->run, at.since);
  }
  if (at.since > 0 && at.gap > 0) {
    return at.bend * interpolate(self, index, at) + (1 - at.bend) * straight_between(self, index, at);
  }
  const double complex origin = self->start != NULL ? self->start[index] : fitted(self, index, at.step);
  if (at.since == 0) {
    return origin;
  }
  const double growth = creal(mode->logarithm);
  const dmd_mode held =
      with_growth(*mode, growth > 0 ? growth * fmin(dmd_growth_horizon(self) / at.since, 1) : growth);
  // It may be huge in a mode that dies within a step, so it is phased in over the first.
  const double complex passed_on = dmd_passed_on(self, index) * fmin(at.since, 1);
  return (origin != 0 ? origin * dmd_mode_power(&held, at.since) : 0) +
         (passed_on != 0 ? passed_on * dmd_mode_power(&held, fmax(at.since, 1)) : 0);
}

// All the modes decide it, as they were fitted.
static double divisor_at(dmd_scope* scope, const dmd_reconstruction* self, moment at) {
  const dmd_model* model = self->model;
  if (model->kernel.divisors.columns == 0 || self->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    return 1;
  }
  dmd_reconstruction unfiltered = *self;
  unfiltered.steps = dmd_run_coefficients(model, self->run);
  double complex* values = DMD_NEW(scope, double complex, model->expansion.count);
  for (size_t i = 0; i < model->expansion.count; i++) {
    values[i] = coefficient(&unfiltered, i, at);
  }
  return dmd_model_divisor(model, values);
}

// From an initial condition, or without their growth, the lines are not the sum that was fitted.
static bool follows_lines(const dmd_reconstruction* self) {
  return self->rates.lines.count > 0 && self->start == NULL &&
         self->coefficients != DMD_COEFFICIENTS_ONE_CYCLE;
}

static double variance(const dmd_reconstruction* self, size_t index, moment at, double complex value) {
  const dmd_model* model = self->model;
  const dmd_mode* mode = &model->dynamics.modes[index];
  const double known =
      self->start != NULL ? 0 : pow(DMD_AT(model->posterior.coefficient_deviations, index, at.step), 2);
  if (at.since == 0 || self->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    return known;
  }
  if (at.gap > 0) {
    const double share = at.since / at.gap;
    return (1 - share) * known +
           share * pow(DMD_AT(model->posterior.coefficient_deviations, index, at.step + 1), 2);
  }
  // The state's own error is carried along, and the eigenvalue's builds up.
  const double most = 1e200;
  return fmin(known * exp(2 * creal(mode->logarithm) * at.since) +
                  pow(dmd_rate_error(self, index, at.since, value), 2),
              most);
}

static void add_own_doubt(const dmd_reconstruction* self, size_t index, moment at, double complex value,
                          double complex forced, double* variances) {
  const dmd_model* model = self->model;
  if (follows_lines(self) && self->rates.is_line[index]) {
    return;
  }
  // Half of a complex error lies along the real axis.
  const double share = model->dynamics.modes[index].paired ? 0.5 : 1;
  double* own = variances + index * model->fields.per_mode;
  own[0] = own[1] = share * variance(self, index, at, value - forced);
  if (!self->rates.by_misfit) {
    own[2] = share * dmd_squared_magnitude(value);
  } else if (self->rates.sizes[index] > 0) {
    variances[model->fields.misfit] +=
        dmd_squared_magnitude(value / self->rates.sizes[index]) / share / (double)model->step_count;
  }
}

static void add_joint_doubts(dmd_scope* scope, const dmd_reconstruction* self, moment at,
                             dmd_field_weights* weights) {
  if (follows_lines(self)) {
    const double before = dmd_model_steps_between(self->model, self->model->run_starts[self->run], at.step);
    weights->lines =
        dmd_doubt_of_lines(scope, self, before + at.since, &weights->variances[self->model->fields.misfit]);
  }
  // Between two fitted steps the noise is pinned at both ends.
  const double noisy_steps = at.gap > 0 ? at.since * (1 - at.since / at.gap) : at.since;
  if (noisy_steps > 0 && self->coefficients != DMD_COEFFICIENTS_ONE_CYCLE) {
    weights->noise = dmd_gather_process_noise(scope, self, noisy_steps);
  }
}

// At the steps of its initial condition, a kernel model gives that back.
static bool repeat_start(const dmd_reconstruction* self, moment at, double* weights) {
  const dmd_matrix projections = self->start_projections;
  const double lag = round(at.since);
  if (!self->all_chosen || !(lag < (double)projections.columns && fabs(at.since - lag) < 1e-6)) {
    return false;
  }
  for (size_t i = 0; i < projections.rows; i++) {
    weights[self->model->fields.first_direction + i] = DMD_AT(projections, i, (size_t)lag);
  }
  return true;
}

// Modes without eigenvalues go straight from step to step, and stay at the last.
static void follow_steps(const dmd_reconstruction* self, moment at, double* weights) {
  const dmd_cmatrix coefficients = self->model->expansion.coefficients;
  const double share = at.gap > 0 ? at.since / at.gap : 0;
  for (size_t i = 0; i < coefficients.rows; i++) {
    const double complex value = (1 - share) * DMD_AT(coefficients, i, at.step) +
                                 share * DMD_AT(coefficients, i, at.step + (share > 0));
    weights[i] = self->chosen[i] ? creal(value) : 0;
  }
}

dmd_field_weights dmd_weigh_fields(dmd_scope* scope, const dmd_reconstruction* reconstruction, double time,
                                   dmd_matrix fed_back, bool with_variances) {
  const dmd_model* model = reconstruction->model;
  moment at = locate(reconstruction, time);
  double* weights = DMD_NEW(scope, double, model->fields.count);
  double* variances = with_variances ? DMD_NEW(scope, double, model->fields.count) : NULL;
  dmd_field_weights result = {weights, .variances = variances};
  if (reconstruction->with_mean) {
    weights[model->fields.mean] = 1;
  }
  if (!dmd_model_has(model, DMD_PART_DYNAMICS)) {
    follow_steps(reconstruction, at, weights);
    return result;
  }
  if (dmd_feeds_back(reconstruction, time)) {
    dmd_assign(dmd_matrix_view(weights + model->fields.first_direction, fed_back.rows, 1), fed_back);
    return result;
  }
  if (repeat_start(reconstruction, at, weights)) {
    return result;
  }
  at.bend = bend_at(scope, reconstruction, at);
  const double divisor = divisor_at(scope, reconstruction, at);
  for (size_t i = 0; i < model->expansion.count; i++) {
    if (!reconstruction->chosen[i] && !(reconstruction->band_passed && reconstruction->start == NULL)) {
      continue;
    }
    const dmd_mode* mode = &model->dynamics.modes[i];
    const size_t field = i * model->fields.per_mode;
    const double complex forced = response(reconstruction, i, at);
    double complex value = coefficient(reconstruction, i, at) / divisor + forced;
    const double huge = 1e100;
    value = reconstruction->saturates && !(cabs(value) < huge) ? huge : value;
    DMD_REQUIRE(
        scope, isfinite(creal(value) + cimag(value)), DMD_NUMERICAL_FAILURE,
        "Mode %zu, of GrowthRate %g, has grown past the largest number by time %g. Lower ForecastSteps, "
        "or leave the mode out with Modes.",
        i + 1, creal(mode->logarithm) / model->time_step, time);
    weights[field] = creal(value);
    weights[field + 1] = -cimag(value);
    if (variances != NULL && reconstruction->chosen[i]) {
      add_own_doubt(reconstruction, i, at, value, forced, variances);
    }
  }
  if (with_variances) {
    add_joint_doubts(scope, reconstruction, at, &result);
  }
  return result;
}
