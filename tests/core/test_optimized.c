// Uneven steps.
#include "linear_support.h"

static double steady_wave(double x, double t) {
  return wave(1, 1.3, 0, x, t);
}

static recording with_halved_step(void) {
  const recording data = blank(POINTS, 100);
  for (size_t j = 50; j < data.steps; j++) {
    data.times[j] = 5 + 0.05 * (double)(j - 50);
  }
  return with_field(data, steady_wave);
}

static void a_halved_step(void** state) {
  (void)state;
  for (int single = 0; single < 2; single++) {
    recording data = with_halved_step();
    data.single = single;
    const outcome result = decompose_by_default(data);
    assert_int_equal(result.rank, 2);
    assert_near(distance(&result, eigenvalue_of(1.3, 0)), 0, single ? 1e-6 : 1e-10);
  }
}

static void methods_on_pairs_name_the_way_out(void** state) {
  (void)state;
  for (int method = DMD_METHOD_EXACT; method <= DMD_METHOD_OPTIMAL_LOW_RANK; method++) {
    assert_fit_refused(with_halved_step(), (dmd_linear_settings){.method = (dmd_method)method},
                       DMD_BAD_SETTING, "Method Automatic");
  }
}

static double annual_wave(double x, double t) {
  return wave(1, 1 / 365.25, 0, x, t);
}

static void calendar_months(void** state) {
  (void)state;
  const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  for (int single = 0; single < 2; single++) {
    recording data = blank(POINTS, 240);
    data.single = single;
    for (size_t j = 0; j + 1 < data.steps; j++) {
      data.times[j + 1] = data.times[j] + days[j % 12] + (j % 48 == 1);
    }
    const outcome result = decompose_by_default(with_field(data, annual_wave));
    assert_int_equal(result.rank, 2);
    assert_near(1 / result.modes[0].frequency, 365.25, single ? 1e-4 : 1e-8);
  }
}

static void modes_that_share_a_shape(void** state) {
  (void)state;
  uint64_t seed = 1;
  const outcome standing =
      decompose_by_default(with_field(jittered(blank(POINTS, 100), &seed), standing_wave));
  assert_int_equal(standing.rank, 2);
  assert_near(distance(&standing, eigenvalue_of(1.3, 0)), 0, 1e-10);
  const outcome decaying =
      decompose_by_default(with_field(jittered(blank(POINTS, 100), &seed), rise_and_decay));
  assert_int_equal(decaying.rank, 2);
  assert_near(distance(&decaying, 0.9) + distance(&decaying, 0.5), 0, 1e-8);
}

static void noisy_lines_in_few_or_many_channels(void** state) {
  (void)state;
  const double complex eigenvalues[] = {eigenvalue_of(0.4, 0), eigenvalue_of(1.3, -0.1),
                                        eigenvalue_of(3.1, 0.05)};
  for (uint64_t trial = 0; trial < 6; trial++) {
    uint64_t seed = trial;
    const recording data = with_noise(jittered(blank(trial % 2 == 0 ? 1 : POINTS, 200), &seed), 0.1, &seed);
    for (size_t i = 0; i < 3; i++) {
      with_mode(data, eigenvalues[i], 1, false, &seed);
    }
    const outcome result = decompose_by_default(data);
    assert_int_equal(result.rank, 6);
    for (size_t i = 0; i < 3; i++) {
      assert_near(distance(&result, eigenvalues[i]), 0, 3e-3);
    }
  }
}

static recording uneven_runs(size_t runs, size_t length) {
  uint64_t seed = 1;
  const recording data = with_field(jittered(blank(POINTS, runs * length), &seed), two_waves);
  for (size_t j = data.steps; j-- > 0;) {
    data.times[j] -= data.times[j / length * length];
  }
  return data;
}

static void several_runs(void** state) {
  (void)state;
  const outcome result = decompose_by_default(uneven_runs(5, 9));
  assert_int_equal(result.rank, 4);
  assert_near(distance(&result, eigenvalue_of(2.1, 0)), 0, 1e-10);
  assert_near(result.free_run_error, 0, 1e-8);
  const outcome brief = decompose_by_default(uneven_runs(20, 4));
  assert_near(distance(&brief, eigenvalue_of(1.3, 0)) + distance(&brief, eigenvalue_of(2.1, 0)), 0, 1e-5);
  assert_fit_refused(uneven_runs(20, 4), (dmd_linear_settings){.method = DMD_METHOD_OPTIMIZED},
                     DMD_TOO_FEW_STEPS, "the longest has 4");
}

static void lost_steps_that_leave_no_long_windows(void** state) {
  (void)state;
  uint64_t seed = 1;
  const recording data = blank(1, 150);
  for (size_t j = 1; j < data.steps; j++) {
    data.times[j] = data.times[j - 1] + (j % 5 == 0 ? 0.2 : 0.1);
  }
  for (int i = 0; i < 3; i++) {
    with_mode(data, eigenvalue_of(0.3 + 0.5 * i, 0), 1, false, &seed);
  }
  const outcome result = decompose_by_default(data);
  assert_int_equal(result.rank, 6);
  assert_near(distance(&result, eigenvalue_of(0.8, 0)), 0, 1e-9);
}

static void white_noise_has_no_modes(void** state) {
  (void)state;
  uint64_t seed = 1;
  assert_int_equal(decompose_by_default(with_noise(jittered(blank(POINTS, 100), &seed), 1, &seed)).count, 0);
  assert_int_equal(decompose_by_default(with_noise(jittered(blank(1, 300), &seed), 1, &seed)).count, 0);
}

static void a_single_spike_is_fitted(void** state) {
  (void)state;
  for (size_t spike = 0; spike < 12; spike++) {
    const recording data = blank(5, 12);
    data.values[5 * spike] = 1;
    const outcome result = decompose(
        data, (dmd_linear_settings){.common = {.rank = 30, .delays = 1}, .method = DMD_METHOD_OPTIMIZED});
    assert_true(result.rank < 30 && result.fit_error < 1.1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_halved_step),
                                     cmocka_unit_test(methods_on_pairs_name_the_way_out),
                                     cmocka_unit_test(calendar_months),
                                     cmocka_unit_test(modes_that_share_a_shape),
                                     cmocka_unit_test(noisy_lines_in_few_or_many_channels),
                                     cmocka_unit_test(several_runs),
                                     cmocka_unit_test(a_single_spike_is_fitted),
                                     cmocka_unit_test(lost_steps_that_leave_no_long_windows),
                                     cmocka_unit_test(white_noise_has_no_modes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
