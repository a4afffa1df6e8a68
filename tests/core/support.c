#include "support.h"

#include <stdlib.h>
#include <string.h>

void check_near(double actual, double expected, double tolerance, const char* text, const char* file,
                int line) {
  if (!(fabs(actual - expected) <= tolerance)) {
    print_error("%s is %.12g, not %.12g within %g\n", text, actual, expected, tolerance);
    _fail(file, line);
  }
}

void check_status(const dmd_context* context, dmd_status actual, dmd_status expected, const char* words,
                  const char* file, int line) {
  if (actual != expected || strstr(context->message, words) == NULL) {
    print_error("status %d, \"%s\"; expected %d, \"%s\"\n", actual, context->message, expected, words);
    _fail(file, line);
  }
}

void run_in_scope(dmd_body* body, void* arguments) {
  dmd_context context = {0};
  assert_ok(&context, dmd_run(&context, body, arguments));
}

double noise_uniform(uint64_t* state) {
  // SplitMix64
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return ((double)((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
}

double noise_normal(uint64_t* state) {
  const double radius = sqrt(-2 * log(noise_uniform(state)));
  return radius * cos(2 * M_PI * noise_uniform(state));
}

double wave(double wavenumber, double frequency, double growth, double x, double t) {
  return exp(growth * t) * cos(wavenumber * x - 2 * M_PI * frequency * t);
}

double* sample_field(field_function* field, size_t points, size_t steps) {
  double* values = calloc(points * steps + 1, sizeof(double));
  for (size_t j = 0; j < steps; j++) {
    for (size_t i = 0; i < points; i++) {
      values[j * points + i] = field(2 * M_PI * (double)i / (double)points, 0.1 * (double)j);
    }
  }
  return values;
}

dmd_basis* basis_with_settings(const double* values, size_t points, size_t steps, const double* times,
                               dmd_basis_settings settings) {
  dmd_context context = {0};
  const dmd_array array = {"U", 1, DMD_FLOAT64};
  const dmd_piece piece = {.tuples = points};
  const dmd_layout layout = {.arrays = &array, .array_count = 1, .pieces = &piece, .piece_count = 1};
  dmd_basis* basis = NULL;
  assert_ok(&context, dmd_basis_create(&context, &layout, &settings, &basis));
  for (size_t j = 0; j < steps; j++) {
    const dmd_values snapshot = {.data = values + j * points, .type = DMD_FLOAT64};
    assert_ok(&context, dmd_basis_append(&context, basis, &snapshot, times ? times[j] : 0.1 * (double)j, 0));
  }
  return basis;
}

dmd_basis* basis_of_values(const double* values, size_t points, size_t steps, const double* times) {
  return basis_with_settings(values, points, steps, times, (dmd_basis_settings){0});
}

dmd_basis* basis_of_field(field_function* field, size_t steps) {
  double* values = sample_field(field, 64, steps);
  dmd_basis* basis = basis_of_values(values, 64, steps, NULL);
  free(values);
  return basis;
}
