// The rows of a series are its proper orthogonal modes already.
#include "dmd/pod.h"

#include "identify/directions.h"
#include "model/build.h"
#include "support/decompose.h"

#include <math.h>

// Each mode is a field of the mesh's size, and turbulence would ask for hundreds.
enum { MOST_AUTOMATIC = 32 };
static const double ENOUGH_ENERGY = 0.999;

// Each row's share of the sum of squares.
static double* energies_of(dmd_scope* scope, const dmd_series* series) {
  const size_t rows = series->coordinates.rows;
  const double norm = hypot(dmd_norm(dmd_matrix_view((double*)series->singular_values, rows, 1)),
                            sqrt(series->dropped_energy));
  double* energies = DMD_NEW(scope, double, rows);
  for (size_t i = 0; i < rows; i++) {
    energies[i] = pow(series->singular_values[i] / norm, 2);
  }
  return energies;
}

// The largest singular value of white noise that has the energy of all but the leading rows.
static double noise_edge(const dmd_series* series, size_t leading) {
  const double values = (double)(series->value_count - leading);
  const double steps = (double)(series->coordinates.columns - series->mean_subtracted - leading);
  const double rest = dmd_size_after(series, leading) * sqrt((double)series->coordinates.columns);
  return rest * (1 / sqrt(values) + 1 / sqrt(steps));
}

static size_t automatic_count(const dmd_series* series, const double* energies, size_t available) {
  const size_t full = dmd_min(series->value_count, series->coordinates.columns - series->mean_subtracted);
  // With the mean left in, the first mode is about that, and its energy says nothing of the others' worth.
  size_t count = 1;
  const double whole = series->mean_subtracted ? 1 : 1 - energies[0];
  for (double left = 1 - energies[0]; count < dmd_min(available, MOST_AUTOMATIC); left -= energies[count++]) {
    // Only many rows can tell noise by its level.
    const bool noise =
        full > MOST_AUTOMATIC && series->singular_values[count] < 1.05 * noise_edge(series, count);
    if (left <= (1 - ENOUGH_ENERGY) * whole || noise) {
      break;
    }
  }
  return count;
}

// So that rounding cannot turn a mode over, its first large coefficient is positive.
static double sign_of(dmd_matrix row) {
  const double large = 0.7 * dmd_norm(row) / sqrt((double)row.columns);
  size_t j = 0;
  while (j + 1 < row.columns && fabs(DMD_AT(row, 0, j)) < large) {
    j++;
  }
  return copysign(1, DMD_AT(row, 0, j));
}

static void build(dmd_scope* scope, dmd_basis* basis, const dmd_series* series, const void* arguments,
                  dmd_model* model) {
  (void)basis;
  const size_t asked = (size_t)((const dmd_settings*)arguments)->rank;
  const double* energies = energies_of(scope, series);
  const size_t available =
      dmd_max(1, dmd_count_above(series->singular_values, series->coordinates.rows, series->rounding));
  const size_t count = asked > 0 ? dmd_min(asked, available) : automatic_count(series, energies, available);
  if (count < asked) {
    dmd_warn(scope, "Rank was cut from %zu to %zu: that is all that these steps hold above rounding error.",
             asked, count);
  }
  const dmd_matrix shapes = dmd_zeros(scope, series->coordinates.rows, count);
  const dmd_matrix coefficients = dmd_copy(scope, dmd_rows(series->coordinates, 0, count));
  dmd_sheet* sheet = dmd_model_add_table(scope, model, "Energies", count, 4);
  double* numbers = dmd_sheet_add(scope, sheet, "Mode");
  double* values = dmd_sheet_add(scope, sheet, "SingularValue");
  double* shares = dmd_sheet_add(scope, sheet, "Energy");
  double* totals = dmd_sheet_add(scope, sheet, "CumulativeEnergy");
  for (size_t i = 0; i < count; i++) {
    DMD_AT(shapes, i, i) = sign_of(dmd_rows(coefficients, i, 1));
    dmd_scale(dmd_rows(coefficients, i, 1), DMD_AT(shapes, i, i));
    numbers[i] = (double)i + 1;
    values[i] = series->singular_values[i] * series->unit;
    shares[i] = energies[i];
    totals[i] = fmin(1, energies[i] + (i > 0 ? totals[i - 1] : 0));
  }
  model->directions_used = count;
  dmd_model_add_expansion(scope, model, series, shapes, coefficients);
}

dmd_status dmd_fit_pod(dmd_context* context, dmd_basis* basis, const dmd_settings* settings,
                       dmd_model** model) {
  return dmd_model_build(context, basis, &(dmd_builder){build, settings, .common = settings}, model);
}
