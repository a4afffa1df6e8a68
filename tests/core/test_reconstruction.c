#include "model_support.h"

static dmd_status try_create(dmd_context* context, fitted from, dmd_reconstruction_settings settings,
                             dmd_reconstruction** made) {
  const dmd_field_piece piece = {"U", POINTS, 1, (const double* const*)from.fields};
  return dmd_reconstruction_create(context, from.model, &settings, &piece, 1, made);
}

static dmd_reconstruction* create(fitted from, dmd_reconstruction_settings settings) {
  dmd_context context = {0};
  dmd_reconstruction* made = NULL;
  assert_ok(&context, try_create(&context, from, settings, &made));
  return made;
}

// The largest difference at `time` from `factor` times the field at `field_time`.
static double error_at(const dmd_reconstruction* reconstruction, double time, field_function* field,
                       double factor, double field_time) {
  dmd_context context = {0};
  double values[POINTS];
  assert_ok(&context, dmd_reconstruct(&context, reconstruction, &time, 1, (double*[]){values}, NULL));
  double worst = 0;
  for (size_t i = 0; i < POINTS; i++) {
    assert_false(isnan(values[i]));
    worst = fmax(worst, fabs(values[i] - factor * field(point_at(i), field_time)));
  }
  return worst;
}

static void expect_field(fitted from, dmd_reconstruction_settings settings, field_function* field,
                         double tolerance) {
  const double times[] = {0, 0.04, 0.1, 0.77, 3.05, 5.9, 5.93, 9};
  dmd_reconstruction* reconstruction = create(from, settings);
  for (size_t k = 0; k < sizeof times / sizeof *times; k++) {
    assert_near(error_at(reconstruction, times[k], field, 1, times[k]), 0, tolerance);
  }
  dmd_reconstruction_destroy(reconstruction);
}

static fitted fit_linear(dmd_basis* basis, dmd_settings common) {
  dmd_context context = {0};
  dmd_model* model = NULL;
  assert_ok(&context, dmd_fit_linear(&context, basis, &(dmd_linear_settings){.common = common}, &model));
  return lift_model(model, basis);
}

static void clean_fields_come_back_at_between_and_after_the_steps(void** state) {
  (void)state;
  field_function* const fields[] = {damped_wave, two_waves, standing_wave, rise_and_decay, flip_and_decay};
  for (size_t k = 0; k < sizeof fields / sizeof *fields; k++) {
    const fitted from = fit_linear(basis_of_field(fields[k], 60), (dmd_settings){0});
    expect_field(from, (dmd_reconstruction_settings){0}, fields[k], 1e-10);
    expect_field(from, (dmd_reconstruction_settings){.coefficients = DMD_COEFFICIENTS_FREE_RUN}, fields[k],
                 1e-10);
    release(from);
  }
}

static void uneven_steps_are_offered_and_then_the_forecast(void** state) {
  (void)state;
  double times[60];
  for (size_t j = 0; j < 60; j++) {
    times[j] = 0.1 * (double)j + 0.04 * sin((double)(j * j));
  }
  const fitted from = fit_spectrum(basis_at_times(standing_wave, times, 60),
                                   (known_spectrum){.count = 1, {eigenvalue_of(1.3, 0)}, .continuous = true});
  expect_field(from, (dmd_reconstruction_settings){0}, standing_wave, 1e-11);
  dmd_reconstruction* reconstruction = create(from, (dmd_reconstruction_settings){.forecast_steps = 5});
  assert_int_equal(dmd_reconstruction_time_count(reconstruction), 65);
  assert_near(dmd_reconstruction_time(reconstruction, 31), times[31], 0);
  assert_near(dmd_reconstruction_time(reconstruction, 64), times[59] * 64 / 59, 1e-12);
  assert_near(error_at(reconstruction, -50, standing_wave, 1, 0), 0, 1e-11);
  dmd_reconstruction_destroy(reconstruction);
  release(from);
}

static void rounded_stamps_are_offered_as_they_came(void** state) {
  (void)state;
  double stamps[60];
  for (size_t j = 0; j < 60; j++) {
    stamps[j] = (float)(1000.3 + 0.1 * (double)j);
  }
  double* values = sample_field(damped_wave, POINTS, 60);
  const fitted from = fit_linear(basis_of_values(values, POINTS, 60, stamps), (dmd_settings){0});
  for (int free_run = 0; free_run < 2; free_run++) {
    dmd_reconstruction* reconstruction =
        create(from, (dmd_reconstruction_settings){.coefficients = (dmd_coefficients)free_run});
    for (size_t j = 0; j < 60; j++) {
      assert_near(dmd_reconstruction_time(reconstruction, j), stamps[j], 0);
      assert_near(error_at(reconstruction, stamps[j], damped_wave, 1, 0.1 * (double)j), 0, 1e-11);
    }
    dmd_reconstruction_destroy(reconstruction);
  }
  free(values);
  release(from);
}

static double weak_wave(double x, double t) {
  return 0.5 * wave(2, 2.1, 0, x, t);
}

static double waves_on_a_slope(double x, double t) {
  return x + two_waves(x, t);
}

static double slope_and_strong_wave(double x, double t) {
  return waves_on_a_slope(x, t) - weak_wave(x, t);
}

static void modes_and_bands_select_and_the_mean_has_frequency_zero(void** state) {
  (void)state;
  for (int subtract = 0; subtract < 2; subtract++) {
    const fitted from =
        fit_linear(basis_of_field(waves_on_a_slope, 100), (dmd_settings){.subtract_mean = subtract});
    expect_field(from, (dmd_reconstruction_settings){0}, waves_on_a_slope, 1e-10);
    expect_field(from, (dmd_reconstruction_settings){.modes = (int[]){2, 2}, .mode_count = 2}, weak_wave,
                 1e-10);
    expect_field(from, (dmd_reconstruction_settings){.frequency_band = {2, 3}}, weak_wave, 1e-10);
    expect_field(from, (dmd_reconstruction_settings){.frequency_band = {0, 2}}, slope_and_strong_wave, 1e-10);
    release(from);
  }
}

static double steady_wave(double x, double t) {
  return wave(1, 1.3, 0, x, t);
}

static double started_from_rest(double x, double t) {
  return t > 0 ? wave(1, 1.3, 0, x, t) : 0;
}

static void a_step_that_breaks_the_dynamics_is_still_followed(void** state) {
  (void)state;
  // The first run gives the exact mode.
  dmd_basis* basis = basis_of_field(steady_wave, 60);
  append_run(basis, started_from_rest, 1, 0, 20);
  const fitted from = fit_spectrum(basis, (known_spectrum){.count = 1, {eigenvalue_of(1.3, 0)}, .delays = 3});
  dmd_reconstruction* reconstruction = create(from, (dmd_reconstruction_settings){.run = 2});
  assert_near(error_at(reconstruction, 0, started_from_rest, 1, 0), 0, 0.01);
  assert_near(error_at(reconstruction, 0.1, started_from_rest, 1, 0.1), 0, 0.01);
  dmd_reconstruction_destroy(reconstruction);
  release(from);
}

static void one_cycle_loops_without_growth(void** state) {
  (void)state;
  const fitted from = fit_linear(basis_of_field(damped_wave, 60), (dmd_settings){0});
  const dmd_reconstruction_settings settings = {.coefficients = DMD_COEFFICIENTS_ONE_CYCLE};
  expect_field(from, settings, steady_wave, 1e-10);
  dmd_reconstruction* reconstruction = create(from, settings);
  assert_near(dmd_reconstruction_time(reconstruction, DMD_CYCLE_FRAMES / 2), 0.5 / 1.3, 1e-12);
  dmd_reconstruction_destroy(reconstruction);
  release(from);
}

static void a_later_run_is_chosen_by_its_number(void** state) {
  (void)state;
  dmd_basis* basis = basis_of_field(damped_wave, 40);
  append_run(basis, damped_wave, 2, 0.33, 25);
  const fitted from = fit_linear(basis, (dmd_settings){0});
  dmd_reconstruction* reconstruction = create(from, (dmd_reconstruction_settings){.run = 2});
  assert_int_equal(dmd_reconstruction_time_count(reconstruction), 25);
  assert_near(error_at(reconstruction, 1.25, damped_wave, 2, 1.58), 0, 1e-10);
  assert_near(error_at(reconstruction, 3, damped_wave, 2, 3.33), 0, 1e-10);
  dmd_reconstruction_destroy(reconstruction);
  release(from);
}

// Two snapshots of twice the field from its time 0.33, stamped from 7.
static dmd_status try_start(dmd_context* context, dmd_reconstruction* reconstruction, field_function* field,
                            size_t steps, double gap, double spoiled) {
  double values[2][POINTS];
  for (size_t i = 0; i < POINTS; i++) {
    values[0][i] = i % 3 == 0 ? spoiled : 2 * field(point_at(i), 0.33);
    values[1][i] = i % 5 == 0 ? spoiled : 2 * field(point_at(i), 0.43);
  }
  const dmd_values snapshots[] = {{values[0], DMD_FLOAT64, NULL}, {values[1], DMD_FLOAT64, NULL}};
  return dmd_reconstruction_start(
      context, reconstruction,
      &(dmd_initial_condition){.step_count = steps, .values = snapshots, .times = (double[]){7, 7 + gap}});
}

static void an_initial_condition_with_gaps_runs_forward(void** state) {
  (void)state;
  field_function* const fields[] = {waves_on_a_slope, standing_wave, rise_and_decay};
  const double gaps[] = {NAN, 1e20, NAN};
  for (size_t k = 0; k < 3; k++) {
    dmd_context context = {0};
    const fitted from = fit_linear(basis_of_field(fields[k], 60), (dmd_settings){.delays = 2});
    dmd_reconstruction* reconstruction = create(from, (dmd_reconstruction_settings){0});
    assert_ok(&context, try_start(&context, reconstruction, fields[k], 2, 0.1, gaps[k]));
    assert_near(dmd_reconstruction_time(reconstruction, 3), 7.3, 1e-12);
    assert_near(error_at(reconstruction, 7, fields[k], 2, 0.33), 0, 1e-9);
    assert_near(error_at(reconstruction, 8.05, fields[k], 2, 1.38), 0, 1e-9);
    assert_refused(&context, try_start(&context, reconstruction, fields[k], 1, 0.1, NAN), DMD_BAD_INPUT,
                   "needs a series of 2");
    assert_refused(&context, try_start(&context, reconstruction, fields[k], 2, 0.2, NAN), DMD_BAD_INPUT,
                   "0.1 apart");
    assert_refused(&context, try_start(&context, reconstruction, fields[k], 2, 0.1, INFINITY), DMD_BAD_INPUT,
                   "Inf");
    dmd_reconstruction_destroy(reconstruction);
    release(from);
  }
}

static void the_deviation_grows_as_the_draws_fan_out(void** state) {
  (void)state;
  const fitted from =
      fit_spectrum(basis_of_field(steady_wave, 30),
                   (known_spectrum){.count = 1, {eigenvalue_of(1.3, 0)}, .amend = add_posterior});
  // Under Fitted, the clean record's tiny errors would overrule these made-up draws.
  dmd_reconstruction* reconstruction =
      create(from, (dmd_reconstruction_settings){.coefficients = DMD_COEFFICIENTS_FREE_RUN});
  dmd_context context = {0};
  double values[3 * POINTS];
  double deviations[3 * POINTS];
  assert_ok(&context, dmd_reconstruct(&context, reconstruction, (double[]){0, 1, 2}, 3, (double*[]){values},
                                      (double*[]){deviations}));
  for (size_t k = 0; k < 3; k++) {
    const double expected = 10 * (double)k * hypot(0.002, 0.001) * sqrt(0.5);
    assert_near(deviations[k * POINTS + 5], expected, 0.1 * expected + 1e-9);
  }
  dmd_reconstruction_destroy(reconstruction);
  release(from);
}

static double growing_wave(double x, double t) {
  return wave(1, 1.3, 0.5, x, t);
}

static void what_cannot_be_done_is_refused_by_name(void** state) {
  (void)state;
  dmd_context context = {0};
  dmd_reconstruction* made = NULL;
  const fitted from = fit_linear(basis_of_field(growing_wave, 30), (dmd_settings){0});
  const struct {
    dmd_reconstruction_settings settings;
    const char* words;
  } cases[] = {{{.modes = (int[]){2}, .mode_count = 1}, "Modes lists 2"},
               {{.frequency_band = {2, 3}}, "holds none"},
               {{.frequency_band = {NAN, 3}}, "FrequencyBand"},
               {{.run = 2}, "Run is 2"},
               {{.forecast_steps = DMD_MAX_FORECAST_STEPS + 1}, "ForecastSteps"},
               {{.coefficients = (dmd_coefficients)3}, "Coefficients"}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    assert_refused(&context, try_create(&context, from, cases[k].settings, &made), DMD_BAD_SETTING,
                   cases[k].words);
  }
  made = create(from, (dmd_reconstruction_settings){0});
  double values[POINTS];
  assert_refused(&context, dmd_reconstruct(&context, made, &(double){1e4}, 1, (double*[]){values}, NULL),
                 DMD_NUMERICAL_FAILURE, "Mode 1");
  dmd_reconstruction_destroy(made);
  from.fields[1] = NULL;
  assert_refused(&context, try_create(&context, from, (dmd_reconstruction_settings){0}, &made), DMD_BAD_INPUT,
                 "U_mode01_imag");
  release(from);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(clean_fields_come_back_at_between_and_after_the_steps),
      cmocka_unit_test(uneven_steps_are_offered_and_then_the_forecast),
      cmocka_unit_test(modes_and_bands_select_and_the_mean_has_frequency_zero),
      cmocka_unit_test(rounded_stamps_are_offered_as_they_came),
      cmocka_unit_test(a_step_that_breaks_the_dynamics_is_still_followed),
      cmocka_unit_test(one_cycle_loops_without_growth),
      cmocka_unit_test(a_later_run_is_chosen_by_its_number),
      cmocka_unit_test(an_initial_condition_with_gaps_runs_forward),
      cmocka_unit_test(the_deviation_grows_as_the_draws_fan_out),
      cmocka_unit_test(what_cannot_be_done_is_refused_by_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
