// What is checked of a model after it is assembled or loaded, so that no later call has to.
#include "model/model.h"

#include <math.h>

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

static bool series_is_sound(const dmd_model* model) {
  return timeline_is_sound(model) && model->singular_count > 0 &&
         all_finite(dmd_matrix_view(model->singular_values, model->singular_count, 1)) &&
         model->singular_values[0] > 0 && model->dropped_share >= 0 && model->dropped_share <= 1;
}

static bool expansion_is_sound(const dmd_model* model) {
  const dmd_expansion_part* part = &model->expansion;
  return is_csound(part->shapes, model->singular_count, part->count) &&
         is_csound(part->coefficients, part->count, model->step_count) &&
         is_sound(part->errors, 1, model->step_count);
}

static bool dynamics_are_sound(const dmd_model* model) {
  const dmd_dynamics_part* part = &model->dynamics;
  const size_t count = model->expansion.count;
  bool sound = dmd_model_has(model, DMD_PART_EXPANSION) && part->delays > 0 &&
               is_csound(part->amplitudes, count, model->run_count) &&
               is_sound(part->errors, 1, model->step_count) && part->columns.values.rows == count;
  for (const dmd_mode* mode = part->modes; sound && mode < part->modes + count; mode++) {
    sound = isfinite(cabs(mode->eigenvalue)) && isfinite(cabs(mode->logarithm)) && mode->energy >= 0 &&
            mode->energy <= 1 && isfinite(mode->residual);
  }
  return sound;
}

static bool posterior_is_sound(const dmd_model* model) {
  const dmd_posterior_part* part = &model->posterior;
  const size_t count = model->expansion.count;
  const size_t draws = part->draws.rows;
  return dmd_model_has(model, DMD_PART_DYNAMICS) && draws > 0 && is_csound(part->draws, draws, count) &&
         part->chain_count > 0 && draws % part->chain_count == 0 && part->noise.values.rows == draws &&
         part->diagnostics.values.rows == count && is_sound(part->field_deviations, count, 1) &&
         is_sound(part->process_deviations, count, 1) &&
         is_sound(part->coefficient_deviations, count, model->step_count);
}

static bool feedback_is_sound(const dmd_model* model, size_t state) {
  const dmd_step_map* map = &model->kernel.feedback;
  const size_t features = 1 + map->landmarks.columns;
  return dmd_kernel_is_nonlinear(map->function.kernel) && map->function.length > 0 &&
         is_sound(map->landmarks, state, features - 1) &&
         is_sound(map->weights, model->kernel.directions.columns, features) &&
         is_sound(map->divisor, dmd_min(map->divisor.rows, 1), features) &&
         is_sound(model->kernel.last_states, state, model->run_count);
}

static bool kernel_is_sound(const dmd_model* model) {
  const dmd_kernel_part* part = &model->kernel;
  const size_t count = model->expansion.count;
  const size_t state = part->directions.columns * model->dynamics.delays;
  const bool nonlinear = dmd_kernel_is_nonlinear(part->function.kernel);
  const size_t features = nonlinear ? 1 + part->landmarks.columns : state;
  return dmd_model_has(model, DMD_PART_DYNAMICS) && state > 0 && part->function.length > 0 &&
         isfinite(part->function.length + part->noise) &&
         is_sound(part->directions, model->singular_count, part->directions.columns) &&
         (!nonlinear || is_sound(part->landmarks, state, features - 1)) &&
         is_csound(part->eigenfunctions, count, features) &&
         is_csound(part->divisors, count, dmd_min(part->divisors.columns, 1)) &&
         (part->region.centers.columns == 0 ||
          is_sound(part->region.centers, state, part->region.centers.columns)) &&
         (part->feedback.weights.rows == 0 || feedback_is_sound(model, state));
}

static bool late_is_sound(const dmd_model* model) {
  const dmd_forecast_part* part = &model->forecast;
  const size_t count = part->late.terms.rows;
  const size_t fields = part->late_directions.columns;
  return count + fields == 0 ||
         (is_csound(part->late.terms, count, 2) && is_sound(part->late.weights, fields, 2 * count) &&
          is_sound(part->late_directions, model->singular_count, fields));
}

static bool forecast_is_sound(const dmd_model* model) {
  const dmd_forecast_part* part = &model->forecast;
  bool sound =
      dmd_model_has(model, DMD_PART_DYNAMICS) && part->lead_count > 0 && part->leads->steps == 0 &&
      isfinite(part->variance + part->cycle.frequency) && all_finite(part->cycle.weights) &&
      part->cycle.weights.rows <= 2 * model->expansion.count && late_is_sound(model) &&
      (part->last.columns == 0 || is_sound(part->last, model->singular_count, 1)) &&
      (part->passed_on.columns == 0 || is_csound(part->passed_on, model->expansion.count, model->run_count));
  for (dmd_lead* lead = part->leads; sound && lead < part->leads + part->lead_count; lead++) {
    sound = (lead == part->leads || lead->steps > lead[-1].steps) && lead->mean_square > 0 &&
            isfinite(lead->steps + lead->mean_square + lead->unblended + lead->misfit_factor) &&
            all_finite(dmd_matrix_view(lead->shares, DMD_WAY_COUNT, 1)) &&
            lead->root.rows <= 2 * model->expansion.count && all_finite(lead->root);
  }
  return sound;
}

// A response may overflow after the last step, where only a forecast meets it.
static bool control_is_sound(const dmd_model* model) {
  const dmd_control_part* part = &model->control;
  const dmd_schedule* schedule = &part->response.schedule;
  const size_t inputs = part->gains.columns;
  const size_t knots = schedule->times.columns;
  bool sound = dmd_model_has(model, DMD_PART_DYNAMICS) && inputs > 0 && inputs <= DMD_MAX_INPUTS &&
               is_csound(part->gains, model->expansion.count, inputs) &&
               is_sound(schedule->times, 1, knots) && is_sound(schedule->values, inputs, knots) &&
               is_sound(schedule->levels, inputs, 1) && part->response.states.rows == part->gains.rows &&
               part->response.states.columns == knots && schedule->run_starts[0] == 0 &&
               schedule->run_starts[model->run_count] == knots;
  for (size_t run = 0; sound && run < model->run_count; run++) {
    const size_t first = schedule->run_starts[run];
    const size_t end = schedule->run_starts[run + 1];
    sound = first <= schedule->last_steps[run] && schedule->last_steps[run] < end && end <= knots &&
            schedule->times.data[first] == 0;
    for (size_t knot = first + 1; sound && knot < end; knot++) {
      sound = schedule->times.data[knot] > schedule->times.data[knot - 1];
    }
  }
  for (size_t j = 0; sound && j < model->step_count; j++) {
    sound = schedule->step_knots[j] < knots;
  }
  return sound;
}

bool dmd_model_is_sound(const dmd_model* model) {
  bool sound = series_is_sound(model) &&
               (!dmd_model_has(model, DMD_PART_EXPANSION) || expansion_is_sound(model)) &&
               (!dmd_model_has(model, DMD_PART_DYNAMICS) || dynamics_are_sound(model)) &&
               (!dmd_model_has(model, DMD_PART_POSTERIOR) || posterior_is_sound(model)) &&
               (!dmd_model_has(model, DMD_PART_KERNEL) || kernel_is_sound(model)) &&
               (!dmd_model_has(model, DMD_PART_CONTROL) || control_is_sound(model)) &&
               (!dmd_model_has(model, DMD_PART_FORECAST) || forecast_is_sound(model));
  for (size_t i = 0; sound && i < model->own_field_count; i++) {
    sound = all_finite(dmd_matrix_view((double*)model->own_fields[i].coordinates, model->singular_count, 1));
  }
  return sound;
}

void dmd_model_require_sound(dmd_scope* scope, const dmd_model* model) {
  DMD_REQUIRE(scope, dmd_model_is_sound(model), DMD_NUMERICAL_FAILURE,
              "The fitted modes overflow on this data. Try a lower Rank or another method.");
}
