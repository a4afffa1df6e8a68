// The pass over the store that gives fields of the mesh's size.
#include "basis/lift_weights.h"
#include "basis/prepare.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <math.h>

DMD_VECTORIZED static void add_float_squares(double* restrict sums, const float* restrict values,
                                             size_t count) {
  for (size_t i = 0; i < count; i++) {
    sums[i] += (double)values[i] * values[i];
  }
}

DMD_VECTORIZED static void widen(double* restrict to, double factor, const float* restrict from,
                                 size_t count) {
  for (size_t i = 0; i < count; i++) {
    to[i] = factor * from[i];
  }
}

// What a task works in. Only the buffers of the lifting's precision have columns.
typedef struct buffers {
  dmd_matrix doubles;
  dmd_float_matrix floats, float_products;
} buffers;

// The columns that the weights are on, in their precision.
static const void* load_tile(dmd_scope* scope, const dmd_lifting* self, size_t tile, const buffers* room,
                             size_t* stride) {
  const dmd_sketch* sketch = self->sketch;
  if (sketch->solve.reduced.shapes != NULL) {
    *stride = sketch->store.tile_rows;
    return dmd_reduced_shape(&sketch->store, &sketch->solve.reduced, tile, 0);
  }
  if (self->float_weights != NULL) {
    *stride = room->floats.stride;
    return dmd_sketch_load_floats(scope, sketch, tile, false, room->floats).data;
  }
  *stride = room->doubles.stride;
  return dmd_sketch_load(scope, sketch, tile, false, room->doubles).data;
}

// The tile times the weights. Adds each row's sum of squares over the counted columns.
static void multiply(dmd_scope* scope, const dmd_lifting* self, size_t tile, const buffers* room,
                     dmd_matrix products, double* energies) {
  const size_t columns = self->weights.rows;
  size_t stride = 0;
  const void* values = load_tile(scope, self, tile, room, &stride);
  if (self->float_weights == NULL) {
    const dmd_matrix block = {(double*)values, products.rows, columns, stride};
    dmd_gemm(1, block, 'N', self->weights, 'N', 0, products);
    for (size_t j = 0; j < columns && self->counted != NULL; j++) {
      dmd_add_squares(energies, self->counted[j], dmd_columns(block, j, 1));
    }
    return;
  }
  const dmd_float_matrix results = room->float_products;
  cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)products.rows, (int)self->float_columns,
              (int)columns, 1, values, (int)stride, self->float_weights, (int)columns, 0, results.data,
              (int)results.stride);
  for (size_t j = 0; j < products.columns; j++) {
    widen(&DMD_AT(products, 0, j), self->norms[j], &DMD_AT(results, 0, j), products.rows);
  }
  for (size_t j = 0; j < columns && self->counted != NULL; j++) {
    if (self->counted[j] > 0) {
      add_float_squares(energies, (const float*)values + j * stride, products.rows);
    }
  }
}

static double valid_fraction(const dmd_sketch* sketch, size_t row) {
  const size_t absences =
      (sketch->past.absences != NULL ? sketch->past.absences[row] : 0) + sketch->survey.absences[row];
  return 1 - (double)absences / (double)(sketch->past.steps + sketch->store.snapshots);
}

static void residuals(const dmd_lifting* self, size_t first, dmd_matrix products, const double* energies,
                      double* values) {
  const size_t explained = self->sums + self->regressors;
  const double* dropped = self->sketch->past.dropped_by_row;
  for (size_t i = 0; i < products.rows; i++) {
    values[i] = energies[i] + (dropped != NULL ? dropped[first + i] * self->dropped_share : 0);
  }
  dmd_add_squares(values, 1, dmd_columns(products, explained, products.columns - explained));
  dmd_add_squares(values, -1, dmd_columns(products, self->sums, self->regressors));
  for (size_t i = 0; i < products.rows; i++) {
    // A filled value has none.
    const double share = self->series->has_gaps ? valid_fraction(self->sketch, first + i) : 1;
    const double seen = fmax(share * (double)self->series->coordinates.columns, 1);
    values[i] = sqrt(fmax(values[i], 0) / seen) / self->sketch->store.gain;
  }
}

static double describe_row(const dmd_lifting* self, dmd_field_kind kind, size_t row) {
  const dmd_sketch* sketch = self->sketch;
  const double root_weight = sketch->store.root_weights[row];
  if (isnan(sketch->store.reference[row])) {
    return 0;
  }
  if (kind == DMD_FIELD_VALID_FRACTION) {
    return valid_fraction(sketch, row);
  }
  return root_weight * root_weight * self->weight_factors[sketch->channels ? sketch->first_row + row : 0];
}

static size_t piece_end(const dmd_lifting* self, size_t index) {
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
static void scatter(const dmd_lifting* self, size_t field, size_t index, size_t first, size_t count,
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

// The squares that each of the tile's residual fields takes in.
static dmd_matrix leak_into_tile(dmd_scope* scope, dmd_matrix leakage, dmd_matrix sums) {
  const dmd_matrix squares = dmd_zeros(scope, sums.rows, leakage.rows);
  for (size_t j = 0; j < squares.columns; j++) {
    dmd_add_squares(&DMD_AT(squares, 0, j), 1, dmd_columns(sums, j, 1));
  }
  return dmd_product(scope, squares, 'N', leakage, 'N');
}

DMD_VECTORIZED static void add_in_squares(double* restrict values, dmd_matrix squares) {
  for (size_t i = 0; i < squares.rows; i++) {
    values[i] = sqrt(values[i] * values[i] + squares.data[i]);
  }
}

static void scatter_tile(const dmd_lifting* self, size_t tile, size_t index, dmd_matrix products,
                         dmd_matrix sums, const double* energies, dmd_matrix leaked) {
  const dmd_store* store = &self->sketch->store;
  const size_t first = tile * store->tile_rows;
  double residual[DMD_TILE_ROWS] = {0};
  if (self->has_residual) {
    residuals(self, first, products, energies, residual);
  }
  double own[DMD_TILE_ROWS] = {0};
  for (size_t field = 0, sum = 0, leak = 0; field < self->lift->field_count; field++) {
    const dmd_field_kind kind = self->lift->kinds[field];
    const double factor = dmd_field_factor(self->lift, field);

    double* values = dmd_is_sum(kind) ? &DMD_AT(sums, 0, sum++) : own;
    for (size_t i = 0; i < products.rows && kind == DMD_FIELD_RESIDUAL; i++) {
      values[i] = factor * residual[i];
    }
    if (kind == DMD_FIELD_RESIDUAL && leak < leaked.columns) {
      add_in_squares(values, dmd_columns(leaked, leak++, 1));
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
  const dmd_lifting* self = arguments;
  const dmd_store* store = &self->sketch->store;
  const size_t parts = dmd_sketch_part_count(self->sketch);
  const bool single = self->float_weights != NULL;
  const buffers room = {dmd_store_buffer(scope, store, single ? 0 : self->weights.rows),
                        dmd_store_float_buffer(scope, store, single ? self->weights.rows : 0),
                        dmd_store_float_buffer(scope, store, single ? self->float_columns : 0)};
  const dmd_matrix results = dmd_store_buffer(scope, store, self->weights.columns);
  const dmd_matrix mixed = dmd_store_buffer(scope, store, self->mixing.columns);
  const size_t end = dmd_part_start(store->tile_count, part + 1, parts);
  for (size_t tile = dmd_part_start(store->tile_count, part, parts), index = 0; tile < end; tile++) {
    const dmd_matrix products = dmd_rows(results, 0, dmd_store_tile_rows(store, tile));
    double energies[DMD_TILE_ROWS] = {0};
    if (products.columns > 0) {
      multiply(scope, self, tile, &room, products, energies);
    }
    if (self->mixing.rows > 0) {
      dmd_gemm(1, dmd_columns(products, 0, self->mixing.rows), 'N', self->mixing, 'N', 0,
               dmd_rows(mixed, 0, products.rows));
    }
    while (piece_end(self, index) <= tile * store->tile_rows) {
      index++;
    }
    const dmd_matrix sums = self->mixing.rows > 0 ? dmd_rows(mixed, 0, products.rows) : products;
    const dmd_mark mark = dmd_scratch_mark(scope);
    scatter_tile(self, tile, index, products, sums, energies,
                 leak_into_tile(scope, self->lift->leakage, sums));
    dmd_scratch_rewind(scope, mark);
  }
}

static void lift_array(dmd_scope* scope, dmd_lifting* self, size_t array, dmd_matrix sums,
                       dmd_matrix regressors) {
  const dmd_basis* basis = self->basis;
  const dmd_sketch* sketch = self->sketch = &basis->sketches[array];
  self->weight_factors = self->series->source->weight_factors[array];
  dmd_plan_lifting(scope, self, sums, regressors);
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
  const dmd_matrix sums = dmd_weights_of_sums(scope, series, lift);
  const dmd_matrix regressors = dmd_weights_of_regressors(scope, series, lift);
  dmd_lifting self = {.basis = basis,
                      .lift = lift,
                      .series = series,
                      .pieces = DMD_NEW(scope, size_t, basis->layout.piece_count),
                      .has_residual = regressors.columns > 0};
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    lift_array(scope, &self, a, sums, regressors);
  }
  dmd_scratch_rewind(scope, mark);
}
