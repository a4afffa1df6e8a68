// Gaps, markers and outliers give the answer of the clean data, and what is real is kept.
#include "dirty.h"

#include <stdlib.h>

enum { POINTS = 1000, STEPS = 200 };
static const dmd_basis_settings DEFAULTS = {0};

static record waves(size_t points) {
  return new_record(two_travelling_waves, points, STEPS, 0.01, 1);
}

static outcome fit_and_free(record data, dmd_basis_settings settings) {
  const outcome result = fit_record(&data, settings);
  free(data.values);
  return result;
}

static void check_two_waves(const outcome* result, double most_miss) {
  assert_near(miss_of_two(result), 0, most_miss);
  assert_near(result->amplitudes[0], 1, 0.01);
  assert_near(result->amplitudes[1], 0.3, 0.01);
}

// A fifth of the frames keep only a share of their values: at random, or in one patch.
static record clouded(double share, bool patch) {
  const record data = waves(POINTS);
  uint64_t frames = 2;
  uint64_t places = 3;
  for (size_t j = 0; j < STEPS; j++) {
    const bool cloudy = noise_uniform(&frames) < 0.2;
    for (size_t i = 0; i < POINTS && cloudy; i++) {
      const double place = patch ? (double)((i + 137 * j) % POINTS) / POINTS : noise_uniform(&places);
      *value_at(&data, i, j) = place < share ? *value_at(&data, i, j) : NAN;
    }
  }
  return data;
}

static void test_a_few_values_in_a_frame_are_no_worse_than_none(void** state) {
  (void)state;
  for (size_t directions = 0; directions <= 32; directions += 32) {
    const dmd_basis_settings settings = {.directions = directions};
    const outcome dropped = fit_and_free(clouded(0, false), settings);
    const outcome others[] = {fit_and_free(clouded(0.02, false), settings),
                              fit_and_free(clouded(0.1, true), settings)};
    for (size_t k = 0; k < 2; k++) {
      check_two_waves(&others[k], 1.2 * miss_of_two(&dropped));
      assert_heard(&others[k].heard, "so few values");
    }
  }
  assert_int_equal(fit_and_free(clouded(0.6, false), DEFAULTS).steps, STEPS);
}

static double seasons(double x, double j) {
  return 10 + wave(2 * M_PI, 1.0 / 12, 0, x, j);
}

static void test_gaps_that_follow_the_signal_do_not_bend_it(void** state) {
  (void)state;
  const double limits[] = {9.3, 9.7, 10};
  const size_t sizes[] = {POINTS, 64, 12};
  for (size_t k = 0; k < 9; k++) {
    const record data = new_record(seasons, sizes[k % 3], STEPS, 0.05, k);
    for (size_t i = 0; i < data.points * STEPS; i++) {
      data.values[i] = data.values[i] < limits[k / 3] ? NAN : data.values[i];
    }
    const outcome result = fit_and_free(data, DEFAULTS);
    assert_near(cabs(result.logarithms[0] - 2 * M_PI * I / 12), 0, 1e-3);
    // In the last case two of the twelve phases lie on the limit, where only positive noise is seen. Least
    // squares on the values that are left gives 0.963.
    assert_near(result.amplitudes[0], k == 8 ? 0.963 : 1, k == 8 ? 0.025 : 0.05);
  }
}

static void test_a_wild_value_is_a_gap_and_is_named(void** state) {
  (void)state;
  const size_t sizes[] = {1, 8, 64, POINTS};
  const size_t steps[] = {0, 77, STEPS - 1};
  for (size_t k = 0; k < 12; k++) {
    const record data = waves(sizes[k % 4]);
    const record told = copy_record(&data);
    *value_at(&data, data.points / 2, steps[k / 4]) = k % 3 ? 1e6 : -1e9;
    *value_at(&told, data.points / 2, steps[k / 4]) = NAN;
    const outcome result = fit_and_free(data, DEFAULTS);
    const outcome expected = fit_and_free(told, DEFAULTS);
    assert_near(miss_of_two(&result), miss_of_two(&expected), 1e-7);
    assert_int_equal(result.heard.count, 1);
    char words[64];
    (void)snprintf(words, sizeof words, "at index %zu at time %zu.", data.points / 2, steps[k / 4]);
    assert_heard(&result.heard, words);
  }
}

static void test_wild_frames_are_left_out_and_named(void** state) {
  (void)state;
  const double factors[] = {10, 0, 1e12};
  for (size_t k = 0; k < 6; k++) {
    const record data = waves(POINTS);
    for (size_t i = 0; i < POINTS; i++) {
      *value_at(&data, i, 63) *= factors[k % 3]; // the last of a batch
      *value_at(&data, i, 140) *= factors[k % 3];
    }
    const outcome result = fit_and_free(data, (dmd_basis_settings){.directions = k < 3 ? 0 : 32});
    check_two_waves(&result, 3e-4);
    assert_int_equal(result.steps, STEPS - 2);
    assert_heard(&result.heard, "at 2 of 200 time steps (time 63, 140)");
  }
}

static void test_outliers_can_be_kept(void** state) {
  (void)state;
  const record data = waves(POINTS);
  *value_at(&data, 5, 77) = 1e6;
  dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){.keep_outliers = true});
  assert_near(series_of(basis, (dmd_settings){0})->singular_values[0] * sqrt(POINTS) / 1e6, 1, 1e-3);
  dmd_basis_destroy(basis);
  free(data.values);
}

static double shock(double x, double j) {
  return two_travelling_waves(x, j) + (x < j / STEPS ? 3 : 0);
}

static double switch_on(double x, double j) {
  return two_travelling_waves(x, j) + (j > 95 ? 5 : 0);
}

static double burst(double x, double j) {
  return two_travelling_waves(x, j) +
         20 * exp(-pow((j - 90) / 1.5, 2) - pow((x - 0.5) * 100, 2)) * cos(2 * j);
}

static double impulsive_start(double x, double j) {
  return two_travelling_waves(x, j) + 50 * pow(0.1, j) * cos(10 * x);
}

static double start_from_rest(double x, double j) {
  return j > 0 ? 5 + two_travelling_waves(x, j) : 0;
}

static double thin_pulse(double x, double j) {
  return 0.1 * two_travelling_waves(x, j) + 5 * exp(-0.5 * pow(remainder(x - j / STEPS, 1) / 0.003, 2));
}

static double blows(double x, double j) {
  const double since = fmod(j * (1 + j / 500), 47);
  return 4 * exp(-0.4 * since) * cos(2 * M_PI * x + 1.3 * since);
}

static double flashes(double x, double j) {
  return two_travelling_waves(x, j) + (fmod(j, 25) == 10 ? 8 * cos(5 * x) : 0);
}

static void check_untouched(const record* data) {
  dmd_basis* bases[] = {basis_of_record(data, DEFAULTS),
                        basis_of_record(data, (dmd_basis_settings){.keep_outliers = true})};
  const dmd_series* series = series_of(bases[0], (dmd_settings){0});
  const dmd_matrix checked = series->coordinates;
  const dmd_matrix kept = series_of(bases[1], (dmd_settings){0})->coordinates;
  assert_false(series->has_gaps);
  assert_int_equal(checked.columns, data->steps);
  assert_int_equal(checked.rows, kept.rows);
  assert_memory_equal(checked.data, kept.data, kept.rows * kept.columns * sizeof(double));
  dmd_basis_destroy(bases[0]);
  dmd_basis_destroy(bases[1]);
}

static void test_what_is_real_changes_no_value(void** state) {
  (void)state;
  signal_function* const signals[] = {two_travelling_waves, shock,      switch_on, burst,  impulsive_start,
                                      start_from_rest,      thin_pulse, blows,     flashes};
  const size_t sizes[] = {2, 600};
  for (size_t k = 0; k < 4 * sizeof signals / sizeof *signals; k++) {
    // At a probe or two, a pulse so thin is a spike.
    if (signals[k / 4] == thin_pulse && k % 2 == 0) {
      continue;
    }
    record data = new_record(signals[k / 4], sizes[k % 2], STEPS, k % 4 < 2 ? 0.01 : 0, k);
    check_untouched(&data);
    free(data.values);
  }
}

// The front passes a point in one step, and the points are in no order.
static double shaking_front(double x, double j) {
  return fmod(x * 6007, 1) < 0.5 + 0.3 * sin(j * 2 * M_PI / 30) ? 2 : 0;
}

static void test_a_front_is_kept_whatever_the_order_of_the_points(void** state) {
  (void)state;
  record data = new_record(shaking_front, POINTS, STEPS, 0.01, 1);
  check_untouched(&data);
  free(data.values);
}

static double harmonics(double x, double j) {
  double sum = 0;
  for (int k = 1; k <= 16; k++) {
    sum += pow(0.35, k - 1) * wave(2 * M_PI * k, 0.0271 * k, 0, x, j);
  }
  return sum;
}

// The largest change that the wild values make to a singular value, over the first.
static double bend_of_wild_values(signal_function* signal, double noise, double rate, bool kept) {
  const record data = new_record(signal, POINTS, STEPS, noise, 1);
  dmd_basis* clean = basis_of_record(&data, DEFAULTS);
  uint64_t random = 2;
  for (size_t i = 0; i < (size_t)POINTS * STEPS; i++) {
    data.values[i] = noise_uniform(&random) < rate ? 20 * noise_uniform(&random) - 10 : data.values[i];
  }
  dmd_basis* soiled = basis_of_record(&data, (dmd_basis_settings){.keep_outliers = kept});
  const dmd_series* series[] = {series_of(clean, (dmd_settings){0}), series_of(soiled, (dmd_settings){0})};
  assert_int_equal(series[1]->coordinates.columns, STEPS);
  double bend = 0;
  for (size_t i = 0; i < dmd_min(series[0]->coordinates.rows, series[1]->coordinates.rows); i++) {
    bend = fmax(bend, fabs(series[0]->singular_values[i] - series[1]->singular_values[i]));
  }
  bend /= series[0]->singular_values[0];
  dmd_basis_destroy(clean);
  dmd_basis_destroy(soiled);
  free(data.values);
  return bend;
}

// Those that fall on the shock itself, and are of its size, stay.
static void test_wild_values_are_found_without_noise_and_beside_a_shock(void** state) {
  (void)state;
  for (int percent = 1; percent <= 5; percent += 4) {
    assert_near(bend_of_wild_values(harmonics, 0, percent / 100.0, false), 0, 1e-4);
  }
  assert_near(bend_of_wild_values(shock, 0.01, 0.01, false), 0,
              bend_of_wild_values(shock, 0.01, 0.01, true) / 5);
}

static void test_a_large_mesh_that_is_wild_from_the_start(void** state) {
  (void)state;
  const record data = new_record(two_travelling_waves, 40000, 60, 0.01, 1);
  uint64_t random = 2;
  for (size_t i = 0; i < data.points * data.steps; i++) {
    data.values[i] += noise_uniform(&random) < 0.01 ? 100 * noise_normal(&random) : 0;
  }
  const outcome result = fit_and_free(data, (dmd_basis_settings){.expected_steps = data.steps});
  check_two_waves(&result, 3e-4);
  assert_heard(&result.heard, "far outside");
}

// Two of the wild values are side by side, and all are beyond the marker.
static void test_a_lone_channel_loses_a_pair_of_wild_values_and_a_marker_among_them(void** state) {
  (void)state;
  const size_t wild_steps[][12] = {{20, 47, 48, 90, 131, 170},
                                   {9, 20, 34, 47, 66, 90, 101, 131, 150, 170, 177, 192}};
  for (size_t k = 0; k < 2; k++) {
    const record data = waves(1);
    for (size_t j = 2; j < STEPS; j += 1 + j % 13) {
      data.values[j] = -9999;
    }
    const record told = copy_record(&data);
    for (size_t i = 0; i < 12 && wild_steps[k][i] > 0; i++) {
      data.values[wild_steps[k][i]] = -2e4 - 1e3 * (double)i;
      told.values[wild_steps[k][i]] = NAN;
    }
    const outcome result = fit_and_free(data, DEFAULTS);
    const outcome expected = fit_and_free(told, DEFAULTS);
    assert_near(miss_of_two(&result), 0, 3 * miss_of_two(&expected));
    assert_near(miss_of_two(&expected), 0, 0.01);
  }
}

static void test_spikes_that_recur_are_kept_beside_a_wild_value(void** state) {
  (void)state;
  const record data = new_record(two_travelling_waves, 1, 1000, 0.01, 1);
  for (size_t j = 500; j < 800; j += 24) {
    data.values[j] += 3;
  }
  double norms[2];
  for (int told = 0; told < 2; told++) {
    data.values[123] = told ? NAN : 1e4;
    dmd_basis* basis = basis_of_record(&data, (dmd_basis_settings){.keep_outliers = told});
    norms[told] = series_of(basis, (dmd_settings){0})->singular_values[0];
    dmd_basis_destroy(basis);
  }
  assert_near(norms[0], norms[1], 1e-9);
  free(data.values);
}

// The third channel is the sum of the first two, and too rough to show the spike.
static void test_a_spike_that_the_other_channels_bear_out_is_kept(void** state) {
  (void)state;
  record data = new_record(two_travelling_waves, 3, STEPS, 0, 0);
  uint64_t random = 1;
  for (size_t j = 0; j < STEPS; j++) {
    const double rough = 3 * noise_normal(&random);
    *value_at(&data, 0, j) += j == 77 ? 2 : 0;
    *value_at(&data, 1, j) = rough;
    *value_at(&data, 2, j) = rough + *value_at(&data, 0, j);
  }
  check_untouched(&data);
  *value_at(&data, 0, 120) += 2;
  dmd_basis* basis = basis_of_record(&data, DEFAULTS);
  assert_true(series_of(basis, (dmd_settings){0})->has_gaps);
  dmd_basis_destroy(basis);
  free(data.values);
}

static void test_a_marker_is_one_rule_for_the_whole_array(void** state) {
  (void)state;
  const double markers[] = {-32767, -999 * 25.5, 1e20, 70000};
  for (size_t k = 0; k < 8; k++) {
    const record data = waves(k < 4 ? POINTS : 3);
    const record told = copy_record(&data);
    uint64_t random = k;
    for (size_t i = 0; i < data.points * STEPS; i++) {
      const bool lost = noise_uniform(&random) < 0.1;
      told.values[i] = lost ? NAN : round(15000 * data.values[i]);
      data.values[i] = lost ? markers[k % 4] : told.values[i];
    }
    const outcome result = fit_and_free(data, DEFAULTS);
    const outcome expected = fit_and_free(told, DEFAULTS);
    assert_near(miss_of_two(&result), miss_of_two(&expected), 1e-9);
    assert_int_equal(result.heard.count, expected.heard.count);
  }
}

static double dense_plasma(double x, double j) {
  return 1e20 * (1 + (x < 0.5 ? 0.01 * wave(2 * M_PI, 0.05, 0, x, j) : 0));
}

// At first the only other value is far from it.
static double plasma_that_mixes(double x, double j) {
  return j == 0 ? (x < 0.5 ? 1e20 : 3e20)
                : 2 * dense_plasma(x, j) - 1e20 * (x > 0.7) + 1e20 * sin(20 * x) * (x < 0.7);
}

static double around_a_marker(double x, double j) {
  return round(-999 + 3 * two_travelling_waves(x, j));
}

static double moving_lid(double x, double j) {
  return x > 0.95 ? 3 : two_travelling_waves(x, j);
}

static double off_at_night(double x, double j) {
  return fmod(j, 24) < 8 ? 0 : 100 + two_travelling_waves(x, j);
}

static double two_levels(double x, double j) {
  return fmod(x + j / 20, 1) < 0.5 ? -7 : 300;
}

static void test_exact_values_amid_the_data_are_data(void** state) {
  (void)state;
  signal_function* const signals[] = {dense_plasma, plasma_that_mixes, around_a_marker,
                                      moving_lid,   off_at_night,      two_levels};
  for (size_t k = 0; k < sizeof signals / sizeof *signals; k++) {
    const record data = new_record(signals[k], 600, 60, 0, 0);
    dmd_basis* basis = basis_of_record(&data, DEFAULTS);
    const dmd_series* series = series_of(basis, (dmd_settings){0});
    assert_int_equal(series->value_count, 600);
    assert_false(series->has_gaps);
    // A start that is over 100 fluctuations from all that follows is a wild step.
    assert_int_equal(series->coordinates.columns, signals[k] == plasma_that_mixes ? 59 : 60);
    dmd_basis_destroy(basis);
    free(data.values);
  }
}

// Lost values, patches of cloud, a marker and wild values, each at a rate that the seed picks, or 5% of wild
// ones.
static void soil(const record* data, const record* told, bool heavily, uint64_t* random) {
  const double lost = 0.2 * pow(noise_uniform(random), 2);
  const double marked = 0.15 * pow(noise_uniform(random), 2);
  const double wild = fmax(0.03 * pow(noise_uniform(random), 2), heavily ? 0.05 : 0);
  const double cloudy = 0.4 * noise_uniform(random);
  const double size = 3 * pow(1e5, pow(noise_uniform(random), 3));
  const double markers[] = {-999, -9999, 1e20, -1e34, 9.96921e36};
  const double marker = markers[(size_t)(5 * noise_uniform(random))];
  for (size_t j = 0; j < data->steps; j++) {
    const double start = noise_uniform(random);
    const double cover = noise_uniform(random) < cloudy ? noise_uniform(random) : 0;
    for (size_t i = 0; i < data->points; i++) {
      double* value = value_at(data, i, j);
      const double clean = *value;
      *value = noise_uniform(random) < wild ? size * (2 * noise_uniform(random) - 1) : *value;
      *value = noise_uniform(random) < marked ? marker : *value;
      *value = noise_uniform(random) < lost || fmod(start + (double)i / (double)data->points, 1) < cover
                   ? NAN
                   : *value;
      *value_at(told, i, j) = *value == clean ? clean : NAN;
    }
  }
}

// One error may be small by luck, so each is held against the larger of its own and the usual one.
static void test_random_dirt_costs_at_most_three_times_the_error(void** state) {
  (void)state;
  enum { TRIALS = 12 };
  const size_t sizes[] = {10, 100, 700};
  for (size_t k = 0; k < 6; k++) {
    const size_t points = sizes[k % 3];
    const double noise = k < 3 ? 0.01 : 0;
    double errors[2][TRIALS];
    double usual = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
      uint64_t random = 100 * k + trial;
      const record data = new_record(two_travelling_waves, points, 150, noise, random + 1000);
      const record told = copy_record(&data);
      soil(&data, &told, trial >= TRIALS / 2, &random);
      const outcome results[] = {fit_and_free(data, DEFAULTS),
                                 fit_and_free(told, (dmd_basis_settings){.keep_outliers = true})};
      errors[0][trial] = miss_of_two(&results[0]);
      errors[1][trial] = miss_of_two(&results[1]);
      usual += errors[1][trial] / TRIALS;
    }
    assert_near(usual, 0, 1e-8 + noise / sqrt((double)points));
    for (size_t trial = 0; trial < TRIALS; trial++) {
      assert_near(errors[0][trial], 0, 3 * fmax(errors[1][trial], usual));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_few_values_in_a_frame_are_no_worse_than_none),
      cmocka_unit_test(test_gaps_that_follow_the_signal_do_not_bend_it),
      cmocka_unit_test(test_a_wild_value_is_a_gap_and_is_named),
      cmocka_unit_test(test_wild_frames_are_left_out_and_named),
      cmocka_unit_test(test_outliers_can_be_kept),
      cmocka_unit_test(test_what_is_real_changes_no_value),
      cmocka_unit_test(test_a_front_is_kept_whatever_the_order_of_the_points),
      cmocka_unit_test(test_wild_values_are_found_without_noise_and_beside_a_shock),
      cmocka_unit_test(test_a_large_mesh_that_is_wild_from_the_start),
      cmocka_unit_test(test_a_lone_channel_loses_a_pair_of_wild_values_and_a_marker_among_them),
      cmocka_unit_test(test_spikes_that_recur_are_kept_beside_a_wild_value),
      cmocka_unit_test(test_a_spike_that_the_other_channels_bear_out_is_kept),
      cmocka_unit_test(test_a_marker_is_one_rule_for_the_whole_array),
      cmocka_unit_test(test_exact_values_amid_the_data_are_data),
      cmocka_unit_test(test_random_dirt_costs_at_most_three_times_the_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
