#include "workflow.h"

#include <stdlib.h>
#include <string.h>

static dmd_status fit(dmd_context* context, dmd_basis* basis, const workflow* plan, dmd_model** model) {
  switch (plan->family) {
  case FIT_LINEAR:
    return dmd_fit_linear(context, basis, &plan->linear, model);
  case FIT_BAYESIAN:
    return dmd_fit_bayesian(context, basis, &plan->bayesian, model);
  case FIT_KERNEL:
    return dmd_fit_kernel(context, basis, &plan->kernel, model);
  case FIT_POD:
    return dmd_fit_pod(context, basis, &(dmd_settings){.subtract_mean = true}, model);
  case FIT_SPECTRAL:
    return dmd_fit_spectral(context, basis, &plan->spectral, model);
  default:
    return dmd_fit_windowed(context, basis, &plan->windowed, model);
  }
}

static dmd_status tabulate(dmd_context* context, const dmd_model* model, const dmd_view* view) {
  dmd_status status = DMD_OK;
  for (size_t index = 0; index < dmd_model_table_count(model) && status == DMD_OK; index++) {
    const char* name = dmd_model_table_name(model, index);
    dmd_table* table = NULL;
    status = dmd_model_table(context, model, name, view, &table);
    for (size_t row = 0; status == DMD_OK && strcmp(name, "Eigenvalues") == 0 && row < table->row_count;
         row++) {
      const char* const names[] = {"Real", "Imag", "Frequency", "GrowthRate", "Amplitude", "Energy"};
      for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        assert_false(isnan(dmd_table_column(table, names[k])[row]));
      }
    }
    dmd_table_destroy(table);
  }
  return status;
}

static dmd_status reconstruct(dmd_context* context, const dmd_model* model, const dmd_field_piece* piece,
                              const dmd_reconstruction_settings* settings) {
  dmd_reconstruction* reconstruction = NULL;
  dmd_status status = dmd_reconstruction_create(context, model, settings, piece, 1, &reconstruction);
  const size_t delays = dmd_model_delays(model);
  double* memory = calloc(2 * piece->tuples + 1, sizeof(double));
  dmd_values* start = calloc(delays + 1, sizeof *start);
  for (size_t j = 0; j < delays; j++) {
    start[j] = (dmd_values){.data = piece->fields[0], .type = DMD_FLOAT64};
  }
  const int passes = 1 + dmd_model_has(model, DMD_PART_DYNAMICS);
  for (int pass = 0; pass < passes && status == DMD_OK; pass++) {
    const double time =
        dmd_reconstruction_time(reconstruction, dmd_reconstruction_time_count(reconstruction) - 1);
    status = dmd_reconstruct(context, reconstruction, &time, 1, &memory, (double*[]){memory + piece->tuples});
    if (pass + 1 < passes && status == DMD_OK) {
      status = dmd_reconstruction_start(context, reconstruction,
                                        &(dmd_initial_condition){.step_count = delays, .values = start});
    }
  }
  free(start);
  free(memory);
  dmd_reconstruction_destroy(reconstruction);
  return status;
}

static dmd_status reload(dmd_context* context, const dmd_model* model, dmd_model** loaded) {
  void* bytes = NULL;
  size_t size = 0;
  dmd_status status = dmd_model_save(context, model, &bytes, &size);
  status = status == DMD_OK ? dmd_model_load(context, bytes, size, loaded) : status;
  free(bytes);
  return status;
}

dmd_status run_workflow(dmd_context* context, dmd_basis* basis, size_t points, const workflow* plan) {
  dmd_model* model = NULL;
  dmd_status status = fit(context, basis, plan, &model);
  if (status != DMD_OK) {
    assert_null(model);
    return status;
  }
  const size_t field_count = dmd_model_field_count(model);
  double* memory = calloc(field_count * points + 1, sizeof(double));
  double** fields = calloc(field_count + 1, sizeof *fields);
  for (size_t f = 0; f < field_count; f++) {
    fields[f] = memory + f * points;
  }
  dmd_model* loaded = NULL;
  status = dmd_model_lift(context, model, basis, fields);
  status = status == DMD_OK ? reload(context, model, &loaded) : status;
  status = status == DMD_OK ? tabulate(context, loaded, &plan->view) : status;
  if (status == DMD_OK && dmd_model_mode_count(model) > 0) {
    status = reconstruct(context, loaded, &(dmd_field_piece){"U", points, 1, (const double* const*)fields},
                         &plan->reconstruction);
  }
  dmd_model_destroy(loaded);
  dmd_model_destroy(model);
  free(fields);
  free(memory);
  return status;
}
