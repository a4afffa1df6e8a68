// The automatic rank and delays.
#include "linear_support.h"

enum { TRIALS = 8 };

static recording driven_pairs(size_t steps, double second_size, uint64_t seed) {
  const recording data = with_noise(blank(POINTS, steps), 0.02, &seed);
  with_mode(data, 0.95 * cexp(0.4 * I), 1, true, &seed);
  return with_mode(data, 0.9 * cexp(1.1 * I), second_size, true, &seed);
}

static void noise_driven_pairs_need_no_delays(void** state) {
  (void)state;
  for (int single = 0; single < 2; single++) {
    recording data = driven_pairs(1000, 1, 1);
    data.single = single;
    const outcome result = decompose_by_default(data);
    assert_int_equal(result.rank, 4);
    assert_int_equal(result.delays, 1);
    assert_true(result.modes[0].energy + result.modes[1].energy > 0.99);
    assert_near(result.fit_error, 0, 0.03);
  }
}

static void a_weak_noise_driven_pair_is_kept(void** state) {
  (void)state;
  for (uint64_t seed = 0; seed < TRIALS; seed++) {
    assert_int_equal(decompose_by_default(driven_pairs(200, 0.1, seed)).rank, 4);
  }
}

static void one_noise_driven_channel_holds_one_pair(void** state) {
  (void)state;
  for (uint64_t trial = 0; trial < TRIALS; trial++) {
    uint64_t seed = trial;
    const outcome result =
        decompose_by_default(with_mode(blank(1, 500), 0.95 * cexp(0.4 * I), 1, true, &seed));
    assert_int_equal(result.rank, 2);
    assert_near(distance(&result, 0.95 * cexp(0.4 * I)), 0, 0.08);
  }
}

static void forty_pairs_are_all_found(void** state) {
  (void)state;
  uint64_t seed = 1;
  const recording data = with_noise(blank(200, 250), 0.01, &seed);
  for (int i = 0; i < 40; i++) {
    with_mode(data, cexp(I * (0.1 + 0.07 * i)), 1, false, &seed);
  }
  assert_int_equal(decompose_by_default(data).rank, 80);
}

static recording red_noise(size_t points, size_t steps, uint64_t* seed) {
  const double persistence = 0.9;
  const recording data = with_noise(blank(points, steps), 1, seed);
  for (size_t k = points; k < points * steps; k++) {
    data.values[k] =
        persistence * data.values[k - points] + sqrt(1 - persistence * persistence) * data.values[k];
  }
  return data;
}

static size_t count_free(outcome result) {
  size_t count = 0;
  for (size_t i = 0; i < result.count; i++) {
    count += result.modes[i].driven < 0.5;
  }
  return count;
}

static void red_noise_adds_no_free_modes(void** state) {
  (void)state;
  uint64_t seed = 1;
  assert_int_equal(count_free(decompose_by_default(red_noise(300, 150, &seed))), 0);
  assert_int_equal(count_free(decompose_by_default(red_noise(POINTS, 1000, &seed))), 0);
}

// The faint one holds a hundredth of the energy, and is weaker than dozens of the noise's directions.
static void a_wave_is_found_in_red_noise(void** state) {
  (void)state;
  for (uint64_t trial = 0; trial < TRIALS; trial++) {
    uint64_t seed = trial;
    const double size = trial % 2 == 0 ? 1 : 0.1;
    const outcome result =
        decompose_by_default(with_mode(red_noise(300, 150, &seed), cexp(0.6 * I), size, false, &seed));
    assert_int_equal(count_free(result), 1);
    assert_near(distance(&result, cexp(0.6 * I)), 0, 1e-3 / size);
  }
}

static void short_white_noise_has_no_modes(void** state) {
  (void)state;
  for (uint64_t trial = 0; trial < 3 * TRIALS; trial++) {
    uint64_t seed = trial;
    const dmd_linear_settings settings = {.common = {.subtract_mean = trial % 2 == 0}};
    assert_int_equal(decompose(with_noise(blank(200, 3 + trial), 1, &seed), settings).count, 0);
  }
}

static recording noisy_channel(double unit) {
  uint64_t seed = 1;
  const recording data = with_noise(blank(1, 300), 0.1 * unit, &seed);
  with_mode(data, cexp(0.3 * I), unit, false, &seed);
  return with_mode(data, cexp(0.4 * I), unit, false, &seed);
}

static void either_setting_may_be_fixed(void** state) {
  (void)state;
  const dmd_settings choices[] = {{0}, {.rank = 4}, {.delays = 50}};
  for (size_t i = 0; i < 3; i++) {
    const outcome result = decompose(noisy_channel(1), (dmd_linear_settings){.common = choices[i]});
    assert_int_equal(result.rank, 4);
    assert_near(distance(&result, cexp(0.3 * I)) + distance(&result, cexp(0.4 * I)), 0, 3e-3);
  }
}

static void a_standing_wave_without_delays_is_one_real_eigenvalue(void** state) {
  (void)state;
  const outcome result = decompose(with_field(blank(POINTS, 100), standing_wave),
                                   (dmd_linear_settings){.common = {.delays = 1}});
  assert_int_equal(result.rank, 1);
  assert_near(distance(&result, cos(2 * M_PI * 0.13)), 0, 0.01);
}

static void units_change_nothing(void** state) {
  (void)state;
  const outcome plain = decompose_by_default(noisy_channel(1));
  for (int power = -100; power <= 100; power += 200) {
    const outcome scaled = decompose_by_default(noisy_channel(pow(10, power)));
    assert_int_equal(scaled.delays, plain.delays);
    assert_near(distance(&scaled, plain.modes[0].eigenvalue), 0, 1e-11);
  }
}

// As in a solver's output, which starts from rest and jumps in its first step.
static void a_first_snapshot_of_zeros_is_reconstructed(void** state) {
  (void)state;
  uint64_t seed = 1;
  const recording data = with_noise(blank(POINTS, 30), 1e-5, &seed);
  with_mode(with_mode(data, 0.95, 1, false, &seed), 0.6, 1, false, &seed);
  memset(data.values, 0, POINTS * sizeof(double));
  const outcome result = decompose_by_default(data);
  assert_near(distance(&result, 0.95) + distance(&result, 0.6), 0, 1e-4);
  assert_near(result.fit_error, 0, 1e-3);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(noise_driven_pairs_need_no_delays),
                                     cmocka_unit_test(a_weak_noise_driven_pair_is_kept),
                                     cmocka_unit_test(one_noise_driven_channel_holds_one_pair),
                                     cmocka_unit_test(forty_pairs_are_all_found),
                                     cmocka_unit_test(red_noise_adds_no_free_modes),
                                     cmocka_unit_test(a_wave_is_found_in_red_noise),
                                     cmocka_unit_test(short_white_noise_has_no_modes),
                                     cmocka_unit_test(either_setting_may_be_fixed),
                                     cmocka_unit_test(a_standing_wave_without_delays_is_one_real_eigenvalue),
                                     cmocka_unit_test(units_change_nothing),
                                     cmocka_unit_test(a_first_snapshot_of_zeros_is_reconstructed)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
