// Kernel DMD with its settings left open, and what it refuses.
#include "kernel_support.h"

static const dmd_kernel KERNELS[] = {DMD_KERNEL_GAUSSIAN, DMD_KERNEL_POLYNOMIAL, DMD_KERNEL_LINEAR};
enum { VARIANT_COUNT = 6 };

static dmd_kernel_settings variant(size_t index) {
  return (dmd_kernel_settings){.kernel = KERNELS[index / 2], .algorithm = (dmd_kernel_algorithm)(index % 2)};
}

static void assert_follows(fitted model, field_function* field, double time, double tolerance) {
  double snapshot[POINTS];
  predict(model, POINTS, NULL, time, snapshot);
  for (size_t i = 0; i < POINTS; i++) {
    assert_near(snapshot[i], field(point_at(i), time), tolerance);
  }
}

static double faint_wave(double x, double t) {
  return 1e5 + 0.01 * damped_wave(x, t);
}

static double three_waves(double x, double t) {
  return wave(1, 1.3, 0, x, t) + wave(2, 2.1, 0, x, t) + wave(3, 3.7, 0, x, t);
}

static void linear_dynamics_are_exact_with_every_kernel(void** state) {
  (void)state;
  const struct {
    field_function* field;
    size_t steps;
    double complex eigenvalue;
    double delays;
  } cases[] = {{damped_wave, 100, eigenvalue_of(1.3, -0.2), 1},
               {faint_wave, 100, eigenvalue_of(1.3, -0.2), 1},
               {standing_wave, 100, eigenvalue_of(1.3, 0), 2},
               {rise_and_decay, 100, 0.5, 2},
               {flip_and_decay, 100, -0.9, 1},
               {three_waves, 7, eigenvalue_of(3.7, 0), 1}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    for (size_t v = 0; v < VARIANT_COUNT; v++) {
      const fitted model = fit_kernel(basis_of_field(cases[c].field, cases[c].steps), variant(v));
      row_of(model, cases[c].eigenvalue, 1e-8);
      assert_near(summary_of(model, "Delays"), cases[c].delays, 0);
      for (size_t step = 0; step < 110; step += 1 + step) {
        assert_follows(model, cases[c].field, 0.1 * (double)step, 1e-7);
      }
      release(model);
    }
  }
}

static void no_pair_spans_two_runs_or_a_lost_step(void** state) {
  (void)state;
  double times[60];
  for (size_t j = 0; j < 60; j++) {
    times[j] = 0.1 * (double)(j + (j > 20) + (j > 21) + 3 * (j > 40));
  }
  for (size_t v = 0; v < VARIANT_COUNT; v++) {
    dmd_basis* basis = basis_at_times(damped_wave, times, 60);
    append_run(basis, damped_wave, 1, 0.37, 50);
    const fitted model = fit_kernel(basis, variant(v));
    row_of(model, eigenvalue_of(1.3, -0.2), 1e-10);
    assert_follows(model, damped_wave, times[21], 1e-9);
    release(model);
  }
}

static double impulsive_start(double x, double t) {
  return damped_wave(x, t) + (t == 0 ? cos(5 * x) : 0);
}

static void a_first_snapshot_unlike_the_rest_is_not_lost(void** state) {
  (void)state;
  for (size_t v = 0; v < VARIANT_COUNT; v++) {
    const fitted model = fit_kernel(basis_of_field(impulsive_start, 50), variant(v));
    row_of(model, eigenvalue_of(1.3, -0.2), 1e-8);
    for (size_t step = 0; step < 60; step += 1 + step) {
      assert_follows(model, impulsive_start, 0.1 * (double)step, 1e-6);
    }
    release(model);
  }
}

static void white_noise_has_no_modes(void** state) {
  (void)state;
  for (uint64_t seed = 0; seed < 2 * VARIANT_COUNT; seed++) {
    const runs data = random_starts(seed < VARIANT_COUNT ? POINTS : 2, 1, 60, 0, 0);
    uint64_t stream = seed;
    for (size_t k = 0; k < data.points * data.length; k++) {
      data.values[k] = noise_normal(&stream);
    }
    const fitted model = fit_runs(data, variant(seed % VARIANT_COUNT));
    assert_int_equal(dmd_model_mode_count(model.model), 0);
    release(model);
    free(data.values);
  }
}

static void short_runs_teach_a_nonlinear_step_in_any_unit(void** state) {
  (void)state;
  const double units[] = {1, 1e-9, 1e12};
  double errors[3];
  for (size_t u = 0; u < 3; u++) {
    const runs data = iterate(random_starts(6, 80, 3, -0.75, 0.25), square_map);
    dmd_scale(dmd_matrix_view(data.values, data.points, data.count * data.length), units[u]);
    const fitted model = fit_runs(half_of(data, 0), (dmd_kernel_settings){0});
    errors[u] = forecast_error(model, half_of(data, 1), 1);
    assert_near(errors[u], 0, 1e-3);
    assert_near(errors[u], errors[0], 1e-7);
    release(model);
    free(data.values);
  }
}

static void logistic_map(const double* x, double* next) {
  next[0] = 3.9 * x[0] * (1 - x[0]);
}

// Its eigenvalues near zero would make the eigenfunctions alone a poor reconstruction.
static void chaos_is_followed_and_forecast(void** state) {
  (void)state;
  runs data = iterate(random_starts(1, 1, 123, 0, 1), logistic_map);
  data.length -= 3;
  const fitted model = fit_runs(data, (dmd_kernel_settings){0});
  for (size_t step = 0; step < data.length + 3; step++) {
    double value = 0;
    predict(model, 1, NULL, (double)step, &value);
    assert_near(value, data.values[step], 0.01);
  }
  release(model);
  free(data.values);
}

static double pulse(double x, double t) {
  return exp(3 * cos(x - 2.37 * t)) / (1 + exp(2 - t));
}

static void the_order_of_summation_changes_no_choice(void** state) {
  (void)state;
  double* values = sample_field(pulse, POINTS, 80);
  const fitted first = fit_kernel(basis_of_values(values, POINTS, 80, NULL), (dmd_kernel_settings){0});
  for (size_t k = 0; k < POINTS * 80; k++) {
    values[k] = pulse(point_at(k * 27 % POINTS), 0.1 * (double)(size_t)(k / POINTS));
  }
  const fitted second = fit_kernel(basis_of_values(values, POINTS, 80, NULL), (dmd_kernel_settings){0});
  assert_near(summary_of(first, "Rank"), summary_of(second, "Rank"), 0);
  assert_near(summary_of(first, "Bandwidth") / summary_of(second, "Bandwidth"), 1, 1e-12);
  assert_near(cabs(eigenvalue_in(first, 0) - eigenvalue_in(second, 0)), 0, 1e-9);
  release(first);
  release(second);
  free(values);
}

static void assert_fit_refused(dmd_basis* basis, dmd_kernel_settings settings, dmd_status status,
                               const char* words) {
  dmd_context context = {0};
  dmd_model* model = NULL;
  assert_refused(&context, dmd_fit_kernel(&context, basis, &settings, &model), status, words);
  assert_null(model);
}

static void bad_settings_are_named(void** state) {
  (void)state;
  dmd_basis* basis = basis_of_field(damped_wave, 30);
  const struct {
    dmd_kernel_settings settings;
    const char* words;
  } cases[] = {{{.kernel = (dmd_kernel)4}, "Kernel = 4"},
               {{.algorithm = (dmd_kernel_algorithm)2}, "Algorithm = 2"},
               {{.degree = 21}, "Degree = 21"},
               {{.bandwidth = NAN}, "Bandwidth = nan"},
               {{.bandwidth = 1e15}, "too wide"},
               {{.kernel = DMD_KERNEL_POLYNOMIAL, .bandwidth = 1e-100}, "overflows"},
               {{.cut = 1}, "Cut = 1"},
               {{.kernel = DMD_KERNEL_LOGARITHMIC}, "logarithms"}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    assert_fit_refused(basis, cases[c].settings, DMD_BAD_SETTING, cases[c].words);
  }
  dmd_basis_destroy(basis);
}

static void uneven_steps_and_too_many_pairs_are_refused_with_the_way_out(void** state) {
  (void)state;
  double times[30];
  for (size_t j = 0; j < 30; j++) {
    times[j] = pow((double)j, 1.3) / 20;
  }
  dmd_basis* basis = basis_at_times(damped_wave, times, 30);
  assert_fit_refused(basis, (dmd_kernel_settings){0}, DMD_BAD_SETTING, "Method Automatic");
  dmd_basis_destroy(basis);

  const runs data = iterate(random_starts(1, 1, DMD_MAX_KERNEL_PAIRS + 2, 0, 1), logistic_map);
  basis = basis_of_runs(data, false);
  assert_fit_refused(basis, (dmd_kernel_settings){0}, DMD_BAD_INPUT, "Raise Stride");
  dmd_basis_destroy(basis);
  free(data.values);
}

static bool count_down(void* user, double fraction) {
  assert_true(fraction >= 0 && fraction <= 1);
  return (*(int*)user)-- > 0;
}

static void an_abort_at_any_report_stops_the_fit(void** state) {
  (void)state;
  dmd_basis* basis = basis_of_field(pulse, 24);
  dmd_status status = DMD_ABORTED;
  int reports = 0;
  for (; status == DMD_ABORTED; reports++) {
    int left = reports;
    dmd_context context = {.user = &left, .progress = count_down};
    dmd_model* model = NULL;
    status = dmd_fit_kernel(&context, basis, &(dmd_kernel_settings){0}, &model);
    dmd_model_destroy(model);
  }
  assert_int_equal(status, DMD_OK);
  assert_true(reports > 4);
  dmd_basis_destroy(basis);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(linear_dynamics_are_exact_with_every_kernel),
      cmocka_unit_test(no_pair_spans_two_runs_or_a_lost_step),
      cmocka_unit_test(a_first_snapshot_unlike_the_rest_is_not_lost),
      cmocka_unit_test(white_noise_has_no_modes),
      cmocka_unit_test(short_runs_teach_a_nonlinear_step_in_any_unit),
      cmocka_unit_test(chaos_is_followed_and_forecast),
      cmocka_unit_test(the_order_of_summation_changes_no_choice),
      cmocka_unit_test(bad_settings_are_named),
      cmocka_unit_test(uneven_steps_and_too_many_pairs_are_refused_with_the_way_out),
      cmocka_unit_test(an_abort_at_any_report_stops_the_fit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
