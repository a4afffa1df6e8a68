#include "basis/series.h"
#include "stream.h"

#include <stdlib.h>

static void check_pairs(dmd_basis* basis, size_t pairs, int rank, double tolerance) {
  dmd_table* table = eigenvalues_of(basis, rank);
  for (size_t pair = 0; pair < pairs; pair++) {
    assert_near(eigenvalue_error(table, pair), 0, tolerance);
  }
  dmd_table_destroy(table);
  dmd_basis_destroy(basis);
}

static void test_random_gaps_are_filled(void** state) {
  (void)state;
  const struct {
    size_t points, steps;
    double gaps;
    size_t directions;
  } cases[] = {{64, 500, 0.02, 0},  {64, 100, 0.3, 0},    {12, 300, 0.05, 0},  {900, 100, 0.4, 0},
               {900, 500, 0.02, 0}, {900, 200, 0.05, 16}, {30000, 40, 0.02, 0}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    const stream source = {.points = cases[k].points,
                           .pairs = 3,
                           .ratio = 0.1,
                           .offset = 300,
                           .gaps = cases[k].gaps,
                           .type = DMD_FLOAT64};
    check_pairs(
        stream_basis(&source, (dmd_basis_settings){.directions = cases[k].directions}, cases[k].steps), 3, 7,
        1e-6);
  }
}

static void test_gaps_in_noisy_data(void** state) {
  (void)state;
  const stream source = {
      .points = 2000, .pairs = 4, .ratio = 0.5, .noise = 0.01, .gaps = 0.1, .type = DMD_FLOAT32};
  stream whole = source;
  whole.gaps = 0;
  dmd_basis* bases[] = {stream_basis(&source, (dmd_basis_settings){0}, 100),
                        stream_basis(&whole, (dmd_basis_settings){0}, 100)};
  dmd_table* tables[] = {eigenvalues_of(bases[0], 8), eigenvalues_of(bases[1], 8)};
  assert_near(table_distance(tables[0], tables[1]), 0, 1e-4);
  for (size_t k = 0; k < 2; k++) {
    dmd_table_destroy(tables[k]);
    dmd_basis_destroy(bases[k]);
  }
}

static void test_a_region_lost_for_a_while(void** state) {
  (void)state;
  enum { STEPS = 120 };
  for (size_t points = 100; points <= 1000; points *= 10) {
    const stream source = {.points = points, .pairs = 3, .ratio = 0.3, .offset = 5};
    double* values = calloc(points * STEPS, sizeof(double));
    for (size_t k = 0; k < points * STEPS; k++) {
      const bool lost = k % points < points / 4 && k / points < STEPS / 3;
      values[k] = lost ? NAN : stream_value(&source, k % points, k / points);
    }
    check_pairs(basis_of_values(values, points, STEPS, NULL), 3, 7, 1e-6);
    free(values);
  }
}

static void test_a_region_that_starts_after_a_compression(void** state) {
  (void)state;
  enum { POINTS = 600, STEPS = 120 };
  const stream source = {.points = POINTS, .pairs = 3, .ratio = 0.3, .offset = 5};
  // The first compression takes 32 steps: it sees enough values of the region, a few, or none.
  for (size_t start = 10; start <= 90; start += 10) {
    double* values = calloc((size_t)POINTS * STEPS, sizeof(double));
    for (size_t k = 0; k < (size_t)POINTS * STEPS; k++) {
      const bool lost = k % POINTS < POINTS / 4 && k / POINTS < start;
      values[k] = lost ? NAN : stream_value(&source, k % POINTS, k / POINTS);
    }
    check_pairs(basis_with_settings(values, POINTS, STEPS, NULL, (dmd_basis_settings){.directions = 16}), 3,
                7, 1e-6);
    free(values);
  }
}

static void check_lone_channel(dmd_scope* scope, void* source) {
  dmd_basis* basis = stream_basis(source, (dmd_basis_settings){0}, 400);
  const dmd_series* series = dmd_basis_series(scope, basis, &(dmd_settings){0});
  stream whole = *(stream*)source;
  whole.gaps = 0;
  assert_true(series->has_gaps);
  for (size_t j = 0; j < series->coordinates.columns; j++) {
    const size_t step = (size_t)lround(10 * series->timeline.times[j]);
    assert_near(dmd_norm(dmd_columns(series->coordinates, j, 1)) * sqrt(2),
                hypot(stream_value(&whole, 0, step), stream_value(&whole, 1, step)), 1e-5);
  }
  dmd_basis_destroy(basis);
}

static void test_fewer_channels_than_modes(void** state) {
  (void)state;
  run_in_scope(check_lone_channel,
               &(stream){.points = 2, .pairs = 4, .offset = 2, .gaps = 0.1, .type = DMD_FLOAT64});
}

static double damped(double x, double t) {
  return wave(1, 1.3, -0.2, x, t);
}

// The first ten points never have data, and the next lacks one step.
static void check_masked_fields(dmd_scope* scope, void* basis) {
  const dmd_series* series = dmd_basis_series(scope, basis, &(dmd_settings){0});
  const dmd_field_kind kinds[] = {DMD_FIELD_COMBINATION, DMD_FIELD_VALID_FRACTION};
  double fields[2][64];
  dmd_basis_lift(scope, basis,
                 &(dmd_lift){.kinds = kinds,
                             .field_count = 2,
                             .combinations = dmd_columns(series->coordinates, 50, 1),
                             .fields = (double*[]){fields[0], fields[1]}});
  assert_int_equal(series->value_count, 54);
  for (size_t i = 0; i < 64; i++) {
    assert_int_equal(isnan(fields[0][i]) != 0, i < 10);
    assert_near(fields[1][i], i < 10 ? 0 : 1 - 0.01 * (i == 10), 1e-12);
  }
  assert_near(fields[0][10], damped(2 * M_PI * 10 / 64, 5), 1e-8);
}

static void test_fill_values_are_missing_data(void** state) {
  (void)state;
  const double markers[] = {NAN, 1e20, -1e34, 9.96921e36, (float)9.96921e36, -9999};
  for (size_t k = 0; k < sizeof markers / sizeof *markers; k++) {
    double* values = sample_field(damped, 64, 100);
    for (size_t index = 0; index < 6400; index++) {
      values[index] = index % 64 < 10 || index == 50 * 64 + 10 ? markers[k] : values[index];
    }
    dmd_basis* basis = basis_of_values(values, 64, 100, NULL);
    run_in_scope(check_masked_fields, basis);
    dmd_basis_destroy(basis);
    free(values);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_random_gaps_are_filled),
      cmocka_unit_test(test_gaps_in_noisy_data),
      cmocka_unit_test(test_a_region_lost_for_a_while),
      cmocka_unit_test(test_fewer_channels_than_modes),
      cmocka_unit_test(test_fill_values_are_missing_data),
      cmocka_unit_test(test_a_region_that_starts_after_a_compression),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
