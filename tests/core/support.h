// What the core's tests share: synthetic series, and ways to run the library on them.
#ifndef DMD_TESTS_SUPPORT_H
#define DMD_TESTS_SUPPORT_H

#include "dmd.h"
#include "support/scope.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_near(actual, expected, tolerance)                                                             \
  check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char* text, const char* file,
                int line);

// Prints the context's message if the call fails.
#define assert_ok(context, call) check_status(context, call, DMD_OK, "", __FILE__, __LINE__)
#define assert_refused(context, call, status, words)                                                         \
  check_status(context, call, status, words, __FILE__, __LINE__)
void check_status(const dmd_context* context, dmd_status actual, dmd_status expected, const char* words,
                  const char* file, int line);

// Runs a test of the library's internals in a scope that must not fail.
void run_in_scope(dmd_body* body, void* arguments);

// Test noise, apart from the library's own random streams.
double noise_uniform(uint64_t* state);
double noise_normal(uint64_t* state);

// e^(growth t) cos(wavenumber x - 2 pi frequency t)
double wave(double wavenumber, double frequency, double growth, double x, double t);

// A field on `points` periodic points of [0, 2 pi) at t = 0, 0.1, ...; the caller frees it.
typedef double field_function(double x, double t);
double* sample_field(field_function* field, size_t points, size_t steps);

// A basis of one double array, from snapshots that lie one after another. NULL times are 0, 0.1, ...
dmd_basis* basis_of_values(const double* values, size_t points, size_t steps, const double* times);
dmd_basis* basis_with_settings(const double* values, size_t points, size_t steps, const double* times,
                               dmd_basis_settings settings);

// The same for a field on 64 points.
dmd_basis* basis_of_field(field_function* field, size_t steps);

#endif
