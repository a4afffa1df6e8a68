// The series that a basis hands to the methods.
#include "basis/series.h"
#include "stream.h"

#include <stdlib.h>

static const stream SOURCE = {.points = 600, .pairs = 2, .offset = 3, .noise = 0.01, .type = DMD_FLOAT64};

static double* first_field(const dmd_model* model, dmd_basis* basis, size_t points) {
  dmd_context context = {0};
  double** fields = calloc(dmd_model_field_count(model), sizeof *fields);
  double* field = fields[0] = calloc(points, sizeof(double));
  assert_ok(&context, dmd_model_lift(&context, model, basis, fields));
  free(fields);
  return field;
}

static void test_a_model_keeps_its_own_series(void** state) {
  (void)state;
  dmd_context context = {0};
  dmd_basis* basis = stream_basis(&SOURCE, (dmd_basis_settings){0}, 60);
  dmd_model* models[2];
  assert_ok(&context, dmd_fit_linear(&context, basis, &(dmd_linear_settings){0}, &models[0]));
  double* before = first_field(models[0], basis, SOURCE.points);
  assert_ok(&context, dmd_fit_linear(&context, basis, &(dmd_linear_settings){.common.subtract_mean = true},
                                     &models[1]));
  double* after = first_field(models[0], basis, SOURCE.points);
  assert_memory_equal(before, after, SOURCE.points * sizeof(double));
  assert_ok(&context, stream_append(&context, &SOURCE, basis, 60, 61));
  double** none = calloc(dmd_model_field_count(models[0]), sizeof *none);
  assert_refused(&context, dmd_model_lift(&context, models[0], basis, none), DMD_BAD_INPUT, "Fit again");
  dmd_basis_destroy(basis);
  dmd_model_destroy(models[0]);
  dmd_model_destroy(models[1]);
  free(none);
  free(before);
  free(after);
}

static void check_cut(dmd_scope* scope, void* arguments) {
  enum { FIRST = 25, COUNT = 20 };
  const dmd_settings* settings = arguments;
  dmd_basis* bases[] = {stream_basis(&SOURCE, (dmd_basis_settings){0}, 60),
                        stream_basis(&SOURCE, (dmd_basis_settings){0}, 0)};
  assert_ok(scope->context, stream_append(scope->context, &SOURCE, bases[1], FIRST, FIRST + COUNT));
  const dmd_series* whole = dmd_basis_series(scope, bases[0], settings);
  const dmd_series* part = dmd_basis_series(scope, bases[1], settings);
  const dmd_series cut = dmd_series_cut(scope, whole, FIRST, COUNT);
  assert_int_equal(cut.timeline.pair_count, COUNT - 1);
  assert_true(cut.timeline.even && !cut.timeline.follows[COUNT - 1]);
  assert_near(cut.timeline.times[0], 2.5, 1e-12);
  const dmd_matrix products = dmd_gram(scope, cut.coordinates, 'T');
  dmd_add(products, -1, dmd_gram(scope, part->coordinates, 'T'));
  assert_near(dmd_norm(products), 0, 1e-11);
  const dmd_matrix back = dmd_product(scope, cut.to_whole, 'N', cut.coordinates, 'N');
  dmd_add(back, -1, dmd_columns(whole->coordinates, FIRST, COUNT));
  dmd_add(dmd_columns(back, 0, 1), settings->subtract_mean ? -1 : 0, dmd_columns(back, 1, 1));
  assert_near(dmd_norm(dmd_columns(back, 0, 1)), 0, 1e-12);
  dmd_basis_destroy(bases[0]);
  dmd_basis_destroy(bases[1]);
}

static void test_a_cut_is_the_series_of_its_steps(void** state) {
  (void)state;
  run_in_scope(check_cut, &(dmd_settings){0});
  run_in_scope(check_cut, &(dmd_settings){.subtract_mean = true});
}

static double two_waves(double x, double t) {
  return wave(1, 0.5, 0, x, t) + 0.3 * wave(3, 1.3, -0.1, x, t);
}

static void test_many_steps_at_once_equal_one_at_a_time(void** state) {
  (void)state;
  enum { POINTS = 64, STEPS = 40 };
  double* values = sample_field(two_waves, POINTS, STEPS);
  double times[STEPS];
  for (size_t j = 0; j < STEPS; j++) {
    times[j] = 0.1 * (double)j;
  }
  dmd_context context = {0};
  dmd_basis* bases[] = {basis_of_values(values, POINTS, STEPS, NULL),
                        basis_of_values(values, POINTS, 0, NULL)};
  assert_ok(&context, dmd_basis_append_steps(&context, bases[1], &(dmd_values){values, DMD_FLOAT64, NULL},
                                             &(ptrdiff_t){POINTS * sizeof(double)}, times, STEPS, 0));
  dmd_table* tables[] = {eigenvalues_of(bases[0], 4), eigenvalues_of(bases[1], 4)};
  assert_near(table_distance(tables[0], tables[1]), 0, 0);
  for (size_t k = 0; k < 2; k++) {
    dmd_table_destroy(tables[k]);
    dmd_basis_destroy(bases[k]);
  }
  free(values);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_model_keeps_its_own_series),
      cmocka_unit_test(test_a_cut_is_the_series_of_its_steps),
      cmocka_unit_test(test_many_steps_at_once_equal_one_at_a_time),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
