// Runs of small maps, and kernel models of them that can be started from any state.
#ifndef DMD_TESTS_KERNEL_SUPPORT_H
#define DMD_TESTS_KERNEL_SUPPORT_H

#include "dmd/reconstruction.h"
#include "model_support.h"

typedef void map_function(const double* state, double* next);

// Run after run, snapshot after snapshot, at the times 0, 1, ... of each run.
typedef struct runs {
  size_t points, count, length;
  double* values;
} runs;

static inline double* snapshot_of(runs data, size_t run, size_t step) {
  return data.values + (run * data.length + step) * data.points;
}

// Starts that are uniform from `low` to `high`, by the generator of Park and Miller.
static inline runs random_starts(size_t points, size_t count, size_t length, double low, double high) {
  const runs data = {points, count, length, calloc(points * count * length, sizeof(double))};
  uint64_t state = 12345;
  for (size_t k = 0; k < points * count; k++) {
    state = 16807 * state % 2147483647;
    snapshot_of(data, k / points, 0)[k % points] = low + (high - low) * (double)state / 2147483647;
  }
  return data;
}

static inline runs iterate(runs data, map_function* map) {
  for (size_t run = 0; run < data.count; run++) {
    for (size_t step = 1; step < data.length; step++) {
      map(snapshot_of(data, run, step - 1), snapshot_of(data, run, step));
    }
  }
  return data;
}

static inline runs half_of(runs data, size_t half) {
  return (runs){data.points, data.count / 2, data.length, snapshot_of(data, half * data.count / 2, 0)};
}

static inline dmd_basis* basis_of_runs(runs data, bool logarithmic) {
  dmd_context context = {0};
  const dmd_array array = {"U", 1, DMD_FLOAT64};
  const dmd_piece piece = {.tuples = data.points};
  const dmd_layout layout = {.arrays = &array, .array_count = 1, .pieces = &piece, .piece_count = 1};
  dmd_basis* basis = NULL;
  assert_ok(&context,
            dmd_basis_create(&context, &layout, &(dmd_basis_settings){.logarithmic = logarithmic}, &basis));
  for (size_t k = 0; k < data.count * data.length; k++) {
    const dmd_values values = {.data = data.values + k * data.points, .type = DMD_FLOAT64};
    assert_ok(&context,
              dmd_basis_append(&context, basis, &values, (double)(k % data.length), k / data.length));
  }
  return basis;
}

// For at most POINTS points. Destroys the basis.
static inline fitted fit_kernel(dmd_basis* basis, dmd_kernel_settings settings) {
  dmd_context context = {0};
  dmd_model* model = NULL;
  assert_ok(&context, dmd_fit_kernel(&context, basis, &settings, &model));
  return lift_model(model, basis);
}

static inline fitted fit_runs(runs data, dmd_kernel_settings settings) {
  return fit_kernel(basis_of_runs(data, settings.kernel == DMD_KERNEL_LOGARITHMIC), settings);
}

// Snapshots of the first run, or from `start` if that is not NULL.
static inline void predict_at(dmd_context context, fitted model, size_t points, const double* start,
                              const double* times, size_t count, double* snapshots) {
  const dmd_field_piece piece = {"U", points, 1, (const double* const*)model.fields};
  dmd_reconstruction* flow = NULL;
  assert_ok(&context, dmd_reconstruction_create(&context, model.model, &(dmd_reconstruction_settings){0},
                                                &piece, 1, &flow));
  if (start != NULL) {
    const dmd_values values = {.data = start, .type = DMD_FLOAT64};
    assert_ok(&context, dmd_reconstruction_start(
                            &context, flow, &(dmd_initial_condition){.step_count = 1, .values = &values}));
  }
  assert_ok(&context, dmd_reconstruct(&context, flow, times, count, &snapshots, NULL));
  dmd_reconstruction_destroy(flow);
}

static inline void predict(fitted model, size_t points, const double* start, double time, double* snapshot) {
  predict_at((dmd_context){0}, model, points, start, &time, 1, snapshot);
}

// |truth - forecast| / |truth|, of the forecasts by `steps` from every snapshot that has so many after it.
static inline double forecast_error(fitted model, runs data, size_t steps) {
  double error = 0;
  double truth = 0;
  for (size_t run = 0; run < data.count; run++) {
    for (size_t step = 0; step + steps < data.length; step++) {
      double forecast[POINTS];
      predict(model, data.points, snapshot_of(data, run, step), (double)steps, forecast);
      for (size_t i = 0; i < data.points; i++) {
        error = hypot(error, forecast[i] - snapshot_of(data, run, step + steps)[i]);
        truth = hypot(truth, snapshot_of(data, run, step + steps)[i]);
      }
    }
  }
  return error / truth;
}

static inline double complex eigenvalue_in(fitted model, size_t row) {
  return table_entry(model.model, DMD_TABLE_EIGENVALUES, "Real", row) +
         I * table_entry(model.model, DMD_TABLE_EIGENVALUES, "Imag", row);
}

// Fails unless the model has the eigenvalue.
static inline size_t row_of(fitted model, double complex eigenvalue, double tolerance) {
  size_t nearest = 0;
  for (size_t row = 1; row < dmd_model_mode_count(model.model); row++) {
    if (cabs(eigenvalue_in(model, row) - eigenvalue) < cabs(eigenvalue_in(model, nearest) - eigenvalue)) {
      nearest = row;
    }
  }
  assert_near(cabs(eigenvalue_in(model, nearest) - eigenvalue), 0, tolerance);
  return nearest;
}

static inline double summary_of(fitted model, const char* name) {
  return table_entry(model.model, DMD_TABLE_SUMMARY, name, 0);
}

static inline void square_map(const double* x, double* next) {
  for (size_t i = 0; i < 6; i++) {
    next[i] = x[i] * (x[i] + 2);
  }
}

static inline void parabola_map(const double* x, double* next) {
  next[0] = 0.9 * x[0];
  next[1] = 0.5 * x[1] + 0.4 * x[0] * x[0];
}

#endif
