// Known answers, through every linear method and in both precisions.
#include "linear_support.h"

typedef struct variant {
  dmd_method method;
  bool single;
} variant;

static double tolerance(void** state) {
  return ((const variant*)*state)->single ? 1e-6 : 1e-10;
}

static outcome run(void** state, recording data, dmd_settings common) {
  const variant* chosen = *state;
  data.single = chosen->single;
  return decompose(data, (dmd_linear_settings){.common = common, .method = chosen->method});
}

static outcome run_field(void** state, field_function* field, size_t steps) {
  return run(state, with_field(blank(POINTS, steps), field), (dmd_settings){0});
}

static void damped_wave_from_any_start(void** state) {
  for (int late = 0; late < 2; late++) {
    const recording data = with_field(blank(POINTS, 100), damped_wave);
    for (size_t j = 0; j < data.steps; j++) {
      data.times[j] += late * 1000.3;
    }
    const outcome result = run(state, data, (dmd_settings){0});
    assert_int_equal(result.rank, 2);
    assert_int_equal(result.delays, 1);
    assert_near(distance(&result, eigenvalue_of(1.3, -0.2)), 0, tolerance(state));
    assert_near(result.modes[0].residual, 0, tolerance(state));
    assert_near(result.free_run_error, 0, tolerance(state));
    assert_string_equal(result.warning, "");
  }
}

static void three_steps_are_enough(void** state) {
  const outcome result = run_field(state, damped_wave, 3);
  assert_near(distance(&result, eigenvalue_of(1.3, -0.2)), 0, tolerance(state));
}

static void standing_wave_gets_delays(void** state) {
  const outcome result = run_field(state, standing_wave, 100);
  assert_int_equal(result.rank, 2);
  assert_near(distance(&result, eigenvalue_of(1.3, 0)), 0, tolerance(state));
}

static void negative_eigenvalue_is_unpaired(void** state) {
  const outcome result = run_field(state, flip_and_decay, 100);
  assert_int_equal(result.rank, 2);
  assert_near(distance(&result, -0.9) + distance(&result, 0.5), 0, tolerance(state));
}

static double three_waves(double x, double t) {
  return wave(1, 1.3, 0, x, t) + wave(2, 2.1, 0, x, t) + wave(3, 3.7, 0, x, t);
}

static void seven_snapshots_give_three_pairs(void** state) {
  const outcome result = run_field(state, three_waves, 7);
  assert_int_equal(result.rank, 6);
  assert_near(distance(&result, eigenvalue_of(3.7, 0)), 0, tolerance(state));
}

static void series_that_starts_at_zero(void** state) {
  const outcome result = run_field(state, rise_and_decay, 100);
  assert_int_equal(result.rank, 2);
  assert_near(distance(&result, 0.9) + distance(&result, 0.5), 0, tolerance(state));
  assert_near(result.free_run_error, 0, tolerance(state));
}

static double wave_and_ripple(double x, double t) {
  return damped_wave(x, t) + 0.01 * cos(3 * x);
}

static void rank_is_cut_to_the_data(void** state) {
  const outcome result =
      run(state, with_field(blank(POINTS, 600), wave_and_ripple), (dmd_settings){.rank = 50});
  assert_int_equal(result.rank, 3);
  assert_non_null(strstr(result.warning, "from 50 to 3"));
  assert_near(result.modes[0].amplitude, 1, 10 * tolerance(state));
}

static void amplitudes_are_those_of_the_waves(void** state) {
  const outcome result = run_field(state, two_waves, 100);
  assert_near(result.modes[0].amplitude, 3, tolerance(state));
  assert_near(result.modes[1].amplitude, 0.5, tolerance(state));
}

static double offset_wave(double x, double t) {
  return 5 + damped_wave(x, t);
}

static void the_mean_is_a_mode(void** state) {
  const outcome result = run_field(state, offset_wave, 100);
  assert_int_equal(result.rank, 3);
  assert_near(distance(&result, eigenvalue_of(1.3, -0.2)) + distance(&result, 1), 0, tolerance(state));
}

static void delays_undo_the_bias_of_subtracting_the_mean(void** state) {
  const outcome result =
      run(state, with_field(blank(POINTS, 100), offset_wave), (dmd_settings){.subtract_mean = true});
  assert_near(distance(&result, eigenvalue_of(1.3, -0.2)), 0, tolerance(state));
}

static void no_pair_spans_two_runs(void** state) {
  const recording data = with_field(blank(POINTS, 100), damped_wave);
  for (size_t j = 53; j < data.steps; j++) {
    data.times[j] = data.times[j - 53];
    for (size_t i = 0; i < POINTS; i++) {
      data.values[j * POINTS + i] = damped_wave(point_at(i) + 2, data.times[j]);
    }
  }
  const outcome result = run(state, data, (dmd_settings){0});
  assert_int_equal(result.rank, 2);
  assert_near(distance(&result, eigenvalue_of(1.3, -0.2)), 0, tolerance(state));
}

static void lost_steps_are_stepped_over(void** state) {
  const recording data = blank(POINTS, 100);
  for (size_t j = 0; j < data.steps; j++) {
    data.times[j] += 0.1 * (j > 20) + 0.3 * (j > 70);
  }
  const outcome result = run(state, with_field(data, standing_wave), (dmd_settings){0});
  assert_int_equal(result.rank, 2);
  assert_near(distance(&result, eigenvalue_of(1.3, 0)), 0, tolerance(state));
}

static void white_noise_has_no_modes(void** state) {
  uint64_t seed = 1;
  const outcome result = run(state, with_noise(blank(POINTS, 100), 1, &seed), (dmd_settings){0});
  assert_int_equal(result.count, 0);
  assert_non_null(strstr(result.warning, "No dynamics"));
}

static double faint_wave(double x, double t) {
  return 1e5 + 0.01 * damped_wave(x, t);
}

static void a_large_offset_costs_no_digits(void** state) {
  const outcome result = run_field(state, faint_wave, 100);
  assert_int_equal(result.rank, 3);
  assert_near(distance(&result, eigenvalue_of(1.3, -0.2)), 0, 1e-8);
}

static void modes_nine_decades_down_are_resolved(void** state) {
  uint64_t seed = 1;
  const recording data = blank(POINTS, 120);
  for (size_t k = 0; k < data.points * data.steps; k++) {
    data.values[k] = 100;
  }
  for (int i = 0; i < 10; i++) {
    with_mode(data, eigenvalue_of(0.37 + 0.41 * i, -0.01 * i), pow(10, -i), false, &seed);
  }
  const outcome result = run(state, data, (dmd_settings){.rank = 21});
  for (int i = 0; i < 10; i++) {
    assert_near(distance(&result, eigenvalue_of(0.37 + 0.41 * i, -0.01 * i)), 0, 1e-5);
  }
}

static variant current;

static int use_current(void** state) {
  *state = &current;
  return 0;
}

int main(void) {
  const struct CMUnitTest in_any_precision[] = {
      cmocka_unit_test(damped_wave_from_any_start),
      cmocka_unit_test(three_steps_are_enough),
      cmocka_unit_test(standing_wave_gets_delays),
      cmocka_unit_test(negative_eigenvalue_is_unpaired),
      cmocka_unit_test(seven_snapshots_give_three_pairs),
      cmocka_unit_test(series_that_starts_at_zero),
      cmocka_unit_test(rank_is_cut_to_the_data),
      cmocka_unit_test(amplitudes_are_those_of_the_waves),
      cmocka_unit_test(the_mean_is_a_mode),
      cmocka_unit_test(delays_undo_the_bias_of_subtracting_the_mean),
      cmocka_unit_test(no_pair_spans_two_runs),
      cmocka_unit_test(lost_steps_are_stepped_over),
      cmocka_unit_test(white_noise_has_no_modes)};
  const struct CMUnitTest in_double[] = {cmocka_unit_test(a_large_offset_costs_no_digits),
                                         cmocka_unit_test(modes_nine_decades_down_are_resolved)};
  int failures = 0;
  for (int method = DMD_METHOD_AUTOMATIC; method <= DMD_METHOD_OPTIMIZED; method++) {
    print_message("Method %d, in single and then double precision\n", method);
    current = (variant){(dmd_method)method, true};
    failures += cmocka_run_group_tests(in_any_precision, use_current, NULL);
    current.single = false;
    failures += cmocka_run_group_tests(in_any_precision, use_current, NULL);
    failures += cmocka_run_group_tests(in_double, use_current, NULL);
  }
  return failures > 0;
}
