// libdmd's public entry points, with their default settings, in a form that Python's ctypes can call.
#include "dmd.h"

static dmd_context context = {.threads = 1};

const char* calibration_message(void) {
  return context.message;
}

// NULL on failure, as for calibration_table.
dmd_basis* calibration_basis(const double* snapshots, size_t points, size_t steps, const double* times,
                             const size_t* runs) {
  const dmd_array array = {.name = "u", .components = 1, .type = DMD_FLOAT64};
  const dmd_piece piece = {.tuples = points};
  const dmd_layout layout = {.arrays = &array, .array_count = 1, .pieces = &piece, .piece_count = 1};
  dmd_basis* basis = NULL;
  dmd_status status = dmd_basis_create(&context, &layout, &(dmd_basis_settings){0}, &basis);
  for (size_t j = 0; j < steps && status == DMD_OK; j++) {
    const dmd_values values = {.data = snapshots + j * points, .type = DMD_FLOAT64};
    status = dmd_basis_append(&context, basis, &values, times[j], runs[j]);
  }
  if (status != DMD_OK) {
    dmd_basis_destroy(basis);
    return NULL;
  }
  return basis;
}

// The eigenvalues by a linear method, or for a negative `method` by Bayesian DMD.
dmd_table* calibration_table(dmd_basis* basis, int method, int rank) {
  const dmd_bayesian_settings bayesian = {.common.rank = rank};
  const dmd_linear_settings linear = {.common.rank = rank, .method = (dmd_method)method};
  dmd_model* model = NULL;
  dmd_table* table = NULL;
  const dmd_status status = method < 0 ? dmd_fit_bayesian(&context, basis, &bayesian, &model)
                                       : dmd_fit_linear(&context, basis, &linear, &model);
  if (status == DMD_OK) {
    (void)dmd_model_tabulate(&context, model, DMD_TABLE_EIGENVALUES, &(dmd_view){0}, &table);
  }
  dmd_model_destroy(model);
  return table;
}
