// From the unit that a series was divided by, back to the input's.
#include "model/model.h"

static void scale_kernel(dmd_kernel_part* part, double unit) {
  if (dmd_kernel_is_nonlinear(part->function.kernel)) {
    dmd_scale(dmd_interleaved(part->eigenfunctions), unit);
    part->function.length *= unit;
  }
  dmd_scale(dmd_interleaved(part->divisors), 1 / unit);
  dmd_scale(part->region.centers, unit);
  dmd_scale(part->feedback.weights, unit);
  dmd_scale(part->last_states, unit);
  part->region.radius *= unit;
  part->feedback.function.length *= unit;
  part->noise *= unit;
}

void dmd_model_apply_unit(dmd_model* model, double unit) {
  if (unit == 1) {
    return;
  }
  dmd_scale(dmd_matrix_view(model->singular_values, model->singular_count, 1), unit);
  dmd_scale(dmd_interleaved(model->expansion.coefficients), unit);
  dmd_scale(dmd_interleaved(model->dynamics.amplitudes), unit);
  dmd_scale(dmd_interleaved(model->control.gains), unit);
  dmd_scale(dmd_interleaved(model->control.response.states), unit);
  dmd_scale(model->posterior.coefficient_deviations, unit);
  dmd_scale(model->posterior.process_deviations, unit);
  // They multiply the residual, which is lifted in the input's unit.
  dmd_scale(model->posterior.field_deviations, 1 / unit);
  scale_kernel(&model->kernel, unit);
  dmd_scale(model->forecast.last, unit);
  dmd_scale(dmd_interleaved(model->forecast.passed_on), unit);
  dmd_scale(model->forecast.late.weights, unit);
  dmd_scale(model->forecast.cycle.weights, unit);
  for (size_t k = 0; k < model->forecast.lead_count; k++) {
    dmd_scale(model->forecast.leads[k].root, unit);
  }
}
