// Forecasts and their deviations, against what then happens.
#include "kernel_support.h"

enum { PLACES = 40, FITTED = 400, AHEAD = 40, RECORDS = 36 };
enum { LINEAR, BAYESIAN, KERNEL, FILTER_COUNT };

// A steady wave, two driven ones that are nearly parallel, and noise that is stronger on one side.
static runs weather(uint64_t seed, double memory) {
  const runs data = {PLACES, 1, FITTED + AHEAD, calloc((size_t)PLACES * (FITTED + AHEAD), sizeof(double))};
  double complex driven[2] = {0};
  double noise[PLACES] = {0};
  for (size_t j = 0; j < data.length; j++) {
    const double real = noise_normal(&seed);
    const double complex kick = 0.2 * CMPLX(real, noise_normal(&seed));
    driven[0] = 0.9 * cexp(0.3 * I) * driven[0] + kick;
    driven[1] = 0.8 * cexp(0.9 * I) * driven[1] - kick;
    for (size_t i = 0; i < PLACES; i++) {
      const double x = 2 * M_PI * (double)i / PLACES;
      noise[i] = memory * noise[i] + (i < PLACES / 2 ? 0.02 : 0.1) * noise_normal(&seed);
      snapshot_of(data, 0, j)[i] =
          5 + cos(3 * x - 0.5 * (double)j) + noise[i] +
          creal((driven[0] + driven[1] * (1 + 0.5 * sin(x))) * cexp(I * x)) * sin(x / 2);
    }
  }
  return data;
}

static fitted fit_first(runs data, size_t steps, int filter, dmd_linear_settings linear) {
  dmd_context context = {0};
  data.length = steps;
  dmd_basis* basis = basis_of_runs(data, false);
  dmd_model* model = NULL;
  assert_ok(&context, filter == LINEAR ? dmd_fit_linear(&context, basis, &linear, &model)
                      : filter == BAYESIAN
                          ? dmd_fit_bayesian(&context, basis, &(dmd_bayesian_settings){.draws = 100}, &model)
                          : dmd_fit_kernel(&context, basis,
                                           &(dmd_kernel_settings){.kernel = DMD_KERNEL_LINEAR}, &model));
  return lift_model(model, basis);
}

typedef struct frame {
  double values[PLACES], deviations[PLACES];
} frame;

static frame frame_at(fitted model, dmd_reconstruction_settings settings, size_t step) {
  dmd_context context = {0};
  const dmd_field_piece piece = {"U", PLACES, 1, (const double* const*)model.fields};
  dmd_reconstruction* flow = NULL;
  assert_ok(&context, dmd_reconstruction_create(&context, model.model, &settings, &piece, 1, &flow));
  assert_string_equal(dmd_reconstruction_suffix(flow, DMD_OUTPUT_STDDEV), "_stddev");
  frame result;
  double* const* const outputs[DMD_OUTPUT_COUNT] = {(double*[]){result.values},
                                                    (double*[]){result.deviations}};
  assert_ok(&context, dmd_reconstruct_outputs(&context, flow, (double[]){(double)step}, 1, outputs));
  dmd_reconstruction_destroy(flow);
  return result;
}

// The share of the values that lie within 1.96 deviations, on the quiet side and on the noisy one.
static void add_held(fitted model, dmd_reconstruction_settings settings, runs data, size_t first,
                     size_t count, double weight, double* shares) {
  for (size_t step = first; step < first + count; step++) {
    const frame at = frame_at(model, settings, step);
    for (size_t i = 0; i < PLACES; i++) {
      const bool held = fabs(at.values[i] - snapshot_of(data, 0, step)[i]) < 1.96 * at.deviations[i];
      shares[2 * i / PLACES] += held * weight * 2 / (double)(PLACES * count);
    }
  }
}

static void the_deviation_holds_95_percent_at_every_lead_in_every_filter(void** state) {
  (void)state;
  const size_t firsts[] = {FITTED - 20, FITTED, FITTED + 4, FITTED + 20};
  const size_t counts[] = {20, 4, 8, 20};
  for (int filter = 0; filter < FILTER_COUNT; filter++) {
    double shares[4][2] = {{0}};
    for (uint64_t seed = 0; seed < RECORDS; seed++) {
      const runs data = weather(seed, 0);
      const fitted model = fit_first(data, FITTED, filter, (dmd_linear_settings){0});
      for (size_t k = 0; k < 4; k++) {
        add_held(model, (dmd_reconstruction_settings){0}, data, firsts[k], counts[k], 1.0 / RECORDS,
                 shares[k]);
      }
      const double error = summary_of(model, "HeldOutError");
      assert_true(error > 0.2 && error < 0.7);
      release(model);
      free(data.values);
    }
    for (size_t k = 0; k < 8; k++) {
      assert_near(shares[k / 2][k % 2], 0.945, 0.045);
    }
  }
}

static void the_deviation_of_a_free_run_or_of_one_mode_counts_what_they_leave_out(void** state) {
  (void)state;
  const runs data = weather(1, 0);
  const fitted model = fit_first(data, FITTED, LINEAR, (dmd_linear_settings){0});
  const dmd_reconstruction_settings choices[] = {{.coefficients = DMD_COEFFICIENTS_FREE_RUN},
                                                 {.modes = (int[]){1}, .mode_count = 1}};
  for (size_t k = 0; k < 2; k++) {
    double errors = 0;
    double deviations = 0;
    for (size_t step = 0; step < FITTED; step += 7) {
      const frame at = frame_at(model, choices[k], step);
      for (size_t i = 0; i < PLACES; i++) {
        errors = hypot(errors, at.values[i] - snapshot_of(data, 0, step)[i]);
        deviations = hypot(deviations, at.deviations[i]);
      }
    }
    assert_near(deviations / errors, 1, 0.05);
  }
  release(model);
  free(data.values);
}

static double distance_at(const double* values, runs data, size_t step) {
  double distance = 0;
  for (size_t i = 0; i < PLACES; i++) {
    distance = hypot(distance, values[i] - snapshot_of(data, 0, step)[i]);
  }
  return distance;
}

static void what_the_modes_miss_is_carried_on_while_it_lasts(void** state) {
  (void)state;
  double errors[2] = {0};
  for (uint64_t seed = 0; seed < RECORDS; seed++) {
    const runs data = weather(seed, 0.98);
    const fitted model =
        fit_first(data, FITTED, LINEAR,
                  (dmd_linear_settings){.common = {.rank = 5, .delays = 1}, .method = DMD_METHOD_EXACT});
    errors[0] = hypot(errors[0], distance_at(frame_at(model, (dmd_reconstruction_settings){0}, FITTED).values,
                                             data, FITTED));
    // Without its field, the forecast is that of the modes alone.
    for (size_t field = 0; field < dmd_model_field_count(model.model); field++) {
      model.fields[field] =
          strcmp(dmd_model_field_name(model.model, field), "last") == 0 ? NULL : model.fields[field];
    }
    errors[1] = hypot(errors[1], distance_at(frame_at(model, (dmd_reconstruction_settings){0}, FITTED).values,
                                             data, FITTED));
    release(model);
    free(data.values);
  }
  assert_true(errors[0] < 0.75 * errors[1]);
}

static void modes_fitted_to_noise_forecast_no_better_than_the_mean(void** state) {
  (void)state;
  const runs data = random_starts(PLACES, 1, 60, 0, 0);
  uint64_t noise = 4;
  for (size_t k = 0; k < data.points * data.length; k++) {
    data.values[k] = noise_normal(&noise);
  }
  for (int rank = 0; rank <= 30; rank += 30) {
    const fitted model =
        fit_first(data, data.length, LINEAR, (dmd_linear_settings){.common = {.rank = rank, .delays = 1}});
    const double error = summary_of(model, "HeldOutError");
    assert_true(error > 0.97 && error < 1.3);
    release(model);
  }
  free(data.values);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_deviation_holds_95_percent_at_every_lead_in_every_filter),
      cmocka_unit_test(the_deviation_of_a_free_run_or_of_one_mode_counts_what_they_leave_out),
      cmocka_unit_test(what_the_modes_miss_is_carried_on_while_it_lasts),
      cmocka_unit_test(modes_fitted_to_noise_forecast_no_better_than_the_mean),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
