// libdmd's public entry points, with their default settings, in a form that Python's ctypes can call.
#include "dmd.h"

#include <string.h>

static bool has_changed;

static void note_change(void* user, const char* message) {
  (void)user;
  has_changed = has_changed || strstr(message, "The dynamics change") != NULL;
}

static dmd_context context = {.threads = 1, .warn = note_change};

// Whether the last fit warned that the dynamics change.
int trial_has_changed(void) {
  return has_changed;
}

const char* trial_message(void) {
  return context.message;
}

// NULL on failure.
dmd_basis* trial_basis(const double* snapshots, size_t points, size_t steps, const double* times,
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

// The Eigenvalues and Summary tables of a linear method, or for a negative `method` of Bayesian DMD.
dmd_status trial_tables(dmd_basis* basis, int method, int rank, dmd_table** tables) {
  const dmd_bayesian_settings bayesian = {.common.rank = rank};
  const dmd_linear_settings linear = {.common.rank = rank, .method = (dmd_method)method};
  dmd_model* model = NULL;
  has_changed = false;
  dmd_status status = method < 0 ? dmd_fit_bayesian(&context, basis, &bayesian, &model)
                                 : dmd_fit_linear(&context, basis, &linear, &model);
  const dmd_table_kind kinds[] = {DMD_TABLE_EIGENVALUES, DMD_TABLE_SUMMARY};
  for (size_t i = 0; i < 2 && status == DMD_OK; i++) {
    status = dmd_model_tabulate(&context, model, kinds[i], &(dmd_view){0}, &tables[i]);
  }
  dmd_model_destroy(model);
  return status;
}

void trial_release(dmd_basis* basis, dmd_table* table) {
  dmd_basis_destroy(basis);
  dmd_table_destroy(table);
}
