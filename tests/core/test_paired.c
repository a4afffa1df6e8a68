#include "model_support.h"

static const double complex damped = 0.6709921650472794 + 0.714534081480714 * I;

static dmd_bayesian_settings paired(dmd_mode_prior prior, int rank) {
  return (dmd_bayesian_settings){.common.rank = rank, .model = DMD_MODEL_PAIRED, .prior = prior};
}

static void keep_warning(void* user, const char* message) {
  strncpy(user, message, DMD_MESSAGE_SIZE - 1);
}

static char warning[DMD_MESSAGE_SIZE];

static fitted fit_on_threads(dmd_basis* basis, dmd_bayesian_settings settings, int threads) {
  dmd_context context = {.threads = threads, .user = warning, .warn = keep_warning};
  dmd_model* model = NULL;
  warning[0] = 0;
  assert_ok(&context, dmd_fit_bayesian(&context, basis, &settings, &model));
  return lift_model(model, basis);
}

static fitted fit(dmd_basis* basis, dmd_bayesian_settings settings) {
  return fit_on_threads(basis, settings, 0);
}

static double entry(fitted result, const char* column, size_t row) {
  return table_entry(result.model, DMD_TABLE_EIGENVALUES, column, row);
}

static double summary(fitted result, const char* column) {
  return table_entry(result.model, DMD_TABLE_SUMMARY, column, 0);
}

static double complex eigenvalue(fitted result, size_t row) {
  return entry(result, "Real", row) + I * entry(result, "Imag", row);
}

static size_t nearest_row(fitted result, double complex truth) {
  size_t nearest = 0;
  for (size_t row = 1; row < dmd_model_mode_count(result.model); row++) {
    nearest =
        cabs(eigenvalue(result, row) - truth) < cabs(eigenvalue(result, nearest) - truth) ? row : nearest;
  }
  return nearest;
}

static dmd_basis* noisy_basis(field_function* field, size_t points, size_t steps, double deviation,
                              uint64_t seed) {
  double* values = sample_field(field, points, steps);
  for (size_t i = 0; i < points * steps; i++) {
    values[i] += deviation * noise_normal(&seed);
  }
  dmd_basis* basis = basis_of_values(values, points, steps, NULL);
  free(values);
  return basis;
}

static double three_waves(double x, double t) {
  return wave(1, 1.3, 0, x, t) + wave(2, 2.1, 0, x, t) + wave(3, 3.7, 0, x, t);
}

static double wave_and_steady_ripple(double x, double t) {
  return damped_wave(x, t) + 0.01 * cos(3 * x);
}

static double offset_wave(double x, double t) {
  return 5 + damped_wave(x, t);
}

static double buried_wave(double x, double t) {
  return 1e5 + 0.01 * damped_wave(x, t);
}

static void clean_data_gives_its_eigenvalues_in_tiny_ellipses(void** state) {
  (void)state;
  const double complex turn = eigenvalue_of(1.3, 0);
  const struct {
    field_function* field;
    size_t steps;
    int rank;
    size_t count;
    double complex truths[3];
    double tolerance;
  } cases[] = {{damped_wave, 100, 0, 1, {damped}, 1e-12},
               {standing_wave, 100, 0, 1, {turn}, 1e-12},
               {flip_and_decay, 100, 0, 2, {-0.9, 0.5}, 1e-12},
               {three_waves, 7, 0, 3, {turn, eigenvalue_of(2.1, 0), eigenvalue_of(3.7, 0)}, 1e-12},
               {rise_and_decay, 100, 0, 2, {0.9, 0.5}, 1e-12},
               {wave_and_steady_ripple, 600, 50, 2, {damped, 1}, 1e-12},
               {offset_wave, 100, 0, 2, {damped, 1}, 1e-12},
               {buried_wave, 100, 0, 2, {damped, 1}, 1e-8}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
      const fitted result = fit(basis_of_field(cases[c].field, cases[c].steps), paired(prior, cases[c].rank));
      assert_int_equal(dmd_model_mode_count(result.model), cases[c].count);
      for (size_t i = 0; i < cases[c].count; i++) {
        const size_t row = nearest_row(result, cases[c].truths[i]);
        assert_near(cabs(eigenvalue(result, row) - cases[c].truths[i]), 0, cases[c].tolerance);
        assert_true((entry(result, "Imag", row) == 0) == (cimag(cases[c].truths[i]) == 0));
        assert_true(entry(result, "VarReal", row) > 0 && entry(result, "VarReal", row) < 1e-14);
        assert_true(entry(result, "ESS", row) >= 400 && entry(result, "RHat", row) < 1.01);
      }
      assert_near(summary(result, "FitError"), 0, 1e-6);
      release(result);
    }
  }
}

static void late_times_change_nothing(void** state) {
  (void)state;
  double times[100];
  for (size_t j = 0; j < 100; j++) {
    times[j] = 1000.3 + 0.1 * (double)j;
  }
  double* values = sample_field(damped_wave, POINTS, 100);
  const fitted result = fit(basis_of_values(values, POINTS, 100, times), paired(DMD_PRIOR_PER_MODE, 0));
  assert_near(entry(result, "Frequency", 0), 1.3, 1e-9);
  assert_near(entry(result, "GrowthRate", 0), -0.2, 1e-9);
  assert_near(summary(result, "FreeRunError"), 0, 1e-9);
  free(values);
  release(result);
}

static void amplitudes_and_fields_are_the_waves(void** state) {
  (void)state;
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    const fitted result = fit(basis_of_field(two_waves, 100), paired(prior, 0));
    assert_near(entry(result, "Amplitude", 0), 3, 1e-9);
    assert_near(entry(result, "Amplitude", 1), 0.5, 1e-9);
    for (size_t i = 0; i < POINTS; i++) {
      assert_near(cabs(result.fields[0][i] + I * result.fields[1][i] - cexp(-I * (point_at(i) - 0.4))), 0,
                  1e-9);
    }
    release(result);
  }
}

static void no_pair_spans_two_runs(void** state) {
  (void)state;
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    dmd_basis* basis = basis_of_field(standing_wave, 30);
    append_run(basis, standing_wave, 2, 0.23, 20);
    const fitted result = fit(basis, paired(prior, 0));
    assert_near(cabs(eigenvalue(result, 0) - eigenvalue_of(1.3, 0)), 0, 1e-10);
    assert_near(summary(result, "FitError"), 0, 1e-9);
    release(result);
  }
}

static double neighbouring_pairs(double x, double t) {
  return creal(cexp(I * x) * cpow(0.8 + 0.3 * I, 10 * t) + cexp(2 * I * x) * cpow(0.8 + 0.5 * I, 10 * t));
}

static void neighbouring_pairs_keep_their_labels(void** state) {
  (void)state;
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    const fitted result = fit(noisy_basis(neighbouring_pairs, POINTS, 40, 0.02, 0), paired(prior, 0));
    assert_int_equal(dmd_model_mode_count(result.model), 2);
    const double truths[2] = {entry(result, "Imag", 0) < 0.4 ? 0.3 : 0.5,
                              entry(result, "Imag", 0) < 0.4 ? 0.5 : 0.3};
    dmd_context context = {0};
    dmd_table* draws = NULL;
    assert_ok(&context, dmd_model_tabulate(&context, result.model, DMD_TABLE_DRAWS, &(dmd_view){0}, &draws));
    assert_true(draws->row_count >= 800);
    for (size_t row = 0; row < draws->row_count; row++) {
      assert_near(dmd_table_column(draws, "Real")[row], 0.8, 0.03);
      assert_near(dmd_table_column(draws, "Imag")[row],
                  truths[(size_t)dmd_table_column(draws, "Mode")[row] - 1], 0.03);
    }
    dmd_table_destroy(draws);
    release(result);
  }
}

static double steady_wave(double x, double t) {
  return wave(1, 1.3, 0, x, t);
}

// With orthogonal modes and latent coefficients, E|lambda - mean|^2 = sigma^2 (1 + |lambda|^2) / (|w|^2 m)
// and E|w - mean|^2 = sigma^2 / ((1 + |lambda|^2) m) at each point. A member of the pair has half the
// amplitude.
static void the_posterior_has_its_known_width(void** state) {
  (void)state;
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    dmd_bayesian_settings settings = paired(prior, 2);
    settings.draws = 2000;
    const fitted result = fit(noisy_basis(steady_wave, POINTS, 101, 0.05, 0), settings);
    const double variance = summary(result, "NoiseVariance");
    assert_near(variance / 0.0025, 1, 0.06);
    assert_near((entry(result, "VarReal", 0) + entry(result, "VarImag", 0)) / (variance * 8 / (POINTS * 100)),
                1, 0.1);
    double field_variance = 0;
    for (size_t i = 0; i < POINTS; i++) {
      field_variance += pow(result.fields[2][i], 2) / POINTS;
    }
    assert_near(field_variance / (variance * 4 / 200), 1, 0.1);
    release(result);
  }
}

static void sparse_drops_the_modes_that_fit_noise(void** state) {
  (void)state;
  dmd_bayesian_settings settings = paired(DMD_PRIOR_SPARSE, 8);
  settings.common.delays = 1;
  const fitted result = fit(noisy_basis(two_waves, POINTS, 60, 0.1, 0), settings);
  assert_near(summary(result, "SampledRank"), 8, 0);
  assert_near(summary(result, "SurvivingRank"), 4, 0);
  assert_near(entry(result, "Frequency", 0), 1.3, 0.01);
  assert_near(entry(result, "Frequency", 1), 2.1, 0.05);
  release(result);
}

static void white_noise_has_no_modes(void** state) {
  (void)state;
  double values[POINTS * 100];
  uint64_t noise = 0;
  for (size_t i = 0; i < POINTS * 100; i++) {
    values[i] = noise_normal(&noise);
  }
  for (int rank = 0; rank <= 2; rank += 2) {
    const fitted result = fit(basis_of_values(values, POINTS, 100, NULL), paired(DMD_PRIOR_SPARSE, rank));
    assert_int_equal(dmd_model_mode_count(result.model), 0);
    assert_non_null(strstr(warning, "No dynamics"));
    release(result);
  }
}

static void only_the_seed_changes_the_draws(void** state) {
  (void)state;
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    // Enough points for three slices, which three threads share instead of the two chains.
    dmd_basis* basis = noisy_basis(damped_wave, 3100, 12, 0.1, 0);
    dmd_bayesian_settings settings = paired(prior, 2);
    settings.chains = 2;
    settings.draws = 16;
    settings.burn_in = 3;
    double draws[4];
    for (int trial = 0; trial < 4; trial++) {
      dmd_context context = {.threads = 1 + trial % 3};
      dmd_model* model = NULL;
      settings.seed = trial / 3;
      assert_ok(&context, dmd_fit_bayesian(&context, basis, &settings, &model));
      draws[trial] = table_entry(model, DMD_TABLE_DRAWS, "Real", 15);
      dmd_model_destroy(model);
    }
    assert_true(draws[0] == draws[1] && draws[0] == draws[2] && draws[0] != draws[3]);
    dmd_basis_destroy(basis);
  }
}

static void too_few_draws_are_reported(void** state) {
  (void)state;
  dmd_bayesian_settings settings = paired(DMD_PRIOR_PER_MODE, 2);
  settings.draws = 100;
  const fitted result = fit(noisy_basis(damped_wave, POINTS, 50, 0.1, 0), settings);
  assert_non_null(strstr(warning, "After 100 draws"));
  assert_true(entry(result, "ESS", 0) < 400);
  release(result);
}

static bool stop_after_a_while(void* user, double fraction) {
  assert_true(fraction >= 0 && fraction <= 1);
  return ++*(int*)user < 20;
}

static void the_sampler_can_be_aborted(void** state) {
  (void)state;
  dmd_basis* basis = noisy_basis(damped_wave, POINTS, 50, 0.1, 0);
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    int calls = 0;
    dmd_context context = {.user = &calls, .progress = stop_after_a_while};
    dmd_bayesian_settings settings = paired(prior, 2);
    settings.draws = DMD_MAX_DRAWS;
    dmd_model* model = NULL;
    assert_refused(&context, dmd_fit_bayesian(&context, basis, &settings, &model), DMD_ABORTED, "Aborted");
    assert_null(model);
  }
  release(fit(basis, paired(DMD_PRIOR_PER_MODE, 2)));
}

static void bad_settings_are_named(void** state) {
  (void)state;
  const struct {
    dmd_bayesian_settings settings;
    const char* words;
  } cases[] = {{{.model = 7}, "Model is 7"},
               {{.draws = 3}, "Draws is 3"},
               {{.draws = DMD_MAX_DRAWS + 1}, "Draws is 1000001"},
               {{.model = DMD_MODEL_PAIRED, .prior = -1}, "ModePrior is -1"},
               {{.model = DMD_MODEL_PAIRED, .chains = 65}, "Chains is 65"},
               {{.model = DMD_MODEL_PAIRED, .burn_in = -2}, "BurnIn is -2"},
               {{.model = DMD_MODEL_PAIRED, .prior_shape = NAN}, "PriorShape is nan"},
               {{.model = DMD_MODEL_PAIRED, .prior_rate = -1}, "PriorRate is -1"},
               {{.model = DMD_MODEL_PAIRED, .common = {.rank = 220, .delays = 4}}, "at most 200"}};
  dmd_basis* basis = noisy_basis(damped_wave, POINTS, 300, 0.1, 0);
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    dmd_context context = {0};
    dmd_model* model = NULL;
    assert_refused(&context, dmd_fit_bayesian(&context, basis, &cases[c].settings, &model), DMD_BAD_SETTING,
                   cases[c].words);
  }
  dmd_basis_destroy(basis);
}

static size_t pick(uint64_t* noise, size_t count) {
  return (size_t)(noise_uniform(noise) * (double)count);
}

static void odd_shapes_and_extreme_priors_give_finite_results(void** state) {
  (void)state;
  field_function* const fields[] = {damped_wave, standing_wave, rise_and_decay, buried_wave, three_waves};
  const double hyperparameters[] = {0, 0, 1e-30, 1, 1e6};
  const double deviations[] = {0, 1e-12, 1e-3, 1, 1e100};
  uint64_t noise = 0;
  size_t failures = 0;
  for (size_t trial = 0; trial < 300; trial++) {
    dmd_bayesian_settings settings = paired((dmd_mode_prior)(trial % 3), (int)pick(&noise, 9));
    settings.common.delays = (int)pick(&noise, 4);
    settings.common.subtract_mean = pick(&noise, 2);
    settings.draws = 8 + (int)pick(&noise, 20);
    settings.chains = (int)pick(&noise, 8);
    settings.burn_in = (int)pick(&noise, 4);
    settings.prior_shape = hyperparameters[pick(&noise, 5)];
    settings.prior_rate = hyperparameters[pick(&noise, 5)];
    const size_t points = 1 + pick(&noise, 7);
    const size_t steps = 5 + pick(&noise, 12);
    const double deviation = deviations[pick(&noise, 5)];
    dmd_basis* basis = noisy_basis(fields[pick(&noise, 5)], points, steps, deviation, trial);
    dmd_context context = {0};
    dmd_model* model = NULL;
    const dmd_status status = dmd_fit_bayesian(&context, basis, &settings, &model);
    for (size_t row = 0; status == DMD_OK && row < dmd_model_mode_count(model); row++) {
      assert_true(isfinite(table_entry(model, DMD_TABLE_EIGENVALUES, "VarReal", row) +
                           table_entry(model, DMD_TABLE_EIGENVALUES, "RHat", row)));
    }
    // One point of a sine is all zeros, which is bad input.
    if (status != DMD_OK && status != DMD_BAD_INPUT) {
      print_message("trial %d: %s\n", (int)trial, context.message);
      failures++;
    }
    dmd_model_destroy(model);
    dmd_basis_destroy(basis);
  }
  assert_int_equal(failures, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(clean_data_gives_its_eigenvalues_in_tiny_ellipses),
      cmocka_unit_test(late_times_change_nothing),
      cmocka_unit_test(amplitudes_and_fields_are_the_waves),
      cmocka_unit_test(no_pair_spans_two_runs),
      cmocka_unit_test(neighbouring_pairs_keep_their_labels),
      cmocka_unit_test(the_posterior_has_its_known_width),
      cmocka_unit_test(sparse_drops_the_modes_that_fit_noise),
      cmocka_unit_test(white_noise_has_no_modes),
      cmocka_unit_test(only_the_seed_changes_the_draws),
      cmocka_unit_test(too_few_draws_are_reported),
      cmocka_unit_test(the_sampler_can_be_aborted),
      cmocka_unit_test(bad_settings_are_named),
      cmocka_unit_test(odd_shapes_and_extreme_priors_give_finite_results),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
