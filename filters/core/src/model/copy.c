// Taking what a method left in scratch memory into the model's own.
#include "model/posterior.h"

#include <float.h>
#include <math.h>

// A matrix in the model's arena: a copy of `source` if that has data, or else zeros.
static dmd_matrix keep(dmd_scope* scope, dmd_model* model, dmd_matrix source, size_t rows, size_t columns) {
  const dmd_matrix kept = dmd_matrix_view(
      dmd_arena_allocate(scope, &model->arena, dmd_max(rows, 1) * columns, sizeof(double)), rows, columns);
  if (source.data != NULL) {
    dmd_assign(kept, dmd_block(source, 0, rows, 0, columns));
  }
  return kept;
}

static dmd_cmatrix ckeep(dmd_scope* scope, dmd_model* model, dmd_cmatrix source, size_t rows,
                         size_t columns) {
  const dmd_matrix kept = keep(scope, model, dmd_interleaved(source), 2 * rows, columns);
  return (dmd_cmatrix){(double complex*)kept.data, rows, columns, rows > 0 ? rows : 1};
}

static const char* keep_text(dmd_scope* scope, dmd_model* model, const char* text) {
  return dmd_format(scope, &model->arena, "%s", text);
}

static void copy_series(dmd_scope* scope, dmd_model* model, const dmd_layout* layout,
                        const dmd_series* series) {
  dmd_arena* arena = &model->arena;
  model->array_count = layout->array_count;
  model->array_names = dmd_arena_allocate(scope, arena, layout->array_count, sizeof(char*));
  for (size_t i = 0; i < layout->array_count; i++) {
    model->array_names[i] = keep_text(scope, model, layout->arrays[i].name);
  }
  model->has_channels = layout->channels != NULL;
  const dmd_timeline* timeline = &series->timeline;
  model->step_count = series->coordinates.columns;
  model->times = dmd_arena_copy(scope, arena, timeline->times, model->step_count, sizeof(double));
  model->stamps = dmd_arena_copy(scope, arena, timeline->stamps, model->step_count, sizeof(double));
  model->run_count = timeline->run_count;
  model->run_starts =
      dmd_arena_copy(scope, arena, timeline->run_starts, model->run_count + 1, sizeof(size_t));
  model->run_labels = dmd_arena_copy(scope, arena, timeline->run_labels, model->run_count, sizeof(size_t));
  model->time_step = timeline->time_step;
  model->on_grid = timeline->on_grid;
  model->singular_count = series->coordinates.rows;
  model->singular_values =
      dmd_arena_copy(scope, arena, series->singular_values, model->singular_count, sizeof(double));
  const double kept = dmd_norm(dmd_matrix_view(model->singular_values, model->singular_count, 1));
  const double dropped = sqrt(series->dropped_energy);
  model->dropped_share = pow(dropped / hypot(kept, dropped), 2);
  model->logarithmic = series->logarithmic;
  model->has_gaps = series->has_gaps;
}

static void copy_notes(dmd_scope* scope, dmd_model* model, const dmd_fit* fit) {
  for (const dmd_fact* fact = fit->facts; model->fact_count < DMD_MAX_FACTS && fact->name != NULL; fact++) {
    model->facts[model->fact_count++] = (dmd_fact){keep_text(scope, model, fact->name), fact->value};
  }
  for (const dmd_attachment* item = fit->attachments;
       model->attachment_count < DMD_MAX_ATTACHMENTS && item->name != NULL; item++) {
    model->attachments[model->attachment_count++] =
        (dmd_attachment){keep_text(scope, model, item->name), dmd_keep(scope, &model->arena, item->value)};
  }
}

static double entry_or_zero(const double* values, size_t index) {
  return values != NULL ? values[index] : 0;
}

static void set_eigenvalue(dmd_mode* mode, double complex eigenvalue, double complex logarithm) {
  mode->eigenvalue = mode->paired ? eigenvalue : creal(eigenvalue);
  mode->logarithm = mode->paired ? logarithm : dmd_logarithm_near(mode->eigenvalue, 0.5 * M_PI * I);
}

static void copy_modes(dmd_scope* scope, dmd_model* model, const dmd_fit* fit) {
  const size_t count = model->count = fit->count;
  const dmd_nonlinearity* nonlinear = &fit->nonlinear;
  model->modes = dmd_arena_allocate(scope, &model->arena, count, sizeof(dmd_mode));
  for (size_t i = 0; i < count; i++) {
    dmd_mode* mode = &model->modes[i];
    *mode =
        (dmd_mode){.paired = fit->paired[i],
                   .divisor = nonlinear->divisors != NULL ? nonlinear->divisors[i] : 0,
                   .residual = fmin(entry_or_zero(fit->residuals, i), DBL_MAX),
                   .function_residual = fmin(entry_or_zero(fit->function_residuals, i), DBL_MAX),
                   .ess = entry_or_zero(fit->posterior.ess, i),
                   .r_hat = entry_or_zero(fit->posterior.r_hat, i),
                   .field_deviation = entry_or_zero(fit->posterior.mode_deviations, i),
                   .process_deviation = sqrt(fmax(entry_or_zero(fit->posterior.process_variances, i), 0))};
    const double complex eigenvalue = fit->eigenvalues[i];
    set_eigenvalue(mode, eigenvalue,
                   fit->logarithms != NULL ? fit->logarithms[i]
                                           : dmd_logarithm_near(eigenvalue, 0.5 * M_PI * I));
    DMD_REQUIRE(
        scope, isfinite(cabs(eigenvalue) + cabs(mode->logarithm) + dmd_cnorm(dmd_ccolumns(fit->modes, i, 1))),
        DMD_NUMERICAL_FAILURE, "The fit gave a mode that is not finite. Try a lower Rank or another method.");
  }
  model->shapes = ckeep(scope, model, fit->modes, model->singular_count, count);
  model->amplitudes = ckeep(scope, model, fit->amplitudes, count, model->run_count);
  model->coefficients = ckeep(scope, model, fit->coefficients, count, model->step_count);
  model->errors = keep(scope, model, (dmd_matrix){0}, 2, model->step_count);
  model->delays = dmd_max(fit->delays, 1);
  model->directions_used = dmd_min(fit->directions_used, model->singular_count);
  model->has_function_residuals = fit->function_residuals != NULL;
  model->has_divisors = nonlinear->divisors != NULL;
  model->directions =
      keep(scope, model, nonlinear->directions, model->singular_count, nonlinear->directions.columns);
  model->eigenfunctions =
      ckeep(scope, model, nonlinear->eigenfunctions, count, nonlinear->eigenfunctions.columns);
}

static void take_median(dmd_scope* scope, dmd_model* model, size_t index) {
  dmd_mode* mode = &model->modes[index];
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (mode->paired) {
    const double complex median = dmd_cloud_interval(scope, dmd_logarithm_draws(scope, model, index), 0).low;
    const double complex logarithm = CMPLX(creal(median), fabs(cimag(median)));
    set_eigenvalue(mode, cexp(logarithm), logarithm);
  } else {
    set_eigenvalue(mode, dmd_cloud_interval(scope, dmd_eigenvalue_draws(scope, model, index), 0).low, 0);
  }
  dmd_scratch_rewind(scope, mark);
}

static void copy_posterior(dmd_scope* scope, dmd_model* model, const dmd_posterior* posterior) {
  const size_t draws = posterior->eigenvalues.rows;
  model->chain_count = dmd_max(posterior->chain_count, 1);
  model->has_r_hat = posterior->r_hat != NULL;
  model->draws = ckeep(scope, model, posterior->eigenvalues, draws, model->count);
  model->noise = keep(scope, model, posterior->noise, draws, posterior->noise.columns);
  model->noise_names = dmd_arena_allocate(scope, &model->arena, model->noise.columns, sizeof(char*));
  for (size_t i = 0; i < model->noise.columns; i++) {
    model->noise_names[i] = keep_text(scope, model, posterior->noise_names[i]);
  }
  const dmd_matrix deviations = model->coefficient_deviations =
      keep(scope, model, posterior->coefficient_variances, model->count, draws > 0 ? model->step_count : 0);
  for (size_t k = 0; k < deviations.rows * deviations.columns; k++) {
    deviations.data[k] = sqrt(fmax(deviations.data[k], 0));
  }
  DMD_REQUIRE(scope, isfinite(dmd_cnorm(model->draws)), DMD_NUMERICAL_FAILURE,
              "The sampler drew an eigenvalue that is not finite. Try a lower Rank or another model.");
  for (size_t i = 0; i < model->count && draws > 0; i++) {
    take_median(scope, model, i);
  }
}

void dmd_model_copy_fit(dmd_scope* scope, dmd_model* model, const dmd_layout* layout,
                        const dmd_series* series, const dmd_fit* fit) {
  copy_series(scope, model, layout, series);
  copy_modes(scope, model, fit);
  copy_posterior(scope, model, &fit->posterior);
  copy_notes(scope, model, fit);
  model->centered = series->mean_subtracted || fit->nonlinear.centered;
}

void dmd_model_copy_mesh_modes(dmd_scope* scope, dmd_model* model, const dmd_mesh_modes* mesh,
                               const size_t* order, const double complex* sizes) {
  const size_t values = mesh->means.rows;
  model->has_mesh_modes = true;
  model->mesh_means = ckeep(scope, model, (dmd_cmatrix){0}, values, model->count);
  model->mesh_deviations = keep(scope, model, (dmd_matrix){0}, values, model->count);
  for (size_t i = 0; i < model->count; i++) {
    const double complex factor = 1 / sizes[order[i]];
    const double magnitude = cabs(factor);
    for (size_t k = 0; k < values; k++) {
      const double complex value = DMD_AT(mesh->means, k, order[i]) * factor;
      DMD_AT(model->mesh_means, k, i) = model->modes[i].paired ? value : creal(value);
      DMD_AT(model->mesh_deviations, k, i) = DMD_AT(mesh->deviations, k, order[i]) * magnitude;
    }
  }
}
