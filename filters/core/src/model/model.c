#include "model/model.h"

#include <float.h>
#include <math.h>

dmd_model* dmd_model_create(dmd_scope* scope, dmd_model** owner) {
  dmd_arena arena = {0};
  *owner = dmd_arena_allocate(scope, &arena, 1, sizeof(dmd_model));
  (*owner)->arena = arena;
  return *owner;
}

void dmd_model_destroy(dmd_model* model) {
  if (model != NULL) {
    dmd_arena_release(&model->arena);
  }
}

size_t dmd_model_mode_count(const dmd_model* model) {
  return model->count;
}

size_t dmd_model_delays(const dmd_model* model) {
  return model->delays;
}

bool dmd_model_is_bayesian(const dmd_model* model) {
  return model->draws.rows > 0;
}

bool dmd_model_has_channels(const dmd_model* model) {
  return model->has_channels;
}

size_t dmd_model_array_count(const dmd_model* model) {
  return model->array_count;
}

const char* dmd_model_array_name(const dmd_model* model, size_t array) {
  return array < model->array_count ? model->array_names[array] : NULL;
}

size_t dmd_model_leading_mode(const dmd_model* model) {
  double window = 0;
  for (size_t run = 0; run < model->run_count; run++) {
    // The last snapshot stands for one step more, so that a period sampled once counts as whole.
    window = fmax(window,
                  dmd_model_steps_between(model, model->run_starts[run], model->run_starts[run + 1] - 1) + 1);
  }
  for (size_t i = 0; i < model->count; i++) {
    const double complex logarithm = model->modes[i].logarithm;
    // What falls 500-fold in one cycle, like the jump from an initial condition, is no oscillation.
    if (cimag(logarithm) * window >= 2 * M_PI * (1 - 1e-6) && cimag(logarithm) > -creal(logarithm)) {
      return i + 1;
    }
  }
  return dmd_min(model->count, 1);
}

double dmd_model_steps_between(const dmd_model* model, size_t from, size_t to) {
  const double steps = (model->times[to] - model->times[from]) / model->time_step;
  return model->on_grid ? round(steps) : steps;
}

size_t dmd_model_anchor(const dmd_model* model, size_t mode, size_t run) {
  return model->modes[mode].anchored_at_end ? model->run_starts[run + 1] - 1 : model->run_starts[run];
}

double complex dmd_model_free_run(const dmd_model* model, size_t mode, size_t run, double steps) {
  const double complex amplitude = DMD_AT(model->amplitudes, mode, run);
  steps -= dmd_model_steps_between(model, model->run_starts[run], dmd_model_anchor(model, mode, run));
  return amplitude == 0 ? 0 : amplitude * dmd_mode_power(&model->modes[mode], steps);
}

double complex dmd_mode_power(const dmd_mode* mode, double steps) {
  // Cut off while squares are still normal numbers, on which arithmetic is fast.
  const double least_exponent = -300;
  const double complex exponent = mode->logarithm * steps;
  if (creal(exponent) < least_exponent) {
    return 0;
  }
  return mode->paired ? cexp(exponent) : exp(creal(exponent)) * cos(cimag(exponent));
}

double dmd_model_divisor(const dmd_model* model, const double complex* coefficients) {
  if (!model->has_divisors) {
    return 1;
  }
  double sum = 0;
  for (size_t i = 0; i < model->count; i++) {
    sum += creal(model->modes[i].divisor * coefficients[i]);
  }
  return fmax(sum, 0.5);
}

double complex dmd_logarithm_near(double complex z, double complex reference) {
  const double angle = carg(z);
  return log(fmax(cabs(z), DBL_EPSILON)) +
         I * (angle + 2 * M_PI * round((cimag(reference) - angle) / (2 * M_PI)));
}

static bool all_finite(dmd_matrix a) {
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      if (!isfinite(DMD_AT(a, i, j))) {
        return false;
      }
    }
  }
  return true;
}

static bool is_sound(dmd_matrix a, size_t rows, size_t columns) {
  return a.rows == rows && a.columns == columns && all_finite(a);
}

static bool is_csound(dmd_cmatrix a, size_t rows, size_t columns) {
  return is_sound(dmd_interleaved(a), 2 * rows, columns);
}

static bool timeline_is_sound(const dmd_model* model) {
  bool sound = model->run_count > 0 && model->run_starts[0] == 0 &&
               model->run_starts[model->run_count] == model->step_count && model->time_step > 0 &&
               isfinite(model->time_step);
  for (size_t run = 0; sound && run < model->run_count; run++) {
    const size_t first = model->run_starts[run];
    const size_t end = model->run_starts[run + 1];
    sound = first < end && end <= model->step_count &&
            isfinite(dmd_model_steps_between(model, first, end - 1)) &&
            isfinite(model->stamps[end - 1] - model->stamps[first]);
    for (size_t j = first + 1; sound && j < end; j++) {
      sound = model->times[j] > model->times[j - 1] && model->stamps[j] > model->stamps[j - 1];
    }
  }
  return sound;
}

static bool mode_is_sound(const dmd_mode* mode) {
  return isfinite(cabs(mode->eigenvalue)) && isfinite(cabs(mode->logarithm)) &&
         isfinite(cabs(mode->divisor)) && mode->energy >= 0 && mode->energy <= 1 &&
         isfinite(mode->residual) && isfinite(mode->function_residual) && isfinite(mode->field_deviation) &&
         isfinite(mode->process_deviation);
}

bool dmd_model_is_sound(const dmd_model* model) {
  const size_t count = model->count;
  const size_t steps = model->step_count;
  const size_t draws = model->draws.rows;
  bool sound = timeline_is_sound(model) && model->delays > 0 && model->singular_count > 0 &&
               all_finite(dmd_matrix_view(model->singular_values, model->singular_count, 1)) &&
               model->singular_values[0] > 0 && model->dropped_share >= 0 && model->dropped_share <= 1 &&
               is_csound(model->shapes, model->singular_count, count) &&
               is_csound(model->amplitudes, count, model->run_count) &&
               is_csound(model->coefficients, count, steps) && is_sound(model->errors, 2, steps) &&
               is_csound(model->draws, draws, count) && model->chain_count > 0 &&
               draws % model->chain_count == 0 && model->noise.rows == draws &&
               is_sound(model->coefficient_deviations, count, draws > 0 ? steps : 0) &&
               is_sound(model->directions, model->singular_count, model->directions.columns) &&
               is_csound(model->eigenfunctions, count, model->eigenfunctions.columns);
  for (size_t i = 0; sound && i < count; i++) {
    sound = mode_is_sound(&model->modes[i]);
  }
  for (size_t i = 0; sound && i < model->attachment_count; i++) {
    sound = all_finite(model->attachments[i].value);
  }
  return sound;
}
