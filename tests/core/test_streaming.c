#include "basis/basis.h"
#include "stream.h"

static void test_a_tenth_of_the_memory_gives_the_same_eigenvalues(void** state) {
  (void)state;
  enum { POINTS = 8000, STEPS = 320 };
  const stream source = {.points = POINTS, .pairs = 4, .ratio = 0.8, .noise = 0.01, .type = DMD_FLOAT32};
  dmd_basis* whole = stream_basis(&source, (dmd_basis_settings){0}, STEPS);
  dmd_basis* limited =
      stream_basis(&source, (dmd_basis_settings){.memory_limit = POINTS * STEPS * 4 / 10}, STEPS);
  assert_int_equal(whole->sketches[0].history.count, 0);
  assert_true(limited->sketches[0].history.count > 10);
  dmd_table* tables[] = {eigenvalues_of(whole, 8), eigenvalues_of(limited, 8)};
  assert_near(table_distance(tables[0], tables[1]), 0, 1e-6);
  assert_int_equal(limited->series->limit, DMD_LIMIT_NONE);
  assert_near(limited->series->dropped_energy / (STEPS * 1e-4), 0.9, 0.1);
  dmd_table_destroy(tables[0]);
  dmd_table_destroy(tables[1]);
  dmd_basis_destroy(whole);
  dmd_basis_destroy(limited);
}

static void test_dropping_signal_is_reported(void** state) {
  (void)state;
  const stream source = {.points = 1000, .pairs = 10, .ratio = 0.5, .type = DMD_FLOAT64};
  dmd_basis* basis = stream_basis(&source, (dmd_basis_settings){.directions = 12}, 100);
  dmd_table_destroy(eigenvalues_of(basis, 4));
  assert_int_equal(basis->series->limit, DMD_LIMIT_DIRECTIONS);
  assert_true(basis->series->dropped_energy > 0);
  dmd_basis_destroy(basis);
}

static void test_a_long_series_keeps_few_directions(void** state) {
  (void)state;
  const stream source = {.points = 600, .pairs = 2, .noise = 0.01, .type = DMD_FLOAT32};
  dmd_basis* basis = stream_basis(&source, (dmd_basis_settings){0}, 4000);
  assert_in_range(basis->sketches[0].store.directions, 1, 48);
  assert_int_equal(basis->sketches[0].past.limit, DMD_LIMIT_NONE);
  dmd_basis_destroy(basis);
}

static void check_orthogonality(dmd_scope* scope, void* arguments) {
  const dmd_sketch* sketch = arguments;
  const dmd_matrix identity = dmd_identity(scope, sketch->store.directions);
  const dmd_matrix history = dmd_history_expand(scope, &sketch->history, identity, sketch->history.steps);
  dmd_add(identity, -1, dmd_gram(scope, history, 'N'));
  assert_near(dmd_norm(identity), 0, 1e-11);
}

static void test_orthogonality_holds_over_100000_steps(void** state) {
  (void)state;
  const stream source = {.points = 520, .pairs = 1, .noise = 1e-3, .type = DMD_FLOAT32};
  dmd_basis* basis = stream_basis(&source, (dmd_basis_settings){.directions = 8}, 100000);
  run_in_scope(check_orthogonality, &basis->sketches[0]);
  dmd_table* table = eigenvalues_of(basis, 2);
  assert_near(eigenvalue_error(table, 0), 0, 1e-8);
  assert_near(dmd_table_column(table, "Amplitude")[0], 1, 1e-3);
  dmd_table_destroy(table);
  dmd_basis_destroy(basis);
}

static void test_a_window_follows_a_drifting_frequency(void** state) {
  (void)state;
  enum { WINDOW = 50, STEPS = 777 };
  for (size_t points = 64; points < 2000; points *= 16) {
    const stream source = {.points = points, .pairs = 1, .noise = 0.01, .drift = 0.01, .type = DMD_FLOAT64};
    dmd_basis* basis =
        stream_basis(&source, (dmd_basis_settings){.directions = 16, .window_steps = WINDOW}, STEPS);
    dmd_table* table = eigenvalues_of(basis, 2);
    const double middle = 0.1 * (STEPS - (WINDOW + 1) / 2.0);
    assert_near(dmd_table_column(table, "Frequency")[0], stream_frequency(0) + 0.01 * middle, 1e-3);
    assert_int_equal(basis->series->coordinates.columns, WINDOW);
    assert_true(basis->stamp_room < 8 * WINDOW && basis->sketches[0].history.count <= 1);
    dmd_table_destroy(table);
    dmd_basis_destroy(basis);
  }
}

static void test_sizes_past_32_bits_are_planned_within_the_limit(void** state) {
  (void)state;
  const stream source = {.points = 8725375, .type = DMD_FLOAT32};
  const size_t limit = (size_t)1 << 30;
  dmd_context context = {.threads = 1};
  dmd_basis* basis = NULL;
  assert_ok(&context,
            stream_create(&context, &source,
                          (dmd_basis_settings){.memory_limit = limit, .expected_steps = 600}, &basis));
  assert_in_range(basis->sketches[0].store.slot_limit * source.points * sizeof(float), limit / 2, limit);
  dmd_basis_destroy(basis);
  assert_refused(&context,
                 stream_create(&context, &source, (dmd_basis_settings){.memory_limit = limit / 8}, &basis),
                 DMD_BAD_SETTING, "MemoryLimit is 128 MiB");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_tenth_of_the_memory_gives_the_same_eigenvalues),
      cmocka_unit_test(test_dropping_signal_is_reported),
      cmocka_unit_test(test_a_long_series_keeps_few_directions),
      cmocka_unit_test(test_orthogonality_holds_over_100000_steps),
      cmocka_unit_test(test_a_window_follows_a_drifting_frequency),
      cmocka_unit_test(test_sizes_past_32_bits_are_planned_within_the_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
