// A record that tests can soil, and what the defaults make of it.
#ifndef DMD_TESTS_DIRTY_H
#define DMD_TESTS_DIRTY_H

#include "basis/series.h"
#include "stream.h"

#include <complex.h>

typedef struct record {
  size_t points, steps;
  double* values; // step after step
} record;

static inline double* value_at(const record* data, size_t point, size_t step) {
  return &data->values[step * data->points + point];
}

// At x in [0, 1) and step j.
typedef double signal_function(double x, double j);

// A steady wave of frequency 0.05, and one of size 0.3 and frequency 0.13 that decays by 0.01 a step.
double two_travelling_waves(double x, double j);

record new_record(signal_function* signal, size_t points, size_t steps, double noise, uint64_t seed);
record copy_record(const record* data);

// One array at the times 0, 1, ...
dmd_basis* basis_of_record(const record* data, dmd_basis_settings settings);

const dmd_series* series_of(dmd_basis* basis, dmd_settings settings);

typedef struct outcome {
  size_t steps; // that were used
  size_t modes;
  double complex logarithms[64]; // of the leading modes
  double amplitudes[64];
  warnings heard;
} outcome;

outcome outcome_of(dmd_basis* basis, dmd_linear_settings settings);

// With the defaults.
outcome fit_record(const record* data, dmd_basis_settings settings);

// From e^(growth + 2 pi i frequency) to the nearest eigenvalue.
double miss(const outcome* result, double frequency, double growth);

// The root of the sum of squares for two_travelling_waves.
double miss_of_two(const outcome* result);

#endif
