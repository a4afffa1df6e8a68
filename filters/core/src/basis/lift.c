// Fields of the mesh's size. The coordinates are R = diag(s) V^T, so the field with coordinates c is the
// snapshots times V diag(1/s) c: one set of weights on the steps serves every array, and places outside the
// fit too.
#include "basis/basis.h"
#include "basis/prepare.h"
#include "basis/values.h"
#include "support/decompose.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

// One array's pass. The columns of `weights` are: sums of snapshots, then an orthonormal basis of the
// regressors, then one of the whole window if older steps are stored too.
typedef struct lifting {
  const dmd_basis* basis;
  const dmd_lift* lift;
  const dmd_series* series;
  const dmd_sketch* sketch;
  const double* weight_factors;
  size_t* pieces; // of this array, in order
  size_t piece_count;
  dmd_matrix weights;   // on the store's columns, or on the solve's reduced shapes
  float* float_weights; // the same, if single precision will do
  size_t sums, regressors;
  dmd_matrix mixing;    // gives the fields from the first two kinds of products; no rows if the sums are they
  double* counted;      // per column of the store: 1 if it is a step of the series
  double dropped_share; // of the energy that each row lost, what belongs to those steps
} lifting;

static bool is_sum(dmd_field_kind kind) {
  return kind == DMD_FIELD_COMBINATION || kind == DMD_FIELD_MEAN;
}

static double factor_of(const dmd_lift* lift, size_t field) {
  return lift->factors != NULL ? lift->factors[field] : 1;
}

static size_t count_fields(const dmd_lift* lift, dmd_field_kind kind) {
  size_t count = 0;
  for (size_t f = 0; f < lift->field_count; f++) {
    count += lift->kinds[f] == kind;
  }
  return count;
}

static double sum_of(dmd_matrix column) {
  double sum = 0;
  for (size_t i = 0; i < column.rows; i++) {
    sum += column.data[i];
  }
  return sum;
}

// Weights that add up to 1 and have no coordinates: the part of a constant that the rows do not span. Zeros
// if they span it all.
static dmd_matrix weights_of_nothing(dmd_scope* scope, const dmd_series* series) {
  const size_t steps = series->coordinates.columns;
  const dmd_matrix weights = dmd_zeros(scope, steps, 1);
  for (size_t j = 0; j < steps; j++) {
    weights.data[j] = 1;
  }
  const dmd_matrix sums = dmd_product(scope, series->coordinates, 'N', weights, 'N');
  for (size_t i = 0; i < sums.rows; i++) {
    sums.data[i] = sums.data[i] / series->singular_values[i] / series->singular_values[i];
  }
  dmd_gemm(-1, series->coordinates, 'T', sums, 'N', 1, weights);
  const double sum = sum_of(weights);
  dmd_scale(weights, sum > 1e-3 * (double)steps ? 1 / sum : 0);
  return weights;
}

// The weights of least norm that have these coordinates, added to zeros. The second pass makes up for what
// the weakest rows lack in orthogonality.
static void solve_for_weights(dmd_scope* scope, const dmd_series* series, dmd_matrix coordinates,
                              dmd_matrix weights) {
  double* inverses = DMD_NEW(scope, double, coordinates.rows);
  for (size_t i = 0; i < coordinates.rows; i++) {
    inverses[i] = 1 / series->singular_values[i];
  }
  for (int pass = 0; pass < 2; pass++) {
    const dmd_matrix lacking = dmd_copy(scope, coordinates);
    if (pass > 0) {
      dmd_gemm(-1, series->coordinates, 'N', weights, 'N', 1, lacking);
    }
    dmd_scale_rows(lacking, inverses);
    dmd_scale_rows(lacking, inverses);
    dmd_gemm(1, series->coordinates, 'T', lacking, 'N', 1, weights);
  }
}

static dmd_matrix weights_of_sums(dmd_scope* scope, const dmd_series* series, const dmd_lift* lift) {
  const size_t steps = series->coordinates.columns;
  const dmd_matrix weights =
      dmd_zeros(scope, steps, count_fields(lift, DMD_FIELD_COMBINATION) + count_fields(lift, DMD_FIELD_MEAN));
  const dmd_matrix wanted = dmd_zeros(scope, series->coordinates.rows, weights.columns);
  for (size_t f = 0, column = 0, combination = 0; f < lift->field_count; column += is_sum(lift->kinds[f++])) {
    for (size_t i = 0; lift->kinds[f] == DMD_FIELD_COMBINATION && i < wanted.rows; i++) {
      DMD_AT(wanted, i, column) = DMD_AT(lift->combinations, i, combination);
    }
    combination += lift->kinds[f] == DMD_FIELD_COMBINATION;
  }
  solve_for_weights(scope, series, wanted, weights);
  for (size_t f = 0, column = 0; f < lift->field_count; column += is_sum(lift->kinds[f++])) {
    if (lift->kinds[f] == DMD_FIELD_MEAN ||
        (lift->kinds[f] == DMD_FIELD_COMBINATION && series->mean_subtracted)) {
      const double shift =
          ((lift->kinds[f] == DMD_FIELD_MEAN) - sum_of(dmd_columns(weights, column, 1))) / (double)steps;
      for (size_t j = 0; j < steps; j++) {
        DMD_AT(weights, j, column) += shift;
      }
    }
  }
  // Outside the fit, a mode that is added to the mean must hold none of it.
  if (lift->centered > 0 && !series->mean_subtracted) {
    const dmd_matrix nothing = weights_of_nothing(scope, series);
    for (size_t column = 0; column < lift->centered; column++) {
      dmd_add(dmd_columns(weights, column, 1), -sum_of(dmd_columns(weights, column, 1)), nothing);
    }
  }
  return weights;
}

DMD_VECTORIZED static void add_float_squares(double* restrict sums, const float* restrict values,
                                             size_t count) {
  for (size_t i = 0; i < count; i++) {
    sums[i] += (double)values[i] * values[i];
  }
}

// The tile times the weights. Adds each row's sum of squares over the counted columns, if `energies` is not
// NULL.
static void multiply(dmd_scope* scope, const lifting* self, size_t tile, dmd_matrix buffer,
                     dmd_matrix products, double* energies) {
  const dmd_matrix block = self->sketch->solve.reduced.shapes != NULL
                               ? dmd_sketch_load_reduced(self->sketch, tile, buffer)
                               : dmd_sketch_load(scope, self->sketch, tile, false, buffer);
  dmd_gemm(1, block, 'N', self->weights, 'N', 0, products);
  for (size_t j = 0; j < block.columns && energies != NULL; j++) {
    dmd_add_squares(energies, self->counted[j], dmd_columns(block, j, 1));
  }
}

static void multiply_floats(dmd_scope* scope, const lifting* self, size_t tile, dmd_float_matrix buffer,
                            dmd_float_matrix results, dmd_matrix products, double* energies) {
  const dmd_float_matrix block = dmd_sketch_load_floats(scope, self->sketch, tile, false, buffer);
  cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)block.rows, (int)products.columns,
              (int)block.columns, 1, block.data, (int)block.stride, self->float_weights, (int)block.columns,
              0, results.data, (int)results.stride);
  for (size_t j = 0; j < products.columns; j++) {
    dmd_convert_values(&DMD_AT(products, 0, j), &(dmd_values){&DMD_AT(results, 0, j), DMD_FLOAT32, NULL}, 0,
                       block.rows);
  }
  for (size_t j = 0; j < block.columns && energies != NULL; j++) {
    if (self->counted[j] > 0) {
      add_float_squares(energies, &DMD_AT(block, 0, j), block.rows);
    }
  }
}

static void residuals(const lifting* self, size_t first, dmd_matrix products, const double* energies,
                      double* values) {
  const size_t explained = self->sums + self->regressors;
  const double* dropped = self->sketch->past.dropped_by_row;
  for (size_t i = 0; i < products.rows; i++) {
    values[i] = energies[i] + (dropped != NULL ? dropped[first + i] * self->dropped_share : 0);
  }
  dmd_add_squares(values, 1, dmd_columns(products, explained, products.columns - explained));
  dmd_add_squares(values, -1, dmd_columns(products, self->sums, self->regressors));
  for (size_t i = 0; i < products.rows; i++) {
    values[i] =
        sqrt(fmax(values[i], 0) / (double)self->series->coordinates.columns) / self->sketch->store.gain;
  }
}

static double describe_row(const lifting* self, dmd_field_kind kind, size_t row) {
  const dmd_sketch* sketch = self->sketch;
  const double root_weight = sketch->store.root_weights[row];
  if (isnan(sketch->store.reference[row])) {
    return 0;
  }
  if (kind == DMD_FIELD_VALID_FRACTION) {
    const size_t absences =
        (sketch->past.absences != NULL ? sketch->past.absences[row] : 0) + sketch->survey.absences[row];
    return 1 - (double)absences / (double)(sketch->past.steps + sketch->store.snapshots);
  }
  return root_weight * root_weight * self->weight_factors[sketch->channels ? sketch->first_row + row : 0];
}

static size_t piece_end(const lifting* self, size_t index) {
  return index + 1 < self->piece_count ? self->basis->piece_starts[self->pieces[index + 1]]
                                       : self->sketch->store.rows;
}

typedef struct destination {
  char* values; // or NULL
  size_t size;
} destination;

static destination destination_of(const dmd_lift* lift, size_t piece, size_t field) {
  const size_t index = piece * lift->field_count + field;
  if (lift->fields != NULL && lift->fields[index] != NULL) {
    return (destination){(char*)lift->fields[index], sizeof(double)};
  }
  return (destination){lift->float_fields != NULL ? (char*)lift->float_fields[index] : NULL, sizeof(float)};
}

// `index` is that of the first piece that reaches past `first`.
static void scatter(const lifting* self, size_t field, size_t index, size_t first, size_t count,
                    const double* values) {
  for (size_t row = first; row < first + count; index++) {
    const size_t piece = self->pieces[index];
    const size_t end = dmd_min(piece_end(self, index), first + count);
    const destination to = destination_of(self->lift, piece, field);
    if (to.values != NULL) {
      dmd_narrow(to.values + (row - self->basis->piece_starts[piece]) * to.size, to.size,
                 values + (row - first), end - row);
    }
    row = end;
  }
}

static void scatter_tile(const lifting* self, size_t tile, size_t index, dmd_matrix products, dmd_matrix sums,
                         const double* energies) {
  const dmd_store* store = &self->sketch->store;
  const size_t first = tile * store->tile_rows;
  double residual[DMD_TILE_ROWS] = {0};
  if (self->regressors > 0) {
    residuals(self, first, products, energies, residual);
  }
  double own[DMD_TILE_ROWS] = {0};
  for (size_t field = 0, sum = 0; field < self->lift->field_count; field++) {
    const dmd_field_kind kind = self->lift->kinds[field];
    const double factor = factor_of(self->lift, field);

    double* values = is_sum(kind) ? &DMD_AT(sums, 0, sum++) : own;
    for (size_t i = 0; i < products.rows && kind == DMD_FIELD_RESIDUAL; i++) {
      values[i] = factor * residual[i];
    }
    if (kind == DMD_FIELD_WEIGHT || kind == DMD_FIELD_VALID_FRACTION) {
      for (size_t i = 0; i < products.rows; i++) {
        values[i] = factor * describe_row(self, kind, first + i);
      }
    } else if (store->holes[tile]) {
      for (size_t i = 0; i < products.rows; i++) {
        values[i] = isnan(store->reference[first + i]) ? NAN : values[i];
      }
    }
    scatter(self, field, index, first, products.rows, values);
  }
}

static void lift_part(dmd_scope* scope, size_t part, void* arguments) {
  const lifting* self = arguments;
  const dmd_store* store = &self->sketch->store;
  const size_t parts = dmd_sketch_part_count(self->sketch);
  const bool single = self->float_weights != NULL;
  const dmd_matrix buffer = dmd_store_buffer(scope, store, single ? 0 : self->weights.rows);
  const dmd_float_matrix float_buffer = dmd_store_float_buffer(scope, store, single ? self->weights.rows : 0);
  const dmd_float_matrix float_results =
      dmd_store_float_buffer(scope, store, single ? self->weights.columns : 0);
  const dmd_matrix results = dmd_store_buffer(scope, store, self->weights.columns);
  const dmd_matrix mixed = dmd_store_buffer(scope, store, self->mixing.columns);
  const size_t end = dmd_part_start(store->tile_count, part + 1, parts);
  for (size_t tile = dmd_part_start(store->tile_count, part, parts), index = 0; tile < end; tile++) {
    const dmd_matrix products = dmd_rows(results, 0, dmd_store_tile_rows(store, tile));
    double energies[DMD_TILE_ROWS] = {0};
    if (products.columns > 0 && single) {
      multiply_floats(scope, self, tile, float_buffer, float_results, products,
                      self->counted != NULL ? energies : NULL);
    } else if (products.columns > 0) {
      multiply(scope, self, tile, buffer, products, self->counted != NULL ? energies : NULL);
    }
    if (self->mixing.rows > 0) {
      dmd_gemm(1, dmd_columns(products, 0, self->mixing.rows), 'N', self->mixing, 'N', 0,
               dmd_rows(mixed, 0, products.rows));
    }
    while (piece_end(self, index) <= tile * store->tile_rows) {
      index++;
    }
    scatter_tile(self, tile, index, products, self->mixing.rows > 0 ? mixed : products, energies);
  }
}

// From a row for each step of the series to one for each direction and stored snapshot.
static dmd_matrix on_columns(dmd_scope* scope, const lifting* self, dmd_matrix weights) {
  const dmd_selection* selection = &self->series->source->selection;
  const dmd_matrix all = dmd_zeros(scope, selection->window, weights.columns);
  for (size_t k = 0; k < weights.columns; k++) {
    for (size_t j = 0; j < selection->count; j++) {
      DMD_AT(all, selection->steps[j], k) = DMD_AT(weights, j, k);
    }
  }
  return dmd_history_contract(scope, &self->sketch->history, self->sketch->store.snapshots, all);
}

// A row's energy over the steps of the series comes from its columns, unless its directions hold other steps
// too. Returns the functions of time from which it comes then.
static dmd_matrix plan_energies(dmd_scope* scope, lifting* self) {
  const dmd_sketch* sketch = self->sketch;
  const dmd_selection* selection = &self->series->source->selection;
  const double dropped = sketch->past.dropped_energy;
  self->dropped_share = dropped > 0 ? dmd_sketch_dropped_energy(sketch, selection->window) / dropped : 0;
  if (sketch->history.count > 0 && sketch->history.steps + sketch->store.snapshots > selection->count) {
    return dmd_span_with_constant(scope, self->series->coordinates, selection->count);
  }
  const size_t columns = dmd_store_columns(&sketch->store);
  self->counted = DMD_NEW(scope, double, columns);
  for (size_t j = 0; j < (sketch->history.count > 0 ? columns - 1 : selection->count); j++) {
    self->counted[sketch->history.count > 0 ? 1 + j : columns - selection->window + selection->steps[j]] = 1;
  }
  return (dmd_matrix){0};
}

// From the store's columns to the reduced shapes. The counted columns become an orthogonal few, whose squares
// add up to the same energies.
static void reduce_weights(dmd_scope* scope, lifting* self, dmd_matrix functions) {
  const dmd_matrix weights =
      dmd_zeros(scope, functions.rows, self->weights.columns + (self->counted != NULL ? functions.rows : 0));
  dmd_gemm(1, functions, 'N', self->weights, 'N', 0, dmd_columns(weights, 0, self->weights.columns));
  if (self->counted != NULL) {
    const dmd_matrix counted = dmd_transpose(scope, functions);
    dmd_scale_rows(counted, self->counted);
    const dmd_matrix triangle = dmd_zeros(scope, functions.rows, functions.rows);
    dmd_absorb_rows(scope, triangle, counted);
    dmd_assign(dmd_columns(weights, self->weights.columns, functions.rows), dmd_transpose(scope, triangle));
  }
  self->weights = weights;
  self->counted = NULL;
}

// Modes are mostly regressions on the regressors, whose products the residual needs anyway. Then the sums
// give way to the reference and the few directions of what is left. What those leave out in turn is blind to
// all that the regressors explain, so it changes a field by a tiny part of the misfit.
static void share_products(dmd_scope* scope, lifting* self) {
  const double negligible = 1e-11;
  const dmd_matrix all = dmd_rows(self->weights, 1, self->weights.rows - 1);
  const dmd_matrix regressors = dmd_columns(all, self->sums, self->regressors);
  const dmd_matrix rest = dmd_copy(scope, dmd_columns(all, 0, self->sums));
  const dmd_matrix overlaps = dmd_product(scope, regressors, 'T', rest, 'N');
  dmd_gemm(-1, regressors, 'N', overlaps, 'N', 1, rest);
  const dmd_matrix relative = dmd_zeros(scope, rest.rows, rest.columns);
  for (size_t k = 0; k < rest.columns; k++) {
    dmd_add(dmd_columns(relative, k, 1), 1 / fmax(dmd_norm(dmd_columns(all, k, 1)), DBL_MIN),
            dmd_columns(rest, k, 1));
  }
  const dmd_svd svd = dmd_singular_decomposition(scope, relative);
  const dmd_matrix own = dmd_columns(svd.u, 0, dmd_count_above(svd.values, svd.count, negligible));
  const size_t sums = 1 + own.columns;
  if ((sums + self->regressors) * self->sums + sums * all.rows >= self->sums * all.rows / 2) {
    return;
  }
  self->mixing = dmd_zeros(scope, sums + self->regressors, self->sums);
  dmd_assign(self->mixing, dmd_block(self->weights, 0, 1, 0, self->sums));
  dmd_gemm(1, own, 'T', rest, 'N', 0, dmd_rows(self->mixing, 1, own.columns));
  dmd_assign(dmd_rows(self->mixing, sums, self->regressors), overlaps);
  const size_t others = all.columns - self->sums;
  self->weights = dmd_zeros(scope, 1 + all.rows, sums + others);
  DMD_AT(self->weights, 0, 0) = 1;
  dmd_assign(dmd_block(self->weights, 1, all.rows, 1, own.columns), own);
  dmd_assign(dmd_block(self->weights, 1, all.rows, sums, others), dmd_columns(all, self->sums, others));
  self->sums = sums;
}

// With fewer, looking for products to share costs more than it saves.
enum { LEAST_ROWS_PER_SUM = 32 };

static void plan_weights(dmd_scope* scope, lifting* self, dmd_matrix sums, dmd_matrix regressors) {
  const dmd_sketch* sketch = self->sketch;
  self->counted = NULL;
  self->sums = sums.columns;
  self->mixing = (dmd_matrix){0};
  const dmd_matrix parts[] = {sums, regressors,
                              regressors.columns > 0 ? plan_energies(scope, self) : (dmd_matrix){0}};
  const dmd_matrix weights = self->weights = dmd_zeros(scope, dmd_store_columns(&sketch->store),
                                                       sums.columns + regressors.columns + parts[2].columns);
  for (size_t k = 0, column = 0; k < 3 && column < weights.columns; column += parts[k++].columns) {
    dmd_assign(dmd_block(weights, 1, weights.rows - 1, column, parts[k].columns),
               on_columns(scope, self, parts[k]));
  }
  for (size_t f = 0, j = 0; f < self->lift->field_count; j += is_sum(self->lift->kinds[f++])) {
    if (is_sum(self->lift->kinds[f])) {
      const double unit = self->lift->kinds[f] == DMD_FIELD_MEAN ? 1 : self->series->unit;
      DMD_AT(weights, 0, j) = sum_of(dmd_columns(sums, j, 1));
      dmd_scale(dmd_columns(weights, j, 1), factor_of(self->lift, f) * dmd_sketch_conversion(sketch, unit));
    }
  }
  if (sketch->solve.reduced.shapes != NULL) {
    reduce_weights(scope, self, sketch->solve.reduced.functions);
  } else if (self->regressors > 0 && sketch->store.rows > LEAST_ROWS_PER_SUM * self->sums) {
    share_products(scope, self);
  }
  self->float_weights = NULL;
  if (sketch->solve.single && dmd_norm(self->weights) < 1e30) {
    const size_t count = self->weights.rows * self->weights.columns;
    self->float_weights = DMD_NEW(scope, float, count);
    dmd_narrow(self->float_weights, sizeof(float), self->weights.data, count);
  }
}

static void lift_array(dmd_scope* scope, lifting* self, size_t array, dmd_matrix sums,
                       dmd_matrix regressors) {
  const dmd_basis* basis = self->basis;
  const dmd_sketch* sketch = self->sketch = &basis->sketches[array];
  self->weight_factors = self->series->source->weight_factors[array];
  plan_weights(scope, self, sums, regressors);
  self->piece_count = 0;
  for (size_t p = 0; p < basis->layout.piece_count; p++) {
    const dmd_piece* piece = &basis->layout.pieces[p];
    if (piece->array != array || piece->tuples == 0) {
      continue;
    }
    self->pieces[self->piece_count++] = p;
    for (size_t f = 0; f < self->lift->field_count; f++) {
      const destination to = destination_of(self->lift, p, f);
      dmd_prefer_huge_pages(to.values, to.values != NULL
                                           ? piece->tuples * basis->layout.arrays[array].components * to.size
                                           : 0);
    }
  }
  dmd_parallel_for(scope, dmd_sketch_part_count(sketch), lift_part, self);
}

void dmd_basis_lift(dmd_scope* scope, dmd_basis* basis, const dmd_lift* lift) {
  const dmd_series* series = lift->series != NULL ? lift->series : basis->series;
  DMD_REQUIRE(scope,
              series != NULL && series->source != NULL && series->source->run == basis->restart.run &&
                  series->source->appended == basis->appended,
              DMD_BAD_INPUT, "The basis has changed since the model was fitted on it. Fit again.");
  const dmd_mark mark = dmd_scratch_mark(scope);
  // A snapshot that was refused may have cost the solve.
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    dmd_sketch_prepare(scope, &basis->sketches[a], dmd_basis_steps(basis), basis->settings.keep_outliers);
  }
  const dmd_matrix sums = weights_of_sums(scope, series, lift);
  const dmd_matrix regressors = count_fields(lift, DMD_FIELD_RESIDUAL) > 0
                                    ? dmd_span_with_constant(scope, lift->regressors, sums.rows)
                                    : (dmd_matrix){0};
  lifting self = {.basis = basis,
                  .lift = lift,
                  .series = series,
                  .pieces = DMD_NEW(scope, size_t, basis->layout.piece_count),
                  .regressors = regressors.columns};
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    lift_array(scope, &self, a, sums, regressors);
  }
  dmd_scratch_rewind(scope, mark);
}
