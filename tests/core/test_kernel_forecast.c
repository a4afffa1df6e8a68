// Kernel forecasts of nonlinear flows, from states that the model has not seen.
#include "kernel_support.h"

#include "support/sorting.h"

enum { MOST_STATE = 3 };

typedef void flow_function(const double* x, double* rate);

static void duffing(const double* x, double* rate) {
  rate[0] = x[1];
  rate[1] = x[0] - x[0] * x[0] * x[0] - x[1] / 2;
}

static void van_der_pol(const double* x, double* rate) {
  rate[0] = x[1];
  rate[1] = (1 - x[0] * x[0]) * x[1] - x[0];
}

static void lorenz(const double* x, double* rate) {
  rate[0] = 10 * (x[1] - x[0]);
  rate[1] = x[0] * (28 - x[2]) - x[1];
  rate[2] = x[0] * x[1] - 8 * x[2] / 3;
}

static void runge_kutta(flow_function* flow, size_t size, double step, double* x) {
  double rate[MOST_STATE] = {0};
  double sum[MOST_STATE] = {0};
  for (size_t stage = 0; stage < 4; stage++) {
    double probe[MOST_STATE] = {0};
    for (size_t i = 0; i < size; i++) {
      probe[i] = x[i] + (stage == 3 ? step : step / 2) * rate[i];
    }
    flow(probe, rate);
    for (size_t i = 0; i < size; i++) {
      sum[i] += (stage % 3 == 0 ? 1 : 2) * rate[i];
    }
  }
  for (size_t i = 0; i < size; i++) {
    x[i] += step / 6 * sum[i];
  }
}

static runs integrate(runs data, flow_function* flow, double step) {
  for (size_t k = 1; k < data.count * data.length; k++) {
    double* x = data.values + k * data.points;
    for (size_t part = 0; part < 10 && k % data.length != 0; part++) {
      memmove(x, part == 0 ? x - data.points : x, data.points * sizeof *x);
      runge_kutta(flow, data.points, step / 10, x);
    }
  }
  return data;
}

static void count_outside(void* user, const char* message) {
  *(int*)user += strstr(message, "outside") != NULL;
}

// The snapshots at times 0, `spacing`, ... from a start, or after the first run for NULL. The caller frees
// them.
static double* forecast(fitted model, size_t points, const double* start, size_t count, double spacing,
                        int* warnings) {
  double* times = calloc(count, sizeof(double));
  double* values = calloc(count * points, sizeof(double));
  for (size_t j = 0; j < count; j++) {
    times[j] = (start != NULL ? 0 : summary_of(model, "EndTime")) + spacing * (double)j;
  }
  predict_at((dmd_context){.user = warnings, .warn = count_outside}, model, points, start, times, count,
             values);
  free(times);
  return values;
}

static double relative_error(const double* values, const double* truth, size_t count) {
  double error = 0;
  double size = 0;
  for (size_t k = 0; k < count; k++) {
    error = hypot(error, values[k] - truth[k]);
    size = hypot(size, truth[k]);
  }
  return error / size;
}

static fitted saved_and_loaded(fitted model) {
  dmd_context context = {0};
  void* bytes = NULL;
  size_t size = 0;
  assert_ok(&context, dmd_model_save(&context, model.model, &bytes, &size));
  dmd_model_destroy(model.model);
  assert_ok(&context, dmd_model_load(&context, bytes, size, &model.model));
  dmd_free(bytes);
  return model;
}

static void oscillators_are_forecast_from_new_starts_and_far_ones_are_flagged(void** state) {
  (void)state;
  enum { RUNS = 60, LENGTH = 60 };
  flow_function* const flows[] = {duffing, van_der_pol};
  for (size_t f = 0; f < 2; f++) {
    const runs data = integrate(random_starts(2, 2 * RUNS, LENGTH, -2, 2), flows[f], 0.1);
    const fitted model = saved_and_loaded(fit_runs(half_of(data, 0), (dmd_kernel_settings){0}));
    assert_near(summary_of(model, "Feedback"), 1, 0);
    double errors[RUNS];
    int warnings = 0;
    for (size_t run = 0; run < RUNS; run++) {
      const double* truth = snapshot_of(half_of(data, 1), run, 0);
      double* values = forecast(model, 2, truth, LENGTH, 1, &warnings);
      errors[run] = relative_error(values, truth, 2 * LENGTH);
      free(values);
    }
    dmd_sort(errors, RUNS);
    print_message("median error %.2g, worst %.2g, %d flagged\n", errors[RUNS / 2], errors[RUNS - 1],
                  warnings);
    assert_near(errors[RUNS / 2], 0, 0.01);
    assert_in_range(warnings, 0, RUNS / 10);

    const runs fine = integrate(random_starts(2, 1, LENGTH, -2, 2), flows[f], 0.03);
    double* between = forecast(model, 2, fine.values, LENGTH, 0.3, &warnings);
    assert_near(relative_error(between, fine.values, 2 * LENGTH), 0, 0.01);

    warnings = 0;
    free(forecast(model, 2, (double[]){3.5, 0}, LENGTH, 1, &warnings));
    assert_int_equal(warnings, 1);
    release(model);
    free(between);
    free(fine.values);
    free(data.values);
  }
}

static void lorenz_holds_five_lyapunov_times_and_stays_on_the_attractor(void** state) {
  (void)state;
  enum { TRANSIENT = 500, LENGTH = 8000, AHEAD = 5000 };
  const double step = 0.02;
  const double exponent = 0.906;
  const runs all = integrate(random_starts(3, 1, TRANSIENT + LENGTH + AHEAD, 1, 9), lorenz, step);
  const runs data = {3, 1, LENGTH, snapshot_of(all, 0, TRANSIENT)};
  const fitted model = fit_runs(data, (dmd_kernel_settings){0});
  int warnings = 0;
  double* values = forecast(model, 3, NULL, AHEAD, 1, &warnings);
  const double* truth = snapshot_of(data, 0, LENGTH - 1);
  size_t held = 1;
  while (held < AHEAD && relative_error(values + 3 * held, truth + 3 * held, 3) < 0.1) {
    held++;
  }
  print_message("holds %.1f Lyapunov times\n", (double)held * step * exponent);
  assert_true((double)held * step * exponent >= 5);
  double moments[2][2] = {{0}};
  for (size_t j = 0; j < AHEAD; j++) {
    for (size_t k = 0; k < 2; k++) {
      const double* x = (k == 0 ? values : truth) + 3 * j;
      moments[k][0] += x[0] * x[0];
      moments[k][1] += (x[2] - 23.5) * (x[2] - 23.5);
    }
  }
  assert_near(moments[0][0] / moments[1][0], 1, 0.05);
  assert_near(moments[0][1] / moments[1][1], 1, 0.15);
  release(model);
  free(values);
  free(all.values);
}

static void a_forecast_that_leaves_the_data_is_flagged(void** state) {
  (void)state;
  // Every run is cut off on its way out to the limit cycle.
  const runs data = integrate(random_starts(2, 60, 12, -0.5, 0.5), van_der_pol, 0.1);
  const fitted model = fit_runs(data, (dmd_kernel_settings){0});
  int warnings = 0;
  free(forecast(model, 2, (double[]){0.1, 0.1}, 10, 1, &warnings));
  assert_int_equal(warnings, 0);
  free(forecast(model, 2, (double[]){0.1, 0.1}, 100, 1, &warnings));
  assert_int_equal(warnings, 1);
  release(model);
  free(data.values);
}

static double annual_wave(double x, double t) {
  return cos(x - 2 * M_PI * t / 365.25);
}

static void calendar_months_are_even_enough(void** state) {
  (void)state;
  const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  double times[240] = {0};
  for (size_t j = 1; j < 240; j++) {
    times[j] = times[j - 1] + days[(j - 1) % 12] + (j % 48 == 2);
  }
  const fitted model = fit_kernel(basis_at_times(annual_wave, times, 240), (dmd_kernel_settings){0});
  assert_near(table_entry(model.model, DMD_TABLE_EIGENVALUES, "Period", 0), 365.25, 0.2);
  assert_near(table_entry(model.model, DMD_TABLE_EIGENVALUES, "GrowthRate", 0) * 365.25, 0, 0.005);
  release(model);
}

static void a_driven_mode_on_slightly_uneven_stamps_is_as_on_even_ones(void** state) {
  (void)state;
  enum { STEPS = 1000 };
  double complex rates[3];
  for (size_t kind = 0; kind < 3; kind++) {
    uint64_t noise = 7;
    double times[STEPS];
    double complex values[STEPS] = {0};
    for (size_t j = 0; j < STEPS; j++) {
      const double jitter = 0.001 * noise_normal(&noise);
      times[j] = (double)j + (kind == 1 ? jitter : 0) - (kind == 2 && j == STEPS - 1 ? 0.4 : 0);
      const double real = noise_normal(&noise);
      values[j] =
          (j > 0 ? values[j - 1] * cexp(-0.05 + 2 * M_PI * 0.08 * I) : 0) + CMPLX(real, noise_normal(&noise));
    }
    const fitted model =
        fit_kernel(basis_of_values((double*)values, 2, STEPS, times), (dmd_kernel_settings){0});
    rates[kind] = CMPLX(table_entry(model.model, DMD_TABLE_EIGENVALUES, "GrowthRate", 0),
                        table_entry(model.model, DMD_TABLE_EIGENVALUES, "Frequency", 0));
    assert_near(cabs(rates[kind] - rates[0]), 0, 1e-3);
    release(model);
  }
  assert_near(creal(rates[0]), -0.05, 0.02);
  assert_near(cimag(rates[0]), 0.08, 0.004);
}

static void many_channels_of_red_noise_have_a_model_that_forecasts(void** state) {
  (void)state;
  const runs data = random_starts(50, 1, 2000, 0, 0);
  uint64_t noise = 2;
  for (size_t k = data.points; k < data.points * data.length; k++) {
    data.values[k] = 0.8 * data.values[k - data.points] + noise_normal(&noise);
  }
  const fitted model = fit_runs(data, (dmd_kernel_settings){0});
  assert_true(summary_of(model, "Rank") >= 50);
  assert_near(cabs(eigenvalue_in(model, 0) - 0.8), 0, 0.15);
  assert_near(forecast_error(model, (runs){50, 1, 100, snapshot_of(data, 0, 1000)}, 1), 0.6, 0.03);
  release(model);
  free(data.values);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(oscillators_are_forecast_from_new_starts_and_far_ones_are_flagged),
      cmocka_unit_test(lorenz_holds_five_lyapunov_times_and_stays_on_the_attractor),
      cmocka_unit_test(a_forecast_that_leaves_the_data_is_flagged),
      cmocka_unit_test(calendar_months_are_even_enough),
      cmocka_unit_test(a_driven_mode_on_slightly_uneven_stamps_is_as_on_even_ones),
      cmocka_unit_test(many_channels_of_red_noise_have_a_model_that_forecasts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
