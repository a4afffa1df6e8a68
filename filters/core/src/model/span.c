#include "model/expansion.h"
#include "model/response.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>

dmd_matrix dmd_mode_columns(dmd_scope* scope, const dmd_model* model) {
  const dmd_cmatrix shapes = model->expansion.shapes;
  const dmd_matrix modes = dmd_zeros(scope, shapes.rows, 2 * shapes.columns);
  for (size_t i = 0; i < shapes.columns; i++) {
    for (size_t row = 0; row < shapes.rows; row++) {
      DMD_AT(modes, row, 2 * i) = creal(DMD_AT(shapes, row, i));
      DMD_AT(modes, row, 2 * i + 1) = -cimag(DMD_AT(shapes, row, i));
    }
  }
  return modes;
}

dmd_matrix dmd_sum_modes(dmd_scope* scope, const dmd_model* model, dmd_matrix modes,
                         dmd_cmatrix coefficients) {
  const dmd_matrix sums = dmd_product(scope, modes, 'N', dmd_interleaved(coefficients), 'N');
  for (size_t j = 0; j < sums.columns && model->kernel.divisors.columns > 0; j++) {
    dmd_scale(dmd_columns(sums, j, 1), 1 / dmd_model_divisor(model, &DMD_AT(coefficients, 0, j)));
  }
  return sums;
}

dmd_span dmd_project_on_modes(dmd_scope* scope, const dmd_model* model, const dmd_series* series) {
  const dmd_matrix coordinates = series->coordinates;
  const size_t steps = coordinates.columns;
  const dmd_matrix modes = dmd_mode_columns(scope, model);
  const dmd_matrix frame = dmd_pivoted_qr(scope, modes, 0).q;
  const double unit = series->singular_values[0];
  const double dropped = series->dropped_energy / unit / unit;
  dmd_span span = {.modes = dmd_product(scope, frame, 'T', modes, 'N'),
                   .snapshots = dmd_zeros(scope, frame.columns, steps),
                   .outside = DMD_NEW(scope, double, steps),
                   .unit = unit,
                   .fluctuation = dropped,
                   .rounding = fmax(series->rounding / unit, 1e-13)};
  const dmd_matrix mean = dmd_time_mean(scope, coordinates);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = 0; first < steps; first += DMD_STEP_BLOCK) {
    const dmd_matrix block = dmd_columns(coordinates, first, dmd_min(DMD_STEP_BLOCK, steps - first));
    const dmd_matrix centered = dmd_less_mean(scope, block, mean);
    const dmd_matrix rest = dmd_copy(scope, model->centered ? centered : block);
    const dmd_matrix inside = dmd_columns(span.snapshots, first, block.columns);
    dmd_scale(centered, 1 / unit);
    dmd_scale(rest, 1 / unit);
    dmd_gemm(1, frame, 'T', rest, 'N', 1, inside);
    dmd_gemm(-1, frame, 'N', inside, 'N', 1, rest);
    span.fluctuation += pow(dmd_norm(centered), 2);
    const double* squares = dmd_squared_column_norms(scope, rest);
    for (size_t j = 0; j < block.columns; j++) {
      span.outside[first + j] = squares[j] + dropped / (double)steps;
    }
    dmd_scratch_rewind(scope, mark);
  }
  return span;
}

static void measure_block(dmd_scope* scope, const dmd_model* model, const dmd_span* span,
                          dmd_cmatrix coefficients, size_t first, dmd_matrix errors) {
  const dmd_matrix misfit = dmd_sum_modes(scope, model, span->modes, coefficients);
  dmd_add(misfit, -1, dmd_columns(span->snapshots, first, misfit.columns));
  const double* squares = dmd_squared_column_norms(scope, misfit);
  const double mean_square = span->fluctuation / (double)model->step_count;
  // A method's own amplitudes may run away, which is an error to report and not a failure.
  const double most = 1e100;
  for (size_t j = 0; j < misfit.columns; j++) {
    DMD_AT(errors, 0, first + j) = fmin(sqrt((squares[j] + span->outside[first + j]) / mean_square), most);
  }
}

void dmd_measure_errors(dmd_scope* scope, dmd_model* model, const dmd_span* span) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < model->run_count; run++) {
    const size_t end = model->run_starts[run + 1];
    for (size_t first = model->run_starts[run]; first < end; first += DMD_STEP_BLOCK) {
      const dmd_cmatrix fitted =
          dmd_ccolumns(model->expansion.coefficients, first, dmd_min(DMD_STEP_BLOCK, end - first));
      measure_block(scope, model, span, fitted, first, model->expansion.errors);
      if (dmd_model_has(model, DMD_PART_DYNAMICS)) {
        const dmd_cmatrix free_run = dmd_czeros(scope, fitted.rows, fitted.columns);
        dmd_run_freely(model, run, first, free_run);
        measure_block(scope, model, span, free_run, first, model->dynamics.errors);
      }
      dmd_scratch_rewind(scope, mark);
    }
  }
}

void dmd_measure_residuals(dmd_model* model, const bool* follows) {
  const dmd_response* response = &model->control.response;
  for (size_t i = 0; i < model->expansion.count; i++) {
    dmd_mode* mode = &model->dynamics.modes[i];
    double misfit = 0;
    double total = 0;
    for (size_t run = 0; run < model->run_count; run++) {
      for (size_t j = model->run_starts[run]; j + 1 < model->run_starts[run + 1]; j++) {
        const double complex factor =
            follows[j] ? mode->eigenvalue : dmd_mode_power(mode, dmd_model_steps_between(model, j, j + 1));
        const double complex before = DMD_AT(model->expansion.coefficients, i, j);
        const double complex forced =
            dmd_response_at_step(response, i, j + 1) - factor * dmd_response_at_step(response, i, j);
        misfit +=
            dmd_squared_magnitude(DMD_AT(model->expansion.coefficients, i, j + 1) - factor * before - forced);
        total += dmd_squared_magnitude(before);
      }
    }
    mode->residual = total > 0 ? fmin(sqrt(misfit / total), DBL_MAX) : 0;
  }
}
