// The numbers that tell when not to believe a mode, and sums of some of the modes.
#include "kernel_support.h"
#include "support/fourier.h"

enum { STEPS = 2000, CHANNELS = 20 };

static runs one_run(size_t points, size_t steps) {
  return (runs){points, 1, steps, calloc(points * steps, sizeof(double))};
}

static runs white_noise(size_t steps) {
  const runs data = one_run(CHANNELS, steps);
  uint64_t noise = 5;
  for (size_t k = 0; k < CHANNELS * steps; k++) {
    data.values[k] = noise_normal(&noise);
  }
  return data;
}

static fitted fit_linear(dmd_basis* basis, dmd_linear_settings settings) {
  dmd_context context = {0};
  dmd_model* model = NULL;
  assert_ok(&context, dmd_fit_linear(&context, basis, &settings, &model));
  return lift_model(model, basis);
}

static void noise_has_residuals_near_1_in_every_filter(void** state) {
  (void)state;
  const runs data = white_noise(400);
  const dmd_settings common = {.rank = CHANNELS, .delays = 1};
  dmd_context context = {0};
  dmd_basis* basis = basis_of_runs(data, false);
  dmd_model* bayesian = NULL;
  assert_ok(&context, dmd_fit_bayesian(&context, basis,
                                       &(dmd_bayesian_settings){.common = common, .draws = 200}, &bayesian));
  const fitted models[] = {fit_linear(basis_of_runs(data, false), (dmd_linear_settings){.common = common}),
                           fit_linear(basis_of_runs(data, false),
                                      (dmd_linear_settings){.common = common, .method = DMD_METHOD_EXACT}),
                           fit_runs(data, (dmd_kernel_settings){.common = common}),
                           lift_model(bayesian, basis)};
  for (size_t k = 0; k < sizeof models / sizeof *models; k++) {
    assert_true(dmd_model_mode_count(models[k].model) > 0);
    for (size_t row = 0; row < dmd_model_mode_count(models[k].model); row++) {
      const double complex eigenvalue = eigenvalue_in(models[k], row);
      // A kernel's constant feature is no noise.
      if (k != 2 || cabs(eigenvalue - 1) > 0.01) {
        // A sample's own eigenvalue explains a little of it, and any other adds to the misfit.
        const double residual = table_entry(models[k].model, DMD_TABLE_EIGENVALUES, "Residual", row);
        assert_true(residual > 0.9 && residual < 1.1 * hypot(1, cabs(eigenvalue)));
      }
    }
    release(models[k]);
  }
  free(data.values);
}

static double power_between(const dmd_model* model, const char* column, double low, double high) {
  dmd_context context = {0};
  dmd_table* table = NULL;
  assert_ok(&context, dmd_model_table(&context, model, "Power Spectrum", NULL, &table));
  const double* frequencies = dmd_table_column(table, "Frequency");
  double sum = 0;
  for (size_t k = 0; k < table->row_count; k++) {
    sum += frequencies[k] >= low && frequencies[k] <= high
               ? dmd_table_column(table, column)[k] * frequencies[1]
               : 0;
  }
  dmd_table_destroy(table);
  return sum;
}

static double waves_on_an_offset(double x, double t) {
  return 7 + two_waves(x, t);
}

static void the_power_spectrum_shows_what_the_modes_miss(void** state) {
  (void)state;
  double times[1000];
  for (int uneven = 0; uneven < 2; uneven++) {
    for (size_t j = 0; j < 1000; j++) {
      times[j] = 0.1 * (double)j + uneven * 0.003 * sin((double)(j * j));
    }
    const fitted strong = fit_spectrum(basis_at_times(waves_on_an_offset, times, 1000),
                                       (known_spectrum){.count = 2, {1, eigenvalue_of(1.3, 0)}});
    assert_near(power_between(strong.model, "Power", 0, 6), (9 + 0.25) / 2, 1e-4);
    assert_near(power_between(strong.model, "Power", 1.15, 1.45), 4.5, 0.01);
    assert_near(power_between(strong.model, "Power", 1.95, 2.25), 0.125, 0.005);
    assert_near(power_between(strong.model, "ModelPower", 1.15, 1.45), 4.5, 0.01);
    assert_near(power_between(strong.model, "ModelPower", 1.95, 2.25), 0, 1e-4);
    release(strong);
  }
}

static void noise_without_modes_has_a_flat_spectrum(void** state) {
  (void)state;
  const runs data = white_noise(STEPS);
  const fitted none = fit_linear(basis_of_runs(data, false), (dmd_linear_settings){0});
  assert_near(power_between(none.model, "Power", 0, 0.25), 0.5, 0.02);
  assert_near(power_between(none.model, "Power", 0.25, 0.5), 0.5, 0.02);
  assert_near(power_between(none.model, "ModelPower", 0, 0.5), 0, 0);
  release(none);
  free(data.values);
}

// An oscillation at 0.05 cycles a step drives one at 0.06 strongly, so that their modes are nearly parallel.
static runs non_normal_system(void) {
  const runs data = one_run(4, STEPS);
  uint64_t noise = 3;
  double complex upstream = 0;
  double complex downstream = 0;
  for (size_t j = 0; j < STEPS; j++) {
    downstream = 0.85 * cexp(2 * M_PI * I * 0.06) * downstream + upstream + noise_normal(&noise) * I +
                 noise_normal(&noise);
    upstream = 0.85 * cexp(2 * M_PI * I * 0.05) * upstream + noise_normal(&noise) * I + noise_normal(&noise);
    const double snapshot[] = {creal(upstream), cimag(upstream), creal(downstream), cimag(downstream)};
    memcpy(snapshot_of(data, 0, j), snapshot, sizeof snapshot);
  }
  return data;
}

typedef struct band_energy {
  runs data;
  double low, high, energy;
} band_energy;

static void measure_band(dmd_scope* scope, void* arguments) {
  band_energy* band = arguments;
  const dmd_cmatrix values = dmd_complex(scope, dmd_matrix_view(band->data.values, 4, STEPS));
  dmd_fourier_transform_rows(scope, values);
  for (size_t k = 0; k < STEPS; k++) {
    const double frequency = (double)dmd_min(k, STEPS - k) / STEPS;
    band->energy += frequency >= band->low && frequency <= band->high
                        ? pow(dmd_cnorm(dmd_ccolumns(values, k, 1)), 2) / STEPS
                        : 0;
  }
}

static double energy_between(runs data, double low, double high) {
  band_energy band = {data, low, high, 0};
  run_in_scope(measure_band, &band);
  return band.energy;
}

static void count_cancelling(void* user, const char* message) {
  *(int*)user += strstr(message, "cancel") != NULL;
}

static runs reconstruct_run(fitted from, dmd_reconstruction_settings settings, int* warnings) {
  dmd_context context = {.user = warnings, .warn = count_cancelling};
  const dmd_field_piece piece = {"U", 4, 1, (const double* const*)from.fields};
  dmd_reconstruction* flow = NULL;
  assert_ok(&context, dmd_reconstruction_create(&context, from.model, &settings, &piece, 1, &flow));
  double times[STEPS];
  for (size_t j = 0; j < STEPS; j++) {
    times[j] = (double)j;
  }
  runs result = one_run(4, STEPS);
  assert_ok(&context, dmd_reconstruct(&context, flow, times, STEPS, &result.values, NULL));
  dmd_reconstruction_destroy(flow);
  return result;
}

static void modes_that_cancel_stay_within_the_signal(void** state) {
  (void)state;
  const runs data = non_normal_system();
  const fitted model =
      fit_linear(basis_of_runs(data, false),
                 (dmd_linear_settings){.common = {.rank = 4, .delays = 1}, .method = DMD_METHOD_EXACT});
  const double between = (table_entry(model.model, DMD_TABLE_EIGENVALUES, "Frequency", 0) +
                          table_entry(model.model, DMD_TABLE_EIGENVALUES, "Frequency", 1)) /
                         2;
  int warnings = 0;
  const runs band =
      reconstruct_run(model, (dmd_reconstruction_settings){.frequency_band = {0.03, between}}, &warnings);
  assert_near(energy_between(band, 0, 0.5) / energy_between(data, 0.03, between), 1, 0.1);
  assert_near(energy_between(band, 0.03, between) / energy_between(band, 0, 0.5), 1, 0.05);
  assert_int_equal(warnings, 0);

  const runs one =
      reconstruct_run(model, (dmd_reconstruction_settings){.modes = (int[]){1}, .mode_count = 1}, &warnings);
  assert_true(energy_between(one, 0, 0.5) < energy_between(data, 0, 0.5));
  assert_int_equal(warnings, 1);
  release(model);
  free(one.values);
  free(band.values);
  free(data.values);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(noise_has_residuals_near_1_in_every_filter),
      cmocka_unit_test(the_power_spectrum_shows_what_the_modes_miss),
      cmocka_unit_test(noise_without_modes_has_a_flat_spectrum),
      cmocka_unit_test(modes_that_cancel_stay_within_the_signal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
