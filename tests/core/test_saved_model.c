#include "model_support.h"

#include <stdio.h>
#include <zlib.h>

typedef struct saved {
  unsigned char* bytes;
  size_t size;
} saved;

static saved save(const dmd_model* model) {
  dmd_context context = {0};
  void* bytes = NULL;
  size_t size = 0;
  assert_ok(&context, dmd_model_save(&context, model, &bytes, &size));
  return (saved){bytes, size};
}

static fitted bayesian_model(void) {
  dmd_basis* basis = basis_of_field(two_waves, 8);
  append_run(basis, two_waves, 2, 0.33, 4);
  return fit_spectrum(basis, (known_spectrum){.count = 2,
                                              {eigenvalue_of(2.1, 0), eigenvalue_of(1.3, 0)},
                                              .delays = 2,
                                              .amend = add_posterior});
}

static fitted kernel_model(void) {
  dmd_context context = {0};
  dmd_basis* basis = basis_of_field(damped_wave, 12);
  dmd_model* model = NULL;
  assert_ok(&context, dmd_fit_kernel(&context, basis,
                                     &(dmd_kernel_settings){.common = {.rank = 3, .delays = 1}}, &model));
  return lift_model(model, basis);
}

static fitted forced_model(void) {
  dmd_context context = {0};
  dmd_basis* basis = basis_of_field(damped_wave, 12);
  const dmd_forcing forcing = {1, 4, (const double[]){0, 0.35, 0.8, 1.6},
                               .values = (const double[]){1, -1, 2, 0}};
  dmd_model* model = NULL;
  assert_ok(&context,
            dmd_fit_linear(&context, basis, &(dmd_linear_settings){.common.forcing = &forcing}, &model));
  return lift_model(model, basis);
}

static void repair_checksum(saved data) {
  const uint32_t checksum = (uint32_t)crc32_z(0, data.bytes, data.size - sizeof checksum);
  memcpy(data.bytes + data.size - sizeof checksum, &checksum, sizeof checksum);
}

static void a_loaded_model_saves_the_same_bytes(void** state) {
  (void)state;
  const fitted models[] = {bayesian_model(), kernel_model(), forced_model()};
  for (size_t k = 0; k < 3; k++) {
    dmd_context context = {0};
    const saved first = save(models[k].model);
    dmd_model* loaded = NULL;
    assert_ok(&context, dmd_model_load(&context, first.bytes, first.size, &loaded));
    const saved second = save(loaded);
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.bytes, second.bytes, first.size);
    assert_int_equal(dmd_model_field_count(loaded), dmd_model_field_count(models[k].model));
    assert_refused(&context, dmd_model_lift(&context, loaded, NULL, NULL), DMD_BAD_INPUT, "loaded");
    dmd_model_destroy(loaded);
    free(first.bytes);
    free(second.bytes);
    release(models[k]);
  }
}

// The file holds bayesian_model() as version 1 wrote it. It must never be written again.
static void a_version_1_model_opens(void** state) {
  (void)state;
  unsigned char bytes[4096];
  FILE* file = fopen(DMD_TESTS_DIR "/model-v1.bin", "rb");
  assert_non_null(file);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  assert_int_equal(fclose(file), 0);
  dmd_context context = {0};
  dmd_model* model = NULL;
  assert_ok(&context, dmd_model_load(&context, bytes, size, &model));
  assert_string_equal(dmd_model_array_name(model, 0), "U");
  assert_int_equal(dmd_model_delays(model), 2);
  assert_near(table_entry(model, DMD_TABLE_EIGENVALUES, "Frequency", 1), 2.1, 1e-4);
  assert_near(table_entry(model, DMD_TABLE_EIGENVALUES, "Amplitude", 0), 3, 1e-4);
  assert_near(table_entry(model, DMD_TABLE_EIGENVALUES, "Energy", 0), 0.97, 0.02);
  assert_near(table_entry(model, DMD_TABLE_EIGENVALUES, "ESS", 0), 8, 0);
  assert_near(table_entry(model, DMD_TABLE_EIGENVALUES, "RHat", 0), 1.004, 0);
  assert_near(table_entry(model, DMD_TABLE_DYNAMICS, "mode01_real", 8), 6 * cos(2 * M_PI * 1.3 * 0.33), 1e-4);
  assert_near(table_entry(model, DMD_TABLE_DYNAMICS, "Time", 11), 0.3, 1e-12);
  assert_near(table_entry(model, DMD_TABLE_DRAWS, "NoiseVariance", 15), 0, 0);
  dmd_model_destroy(model);

  bytes[8] = 200;
  repair_checksum((saved){bytes, size});
  assert_refused(&context, dmd_model_load(&context, bytes, size, &model), DMD_BAD_FILE, "version 200");
}

static void every_cut_and_every_changed_byte_is_refused(void** state) {
  (void)state;
  const fitted source = bayesian_model();
  const saved data = save(source.model);
  dmd_context context = {0};
  dmd_model* model = NULL;
  for (size_t at = 0; at < data.size; at++) {
    assert_refused(&context, dmd_model_load(&context, data.bytes, at, &model), DMD_BAD_FILE, "saved model");
    data.bytes[at] ^= 1U << at % 8;
    assert_refused(&context, dmd_model_load(&context, data.bytes, data.size, &model), DMD_BAD_FILE,
                   "saved model");
    data.bytes[at] ^= 1U << at % 8;
  }
  assert_null(model);
  free(data.bytes);
  release(source);
}

static void use_everything(const dmd_model* model, const double* field, uint64_t* noise) {
  dmd_context context = {.threads = 1};
  for (int kind = DMD_TABLE_EIGENVALUES; kind <= DMD_TABLE_SUMMARY; kind++) {
    dmd_table* table = NULL;
    assert_ok(&context,
              dmd_model_tabulate(&context, model, kind, &(dmd_view){.continuous_plane = *noise % 2}, &table));
    dmd_table_destroy(table);
  }
  const double** fields = calloc(dmd_model_field_count(model), sizeof *fields);
  for (size_t k = 0; k < dmd_model_field_count(model); k++) {
    fields[k] = field + k % 8 * 8;
  }
  const dmd_reconstruction_settings settings = {.coefficients = (dmd_coefficients)(3 * noise_uniform(noise)),
                                                .forecast_steps = 2};
  dmd_reconstruction* reconstruction = NULL;
  if (dmd_reconstruction_create(&context, model, &settings, &(dmd_field_piece){"U", 8, 1, fields}, 1,
                                &reconstruction) == DMD_OK) {
    const dmd_values snapshots[] = {{field, DMD_FLOAT64, NULL}, {field + 3, DMD_FLOAT64, NULL}};
    if (noise_uniform(noise) < 0.5) {
      (void)dmd_reconstruction_start(&context, reconstruction,
                                     &(dmd_initial_condition){.step_count = 2, .values = snapshots});
    }
    const double times[] = {
        0, 0.25, dmd_reconstruction_time(reconstruction, dmd_reconstruction_time_count(reconstruction) - 1)};
    double values[2][3 * 8];
    (void)dmd_reconstruct(&context, reconstruction, times, 3, (double*[]){values[0]}, (double*[]){values[1]});
  }
  dmd_reconstruction_destroy(reconstruction);
  free((void*)fields);
}

static void mutate(saved data, uint64_t* noise) {
  static const uint64_t counts[] = {0, 1, 2, 3, 7, 2001, 20000000, 1U << 30, UINT64_MAX};
  static const double numbers[] = {NAN, INFINITY, -1, 1e308, -1e308, 1e-320, 1e18};
  unsigned char* at = data.bytes + (size_t)(noise_uniform(noise) * (double)(data.size - 12));
  const double choice = noise_uniform(noise);
  if (choice < 0.3) {
    *at = (unsigned char)(256 * noise_uniform(noise));
  } else if (choice < 0.5) {
    *at += choice < 0.4 ? 1 : -1;
  } else if (choice < 0.75) {
    memcpy(at, &counts[*noise % (sizeof counts / sizeof *counts)], sizeof *counts);
  } else {
    memcpy(at, &numbers[*noise % (sizeof numbers / sizeof *numbers)], sizeof *numbers);
  }
}

// The sanitizers judge what is done with the models that pass.
static void damage_under_a_good_checksum_is_refused_or_harmless(void** state) {
  (void)state;
  const char* wanted = getenv("DMD_FUZZ_ROUNDS");
  const long rounds = wanted != NULL ? strtol(wanted, NULL, 10) : 3000;
  const fitted models[] = {bayesian_model(), kernel_model(), forced_model()};
  uint64_t noise = 11;
  double field[POINTS];
  for (size_t i = 0; i < POINTS; i++) {
    field[i] = noise_uniform(&noise);
  }
  long refused = 0;
  for (long round = 0; round < rounds; round++) {
    const saved data = save(models[round / 3 % 3].model);
    for (long k = 0; k <= round % 3; k++) {
      mutate(data, &noise);
    }
    repair_checksum(data);
    dmd_context context = {0};
    dmd_model* model = NULL;
    const dmd_status status = dmd_model_load(&context, data.bytes, data.size, &model);
    if (status == DMD_OK) {
      use_everything(model, field, &noise);
    } else {
      assert_int_equal(status, DMD_BAD_FILE);
      refused++;
    }
    dmd_model_destroy(model);
    free(data.bytes);
  }
  assert_in_range(refused, rounds / 10, rounds - rounds / 10);
  release(models[0]);
  release(models[1]);
  release(models[2]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_loaded_model_saves_the_same_bytes),
      cmocka_unit_test(a_version_1_model_opens),
      cmocka_unit_test(every_cut_and_every_changed_byte_is_refused),
      cmocka_unit_test(damage_under_a_good_checksum_is_refused_or_harmless),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
