// The tables of a model.
#include "model/build.h"
#include "model/posterior.h"

#include <math.h>
#include <string.h>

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

static void put_row(cursor* at, dmd_named_columns columns, size_t row) {
  for (size_t j = 0; j < columns.values.columns; j++) {
    put(at, columns.names[j], row < columns.values.rows ? DMD_AT(columns.values, row, j) : 0);
  }
}

static void put_posterior(cursor* at, const dmd_model* model, double level) {
  dmd_moments moments = {0};
  dmd_interval rates = {0};
  if (at->row < model->expansion.count) {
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
  put_row(at, model->posterior.diagnostics, at->row);
}

static void tabulate_eigenvalues(dmd_scope* scope, const dmd_model* model, const dmd_view* view,
                                 dmd_sheet* sheet) {
  const size_t common_columns = 18;
  dmd_sheet_reserve(scope, sheet, model->expansion.count,
                    common_columns + model->dynamics.columns.values.columns +
                        model->posterior.diagnostics.values.columns);
  // A table without rows still has its columns.
  for (size_t i = 0; i < dmd_max(model->expansion.count, 1); i++) {
    const dmd_mode mode = i < model->expansion.count ? model->dynamics.modes[i] : (dmd_mode){0};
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
    put(&at, "Amplitude", i < model->expansion.count ? cabs(dmd_model_amplitude(model, i, 0)) : 0);
    put(&at, "Energy", mode.energy);
    put(&at, "Residual", mode.residual);
    put_row(&at, model->dynamics.columns, i);
    if (dmd_model_is_bayesian(model)) {
      put_posterior(&at, model, view->credible_level);
    }
  }
}

// One column for each row of `a`, named as a field: `rows_per_mode` rows stand for a mode's fields from its
// `first_part`.
static void add_rows(dmd_scope* scope, dmd_sheet* sheet, dmd_matrix a, const dmd_field_list* fields,
                     size_t first_part, size_t rows_per_mode) {
  double* first = sheet->values + sheet->table.row_count * sheet->table.column_count;
  for (size_t i = 0; i < a.rows; i++) {
    dmd_sheet_add(
        scope, sheet,
        fields->sources[i / rows_per_mode * fields->per_mode + first_part + i % rows_per_mode].field.name);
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

static void add_row(dmd_scope* scope, dmd_sheet* sheet, const char* name, dmd_matrix row) {
  dmd_assign(dmd_matrix_view(dmd_sheet_add(scope, sheet, name), 1, row.columns), row);
}

static void tabulate_dynamics(dmd_scope* scope, const dmd_model* model, const dmd_view* view,
                              dmd_sheet* sheet) {
  (void)view;
  const dmd_field_list* fields = &model->fields;
  dmd_sheet_reserve(scope, sheet, model->step_count, 4 + model->expansion.count * fields->per_mode);
  double* runs = dmd_sheet_add(scope, sheet, "Run");
  double* times = dmd_sheet_add(scope, sheet, "Time");
  for (size_t run = 0; run < model->run_count; run++) {
    for (size_t j = model->run_starts[run]; j < model->run_starts[run + 1]; j++) {
      runs[j] = (double)model->run_labels[run] + 1;
      times[j] = model->stamps[j];
    }
  }
  const dmd_matrix parts = dmd_interleaved(model->expansion.coefficients);
  if (dmd_model_has(model, DMD_PART_DYNAMICS)) {
    add_rows(scope, sheet, parts, fields, 0, 2);
    add_rows(scope, sheet, model->posterior.coefficient_deviations, fields, 2, 1);
    add_row(scope, sheet, "Error", model->expansion.errors);
    add_row(scope, sheet, "FreeRunError", model->dynamics.errors);
    return;
  }
  for (size_t i = 0; i < model->expansion.count; i++) {
    add_row(scope, sheet, fields->sources[i].field.name, dmd_rows(parts, 2 * i, 1));
  }
  add_row(scope, sheet, "Error", model->expansion.errors);
}

static void tabulate_singular_values(dmd_scope* scope, const dmd_model* model, const dmd_view* view,
                                     dmd_sheet* sheet) {
  (void)view;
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

static void tabulate_draws(dmd_scope* scope, const dmd_model* model, const dmd_view* view, dmd_sheet* sheet) {
  (void)view;
  const size_t per_chain = model->posterior.draws.rows / dmd_max(model->posterior.chain_count, 1);
  dmd_sheet_reserve(scope, sheet, model->posterior.draws.rows * model->expansion.count,
                    7 + model->posterior.noise.values.columns);
  for (size_t i = 0; i < dmd_max(model->expansion.count, 1); i++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const bool any = i < model->expansion.count && per_chain > 0;
    double complex none = 0;
    const dmd_cloud eigenvalues = any ? dmd_eigenvalue_draws(scope, model, i) : (dmd_cloud){&none, 1};
    const dmd_cloud rates = any ? dmd_rate_draws(scope, model, i) : eigenvalues;
    for (size_t k = 0; k < eigenvalues.count; k++) {
      const size_t chain = any ? k / per_chain : 0;
      cursor at = {scope, sheet, k * model->expansion.count + i, 0};
      put(&at, "Chain", (double)chain + 1);
      put(&at, "Draw", (double)(k - chain * per_chain) + 1);
      put(&at, "Mode", (double)i + 1);
      put(&at, "Real", creal(eigenvalues.points[k]));
      put(&at, "Imag", cimag(eigenvalues.points[k]));
      put(&at, "Frequency", creal(rates.points[k]));
      put(&at, "GrowthRate", cimag(rates.points[k]));
      put_row(&at, model->posterior.noise, k);
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static void tabulate_summary(dmd_scope* scope, const dmd_model* model, const dmd_view* view,
                             dmd_sheet* sheet) {
  (void)view;
  const size_t own_columns = 11;
  dmd_sheet_reserve(scope, sheet, 1, own_columns + model->fact_count);
  const bool expands = dmd_model_has(model, DMD_PART_EXPANSION);
  const bool moves = dmd_model_has(model, DMD_PART_DYNAMICS);
  const double root_steps = sqrt((double)model->step_count);
  cursor at = {scope, sheet, 0, 0};
  if (expands) {
    put(&at, "Rank", (double)dmd_model_rank(model));
  }
  if (moves) {
    put(&at, "Delays", (double)model->dynamics.delays);
  }
  put(&at, "Directions", (double)model->directions_used);
  put(&at, "Steps", (double)model->step_count);
  put(&at, "Runs", (double)model->run_count);
  put(&at, "TimeStep", model->time_step);
  put(&at, "StartTime", model->stamps[0]);
  put(&at, "EndTime", model->stamps[model->run_starts[1] - 1]);
  if (expands) {
    put(&at, "FitError", dmd_norm(model->expansion.errors) / root_steps);
  }
  if (moves) {
    put(&at, "FreeRunError", dmd_norm(model->dynamics.errors) / root_steps);
  }
  put(&at, "DroppedEnergy", model->dropped_share);
  for (size_t i = 0; i < model->fact_count; i++) {
    put(&at, model->facts[i].name, model->facts[i].value);
  }
}

typedef struct derived_table {
  const char* name;
  void (*fill)(dmd_scope* scope, const dmd_model* model, const dmd_view* view, dmd_sheet* sheet);
  size_t needs; // the bits of these parts
} derived_table;

static void tabulate_no_power(dmd_scope* scope, const dmd_model* model, const dmd_view* view,
                              dmd_sheet* sheet) {
  (void)model;
  (void)view;
  dmd_sheet_reserve(scope, sheet, 0, 3);
  dmd_sheet_add(scope, sheet, "Frequency");
  dmd_sheet_add(scope, sheet, "Power");
  dmd_sheet_add(scope, sheet, "ModelPower");
}

// In the order of dmd_table_kind. The power spectrum is stored, but by a model of format version 1.
static const derived_table DERIVED[] = {{"Eigenvalues", tabulate_eigenvalues, 1 << DMD_PART_DYNAMICS},
                                        {"Spectrum", dmd_tabulate_spectrum, 1 << DMD_PART_DYNAMICS},
                                        {"Dynamics", tabulate_dynamics, 1 << DMD_PART_EXPANSION},
                                        {"Singular Values", tabulate_singular_values, 0},
                                        {"Draws", tabulate_draws, 1 << DMD_PART_POSTERIOR},
                                        {"Summary", tabulate_summary, 0},
                                        {"Power Spectrum", tabulate_no_power, 1 << DMD_PART_DYNAMICS}};
enum { DERIVED_COUNT = sizeof DERIVED / sizeof *DERIVED };

const dmd_table* dmd_model_stored_table(const dmd_model* model, const char* name) {
  for (size_t i = 0; i < model->table_count; i++) {
    if (strcmp(model->tables[i].name, name) == 0) {
      return &model->tables[i].sheet->table;
    }
  }
  return NULL;
}

const char* dmd_model_table_name(const dmd_model* model, size_t index) {
  for (const derived_table* table = DERIVED; table < DERIVED + DERIVED_COUNT; table++) {
    if ((table->needs & ~model->parts) == 0 && dmd_model_stored_table(model, table->name) == NULL &&
        index-- == 0) {
      return table->name;
    }
  }
  return index < model->table_count ? model->tables[index].name : NULL;
}

size_t dmd_model_table_count(const dmd_model* model) {
  size_t count = 0;
  while (dmd_model_table_name(model, count) != NULL) {
    count++;
  }
  return count;
}

// A sheet that a caller gets.
typedef struct owned_sheet {
  dmd_sheet sheet;
  dmd_arena arena;
} owned_sheet;

typedef struct tabulate_call {
  const dmd_model* model;
  const char* name;
  dmd_view view;
  owned_sheet* made;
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

static void copy_table(dmd_scope* scope, const dmd_table* from, dmd_sheet* sheet) {
  dmd_sheet_reserve(scope, sheet, from->row_count, from->column_count);
  for (size_t j = 0; j < from->column_count; j++) {
    memcpy(dmd_sheet_add(scope, sheet, from->names[j]), from->values + j * from->row_count,
           from->row_count * sizeof(double));
  }
}

static void tabulate(dmd_scope* scope, void* arguments) {
  tabulate_call* call = arguments;
  const dmd_model* model = call->model;
  DMD_REQUIRE(scope, call->name != NULL, DMD_BAD_SETTING, "There is no table of that kind.");
  check_view(scope, &call->view);
  dmd_arena arena = {0};
  owned_sheet* made = call->made = dmd_arena_allocate(scope, &arena, 1, sizeof *made);
  *made = (owned_sheet){.sheet.arena = &made->arena, .arena = arena};
  const dmd_table* stored = dmd_model_stored_table(model, call->name);
  if (stored != NULL) {
    copy_table(scope, stored, &made->sheet);
    return;
  }
  // The draws of a point estimate are a table without rows.
  const size_t parts = model->parts | (size_t)dmd_model_has(model, DMD_PART_DYNAMICS) << DMD_PART_POSTERIOR;
  for (const derived_table* table = DERIVED; table < DERIVED + DERIVED_COUNT; table++) {
    if (strcmp(table->name, call->name) == 0 && (table->needs & ~parts) == 0) {
      table->fill(scope, model, &call->view, &made->sheet);
      return;
    }
  }
  dmd_fail(scope, DMD_BAD_SETTING, "This result has no table '%s'.", call->name);
}

dmd_status dmd_model_table(dmd_context* context, const dmd_model* model, const char* name,
                           const dmd_view* view, dmd_table** table) {
  tabulate_call call = {model, name, view != NULL ? *view : (dmd_view){0}, NULL};
  if (call.view.credible_level == 0) {
    call.view.credible_level = 0.95;
  }
  const dmd_status status = dmd_run(context, tabulate, &call);
  *table = (dmd_table*)call.made;
  if (status != DMD_OK) {
    dmd_table_destroy(*table);
    *table = NULL;
  }
  return status;
}

dmd_status dmd_model_tabulate(dmd_context* context, const dmd_model* model, dmd_table_kind kind,
                              const dmd_view* view, dmd_table** table) {
  return dmd_model_table(context, model, (unsigned)kind < DERIVED_COUNT ? DERIVED[kind].name : NULL, view,
                         table);
}
