// The tables of a model.
#include "model/posterior.h"
#include "model/table.h"

#include <math.h>

// Fills tables of few rows, one row at a time: the first row makes the columns.
typedef struct cursor {
  dmd_scope* scope;
  dmd_sheet* sheet;
  size_t row, column;
} cursor;

static void put(cursor* at, const char* name, double value) {
  const dmd_table* table = &at->sheet->table;
  if (at->column == table->column_count) {
    dmd_sheet_add(at->scope, at->sheet, name);
  }
  if (at->row < table->row_count) {
    at->sheet->values[at->column * table->row_count + at->row] = value;
  }
  at->column++;
}

static void put_posterior(cursor* at, const dmd_model* model, const dmd_mode* mode, double level) {
  dmd_moments moments = {0};
  dmd_interval rates = {0};
  if (at->row < model->count) {
    const dmd_mark mark = dmd_scratch_mark(at->scope);
    moments = dmd_cloud_moments(dmd_eigenvalue_draws(at->scope, model, at->row));
    rates = dmd_cloud_interval(at->scope, dmd_rate_draws(at->scope, model, at->row), level);
    dmd_scratch_rewind(at->scope, mark);
  }
  put(at, "VarReal", moments.real_variance);
  put(at, "VarImag", moments.imaginary_variance);
  put(at, "CovRealImag", moments.covariance);
  put(at, "FrequencyLow", creal(rates.low));
  put(at, "FrequencyHigh", creal(rates.high));
  put(at, "GrowthRateLow", cimag(rates.low));
  put(at, "GrowthRateHigh", cimag(rates.high));
  put(at, "ESS", mode->ess);
  if (model->has_r_hat) {
    put(at, "RHat", mode->r_hat);
  }
}

static void tabulate_eigenvalues(dmd_scope* scope, const dmd_model* model, const dmd_view* view,
                                 dmd_sheet* sheet) {
  const size_t most_columns = 21;
  dmd_sheet_reserve(scope, sheet, model->count, most_columns);
  // A table without rows still has its columns.
  for (size_t i = 0; i < dmd_max(model->count, 1); i++) {
    const dmd_mode mode = i < model->count ? model->modes[i] : (dmd_mode){0};
    const double complex rates = dmd_rates(model, mode.logarithm);
    cursor at = {scope, sheet, i, 0};
    put(&at, "Mode", (double)i + 1);
    put(&at, "Real", creal(mode.eigenvalue));
    put(&at, "Imag", cimag(dmd_shown_eigenvalue(&mode)));
    put(&at, "Magnitude", cabs(mode.eigenvalue));
    put(&at, "Frequency", creal(rates));
    put(&at, "Period", creal(rates) > 0 ? 1 / creal(rates) : INFINITY);
    put(&at, "GrowthRate", cimag(rates));
    if (view->reference_length > 0 && view->reference_velocity > 0) {
      put(&at, "Strouhal", creal(rates) * view->reference_length / view->reference_velocity);
    }
    put(&at, "Amplitude", i < model->count ? cabs(dmd_model_free_run(model, i, 0, 0)) : 0);
    put(&at, "Energy", mode.energy);
    put(&at, "Residual", mode.residual);
    if (model->has_function_residuals) {
      put(&at, "FunctionResidual", mode.function_residual);
    }
    if (dmd_model_is_bayesian(model)) {
      put_posterior(&at, model, &mode, view->credible_level);
    }
  }
}

// One column for each row of `a`.
static void add_rows(dmd_scope* scope, dmd_sheet* sheet, dmd_matrix a, const char* const* names,
                     size_t per_group, size_t names_per_group) {
  double* first = sheet->values + sheet->table.row_count * sheet->table.column_count;
  for (size_t i = 0; i < a.rows; i++) {
    dmd_sheet_add(scope, sheet, names[i / per_group * names_per_group + i % per_group]);
  }
  // A few steps at a time, so that they stay in cache while each column takes its part.
  const size_t block = 64;
  for (size_t start = 0; start < a.columns; start += block) {
    for (size_t i = 0; i < a.rows; i++) {
      for (size_t j = start; j < dmd_min(start + block, a.columns); j++) {
        first[i * a.columns + j] = DMD_AT(a, i, j);
      }
    }
  }
}

static void tabulate_dynamics(dmd_scope* scope, const dmd_model* model, dmd_sheet* sheet) {

  const dmd_field_list* fields = &model->fields;
  dmd_sheet_reserve(scope, sheet, model->step_count, 4 + model->count * fields->per_mode);
  double* runs = dmd_sheet_add(scope, sheet, "Run");
  double* times = dmd_sheet_add(scope, sheet, "Time");
  for (size_t run = 0; run < model->run_count; run++) {
    for (size_t j = model->run_starts[run]; j < model->run_starts[run + 1]; j++) {
      runs[j] = (double)model->run_labels[run] + 1;
      times[j] = model->stamps[j];
    }
  }
  add_rows(scope, sheet, dmd_interleaved(model->coefficients), fields->names, 2, fields->per_mode);
  if (dmd_model_is_bayesian(model)) {
    add_rows(scope, sheet, model->coefficient_deviations, fields->names + 2, 1, fields->per_mode);
  }
  double* fitted = dmd_sheet_add(scope, sheet, "Error");
  double* free_run = dmd_sheet_add(scope, sheet, "FreeRunError");
  for (size_t j = 0; j < model->step_count; j++) {
    fitted[j] = DMD_AT(model->errors, 0, j);
    free_run[j] = DMD_AT(model->errors, 1, j);
  }
}

static void tabulate_singular_values(dmd_scope* scope, const dmd_model* model, dmd_sheet* sheet) {
  dmd_sheet_reserve(scope, sheet, model->singular_count, 4);
  const double norm = dmd_norm(dmd_matrix_view(model->singular_values, model->singular_count, 1));
  double share = 0;
  for (size_t i = 0; i < model->singular_count; i++) {
    share += pow(model->singular_values[i] / norm, 2) * (1 - model->dropped_share);
    cursor at = {scope, sheet, i, 0};
    put(&at, "Index", (double)i + 1);
    put(&at, "SingularValue", model->singular_values[i]);
    put(&at, "CumulativeEnergy", fmin(share, 1));
    put(&at, "Kept", i < model->directions_used);
  }
}

static void tabulate_draws(dmd_scope* scope, const dmd_model* model, dmd_sheet* sheet) {
  const size_t per_chain = model->draws.rows / model->chain_count;
  dmd_sheet_reserve(scope, sheet, model->draws.rows * model->count, 7 + model->noise.columns);
  for (size_t i = 0; i < dmd_max(model->count, 1); i++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const bool any = i < model->count && per_chain > 0;
    double complex none = 0;
    const dmd_cloud eigenvalues = any ? dmd_eigenvalue_draws(scope, model, i) : (dmd_cloud){&none, 1};
    const dmd_cloud rates = any ? dmd_rate_draws(scope, model, i) : eigenvalues;
    for (size_t k = 0; k < eigenvalues.count; k++) {
      const size_t chain = any ? k / per_chain : 0;
      cursor at = {scope, sheet, k * model->count + i, 0};
      put(&at, "Chain", (double)chain + 1);
      put(&at, "Draw", (double)(k - chain * per_chain) + 1);
      put(&at, "Mode", (double)i + 1);
      put(&at, "Real", creal(eigenvalues.points[k]));
      put(&at, "Imag", cimag(eigenvalues.points[k]));
      put(&at, "Frequency", creal(rates.points[k]));
      put(&at, "GrowthRate", cimag(rates.points[k]));
      for (size_t j = 0; j < model->noise.columns; j++) {
        put(&at, model->noise_names[j], any ? DMD_AT(model->noise, k, j) : 0);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static void tabulate_summary(dmd_scope* scope, const dmd_model* model, dmd_sheet* sheet) {
  const size_t own_columns = 11;
  dmd_sheet_reserve(scope, sheet, 1, own_columns + model->fact_count);
  size_t rank = 0;
  for (size_t i = 0; i < model->count; i++) {
    rank += model->modes[i].paired ? 2 : 1;
  }
  const double root_steps = sqrt((double)model->step_count);
  cursor at = {scope, sheet, 0, 0};
  put(&at, "Rank", (double)rank);
  put(&at, "Delays", (double)model->delays);
  put(&at, "Directions", (double)model->directions_used);
  put(&at, "Steps", (double)model->step_count);
  put(&at, "Runs", (double)model->run_count);
  put(&at, "TimeStep", model->time_step);
  put(&at, "StartTime", model->stamps[0]);
  put(&at, "EndTime", model->stamps[model->run_starts[1] - 1]);
  put(&at, "FitError", dmd_norm(dmd_rows(model->errors, 0, 1)) / root_steps);
  put(&at, "FreeRunError", dmd_norm(dmd_rows(model->errors, 1, 1)) / root_steps);
  put(&at, "DroppedEnergy", model->dropped_share);
  for (size_t i = 0; i < model->fact_count; i++) {
    put(&at, model->facts[i].name, model->facts[i].value);
  }
}

typedef struct tabulate_call {
  const dmd_model* model;
  dmd_table_kind kind;
  dmd_view view;
  dmd_sheet* sheet;
} tabulate_call;

static void check_view(dmd_scope* scope, const dmd_view* view) {
  DMD_REQUIRE(scope, view->credible_level > 0 && view->credible_level < 1, DMD_BAD_SETTING,
              "CredibleLevel is %g. Set it between 0 and 1, such as 0.95.", view->credible_level);
  DMD_REQUIRE(scope, view->reference_length >= 0 && isfinite(view->reference_length), DMD_BAD_SETTING,
              "ReferenceLength is %g. Set it above 0, or to 0 for no Strouhal column.",
              view->reference_length);
  DMD_REQUIRE(scope, view->reference_velocity >= 0 && isfinite(view->reference_velocity), DMD_BAD_SETTING,
              "ReferenceVelocity is %g. Set it above 0, or to 0 for no Strouhal column.",
              view->reference_velocity);
}

static void tabulate(dmd_scope* scope, void* arguments) {
  tabulate_call* call = arguments;
  check_view(scope, &call->view);
  dmd_arena arena = {0};
  call->sheet = dmd_arena_allocate(scope, &arena, 1, sizeof(dmd_sheet));
  call->sheet->arena = arena;
  switch (call->kind) {
  case DMD_TABLE_EIGENVALUES:
    tabulate_eigenvalues(scope, call->model, &call->view, call->sheet);
    break;
  case DMD_TABLE_SPECTRUM:
    dmd_tabulate_spectrum(scope, call->model, &call->view, call->sheet);
    break;
  case DMD_TABLE_DYNAMICS:
    tabulate_dynamics(scope, call->model, call->sheet);
    break;
  case DMD_TABLE_SINGULAR_VALUES:
    tabulate_singular_values(scope, call->model, call->sheet);
    break;
  case DMD_TABLE_DRAWS:
    tabulate_draws(scope, call->model, call->sheet);
    break;
  case DMD_TABLE_SUMMARY:
    tabulate_summary(scope, call->model, call->sheet);
    break;
  default:
    dmd_fail(scope, DMD_BAD_SETTING, "There is no table of kind %d.", (int)call->kind);
  }
}

dmd_status dmd_model_tabulate(dmd_context* context, const dmd_model* model, dmd_table_kind kind,
                              const dmd_view* view, dmd_table** table) {
  tabulate_call call = {model, kind, view != NULL ? *view : (dmd_view){0}, NULL};
  if (call.view.credible_level == 0) {
    call.view.credible_level = 0.95;
  }
  const dmd_status status = dmd_run(context, tabulate, &call);
  *table = (dmd_table*)call.sheet;
  if (status != DMD_OK) {
    dmd_table_destroy(*table);
    *table = NULL;
  }
  return status;
}
