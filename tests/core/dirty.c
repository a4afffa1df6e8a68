#include "dirty.h"

#include <stdlib.h>
#include <string.h>

double two_travelling_waves(double x, double j) {
  return wave(2 * M_PI, 0.05, 0, x, j) + 0.3 * wave(6 * M_PI, 0.13, -0.01, x, j);
}

record new_record(signal_function* signal, size_t points, size_t steps, double noise, uint64_t seed) {
  const record data = {points, steps, calloc(points * steps, sizeof(double))};
  for (size_t j = 0; j < steps; j++) {
    for (size_t i = 0; i < points; i++) {
      *value_at(&data, i, j) =
          signal((double)i / (double)points, (double)j) + (noise > 0 ? noise * noise_normal(&seed) : 0);
    }
  }
  return data;
}

record copy_record(const record* data) {
  const size_t bytes = data->points * data->steps * sizeof(double);
  return (record){data->points, data->steps, memcpy(malloc(bytes), data->values, bytes)};
}

dmd_basis* basis_of_record(const record* data, dmd_basis_settings settings) {
  double* times = calloc(data->steps, sizeof(double));
  for (size_t j = 0; j < data->steps; j++) {
    times[j] = (double)j;
  }
  dmd_basis* basis = basis_with_settings(data->values, data->points, data->steps, times, settings);
  free(times);
  return basis;
}

typedef struct series_call {
  dmd_basis* basis;
  dmd_settings settings;
  const dmd_series* series;
} series_call;

static void take_series(dmd_scope* scope, void* arguments) {
  series_call* call = arguments;
  call->series = dmd_basis_series(scope, call->basis, &call->settings);
}

const dmd_series* series_of(dmd_basis* basis, dmd_settings settings) {
  series_call call = {basis, settings, NULL};
  run_in_scope(take_series, &call);
  return call.series;
}

outcome outcome_of(dmd_basis* basis, dmd_linear_settings settings) {
  outcome result = {0};
  dmd_context context = listening(&result.heard);
  dmd_model* model = NULL;
  dmd_table* table = NULL;
  assert_ok(&context, dmd_fit_linear(&context, basis, &settings, &model));
  assert_ok(&context, dmd_model_tabulate(&context, model, DMD_TABLE_EIGENVALUES, &(dmd_view){0}, &table));
  result.modes = table->row_count;
  for (size_t i = 0; i < result.modes && i < 64; i++) {
    result.logarithms[i] =
        dmd_table_column(table, "GrowthRate")[i] + 2 * M_PI * I * dmd_table_column(table, "Frequency")[i];
    result.amplitudes[i] = dmd_table_column(table, "Amplitude")[i];
  }
  dmd_table_destroy(table);
  assert_ok(&context, dmd_model_tabulate(&context, model, DMD_TABLE_DYNAMICS, &(dmd_view){0}, &table));
  result.steps = table->row_count;
  dmd_table_destroy(table);
  dmd_model_destroy(model);
  return result;
}

outcome fit_record(const record* data, dmd_basis_settings settings) {
  dmd_basis* basis = basis_of_record(data, settings);
  const outcome result = outcome_of(basis, (dmd_linear_settings){0});
  dmd_basis_destroy(basis);
  return result;
}

double miss(const outcome* result, double frequency, double growth) {
  double least = INFINITY;
  for (size_t i = 0; i < result->modes && i < 64; i++) {
    least = fmin(least, cabs(result->logarithms[i] - (growth + 2 * M_PI * I * frequency)));
  }
  return least;
}

double miss_of_two(const outcome* result) {
  return hypot(miss(result, 0.05, 0), miss(result, 0.13, -0.01));
}
