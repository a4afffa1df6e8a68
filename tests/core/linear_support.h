// Series and fits for the tests of the linear methods.
#ifndef DMD_TESTS_LINEAR_SUPPORT_H
#define DMD_TESTS_LINEAR_SUPPORT_H

#include "model_support.h"

#include <stdio.h>

typedef struct recording {
  size_t points, steps;
  double* values;
  double* times; // a time that does not rise starts a run
  bool single;
} recording;

// Zeros, at t = 0, 0.1, ...
static inline recording blank(size_t points, size_t steps) {
  const recording data = {points, steps, calloc(points * steps, sizeof(double)),
                          calloc(steps, sizeof(double)), false};
  for (size_t j = 0; j < steps; j++) {
    data.times[j] = 0.1 * (double)j;
  }
  return data;
}

static inline recording jittered(recording data, uint64_t* state) {
  for (size_t j = 1; j < data.steps; j++) {
    data.times[j] = data.times[j - 1] + 0.04 + 0.12 * noise_uniform(state);
  }
  return data;
}

static inline recording with_field(recording data, field_function* field) {
  for (size_t j = 0; j < data.steps; j++) {
    for (size_t i = 0; i < data.points; i++) {
      data.values[j * data.points + i] += field(2 * M_PI * (double)i / (double)data.points, data.times[j]);
    }
  }
  return data;
}

static inline recording with_noise(recording data, double deviation, uint64_t* state) {
  for (size_t k = 0; k < data.points * data.steps; k++) {
    data.values[k] += deviation * noise_normal(state);
  }
  return data;
}

// Adds a mode of random shape, whose eigenvalue is per step of 0.1. Noise keeps a driven one at its size.
static inline recording with_mode(recording data, double complex eigenvalue, double size, bool driven,
                                  uint64_t* state) {
  double complex* shape = calloc(data.points, sizeof(double complex));
  for (size_t i = 0; i < data.points; i++) {
    const double real = noise_normal(state);
    shape[i] = data.points > 1 ? size * CMPLX(real, noise_normal(state)) : size;
  }
  double complex coefficient = 1;
  for (size_t j = 0; j < data.steps; j++) {
    if (driven) {
      const double real = noise_normal(state);
      coefficient = eigenvalue * coefficient +
                    sqrt((1 - pow(cabs(eigenvalue), 2)) / 2) * CMPLX(real, noise_normal(state));
    } else {
      coefficient = cpow(eigenvalue, data.times[j] / 0.1);
    }
    for (size_t i = 0; i < data.points; i++) {
      data.values[j * data.points + i] += creal(shape[i] * coefficient);
    }
  }
  free(shape);
  return data;
}

static inline void discard(recording data) {
  free(data.values);
  free(data.times);
}

static inline dmd_basis* basis_of_recording(recording data) {
  dmd_context context = {0};
  const dmd_array array = {"U", 1, data.single ? DMD_FLOAT32 : DMD_FLOAT64};
  const dmd_piece piece = {.tuples = data.points};
  const dmd_layout layout = {.arrays = &array, .array_count = 1, .pieces = &piece, .piece_count = 1};
  dmd_basis* basis = NULL;
  assert_ok(&context, dmd_basis_create(&context, &layout, &(dmd_basis_settings){0}, &basis));
  float* rounded = calloc(data.points, sizeof(float));
  for (size_t j = 0, run = 0; j < data.steps; j++) {
    const double* values = data.values + j * data.points;
    for (size_t i = 0; i < data.points && data.single; i++) {
      rounded[i] = (float)values[i];
    }
    run += j > 0 && data.times[j] <= data.times[j - 1];
    const dmd_values snapshot = {.data = data.single ? (const void*)rounded : values, .type = array.type};
    assert_ok(&context, dmd_basis_append(&context, basis, &snapshot, data.times[j], run));
  }
  free(rounded);
  return basis;
}

enum { MOST_MODES = 256 };

typedef struct found_mode {
  double complex eigenvalue; // per step of 0.1
  double frequency, growth, amplitude, energy, residual, driven;
} found_mode;

typedef struct outcome {
  size_t count, rank, delays;
  found_mode modes[MOST_MODES];
  double fit_error, free_run_error, noise_variance;
  char warning[DMD_MESSAGE_SIZE];
} outcome;

static inline void keep_warning(void* text, const char* message) {
  (void)snprintf(text, DMD_MESSAGE_SIZE, "%s", message);
}

// Discards the data.
static inline outcome decompose(recording data, dmd_linear_settings settings) {
  outcome result = {0};
  dmd_context context = {.user = result.warning, .warn = keep_warning};
  dmd_basis* basis = basis_of_recording(data);
  dmd_model* model = NULL;
  assert_ok(&context, dmd_fit_linear(&context, basis, &settings, &model));
  result.count = dmd_model_mode_count(model);
  assert_true(result.count <= MOST_MODES);
  for (size_t i = 0; i < result.count; i++) {
    found_mode* mode = &result.modes[i];
    mode->frequency = table_entry(model, DMD_TABLE_EIGENVALUES, "Frequency", i);
    mode->growth = table_entry(model, DMD_TABLE_EIGENVALUES, "GrowthRate", i);
    mode->amplitude = table_entry(model, DMD_TABLE_EIGENVALUES, "Amplitude", i);
    mode->energy = table_entry(model, DMD_TABLE_EIGENVALUES, "Energy", i);
    mode->residual = table_entry(model, DMD_TABLE_EIGENVALUES, "Residual", i);
    mode->driven = settings.method == DMD_METHOD_AUTOMATIC
                       ? table_entry(model, DMD_TABLE_EIGENVALUES, "Driven", i)
                       : NAN;
    mode->eigenvalue = eigenvalue_of(mode->frequency, mode->growth);
  }
  result.rank = (size_t)table_entry(model, DMD_TABLE_SUMMARY, "Rank", 0);
  result.delays = (size_t)table_entry(model, DMD_TABLE_SUMMARY, "Delays", 0);
  result.fit_error = table_entry(model, DMD_TABLE_SUMMARY, "FitError", 0);
  result.free_run_error = table_entry(model, DMD_TABLE_SUMMARY, "FreeRunError", 0);
  if (settings.method == DMD_METHOD_TOTAL_LEAST_SQUARES && result.count > 0) {
    result.noise_variance = table_entry(model, DMD_TABLE_SUMMARY, "NoiseVariance", 0);
  }
  dmd_model_destroy(model);
  dmd_basis_destroy(basis);
  discard(data);
  return result;
}

static inline outcome decompose_by_default(recording data) {
  return decompose(data, (dmd_linear_settings){0});
}

static inline void assert_fit_refused(recording data, dmd_linear_settings settings, dmd_status status,
                                      const char* words) {
  dmd_context context = {0};
  dmd_basis* basis = basis_of_recording(data);
  dmd_model* model = NULL;
  assert_refused(&context, dmd_fit_linear(&context, basis, &settings, &model), status, words);
  dmd_basis_destroy(basis);
  discard(data);
}

// From this eigenvalue to the nearest one found.
static inline double distance(const outcome* result, double complex eigenvalue) {
  double least = INFINITY;
  for (size_t i = 0; i < result->count; i++) {
    least = fmin(least, cabs(result->modes[i].eigenvalue - eigenvalue));
  }
  return least;
}

#endif
