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
    dmd_series_release(model->series);
    dmd_arena_release(&model->arena);
  }
}

dmd_matrix dmd_model_keep(dmd_scope* scope, dmd_model* model, dmd_matrix source, size_t rows,
                          size_t columns) {
  const dmd_matrix kept = dmd_matrix_view(
      dmd_arena_allocate(scope, &model->arena, dmd_max(rows, 1) * columns, sizeof(double)), rows, columns);
  if (source.data != NULL) {
    dmd_assign(kept, dmd_block(source, 0, rows, 0, columns));
  }
  return kept;
}

dmd_cmatrix dmd_model_ckeep(dmd_scope* scope, dmd_model* model, dmd_cmatrix source, size_t rows,
                            size_t columns) {
  const dmd_matrix kept = dmd_model_keep(scope, model, dmd_interleaved(source), 2 * rows, columns);
  return (dmd_cmatrix){(double complex*)kept.data, rows, columns, rows > 0 ? rows : 1};
}

dmd_named_columns dmd_model_keep_columns(dmd_scope* scope, dmd_model* model, const dmd_mode_column* columns,
                                         size_t count, size_t rows) {
  dmd_named_columns kept = {dmd_arena_allocate(scope, &model->arena, count, sizeof(char*)),
                            dmd_columns(dmd_model_keep(scope, model, (dmd_matrix){0}, rows, count), 0, 0)};
  for (const dmd_mode_column* column = columns; column < columns + count; column++) {
    if (column->values != NULL) {
      kept.names[kept.values.columns] = dmd_format(scope, &model->arena, "%s", column->name);
      dmd_assign(dmd_columns(kept.values, kept.values.columns++, 1),
                 dmd_matrix_view(column->values, rows, 1));
    }
  }
  return kept;
}

bool dmd_model_has(const dmd_model* model, dmd_part part) {
  return (unsigned)part <= DMD_PART_CONTROL && (model->parts >> part & 1) != 0;
}

size_t dmd_model_mode_count(const dmd_model* model) {
  return model->expansion.count;
}

size_t dmd_model_rank(const dmd_model* model) {
  size_t rank = model->expansion.count;
  for (size_t i = 0; i < model->expansion.count && dmd_model_has(model, DMD_PART_DYNAMICS); i++) {
    rank += model->dynamics.modes[i].paired;
  }
  return rank;
}

size_t dmd_model_delays(const dmd_model* model) {
  return dmd_max(model->dynamics.delays, 1);
}

size_t dmd_model_input_count(const dmd_model* model) {
  return model->control.gains.columns;
}

bool dmd_model_is_bayesian(const dmd_model* model) {
  return dmd_model_has(model, DMD_PART_POSTERIOR);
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
  for (size_t i = 0; i < model->expansion.count && dmd_model_has(model, DMD_PART_DYNAMICS); i++) {
    const double complex logarithm = model->dynamics.modes[i].logarithm;
    // What falls 500-fold in one cycle, like the jump from an initial condition, is no oscillation.
    if (cimag(logarithm) * window >= 2 * M_PI * (1 - 1e-6) && cimag(logarithm) > -creal(logarithm)) {
      return i + 1;
    }
  }
  return dmd_min(model->expansion.count, 1);
}

double dmd_model_steps_between(const dmd_model* model, size_t from, size_t to) {
  const double steps = (model->times[to] - model->times[from]) / model->time_step;
  return model->on_grid ? round(steps) : steps;
}

dmd_cmatrix dmd_run_coefficients(const dmd_model* model, size_t run) {
  const size_t first = model->run_starts[run];
  return dmd_ccolumns(model->expansion.coefficients, first, model->run_starts[run + 1] - first);
}

size_t dmd_model_anchor(const dmd_model* model, size_t mode, size_t run) {
  return model->dynamics.modes[mode].anchored_at_end ? model->run_starts[run + 1] - 1
                                                     : model->run_starts[run];
}

double complex dmd_model_free_run(const dmd_model* model, size_t mode, size_t run, double steps) {
  const double complex amplitude = DMD_AT(model->dynamics.amplitudes, mode, run);
  steps -= dmd_model_steps_between(model, model->run_starts[run], dmd_model_anchor(model, mode, run));
  return amplitude == 0 ? 0 : amplitude * dmd_mode_power(&model->dynamics.modes[mode], steps);
}

double complex dmd_model_amplitude(const dmd_model* model, size_t mode, size_t run) {
  const dmd_cmatrix own = dmd_crows(dmd_run_coefficients(model, run), mode, 1);
  return dmd_model_has(model, DMD_PART_CONTROL) ? dmd_cnorm(own) / sqrt((double)own.columns)
                                                : dmd_model_free_run(model, mode, run, 0);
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
  if (model->kernel.divisors.columns == 0) {
    return 1;
  }
  double sum = 0;
  for (size_t i = 0; i < model->expansion.count; i++) {
    sum += creal(model->kernel.divisors.data[i] * coefficients[i]);
  }
  return fmax(sum, 0.5);
}

double complex dmd_logarithm_near(double complex z, double complex reference) {
  const double angle = carg(z);
  return log(fmax(cabs(z), DBL_EPSILON)) +
         I * (angle + 2 * M_PI * round((cimag(reference) - angle) / (2 * M_PI)));
}
