// The series that a basis hands to the methods.
#include "dirty.h"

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

// It goes ten cells a step round a ring of 2,000.
static double pulse(double x, double j) {
  return exp(-0.5 * pow(remainder(2000 * x - 10 * j, 2000) / 5, 2));
}

static void test_a_level_spectrum_with_structure_is_kept(void** state) {
  (void)state;
  const size_t lengths[] = {320, 330, 600, 1300};
  for (size_t k = 0; k < 4; k++) {
    const record data = new_record(pulse, 2000, lengths[k], 0, 0);
    dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){0});
    const dmd_series* series = series_of(basis, (dmd_settings){0});
    assert_near(series->dropped_energy, 0, 1e-20);
    assert_int_equal(series->limit, DMD_LIMIT_NONE);
    const outcome result = outcome_of(basis, (dmd_linear_settings){.common = {.rank = 200, .delays = 1}});
    assert_int_equal(result.modes, 101);
    for (size_t i = 0; i < 64; i++) {
      assert_near(creal(result.logarithms[i]), 0, 1e-9);
      assert_near(remainder(cimag(result.logarithms[i]) / (2 * M_PI), 0.005), 0, 1e-9);
    }
    dmd_basis_destroy(basis);
    free(data.values);
  }
}

static double nothing(double x, double j) {
  return 0 * x * j;
}

static void test_only_white_noise_is_dropped(void** state) {
  (void)state;
  enum { POINTS = 600, STEPS = 500 };
  for (size_t k = 0; k < 2; k++) {
    const record data = new_record(nothing, POINTS, STEPS, 1, k);
    for (size_t i = POINTS; i < (size_t)POINTS * STEPS && k == 1; i++) {
      data.values[i] += 0.2 * data.values[i - POINTS];
    }
    dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){0});
    const dmd_series* series = series_of(basis, (dmd_settings){0});
    assert_int_equal(series->coordinates.rows, k == 1 ? STEPS : 322);
    assert_int_equal(series->dropped_count, STEPS - series->coordinates.rows);
    assert_near((pow(dmd_norm(series->coordinates), 2) + series->dropped_energy) / STEPS, k == 1 ? 1.04 : 1,
                0.01);
    dmd_basis_destroy(basis);
    free(data.values);
  }
}

static void test_a_series_depends_on_neither_earlier_settings_nor_free_memory(void** state) {
  (void)state;
  const stream source = {.points = 700, .pairs = 6, .ratio = 0.03, .type = DMD_FLOAT64};
  dmd_basis* bases[] = {
      stream_basis(&source, (dmd_basis_settings){.expected_steps = 340}, 340),
      stream_basis(&source,
                   (dmd_basis_settings){.memory_limit = 3 << 20, .expected_rank = 90, .expected_steps = 340},
                   340)};
  series_of(bases[1], (dmd_settings){.rank = 300, .subtract_mean = true});
  const dmd_matrix first = series_of(bases[0], (dmd_settings){0})->coordinates;
  const dmd_matrix second = series_of(bases[1], (dmd_settings){0})->coordinates;
  assert_int_equal(first.rows, second.rows);
  assert_memory_equal(first.data, second.data, first.rows * first.columns * sizeof(double));
  assert_true(dmd_basis_serves_rank(bases[0], 200));
  dmd_basis_destroy(bases[0]);
  dmd_basis_destroy(bases[1]);

  dmd_basis* longer = stream_basis(&SOURCE, (dmd_basis_settings){0}, 1100);
  assert_true(dmd_basis_serves_rank(longer, 20));
  assert_false(dmd_basis_serves_rank(longer, 100));
  dmd_basis_destroy(longer);
}

static double steady_wave_under_a_transient(double x, double j) {
  return 1e7 * wave(2 * M_PI, 0.05, -0.15, x, j) + wave(6 * M_PI, 0.13, 0, x, j);
}

static void test_a_wave_seven_decades_down_is_resolved_unasked(void** state) {
  (void)state;
  for (size_t points = 1000; points <= 40000; points *= 40) {
    const record data = new_record(steady_wave_under_a_transient, points, 100, 0, 0);
    dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){0});
    const dmd_series* series = series_of(basis, (dmd_settings){0});
    assert_true(series->coordinates.rows >= 4 && series->singular_values[3] > 1e3 * series->rounding);
    const outcome result = outcome_of(basis, (dmd_linear_settings){.common = {.rank = 4, .delays = 1}});
    assert_near(miss(&result, 0.13, 0), 0, 1e-9);
    dmd_basis_destroy(basis);
    free(data.values);
  }
}

static void test_an_array_of_noise_changes_nothing(void** state) {
  (void)state;
  enum { POINTS = 600, STEPS = 100 };
  const record waves = new_record(two_travelling_waves, POINTS, STEPS, 0.01, 1);
  const outcome alone = fit_record(&waves, (dmd_basis_settings){0});
  const dmd_array arrays[] = {{"U", 1, DMD_FLOAT64}, {"w", 1, DMD_FLOAT64}};
  const dmd_piece pieces[] = {{.array = 0, .tuples = POINTS}, {.array = 1, .tuples = POINTS}};
  const double sizes[] = {1e-12, 1e3};
  for (size_t k = 0; k < 2; k++) {
    const record noise = new_record(nothing, POINTS, STEPS, sizes[k], 2);
    dmd_context context = {0};
    dmd_basis* basis = NULL;
    assert_ok(&context, dmd_basis_create(&context, &(dmd_layout){arrays, 2, pieces, 2, NULL},
                                         &(dmd_basis_settings){0}, &basis));
    for (size_t j = 0; j < STEPS; j++) {
      const dmd_values values[] = {{value_at(&waves, 0, j), DMD_FLOAT64, NULL},
                                   {value_at(&noise, 0, j), DMD_FLOAT64, NULL}};
      assert_ok(&context, dmd_basis_append(&context, basis, values, (double)j, 0));
    }
    const outcome both = outcome_of(basis, (dmd_linear_settings){0});
    assert_int_equal(both.modes, alone.modes);
    assert_near(miss_of_two(&both), miss_of_two(&alone), 1e-10);
    dmd_basis_destroy(basis);
    free(noise.values);
  }
  free(waves.values);
}

static void test_values_too_small_to_be_squared(void** state) {
  (void)state;
  for (size_t k = 0; k < 3; k++) {
    const dmd_basis_settings settings = {.directions = k == 2 ? 16 : 0};
    const record data = new_record(two_travelling_waves, k == 0 ? 20 : 600, 100, 0.01, 1);
    const outcome usual = fit_record(&data, settings);
    for (size_t i = 0; i < data.points * data.steps; i++) {
      data.values[i] = ldexp(data.values[i], -664);
    }
    const outcome tiny = fit_record(&data, settings);
    assert_near(miss_of_two(&tiny), miss_of_two(&usual), 1e-8);
    assert_near(ldexp(tiny.amplitudes[1], 664), usual.amplitudes[1], 1e-6);
    free(data.values);
  }
}

static double strong_start_up(double x, double j) {
  return wave(2 * M_PI, 0.05, 0, x, j) + (j < 60 ? 100 * exp(-0.5 * pow((x - j / 60) / 0.01, 2)) : 0);
}

// The start-up fills the directions, so the steps just after it are kept badly, and those after them less so.
static void test_a_window_owns_up_to_the_errors_of_its_own_steps(void** state) {
  (void)state;
  for (size_t steps = 140; steps <= 200; steps += 30) {
    const record data = new_record(strong_start_up, 600, steps, 0, 0);
    dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){.directions = 8, .window_steps = 50});
    const dmd_series* series = series_of(basis, (dmd_settings){0});
    assert_int_equal(series->limit, DMD_LIMIT_DIRECTIONS);
    // The wave has two directions, so a third is error.
    assert_near(log10(sqrt(series->dropped_energy) / series->singular_values[2]), 0.5, 0.5);
    dmd_basis_destroy(basis);
    free(data.values);
  }
}

static void test_a_window_forgets_what_was_dropped_before_it(void** state) {
  (void)state;
  const record data = new_record(strong_start_up, 600, 253, 0, 0);
  dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){.directions = 8, .window_steps = 50});
  const dmd_series* series = series_of(basis, (dmd_settings){0});
  assert_int_equal(series->limit, DMD_LIMIT_NONE);
  assert_near(sqrt(series->dropped_energy), 0, 1e-7 * series->singular_values[0]);
  const outcome result = outcome_of(basis, (dmd_linear_settings){0});
  assert_near(miss(&result, 0.05, 0), 0, 1e-8);
  assert_int_equal(result.heard.count, 0);
  dmd_basis_destroy(basis);
  free(data.values);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_model_keeps_its_own_series),
      cmocka_unit_test(test_a_cut_is_the_series_of_its_steps),
      cmocka_unit_test(test_many_steps_at_once_equal_one_at_a_time),
      cmocka_unit_test(test_a_level_spectrum_with_structure_is_kept),
      cmocka_unit_test(test_only_white_noise_is_dropped),
      cmocka_unit_test(test_a_series_depends_on_neither_earlier_settings_nor_free_memory),
      cmocka_unit_test(test_a_wave_seven_decades_down_is_resolved_unasked),
      cmocka_unit_test(test_an_array_of_noise_changes_nothing),
      cmocka_unit_test(test_values_too_small_to_be_squared),
      cmocka_unit_test(test_a_window_owns_up_to_the_errors_of_its_own_steps),
      cmocka_unit_test(test_a_window_forgets_what_was_dropped_before_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
