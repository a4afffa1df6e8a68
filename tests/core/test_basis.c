#include "basis/basis.h"
#include "dirty.h"

#include <stdlib.h>

// On either side of the size up to which snapshots are their own coordinates.
static const size_t SIZES[] = {64, 1500};

typedef struct lifted {
  const stream* source;
  dmd_basis* basis;
  size_t steps;
  double tolerance;
} lifted;

static void check_snapshots_come_back(dmd_scope* scope, void* arguments) {
  const lifted* self = arguments;
  const dmd_series* series = dmd_basis_series(scope, self->basis, &(dmd_settings){0});
  assert_int_equal(series->coordinates.columns, self->steps);
  const dmd_field_kind kinds[] = {DMD_FIELD_COMBINATION, DMD_FIELD_MEAN, DMD_FIELD_WEIGHT,
                                  DMD_FIELD_RESIDUAL};
  const dmd_matrix fields = dmd_zeros(scope, self->source->points, 4);
  double* pointers[] = {fields.data, &DMD_AT(fields, 0, 1), &DMD_AT(fields, 0, 2), &DMD_AT(fields, 0, 3)};
  const size_t step = self->steps / 3;
  const dmd_matrix state = dmd_columns(series->coordinates, step, 1);
  dmd_basis_lift(
      scope, self->basis,
      &(dmd_lift){kinds, 4, state, .regressors = dmd_rows(series->coordinates, 0, 0), .fields = pointers});
  for (size_t i = 0; i < fields.rows; i += 7 + fields.rows / 200) {
    double mean = 0;
    double variance = 0;
    for (size_t j = 0; j < self->steps; j++) {
      mean += stream_value(self->source, i, j) / (double)self->steps;
    }
    for (size_t j = 0; j < self->steps; j++) {
      variance += pow(stream_value(self->source, i, j) - mean, 2) / (double)self->steps;
    }
    assert_near(DMD_AT(fields, i, 0), stream_value(self->source, i, step), self->tolerance);
    assert_near(DMD_AT(fields, i, 1), mean, self->tolerance);
    assert_near(DMD_AT(fields, i, 2) * (double)fields.rows, 1, 1e-12);
    assert_near(DMD_AT(fields, i, 3), sqrt(variance), self->tolerance);
  }
  assert_near(dmd_norm(state), dmd_norm(dmd_columns(fields, 0, 1)) / sqrt((double)fields.rows),
              self->tolerance);
}

static void test_coordinates_lift_back_to_snapshots(void** state) {
  (void)state;
  for (size_t k = 0; k < 4; k++) {
    const stream source = {
        .points = SIZES[k % 2], .pairs = 3, .offset = 50, .noise = k < 2 ? 0.1 : 0, .type = DMD_FLOAT64};
    lifted check = {&source, NULL, k < 2 ? 150 : 700, 1e-9};
    check.basis = stream_basis(&source, (dmd_basis_settings){0}, check.steps);
    run_in_scope(check_snapshots_come_back, &check);
    dmd_basis_destroy(check.basis);
  }
}

// Large meshes take other routes: single precision for noisy floats, and a few shapes for clean data.
static void test_large_meshes_lift_back_to_snapshots(void** state) {
  (void)state;
  for (size_t k = 0; k < 3; k++) {
    const stream source = {.points = 40000,
                           .pairs = 3,
                           .offset = 5,
                           .noise = k == 0 ? 0.05 : 0,
                           .type = k < 2 ? DMD_FLOAT32 : DMD_FLOAT64};
    lifted check = {&source, stream_basis(&source, (dmd_basis_settings){0}, 80), 80, k < 2 ? 1e-5 : 1e-9};
    run_in_scope(check_snapshots_come_back, &check);
    const dmd_solve* solve = &check.basis->sketches[0].solve;
    assert_int_equal(solve->single, k == 0);
    assert_int_equal(solve->reduced.shapes != NULL, k > 0);
    dmd_basis_destroy(check.basis);
  }
}

static double squared_mean(const dmd_series* series) {
  const dmd_matrix steps = series->coordinates;
  double squares = 0;
  for (size_t i = 0; i < steps.rows; i++) {
    double mean = 0;
    for (size_t j = 0; j < steps.columns; j++) {
      mean += DMD_AT(steps, i, j) / (double)steps.columns;
    }
    squares += mean * mean;
  }
  return squares;
}

// Errors of single precision must not lift a direction above the edge of the noise.
static void test_single_precision_keeps_the_spectrum_of_the_noise(void** state) {
  (void)state;
  dmd_basis* bases[2];
  const dmd_series* series[2];
  for (size_t k = 0; k < 2; k++) {
    const stream source = {
        .points = 100000, .pairs = 2, .noise = 0.01, .type = k ? DMD_FLOAT64 : DMD_FLOAT32};
    bases[k] = stream_basis(&source, (dmd_basis_settings){0}, 200);
    series[k] = series_of(bases[k], (dmd_settings){0});
  }
  assert_true(bases[0]->sketches[0].solve.single);
  for (size_t i = 0; i < 200; i++) {
    assert_near(series[0]->singular_values[i] / series[1]->singular_values[i], 1, 1e-3);
  }
  // Nor may they give the noise a mean: a tenth of the scatter of its own mean's square is allowed.
  assert_near(squared_mean(series[0]), squared_mean(series[1]), 0.1 * (0.01 * 0.01 / 200) * sqrt(2 / 1e5));
  dmd_basis_destroy(bases[0]);
  dmd_basis_destroy(bases[1]);
}

static void test_modes_nine_decades_down_under_an_offset(void** state) {
  (void)state;
  const size_t lengths[] = {100, 100, 800};
  for (size_t k = 0; k < 3; k++) {
    const stream source = {
        .points = SIZES[k > 0], .pairs = 10, .ratio = 0.1, .offset = 100, .type = DMD_FLOAT64};
    dmd_basis* basis = stream_basis(&source, (dmd_basis_settings){0}, lengths[k]);
    // A low rank first, so that the second has to refine what the first left.
    dmd_table_destroy(eigenvalues_of(basis, 3));
    dmd_table* table = eigenvalues_of(basis, 21);
    for (size_t pair = 0; pair < 10; pair++) {
      assert_near(eigenvalue_error(table, pair), 0, 1e-5);
    }
    dmd_table_destroy(table);
    dmd_basis_destroy(basis);
  }
}

static void test_thread_count_changes_no_bit(void** state) {
  (void)state;
  const stream source = {.points = 20000, .pairs = 2, .noise = 0.1, .type = DMD_FLOAT32};
  dmd_table* tables[2];
  for (int k = 0; k < 2; k++) {
    dmd_context context = {.threads = 1 + 4 * k};
    dmd_basis* basis = NULL;
    assert_ok(&context,
              stream_create(&context, &source, (dmd_basis_settings){.expected_steps = 128}, &basis));
    assert_ok(&context, stream_append(&context, &source, basis, 0, 128));
    tables[k] = eigenvalues_of(basis, 4);
    dmd_basis_destroy(basis);
  }
  assert_near(table_distance(tables[0], tables[1]), 0, 0);
  dmd_table_destroy(tables[0]);
  dmd_table_destroy(tables[1]);
}

static void test_a_refused_snapshot_loses_nothing(void** state) {
  (void)state;
  const stream source = {.points = 600, .pairs = 1, .type = DMD_FLOAT64};
  dmd_basis* basis = stream_basis(&source, (dmd_basis_settings){0}, 10);
  dmd_context context = {0};
  double values[600] = {[3] = NAN, [599] = INFINITY};
  const dmd_values snapshot = {.data = values, .type = DMD_FLOAT64};
  assert_refused(&context, dmd_basis_append(&context, basis, &snapshot, 1, 0), DMD_BAD_INPUT,
                 "'U' has an infinite value (Inf) at step 10");
  assert_refused(&context, stream_append(&context, &source, basis, 9, 10), DMD_BAD_INPUT, "must rise");
  assert_refused(&context, dmd_basis_append(&context, basis, &snapshot, NAN, 0), DMD_BAD_INPUT, "finite");
  assert_ok(&context, stream_append(&context, &source, basis, 10, 20));
  dmd_table* table = eigenvalues_of(basis, 2);
  assert_near(eigenvalue_error(table, 0), 0, 1e-12);
  dmd_table_destroy(table);
  dmd_basis_destroy(basis);
}

static void check_refused(stream source, size_t steps, dmd_status status, const char* words) {
  for (size_t k = 0; k < 2; k++) {
    source.points = SIZES[k];
    dmd_basis* basis = stream_basis(&source, (dmd_basis_settings){0}, steps);
    dmd_context context = {0};
    dmd_model* model = NULL;
    assert_refused(&context, dmd_fit_linear(&context, basis, &(dmd_linear_settings){0}, &model), status,
                   words);
    dmd_basis_destroy(basis);
  }
}

static void test_series_without_dynamics_are_refused(void** state) {
  (void)state;
  check_refused((stream){.type = DMD_FLOAT64}, 20, DMD_BAD_INPUT, "'U' is all zeros");
  check_refused((stream){.offset = 3}, 400, DMD_BAD_INPUT, "'U' is constant in time");
  check_refused((stream){.pairs = 1}, 2, DMD_TOO_FEW_STEPS, "there are 2");
  check_refused((stream){.pairs = 1, .gaps = 1}, 20, DMD_TOO_FEW_STEPS, "'U' has no data");
  check_refused((stream){.noise = 1e200, .type = DMD_FLOAT64}, 20, DMD_BAD_INPUT, "too large");
}

// Velocity, pressure in the given unit, and maybe a third array that is `constant` but for rounding.
static dmd_table* eigenvalues_of_arrays(double pressure_unit, size_t array_count, double constant) {
  enum { POINTS = 600 };
  const dmd_array arrays[] = {{"U", 1, DMD_FLOAT64}, {"p", 1, DMD_FLOAT64}, {"rho", 1, DMD_FLOAT64}};
  const dmd_piece pieces[] = {
      {.array = 0, .tuples = POINTS}, {.array = 1, .tuples = POINTS}, {.array = 2, .tuples = POINTS}};
  const stream sources[] = {{.points = POINTS, .pairs = 1, .noise = 0.1},
                            {.points = POINTS, .pairs = 3, .noise = 0.3, .offset = 100},
                            {.points = POINTS, .noise = 2e-16, .offset = constant}};
  dmd_context context = {0};
  dmd_basis* basis = NULL;
  assert_ok(&context,
            dmd_basis_create(&context, &(dmd_layout){arrays, array_count, pieces, array_count, NULL},
                             &(dmd_basis_settings){0}, &basis));
  for (size_t step = 0; step < 60; step++) {
    double values[3][POINTS];
    dmd_values snapshot[3];
    for (size_t a = 0; a < 3; a++) {
      for (size_t i = 0; i < POINTS; i++) {
        values[a][i] = stream_value(&sources[a], i, step) * (a == 1 ? pressure_unit : 1);
      }
      snapshot[a] = (dmd_values){.data = values[a], .type = DMD_FLOAT64};
    }
    assert_ok(&context, dmd_basis_append(&context, basis, snapshot, 0.1 * (double)step, 0));
  }
  dmd_table* table = eigenvalues_of(basis, 7);
  dmd_basis_destroy(basis);
  return table;
}

static void test_units_and_constant_arrays_change_nothing(void** state) {
  (void)state;
  dmd_table* plain = eigenvalues_of_arrays(1, 2, 0);
  dmd_table* others[] = {eigenvalues_of_arrays(1e5, 2, 0), eigenvalues_of_arrays(1e-20, 2, 0),
                         eigenvalues_of_arrays(1, 3, 1.2), eigenvalues_of_arrays(1, 3, 0)};
  for (size_t k = 0; k < 4; k++) {
    assert_near(table_distance(plain, others[k]), 0, 1e-11);
    dmd_table_destroy(others[k]);
  }
  dmd_table_destroy(plain);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_coordinates_lift_back_to_snapshots),
      cmocka_unit_test(test_large_meshes_lift_back_to_snapshots),
      cmocka_unit_test(test_single_precision_keeps_the_spectrum_of_the_noise),
      cmocka_unit_test(test_modes_nine_decades_down_under_an_offset),
      cmocka_unit_test(test_thread_count_changes_no_bit),
      cmocka_unit_test(test_a_refused_snapshot_loses_nothing),
      cmocka_unit_test(test_series_without_dynamics_are_refused),
      cmocka_unit_test(test_units_and_constant_arrays_change_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
