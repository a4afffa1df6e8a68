#include "basis/join.h"

#include "basis/compress.h"
#include "basis/noise.h"
#include "support/ranks.h"

#include <math.h>

// Rounding in the arithmetic that made the data, and in ours.
static const double LEAST_ROUNDING = 1e-13;

// Rows with one unit: an array, or a channel of a table.
typedef struct quantity {
  size_t array;
  dmd_matrix mean, fluctuations;
  double fluctuation, magnitude; // norms over all steps
  double precision;
  size_t value_count;
  double dropped_energy;
  bool partial; // its rows are only a part of it
  double scale; // 0 = left out
  double* weight_factor;
} quantity;

typedef struct quantities {
  quantity* items;
  size_t count;
} quantities;

// That of the largest array, unless it is all zeros.
static double common_unit(dmd_scope* scope, const dmd_basis* basis) {
  double unit = 0;
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    const dmd_sketch* sketch = &basis->sketches[a];
    unit = dmd_norm(sketch->solve.factor) > 0 ? fmax(unit, 1 / sketch->store.gain) : unit;
  }
  dmd_ranks_broadcast(scope, &unit, sizeof unit);
  return unit > 0 ? unit : 1;
}

static quantities list_quantities(dmd_scope* scope, const dmd_basis* basis, dmd_series_source* source) {
  const dmd_sketch* first = &basis->sketches[0];
  quantities list = {
      DMD_NEW(scope, quantity, first->channels ? first->weighted_rows : basis->layout.array_count), 0};
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    const dmd_sketch* sketch = &basis->sketches[a];
    dmd_array_coordinates array = dmd_coordinates_of(scope, sketch, &source->selection);
    const double conversion = dmd_sketch_conversion(sketch, source->series.unit);
    if (conversion != 1) {
      dmd_scale(array.mean, conversion);
      dmd_scale(array.fluctuations, conversion);
      array.dropped_energy *= conversion * conversion;
    }
    const size_t parts = sketch->channels ? array.mean.rows : 1;
    const size_t rows = array.mean.rows / parts;
    source->weight_factors[a] = dmd_arena_allocate(scope, &source->memory, parts, sizeof(double));
    for (size_t part = 0; part < parts; part++) {
      quantity* item = &list.items[list.count++];
      *item = (quantity){.array = a,
                         .mean = dmd_rows(array.mean, part * rows, rows),
                         .fluctuations = dmd_rows(array.fluctuations, part * rows, rows),
                         .precision = sketch->precision,
                         .partial = sketch->solve.partial,
                         .value_count = sketch->channels ? 1 : array.value_count,
                         .dropped_energy = array.dropped_energy,
                         .weight_factor = &source->weight_factors[a][part]};
      item->fluctuation = hypot(dmd_norm(item->fluctuations), sqrt(array.dropped_energy));
      item->magnitude =
          hypot(item->fluctuation, dmd_norm(item->mean) * sqrt((double)array.fluctuations.columns));
      *item->weight_factor = 1 / array.total_weight;
    }
  }
  return list;
}

// Of the first two lags together.
static double correlation_of(const quantity* item) {
  const dmd_matrix rows = item->fluctuations;
  double correlations[] = {0, 0};
  for (size_t lag = 1; lag <= 2; lag++) {
    for (size_t j = lag; j < rows.columns; j++) {
      for (size_t i = 0; i < rows.rows; i++) {
        correlations[lag - 1] += DMD_AT(rows, i, j) * DMD_AT(rows, i, j - lag);
      }
    }
  }
  return hypot(correlations[0], correlations[1]) / (item->fluctuation * item->fluctuation);
}

static const double SLIGHT_CORRELATION = 0.3;

// An array of many values shows whether it has any structure in time.
static bool is_white_array(dmd_scope* scope, const quantity* item) {
  const size_t steps = item->fluctuations.columns;
  if (item->partial || item->value_count <= DMD_FEW_CHANNELS || steps <= DMD_LEAST_WHITE_STEPS ||
      correlation_of(item) > SLIGHT_CORRELATION) {
    return false;
  }
  const dmd_matrix constant = dmd_zeros(scope, 1, steps);
  for (size_t j = 0; j < steps; j++) {
    constant.data[j] = 1 / sqrt((double)steps);
  }
  return dmd_is_white(scope, item->fluctuations, constant);
}

// Scaling would raise a quantity that is only noise to the size of the data. Rounding errors about zero need
// not be white, and are told by being many decades below another quantity. Returns how many are left.
static size_t leave_out_noise(dmd_scope* scope, quantities list) {
  double largest = 0;
  size_t varying = 0;
  for (size_t q = 0; q < list.count; q++) {
    largest = fmax(largest, list.items[q].magnitude);
    varying += list.items[q].scale > 0;
  }
  bool* noise = DMD_NEW(scope, bool, list.count);
  size_t left = varying;
  for (size_t q = 0; q < list.count && varying > 1; q++) {
    const quantity* item = &list.items[q];
    noise[q] = item->scale > 0 &&
               ((item->magnitude < 1e-10 * largest && correlation_of(item) < SLIGHT_CORRELATION) ||
                is_white_array(scope, item));
    left -= noise[q];
  }
  for (size_t q = 0; q < list.count && left > 0; q++) {
    list.items[q].scale *= !noise[q];
  }
  return left > 0 ? left : varying;
}

// Returns how many quantities vary in time.
static size_t choose_scales(dmd_scope* scope, quantities list, size_t steps, bool unscaled) {
  for (size_t q = 0; q < list.count; q++) {
    quantity* item = &list.items[q];
    // Scaling would raise rounding to the size of the data, so beside others a quantity must vary more
    // clearly.
    const double least = list.count > 1 ? fmax(8 * item->precision, 1e-12) : fmax(item->precision, 1e-14);
    item->scale = item->fluctuation > fmax(least * item->magnitude, 1e-150);
  }
  const size_t varying = leave_out_noise(scope, list);
  for (size_t q = 0; q < list.count; q++) {
    quantity* item = &list.items[q];
    if (unscaled) {
      item->scale = 1;
    } else if (item->scale > 0 && varying > 1) {
      item->scale = sqrt((double)steps) / item->fluctuation;
    }
    *item->weight_factor *= item->scale * item->scale;
  }
  return varying;
}

static void require_variation(dmd_scope* scope, const dmd_basis* basis, quantities list, size_t varying) {
  bool zero = true;
  for (size_t q = 0; q < list.count; q++) {
    zero = zero && list.items[q].magnitude == 0;
  }
  const char* fault = zero ? "all zeros" : "constant in time";
  const size_t steps = list.items[0].fluctuations.columns;
  DMD_REQUIRE(scope, varying > 0 || list.count > 1, DMD_BAD_INPUT,
              "Array '%s' is %s over all %zu steps. Select an array that changes in time.",
              basis->sketches[0].name, fault, steps);
  DMD_REQUIRE(scope, varying > 0, DMD_BAD_INPUT,
              "Every selected %s is %s over all %zu steps. Select one that changes in time.",
              basis->sketches[0].channels ? "column" : "array", fault, steps);
}

// Also adds up the series' counts and errors.
static dmd_matrix stack(dmd_scope* scope, quantities list, dmd_series* series) {
  size_t rows = 0;
  for (size_t q = 0; q < list.count; q++) {
    rows += list.items[q].scale > 0 ? list.items[q].mean.rows : 0;
  }
  const dmd_matrix stacked = dmd_zeros(scope, rows, list.items[0].fluctuations.columns);
  for (size_t q = 0, row = 0; q < list.count; q++) {
    const quantity* item = &list.items[q];
    if (item->scale == 0) {
      continue;
    }
    const dmd_matrix block = dmd_rows(stacked, row, item->mean.rows);
    dmd_add(block, item->scale, item->fluctuations);
    for (size_t j = 0; j < block.columns && !series->mean_subtracted; j++) {
      dmd_add(dmd_columns(block, j, 1), item->scale, item->mean);
    }
    row += block.rows;
    series->value_count += item->value_count;
    series->dropped_energy += item->scale * item->scale * item->dropped_energy;
    series->rounding =
        hypot(series->rounding, fmax(item->precision, LEAST_ROUNDING) * item->scale * item->magnitude);
  }
  return stacked;
}

// The rows of u that belong to the first array, back in their own unit.
static dmd_matrix first_array_rows(quantities list, dmd_matrix u) {
  size_t rows = 0;
  for (size_t q = 0, array = 0; q < list.count && (rows == 0 || list.items[q].array == array); q++) {
    const quantity* item = &list.items[q];
    if (item->scale > 0) {
      dmd_scale(dmd_rows(u, rows, item->mean.rows), 1 / item->scale);
      rows += item->mean.rows;
      array = item->array;
    }
  }
  return dmd_rows(u, 0, rows);
}

// Past these, directions of noise cost the methods much time and change no mode.
static size_t rows_to_keep(dmd_scope* scope, const dmd_axes* joint, const dmd_series* series, size_t least) {
  const size_t steps = joint->rows.columns;
  const dmd_batch batch = {joint->rows,      joint->norms,           steps, steps, series->value_count,
                           series->rounding, series->mean_subtracted};
  const size_t count =
      dmd_max(dmd_max(least, DMD_ROWS_ALWAYS_KEPT), dmd_count_signal(&batch) + DMD_SPARE_DIRECTIONS);
  return count < joint->rows.rows && dmd_is_noise_from(scope, &batch, count) ? count : joint->rows.rows;
}

static void note_limits(const dmd_basis* basis, quantities list, size_t window, dmd_series* series) {
  for (size_t q = 0; q < list.count; q++) {
    const dmd_sketch* sketch = &basis->sketches[list.items[q].array];
    const bool in_window = sketch->past.limited_steps + window > basis->step_count;
    if (list.items[q].scale > 0 && in_window && sqrt(series->dropped_energy) > series->rounding &&
        series->limit == DMD_LIMIT_NONE) {
      series->limit = sketch->past.limit;
    }
    series->compressed = series->compressed || (list.items[q].scale > 0 && sketch->history.steps > 0);
  }
}

void dmd_join_arrays(dmd_scope* scope, const dmd_basis* basis, dmd_series_source* source) {
  const dmd_selection* selection = &source->selection;
  dmd_series* series = &source->series;
  dmd_arena* memory = &source->memory;
  series->unit = common_unit(scope, basis);
  const quantities list = list_quantities(scope, basis, source);
  require_variation(scope, basis, list,
                    choose_scales(scope, list, selection->count, source->settings.unscaled));
  const dmd_matrix stacked = stack(scope, list, series);
  const dmd_axes joint = (list.count > 1 ? dmd_principal_axes : dmd_principal_rows)(scope, stacked);
  const size_t kept = series->value_count > DMD_FEW_ROWS && !basis->sketches[0].channels
                          ? rows_to_keep(scope, &joint, series, selection->least_rows)
                          : joint.rows.rows;
  for (size_t i = kept; i < joint.rows.rows; i++) {
    series->dropped_energy += joint.norms[i] * joint.norms[i];
  }
  dmd_ranks_broadcast(scope, &series->dropped_energy, sizeof series->dropped_energy);
  series->coordinates = dmd_shared_copy(scope, memory, dmd_rows(joint.rows, 0, kept));
  series->singular_values = dmd_shared_copy(scope, memory, dmd_matrix_view(joint.norms, kept, 1)).data;
  const dmd_matrix axes = dmd_columns(joint.axes, 0, kept);
  series->first_array = dmd_shared_copy(scope, memory, list.count > 1 ? first_array_rows(list, axes) : axes);
  const size_t count = series->coordinates.rows;
  series->dropped_count = dmd_max(count, dmd_min(series->value_count, selection->count)) - count;
  note_limits(basis, list, selection->window, series);
}
