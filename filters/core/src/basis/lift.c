// Fields of the mesh's size. The coordinates are R = diag(s) V^T, so the field with coordinates c is the
// snapshots times V diag(1/s) c: one set of weights on the steps serves every array, and places outside the
// fit too.
#include "basis/basis.h"
#include "support/decompose.h"

#include <math.h>
#include <string.h>

// One array's pass. The columns of `weights` are: the fields that are sums of snapshots, then an orthonormal
// basis of the regressors, then one of the whole window if older steps are stored too.
typedef struct lifting {
  const dmd_basis* basis;
  const dmd_lift* lift;
  const dmd_series* series;
  const dmd_sketch* sketch;
  const double* weight_factors;
  size_t* pieces; // of this array, in order
  size_t piece_count;
  dmd_matrix weights; // on the store's columns
  size_t sums, regressors;
} lifting;

static bool is_sum(dmd_field_kind kind) {
  return kind == DMD_FIELD_COMBINATION || kind == DMD_FIELD_MEAN;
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

static dmd_matrix weights_of_sums(dmd_scope* scope, const dmd_series* series, const dmd_lift* lift) {
  const size_t steps = series->coordinates.columns;
  const dmd_matrix weights =
      dmd_zeros(scope, steps, count_fields(lift, DMD_FIELD_COMBINATION) + count_fields(lift, DMD_FIELD_MEAN));
  const dmd_matrix scaled = dmd_zeros(scope, series->coordinates.rows, weights.columns);
  for (size_t f = 0, column = 0, combination = 0; f < lift->field_count; column += is_sum(lift->kinds[f++])) {
    for (size_t i = 0; lift->kinds[f] == DMD_FIELD_COMBINATION && i < scaled.rows; i++) {
      DMD_AT(scaled, i, column) = DMD_AT(lift->combinations, i, combination) / series->singular_values[i] /
                                  series->singular_values[i];
    }
    combination += lift->kinds[f] == DMD_FIELD_COMBINATION;
  }
  dmd_gemm(1, series->coordinates, 'T', scaled, 'N', 0, weights);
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

// Orthonormal columns that span the rows and a constant.
static dmd_matrix span_with_constant(dmd_scope* scope, dmd_matrix rows, size_t steps) {
  const dmd_matrix columns = dmd_zeros(scope, steps, rows.rows + 1);
  for (size_t i = 0; i <= rows.rows; i++) {
    const double norm = i < rows.rows ? dmd_norm(dmd_rows(rows, i, 1)) : sqrt((double)steps);
    for (size_t j = 0; j < steps && norm > 0; j++) {
      DMD_AT(columns, j, i) = (i < rows.rows ? DMD_AT(rows, i, j) : 1) / norm;
    }
  }
  const dmd_svd svd = dmd_singular_decomposition(scope, columns);
  return dmd_columns(svd.u, 0, dmd_count_above(svd.values, svd.count, 1e-10));
}

static void residuals(const lifting* self, size_t first, dmd_matrix block, dmd_matrix products,
                      double* values) {
  const size_t steps = dmd_basis_window(self->basis);
  const size_t explained = self->sums + self->regressors;
  const double* dropped = self->sketch->dropped_by_row;
  for (size_t i = 0; i < block.rows; i++) {
    values[i] = dropped != NULL ? dropped[first + i] * (double)steps / (double)self->basis->step_count : 0;
  }
  dmd_add_squares(values, 1,
                  products.columns > explained
                      ? dmd_columns(products, explained, products.columns - explained)
                      : dmd_columns(block, 1, block.columns - 1));
  dmd_add_squares(values, -1, dmd_columns(products, self->sums, self->regressors));
  for (size_t i = 0; i < block.rows; i++) {
    values[i] =
        isnan(self->sketch->store.reference[first + i]) ? NAN : sqrt(fmax(values[i], 0) / (double)steps);
  }
}

static double describe_row(const lifting* self, dmd_field_kind kind, size_t row) {
  const dmd_sketch* sketch = self->sketch;
  const double root_weight = sketch->store.root_weights[row];
  if (isnan(sketch->store.reference[row])) {
    return 0;
  }
  if (kind == DMD_FIELD_VALID_FRACTION) {
    return sketch->absences != NULL ? 1 - sketch->absences[row] / (double)self->basis->step_count : 1;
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

static void lift_part(dmd_scope* scope, size_t part, void* arguments) {
  const lifting* self = arguments;
  const dmd_store* store = &self->sketch->store;
  const size_t parts = dmd_sketch_part_count(self->sketch);
  const dmd_matrix buffer = dmd_store_buffer(scope, store, dmd_store_columns(store));
  const dmd_matrix results = dmd_store_buffer(scope, store, self->weights.columns);
  const size_t end = dmd_part_start(store->tile_count, part + 1, parts);
  for (size_t tile = dmd_part_start(store->tile_count, part, parts), index = 0; tile < end; tile++) {
    const size_t first = tile * store->tile_rows;
    const dmd_matrix block = dmd_sketch_load(scope, self->sketch, tile, false, buffer);
    const dmd_matrix products = dmd_rows(results, 0, block.rows);
    // A reference of NaN carries into every product of its row.
    memcpy(block.data, store->reference + first, block.rows * sizeof(double));
    dmd_gemm(1, block, 'N', self->weights, 'N', 0, products);
    while (piece_end(self, index) <= first) {
      index++;
    }
    for (size_t field = 0, sum = 0; field < self->lift->field_count; field++) {
      const dmd_field_kind kind = self->lift->kinds[field];
      double values[DMD_TILE_ROWS];
      if (kind == DMD_FIELD_RESIDUAL) {
        residuals(self, first, block, products, values);
      }
      for (size_t i = 0; i < block.rows && (kind == DMD_FIELD_WEIGHT || kind == DMD_FIELD_VALID_FRACTION);
           i++) {
        values[i] = describe_row(self, kind, first + i);
      }
      scatter(self, field, index, first, block.rows, is_sum(kind) ? &DMD_AT(products, 0, sum++) : values);
    }
  }
}

static void lift_array(dmd_scope* scope, lifting* self, size_t array, dmd_matrix sums,
                       dmd_matrix regressors) {
  const dmd_basis* basis = self->basis;
  const dmd_sketch* sketch = self->sketch = &basis->sketches[array];
  self->weight_factors = self->series->source->weight_factors[array];
  const bool stores_older = sketch->history.steps + sketch->store.snapshots > sums.rows;
  const dmd_matrix window = stores_older && regressors.columns > 0
                                ? span_with_constant(scope, self->series->coordinates, sums.rows)
                                : (dmd_matrix){0};
  const dmd_matrix parts[] = {sums, regressors, window};
  self->weights =
      dmd_zeros(scope, dmd_store_columns(&sketch->store), sums.columns + regressors.columns + window.columns);
  for (size_t k = 0, column = 0; k < 3 && column < self->weights.columns; column += parts[k++].columns) {
    dmd_assign(dmd_block(self->weights, 1, self->weights.rows - 1, column, parts[k].columns),
               dmd_history_contract(scope, &sketch->history, sketch->store.snapshots, parts[k]));
  }
  for (size_t j = 0; j < sums.columns; j++) {
    DMD_AT(self->weights, 0, j) = sum_of(dmd_columns(sums, j, 1));
  }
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
  const dmd_matrix sums = weights_of_sums(scope, series, lift);
  const dmd_matrix regressors = count_fields(lift, DMD_FIELD_RESIDUAL) > 0
                                    ? span_with_constant(scope, lift->regressors, sums.rows)
                                    : (dmd_matrix){0};
  lifting self = {.basis = basis,
                  .lift = lift,
                  .series = series,
                  .pieces = DMD_NEW(scope, size_t, basis->layout.piece_count),
                  .sums = sums.columns,
                  .regressors = regressors.columns};
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    lift_array(scope, &self, a, sums, regressors);
  }
  dmd_scratch_rewind(scope, mark);
}
