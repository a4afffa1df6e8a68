// Results that have other parts than a dynamic mode decomposition's, and the description of tables and
// fields.
#include "model/build.h"
#include "model_support.h"

// The leading two directions, with a table, a value and a field of its own.
static void build_directions(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                             const void* settings, dmd_model* model) {
  (void)basis;
  const dmd_matrix identity = dmd_identity(scope, series->coordinates.rows);
  if (*(const bool*)settings) {
    dmd_model_add_expansion(scope, model, series, dmd_columns(identity, 0, 2),
                            dmd_rows(series->coordinates, 0, 2));
  }
  dmd_sheet_add(scope, dmd_model_add_table(scope, model, "Sizes", 2, 4), "Size")[1] = 7;
  dmd_model_add_fact(scope, model, "BlockLength", 16);
  dmd_model_add_field(
      scope, model,
      (dmd_field){.label = "late", .role = DMD_ROLE_MODE, .part = DMD_IMAG, .number = 2, .group = 5},
      dmd_columns(identity, 1, 1));
}

static fitted build(bool with_expansion) {
  dmd_context context = {0};
  dmd_basis* basis = basis_of_field(damped_wave, 30);
  dmd_model* model = NULL;
  assert_ok(&context,
            dmd_model_build(&context, basis,
                            &(dmd_builder){build_directions, &with_expansion, .common = &(dmd_settings){0}},
                            &model));
  return lift_model(model, basis);
}

static dmd_model* reloaded(const dmd_model* model) {
  dmd_context context = {0};
  void* bytes = NULL;
  size_t size = 0;
  dmd_model* loaded = NULL;
  assert_ok(&context, dmd_model_save(&context, model, &bytes, &size));
  assert_ok(&context, dmd_model_load(&context, bytes, size, &loaded));
  free(bytes);
  return loaded;
}

static void own_tables_and_fields_are_listed_and_saved(void** state) {
  (void)state;
  dmd_context context = {0};
  const fitted made = build(false);
  dmd_model* model = reloaded(made.model);
  assert_false(dmd_model_has(model, DMD_PART_EXPANSION));
  assert_int_equal(dmd_model_table_count(model), 3);
  assert_string_equal(dmd_model_table_name(model, 2), "Sizes");
  dmd_table* table = NULL;
  assert_refused(&context, dmd_model_table(&context, model, "Eigenvalues", NULL, &table), DMD_BAD_SETTING,
                 "no table 'Eigenvalues'");
  assert_ok(&context, dmd_model_table(&context, model, "Sizes", NULL, &table));
  assert_near(dmd_table_column(table, "Size")[1], 7, 0);
  dmd_table_destroy(table);
  assert_near(table_entry(model, DMD_TABLE_SUMMARY, "BlockLength", 0), 16, 0);
  const dmd_field* field = dmd_model_field(model, dmd_model_field_count(model) - 1);
  assert_string_equal(field->name, "late_imag");
  assert_true(field->role == DMD_ROLE_MODE && field->part == DMD_IMAG && field->number == 2 &&
              field->group == 5);
  dmd_reconstruction* none = NULL;
  assert_refused(
      &context, dmd_reconstruction_create(&context, model, &(dmd_reconstruction_settings){0}, NULL, 0, &none),
      DMD_BAD_INPUT, "no coefficients");
  dmd_model_destroy(model);
  release(made);
}

static void modes_without_eigenvalues_follow_the_steps(void** state) {
  (void)state;
  dmd_context context = {0};
  const fitted made = build(true);
  dmd_model* model = reloaded(made.model);
  assert_string_equal(dmd_model_field_name(model, 1), "mode02");
  assert_near(table_entry(model, DMD_TABLE_SUMMARY, "FitError", 0), 0, 1e-12);
  const dmd_field_piece piece = {"U", POINTS, 1, (const double* const*)made.fields};
  dmd_reconstruction* flow = NULL;
  assert_refused(&context,
                 dmd_reconstruction_create(
                     &context, model, &(dmd_reconstruction_settings){.forecast_steps = 1}, &piece, 1, &flow),
                 DMD_BAD_SETTING, "ForecastSteps needs eigenvalues");
  assert_ok(&context,
            dmd_reconstruction_create(&context, model, &(dmd_reconstruction_settings){0}, &piece, 1, &flow));
  double values[POINTS];
  assert_ok(&context, dmd_reconstruct(&context, flow, &(double){1.25}, 1, (double*[]){values}, NULL));
  for (size_t i = 0; i < POINTS; i++) {
    assert_near(values[i], (damped_wave(point_at(i), 1.2) + damped_wave(point_at(i), 1.3)) / 2, 1e-12);
  }
  dmd_reconstruction_destroy(flow);
  dmd_model_destroy(model);
  release(made);
}

static void add_columns(dmd_scope* scope, const dmd_series* series, dmd_fit* fit) {
  static double driven[] = {0.25, 0.75};
  static double drift[] = {3, 4};
  add_posterior(scope, series, fit);
  fit->posterior.mode_deviations[0] = fit->posterior.mode_deviations[1] = 1;
  fit->driven = driven;
  fit->drift = drift;
}

static const known_spectrum* weak_wave_first(void) {
  static known_spectrum known = {.count = 2, .amend = add_columns};
  known.eigenvalues[0] = eigenvalue_of(2.1, 0);
  known.eigenvalues[1] = eigenvalue_of(1.3, 0);
  return &known;
}

static void a_method_s_columns_are_sorted_with_the_modes(void** state) {
  (void)state;
  const fitted made = fit_spectrum(basis_of_field(two_waves, 30), *weak_wave_first());
  assert_near(table_entry(made.model, DMD_TABLE_EIGENVALUES, "Driven", 0), 0.75, 0);
  assert_near(table_entry(made.model, DMD_TABLE_EIGENVALUES, "Drift", 1), 3, 0);
  release(made);
}

static double three_waves(double x, double t) {
  return two_waves(x, t) + 0.1 * wave(3, 0.7, 0, x, t);
}

static void any_field_can_be_lifted_alone(void** state) {
  (void)state;
  dmd_context context = {0};
  const fitted all = fit_spectrum(basis_of_field(three_waves, 30), *weak_wave_first());
  dmd_basis* basis = basis_of_field(three_waves, 30);
  dmd_model* model = NULL;
  assert_ok(&context, try_known(&context, basis, *weak_wave_first(), &model));
  for (size_t field = 0; field < dmd_model_field_count(model); field++) {
    double values[POINTS];
    double* fields[16] = {0};
    fields[field] = values;
    assert_ok(&context, dmd_model_lift(&context, model, basis, fields));
    for (size_t i = 0; i < POINTS; i++) {
      assert_near(values[i], all.fields[field][i], 1e-12);
    }
  }
  dmd_model_destroy(model);
  dmd_basis_destroy(basis);
  release(all);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(own_tables_and_fields_are_listed_and_saved),
      cmocka_unit_test(modes_without_eigenvalues_follow_the_steps),
      cmocka_unit_test(a_method_s_columns_are_sorted_with_the_modes),
      cmocka_unit_test(any_field_can_be_lifted_alone),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
