#include "model_support.h"

#include <stdio.h>

static double entry(fitted result, const char* column, size_t row) {
  return table_entry(result.model, DMD_TABLE_EIGENVALUES, column, row);
}

static double summary(fitted result, const char* column) {
  return table_entry(result.model, DMD_TABLE_SUMMARY, column, 0);
}

static void amplitude_and_phase_follow_the_convention(void** state) {
  (void)state;
  const fitted result =
      fit_spectrum(basis_of_field(two_waves, 100),
                   (known_spectrum){.count = 2, {eigenvalue_of(2.1, 0), eigenvalue_of(1.3, 0)}});
  assert_near(entry(result, "Frequency", 0), 1.3, 1e-12);
  assert_near(entry(result, "Amplitude", 0), 3, 1e-12);
  assert_near(entry(result, "Amplitude", 1), 0.5, 1e-12);
  assert_near(entry(result, "Energy", 0), 9 / 9.25, 1e-12);
  assert_near(entry(result, "Energy", 1), 0.25 / 9.25, 1e-12);
  assert_near(entry(result, "Residual", 1), 0, 1e-12);
  assert_string_equal(dmd_model_field_name(result.model, 1), "mode01_imag");
  for (size_t i = 0; i < POINTS; i++) {
    assert_near(result.fields[0][i], cos(point_at(i) - 0.4), 1e-12);
    assert_near(result.fields[1][i], -sin(point_at(i) - 0.4), 1e-12);
  }
  assert_near(table_entry(result.model, DMD_TABLE_DYNAMICS, "mode02_imag", 7),
              0.5 * sin(2 * M_PI * 2.1 * 0.7), 1e-12);
  assert_int_equal(dmd_model_field_count(result.model), 8);
  release(result);
}

static void parallel_decays_that_start_at_zero_keep_their_amplitudes(void** state) {
  (void)state;
  const fitted result = fit_spectrum(basis_of_field(rise_and_decay, 100),
                                     (known_spectrum){.count = 2, {0.5, 0.9}, .delays = 2});
  assert_near(entry(result, "Real", 0), 0.9, 0);
  assert_near(entry(result, "Amplitude", 0), sqrt(0.5), 1e-12);
  assert_near(entry(result, "Amplitude", 1), sqrt(0.5), 1e-12);
  assert_near(entry(result, "Energy", 0) + entry(result, "Energy", 1), 1, 1e-12);
  assert_near(result.fields[2][POINTS / 4], -sqrt(2), 1e-12);
  assert_near(summary(result, "FitError"), 0, 1e-12);
  release(result);
}

static double flash_and_flip(double x, double t) {
  return sin(x) * pow(-0.9, round(10 * t)) + (t == 0 ? cos(x) : 0);
}

static void zero_and_negative_eigenvalues_give_finite_rates(void** state) {
  (void)state;
  const fitted result =
      fit_spectrum(basis_of_field(flash_and_flip, 50), (known_spectrum){.count = 2, {0, -0.9}});
  assert_near(entry(result, "Frequency", 0), 5, 1e-12);
  assert_near(entry(result, "GrowthRate", 0), 10 * log(0.9), 1e-12);
  assert_true(isfinite(entry(result, "GrowthRate", 1)));
  assert_near(entry(result, "Amplitude", 1), sqrt(0.5), 1e-12);
  assert_near(summary(result, "FreeRunError"), 0, 1e-12);
  release(result);
}

static double late_explosion(double x, double t) {
  return wave(1, 1.3, 0, x, t) + sin(3 * x) * pow(10, round(10 * t) - 999);
}

static void growth_past_the_range_of_doubles_does_not_overflow(void** state) {
  (void)state;
  const fitted result = fit_spectrum(basis_of_field(late_explosion, 1000),
                                     (known_spectrum){.count = 2, {10, eigenvalue_of(1.3, 0)}});
  assert_near(entry(result, "Amplitude", 0), 1, 1e-10);
  assert_near(entry(result, "Amplitude", 1), 0, 1e-100);
  assert_near(summary(result, "FreeRunError"), 0, 1e-10);
  release(result);
}

static double nine_decades(double x, double t) {
  return 100 + wave(1, 1.3, 0, x, t) + 1e-9 * wave(2, 2.1, 0, x, t);
}

static void a_weak_mode_outranks_the_constant(void** state) {
  (void)state;
  const fitted result =
      fit_spectrum(basis_of_field(nine_decades, 100),
                   (known_spectrum){.count = 3, {1, eigenvalue_of(2.1, 0), eigenvalue_of(1.3, 0)}});
  assert_near(entry(result, "Amplitude", 1), 1e-9, 1e-13);
  assert_near(entry(result, "Energy", 1), 1e-18, 1e-21);
  assert_near(entry(result, "Amplitude", 2), 100, 1e-10);
  assert_near(entry(result, "Energy", 2), 0, 0);
  assert_true(isinf(entry(result, "Period", 2)));
  release(result);
}

static double equal_waves(double x, double t) {
  return wave(1, 3.7, 0, x, t) + wave(2, 1.3, 0, x, t) + wave(3, 2.1, 0, x, t);
}

static void equal_energies_sort_by_frequency(void** state) {
  (void)state;
  const double frequencies[] = {1.3, 2.1, 3.7};
  for (size_t turn = 0; turn < 3; turn++) {
    known_spectrum known = {.count = 3};
    for (size_t i = 0; i < 3; i++) {
      known.eigenvalues[i] = eigenvalue_of(frequencies[(i + turn) % 3], 0);
    }
    const fitted result = fit_spectrum(basis_of_field(equal_waves, 100), known);
    for (size_t i = 0; i < 3; i++) {
      assert_near(entry(result, "Frequency", i), frequencies[i], 1e-12);
    }
    assert_true(entry(result, "Energy", 0) >= entry(result, "Energy", 1));
    assert_true(entry(result, "Energy", 0) + entry(result, "Energy", 1) + entry(result, "Energy", 2) <= 1);
    release(result);
  }
}

static double cancelling_decays(double x, double t) {
  return 1e3 * sin(x) * (pow(0.9001, 10 * t) - pow(0.9, 10 * t)) + wave(2, 1.3, 0, x, t);
}

static void huge_modes_that_cancel_do_not_come_first(void** state) {
  (void)state;
  const fitted result =
      fit_spectrum(basis_of_field(cancelling_decays, 100),
                   (known_spectrum){.count = 3, {0.9, 0.9001, eigenvalue_of(1.3, 0)}, .delays = 2});
  assert_near(entry(result, "Frequency", 0), 1.3, 1e-12);
  assert_near(entry(result, "Amplitude", 1), 1e3 * sqrt(0.5), 1e-4);
  assert_near(entry(result, "Energy", 0) + entry(result, "Energy", 1) + entry(result, "Energy", 2), 1, 1e-6);
  release(result);
}

static void a_noisy_standing_wave_on_uneven_steps_keeps_its_phase(void** state) {
  (void)state;
  enum { STEPS = 400 };
  uint64_t noise = 3;
  double times[STEPS];
  double* values = calloc((size_t)STEPS * POINTS, sizeof(double));
  for (size_t j = 0; j < STEPS; j++) {
    times[j] = 0.1 * ((double)j + (j > 0 ? 0.8 * noise_uniform(&noise) : 0));
    for (size_t i = 0; i < POINTS; i++) {
      values[j * POINTS + i] = standing_wave(point_at(i), times[j]) + 0.01 * noise_normal(&noise);
    }
  }
  const fitted result =
      fit_spectrum(basis_of_values(values, POINTS, STEPS, times),
                   (known_spectrum){.count = 1, {eigenvalue_of(1.3, 0)}, .continuous = true});
  for (size_t j = 0; j < STEPS; j += 7) {
    const double real = table_entry(result.model, DMD_TABLE_DYNAMICS, "mode01_real", j);
    assert_near(hypot(real, table_entry(result.model, DMD_TABLE_DYNAMICS, "mode01_imag", j)), sqrt(0.5),
                0.01);
  }
  free(values);
  release(result);
}

static void each_run_has_its_own_amplitude(void** state) {
  (void)state;
  dmd_basis* basis = basis_of_field(standing_wave, 40);
  append_run(basis, standing_wave, 5, 0.33, 30);
  const fitted result =
      fit_spectrum(basis, (known_spectrum){.count = 1, {eigenvalue_of(1.3, 0)}, .delays = 3});
  assert_near(entry(result, "Amplitude", 0), sqrt(0.5), 1e-12);
  assert_near(table_entry(result.model, DMD_TABLE_DYNAMICS, "Run", 40), 2, 0);
  assert_near(table_entry(result.model, DMD_TABLE_DYNAMICS, "mode01_real", 40),
              5 * sqrt(0.5) * cos(2 * M_PI * 1.3 * 0.33), 1e-12);
  assert_near(summary(result, "FreeRunError"), 0, 1e-12);
  assert_near(summary(result, "FitError"), 0, 1e-12);
  release(result);
}

static double drift_and_wave(double x, double t) {
  return 5 * wave(1, 0.05, 0, x, t) + wave(2, 1.3, 0, x, t);
}

static void the_leading_mode_has_a_whole_cycle(void** state) {
  (void)state;
  const fitted result =
      fit_spectrum(basis_of_field(drift_and_wave, 100),
                   (known_spectrum){.count = 2, {eigenvalue_of(0.05, 0), eigenvalue_of(1.3, 0)}});
  assert_near(entry(result, "Frequency", 0), 0.05, 1e-12);
  assert_int_equal(dmd_model_leading_mode(result.model), 2);
  release(result);
}

static void posterior_tables_follow_the_credible_level(void** state) {
  (void)state;
  const double complex eigenvalue = eigenvalue_of(1.3, -0.2);
  const fitted result = fit_spectrum(basis_of_field(damped_wave, 30),
                                     (known_spectrum){.count = 1, {eigenvalue}, .amend = add_posterior});
  assert_near(entry(result, "VarReal", 0), 4e-6, 4e-7);
  assert_near(entry(result, "VarImag", 0), 1e-6, 1e-7);
  assert_near(entry(result, "RHat", 0), 1.004, 0);
  // d ln|z| is the part of dz / z along the real axis.
  const double deviation = hypot(0.002 * creal(1 / eigenvalue), 0.001 * cimag(1 / eigenvalue)) / 0.1;
  assert_near(entry(result, "GrowthRateHigh", 0), -0.2 + 1.96 * deviation, 0.15 * deviation);
  assert_near(table_entry(result.model, DMD_TABLE_DRAWS, "Chain", 2000), 2, 0);

  dmd_context context = {0};
  dmd_table* table = NULL;
  assert_ok(&context, dmd_model_tabulate(&context, result.model, DMD_TABLE_SPECTRUM,
                                         &(dmd_view){.credible_level = 0.5}, &table));
  size_t points = 0;
  for (size_t row = 0; row < table->row_count; row++) {
    const double x = dmd_table_column(table, "X")[row] - creal(eigenvalue);
    const double y = fabs(dmd_table_column(table, "Ellipses")[row]) - cimag(eigenvalue);
    if (!isnan(y)) {
      assert_near(hypot(x / 0.002, y / 0.001), sqrt(2 * log(2)), 0.07);
      points++;
    }
  }
  assert_int_equal(points, 130);
  dmd_table_destroy(table);
  assert_refused(&context,
                 dmd_model_tabulate(&context, result.model, DMD_TABLE_SPECTRUM,
                                    &(dmd_view){.credible_level = 1}, &table),
                 DMD_BAD_SETTING, "CredibleLevel");
  release(result);
}

static void draws_near_the_nyquist_frequency_do_not_split(void** state) {
  (void)state;
  const fitted result = fit_spectrum(basis_of_field(flip_and_decay, 30),
                                     (known_spectrum){.count = 1, {-0.9 + 1e-4 * I}, .amend = add_posterior});
  assert_near(entry(result, "FrequencyLow", 0), 5, 0.01);
  assert_near(entry(result, "FrequencyHigh", 0), 5, 0.01);
  release(result);
}

static void note_warning(void* user, const char* message) {
  (void)snprintf(user, DMD_MESSAGE_SIZE, "%s", message);
}

// Twelve waves, each 0.7 times as strong as the last.
static double many_waves(double x, double t) {
  double sum = 0;
  for (int k = 0; k < 12; k++) {
    sum += pow(0.7, k) * wave(k + 1, 0.3 + 0.37 * k, 0, x, t);
  }
  return sum;
}

static void dropped_energy_is_a_warning_only_where_it_touches_a_mode(void** state) {
  (void)state;
  char warning[DMD_MESSAGE_SIZE] = "";
  dmd_context context = {.user = warning, .warn = note_warning};
  enum { MANY_POINTS = 2000, STEPS = 200 };
  const dmd_layout layout = {.arrays = &(dmd_array){"U", 1, DMD_FLOAT64},
                             .array_count = 1,
                             .pieces = &(dmd_piece){.tuples = MANY_POINTS},
                             .piece_count = 1};
  dmd_basis* basis = NULL;
  assert_ok(&context, dmd_basis_create(&context, &layout, &(dmd_basis_settings){.directions = 12}, &basis));
  double* values = sample_field(many_waves, MANY_POINTS, STEPS);
  for (size_t j = 0; j < STEPS; j++) {
    assert_ok(&context,
              dmd_basis_append(&context, basis, &(dmd_values){values + j * MANY_POINTS, DMD_FLOAT64, NULL},
                               0.1 * (double)j, 0));
  }
  free(values);
  for (int rank = 2; rank <= 12; rank += 10) {
    dmd_model* model = NULL;
    assert_ok(&context,
              dmd_fit_linear(&context, basis, &(dmd_linear_settings){.common = {.rank = rank, .delays = 1}},
                             &model));
    assert_true(table_entry(model, DMD_TABLE_SUMMARY, "DroppedEnergy", 0) > 1e-4);
    assert_int_equal(strstr(warning, "dropped") != NULL, rank == 12);
    dmd_model_destroy(model);
  }
  dmd_basis_destroy(basis);
}

static void a_fit_without_modes_warns_and_has_empty_tables(void** state) {
  (void)state;
  char warning[DMD_MESSAGE_SIZE] = "";
  dmd_context context = {.user = warning, .warn = note_warning};
  dmd_basis* basis = basis_of_field(damped_wave, 20);
  dmd_model* model = NULL;
  assert_ok(&context, try_known(&context, basis, (known_spectrum){0}, &model));
  assert_non_null(strstr(warning, "No dynamics"));
  const fitted result = lift_model(model, basis);
  for (int kind = DMD_TABLE_EIGENVALUES; kind <= DMD_TABLE_SUMMARY; kind++) {
    dmd_table* table = NULL;
    assert_ok(&context,
              dmd_model_tabulate(&context, model, kind,
                                 &(dmd_view){.reference_length = 1, .reference_velocity = 2}, &table));
    assert_true(kind != DMD_TABLE_EIGENVALUES ||
                (table->row_count == 0 && dmd_table_column(table, "Strouhal")));
    dmd_table_destroy(table);
  }
  release(result);
}

static void spoil(dmd_scope* scope, const dmd_series* series, dmd_fit* fit) {
  (void)scope;
  (void)series;
  fit->eigenvalues[0] = NAN;
}

static void bad_settings_and_fits_are_refused(void** state) {
  (void)state;
  dmd_context context = {0};
  dmd_basis* basis = basis_of_field(damped_wave, 20);
  dmd_model* model = NULL;
  assert_refused(&context, try_known(&context, basis, (known_spectrum){.common.rank = -1}, &model),
                 DMD_BAD_SETTING, "Rank is -1");
  assert_refused(&context, try_known(&context, basis, (known_spectrum){.common.delays = 1 << 30}, &model),
                 DMD_BAD_SETTING, "Delays");
  assert_refused(&context, try_known(&context, basis, (known_spectrum){.common.time_step = NAN}, &model),
                 DMD_BAD_SETTING, "TimeStep");
  assert_refused(&context,
                 try_known(&context, basis, (known_spectrum){.count = 1, {0.5}, .amend = spoil}, &model),
                 DMD_NUMERICAL_FAILURE, "not finite");
  assert_null(model);
  dmd_basis_destroy(basis);
}

static void polar_form_matches_the_c_library(void** state) {
  (void)state;
  enum { COUNT = 70001 };
  double* real = calloc((size_t)4 * COUNT, sizeof(double));
  double* imag = real + COUNT;
  double* magnitude = imag + COUNT;
  double* phase = magnitude + COUNT;
  uint64_t noise = 5;
  for (size_t k = 4; k < COUNT; k++) {
    const double scale = pow(10, 580 * (noise_uniform(&noise) - 0.5));
    real[k] = k % 11 == 0 ? 0 : scale * noise_normal(&noise);
    imag[k] = k % 13 == 0 ? 0 : scale * noise_normal(&noise);
  }
  real[0] = imag[1] = real[2] = imag[2] = NAN;
  dmd_polar(COUNT, real, imag, magnitude, phase);
  for (size_t k = 0; k < 3; k++) {
    assert_true(isnan(magnitude[k]) && isnan(phase[k]));
  }
  for (size_t k = 3; k < COUNT; k++) {
    assert_near(magnitude[k], hypot(real[k], imag[k]), 1e-15 * magnitude[k]);
    assert_near(phase[k], atan2(imag[k], real[k]), 1e-15);
  }
  free(real);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(amplitude_and_phase_follow_the_convention),
      cmocka_unit_test(parallel_decays_that_start_at_zero_keep_their_amplitudes),
      cmocka_unit_test(zero_and_negative_eigenvalues_give_finite_rates),
      cmocka_unit_test(growth_past_the_range_of_doubles_does_not_overflow),
      cmocka_unit_test(a_weak_mode_outranks_the_constant),
      cmocka_unit_test(equal_energies_sort_by_frequency),
      cmocka_unit_test(huge_modes_that_cancel_do_not_come_first),
      cmocka_unit_test(a_noisy_standing_wave_on_uneven_steps_keeps_its_phase),
      cmocka_unit_test(each_run_has_its_own_amplitude),
      cmocka_unit_test(the_leading_mode_has_a_whole_cycle),
      cmocka_unit_test(posterior_tables_follow_the_credible_level),
      cmocka_unit_test(draws_near_the_nyquist_frequency_do_not_split),
      cmocka_unit_test(dropped_energy_is_a_warning_only_where_it_touches_a_mode),
      cmocka_unit_test(a_fit_without_modes_warns_and_has_empty_tables),
      cmocka_unit_test(bad_settings_and_fits_are_refused),
      cmocka_unit_test(polar_form_matches_the_c_library),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
