// Scaling the arrays, and joining them into one series.
#include "basis/axes.h"
#include "basis/coordinates.h"
#include "basis/focus.h"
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
  double scale; // 0 = left out
  double* weight_factor;
} quantity;

typedef struct quantities {
  quantity* items;
  size_t count;
} quantities;

static quantities list_quantities(dmd_scope* scope, const dmd_basis* basis, dmd_series_source* source,
                                  size_t wanted) {
  const dmd_sketch* first = &basis->sketches[0];
  quantities list = {
      DMD_NEW(scope, quantity, first->channels ? first->weighted_rows : basis->layout.array_count), 0};
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    const dmd_sketch* sketch = &basis->sketches[a];
    const dmd_array_coordinates array = dmd_coordinates_of(scope, basis, a, wanted);
    const size_t parts = sketch->channels ? array.mean.rows : 1;
    const size_t rows = array.mean.rows / parts;
    source->weight_factors[a] = dmd_arena_allocate(scope, &source->memory, parts, sizeof(double));
    for (size_t part = 0; part < parts; part++) {
      quantity* item = &list.items[list.count++];
      *item = (quantity){.array = a,
                         .mean = dmd_rows(array.mean, part * rows, rows),
                         .fluctuations = dmd_rows(array.fluctuations, part * rows, rows),
                         .precision = sketch->precision,
                         .value_count = sketch->channels ? 1 : array.value_count,
                         .dropped_energy = array.dropped_energy,
                         .weight_factor = &source->weight_factors[a][part]};
      item->fluctuation = hypot(dmd_norm(item->fluctuations), sqrt(array.dropped_energy));
      item->magnitude =
          hypot(item->fluctuation, dmd_norm(item->mean) * sqrt((double)array.fluctuations.columns));
      *item->weight_factor = 1 / array.total_weight;
      DMD_REQUIRE(
          scope, item->magnitude < 1e150, DMD_BAD_INPUT,
          "Array '%s' has values too large to be squared. Scale it down, or list its markers of missing "
          "data in FillValues.",
          sketch->name);
    }
  }
  return list;
}

// Rounding noise about zero has no size of its own to be small against. It is told by being many decades
// below another quantity, and unrelated from one step to the next.
static bool is_noise_about_zero(const quantity* item, double largest_magnitude) {
  if (item->magnitude > 1e-13 * largest_magnitude) {
    return false;
  }
  const dmd_matrix rows = item->fluctuations;
  double correlations[] = {0, 0};
  for (size_t lag = 1; lag <= 2; lag++) {
    for (size_t j = lag; j < rows.columns; j++) {
      for (size_t i = 0; i < rows.rows; i++) {
        correlations[lag - 1] += DMD_AT(rows, i, j) * DMD_AT(rows, i, j - lag);
      }
    }
  }
  return hypot(correlations[0], correlations[1]) < 0.3 * item->fluctuation * item->fluctuation;
}

// Returns how many quantities vary in time.
static size_t choose_scales(quantities list, size_t steps, bool unscaled) {
  double largest = 0;
  for (size_t q = 0; q < list.count; q++) {
    largest = fmax(largest, list.items[q].magnitude);
  }
  size_t varying = 0;
  for (size_t q = 0; q < list.count; q++) {
    quantity* item = &list.items[q];
    // Scaling would raise rounding to the size of the data, so beside others a quantity must vary more
    // clearly.
    const double least = list.count > 1 ? fmax(8 * item->precision, 1e-12) : fmax(item->precision, 1e-14);
    item->scale =
        item->fluctuation > fmax(least * item->magnitude, 1e-150) && !is_noise_about_zero(item, largest);
    varying += item->scale > 0;
  }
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
  const size_t steps = dmd_basis_window(basis);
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

// Rank 0's, since rounding may differ between machines.
static dmd_matrix shared_copy(dmd_scope* scope, dmd_arena* arena, dmd_matrix a) {
  size_t sizes[] = {a.rows, a.columns};
  dmd_ranks_broadcast(scope, sizes, sizeof sizes);
  const dmd_matrix copy = dmd_matrix_view(
      dmd_arena_reserve(scope, arena, sizes[0] * sizes[1], sizeof(double)), sizes[0], sizes[1]);
  if (scope->context->ranks.rank == 0) {
    dmd_assign(copy, a);
  }
  dmd_ranks_broadcast(scope, copy.data, copy.rows * copy.columns * sizeof(double));
  return copy;
}

// The basis owns it from the start, so that a failure leaks nothing.
static dmd_series_source* new_source(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings) {
  dmd_series_release(basis->series);
  basis->series = NULL;
  dmd_arena memory = {0};
  dmd_series_source* source = dmd_arena_allocate(scope, &memory, 1, sizeof *source);
  *source = (dmd_series_source){.series.source = source,
                                .memory = memory,
                                .references = 1,
                                .settings = *settings,
                                .run = basis->restart.run,
                                .appended = basis->appended};
  basis->series = &source->series;
  source->weight_factors =
      dmd_arena_allocate(scope, &source->memory, basis->layout.array_count, sizeof(double*));
  return source;
}

static void build_series(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings, size_t wanted) {
  dmd_series_source* source = new_source(scope, basis, settings);
  dmd_series* series = &source->series;
  dmd_arena* memory = &source->memory;
  const size_t steps = dmd_basis_window(basis);
  series->timeline =
      dmd_timeline_of(scope, memory, basis->stamps + basis->stamp_count - steps, steps, settings->time_step);
  series->mean_subtracted = settings->subtract_mean;
  series->logarithmic = basis->settings.logarithmic;
  series->has_gaps = dmd_ranks_any(scope, basis->had_gaps);
  series->unit = 1;
  const quantities list = list_quantities(scope, basis, source, wanted);
  require_variation(scope, basis, list, choose_scales(list, steps, settings->unscaled));
  const dmd_axes joint = dmd_principal_axes(scope, stack(scope, list, series));
  series->coordinates = shared_copy(scope, memory, joint.rows);
  const size_t count = series->coordinates.rows;
  series->singular_values = shared_copy(scope, memory, dmd_matrix_view(joint.norms, joint.rows.rows, 1)).data;
  series->first_array = shared_copy(scope, memory, first_array_rows(list, joint.axes));
  series->dropped_count = dmd_max(count, dmd_min(series->value_count, steps)) - count;
  for (size_t q = 0; q < list.count; q++) {
    const dmd_sketch* sketch = &basis->sketches[list.items[q].array];
    if (list.items[q].scale > 0 && sketch->limited) {
      series->limit = basis->settings.directions > 0 ? DMD_LIMIT_DIRECTIONS : DMD_LIMIT_MEMORY;
    }
    series->compressed = series->compressed || (list.items[q].scale > 0 && sketch->history.steps > 0);
  }
}

const dmd_series* dmd_series_retain(const dmd_series* series) {
  series->source->references++;
  return series;
}

void dmd_series_release(const dmd_series* series) {
  if (series != NULL && --series->source->references == 0) {
    dmd_arena_release(&series->source->memory);
  }
}

static void require_steps(dmd_scope* scope, const dmd_basis* basis) {
  const size_t empty = basis->appended - basis->step_count;
  const char* name = basis->sketches[basis->empty_array].name;
  DMD_REQUIRE(
      scope, basis->step_count >= 3 || empty == 0, DMD_TOO_FEW_STEPS,
      "Array '%s' has no data (only NaN, fill or masked values) at %zu of %zu time steps, and at least "
      "3 steps with data are needed.",
      name, empty, basis->appended);
  DMD_REQUIRE(
      scope, basis->step_count >= 3, DMD_TOO_FEW_STEPS,
      "Too few time steps: there %s %zu, and at least 3 are needed. Check the input, TimeWindow and Stride.",
      basis->step_count == 1 ? "is" : "are", basis->step_count);
  if (empty > 0) {
    dmd_warn(scope, "Array '%s' has no data at %zu of %zu time steps, which are left out.", name, empty,
             basis->appended);
  }
}

static void require_usable(dmd_scope* scope, dmd_basis* basis) {
  dmd_basis_require_intact(scope, basis);
  dmd_basis_require_confirmed(scope, basis, false);
  require_steps(scope, basis);
}

static const dmd_series* solve(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings,
                               const dmd_matrix* focus) {
  dmd_basis_wait(scope, basis);
  // A failure may have struck the ranks at different points of the last solve.
  if (dmd_ranks_any(scope, basis->solving)) {
    dmd_basis_forget_solve(basis);
  }
  basis->solving = true;
  const size_t wanted = settings->rank > 0 ? (size_t)settings->rank + settings->subtract_mean : 0;
  const dmd_settings* last = basis->series != NULL ? &basis->series->source->settings : NULL;
  bool stale = last == NULL || last->time_step != settings->time_step ||
               last->subtract_mean != settings->subtract_mean || last->unscaled != settings->unscaled;
  size_t directions = 0;
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    stale = dmd_coordinates_prepare(scope, basis, &basis->sketches[a], wanted, focus) || stale;
    directions += dmd_coordinates_count(&basis->sketches[a], wanted);
  }
  if (stale || directions != basis->series_directions) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    build_series(scope, basis, settings, wanted);
    basis->series_directions = directions;
    dmd_scratch_rewind(scope, mark);
  }
  basis->solving = false;
  return basis->series;
}

const dmd_series* dmd_basis_series(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings) {
  require_usable(scope, basis);
  return solve(scope, basis, settings, NULL);
}

const dmd_series* dmd_basis_series_along(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings,
                                         dmd_matrix functions) {
  require_usable(scope, basis);
  return solve(scope, basis, settings, &functions);
}

const dmd_series* dmd_basis_refocus(dmd_scope* scope, dmd_basis* basis, dmd_matrix functions) {
  const dmd_settings settings = basis->series->source->settings;
  return solve(scope, basis, &settings, &functions);
}
