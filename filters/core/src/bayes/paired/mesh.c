#include "bayes/paired/mesh.h"

#include "support/ranks.h"

#include <math.h>

static size_t piece_size(const dmd_layout* layout, size_t piece) {
  return layout->pieces[piece].tuples * layout->arrays[layout->pieces[piece].array].components;
}

// Fills the columns of `fields`, whose rows are all this rank's values.
static void lift(dmd_scope* scope, dmd_basis* basis, dmd_field_kind kind, dmd_matrix combinations,
                 dmd_matrix fields) {
  const dmd_layout* layout = dmd_basis_layout(basis);
  dmd_field_kind* kinds = DMD_NEW(scope, dmd_field_kind, fields.columns);
  double** targets = DMD_NEW(scope, double*, layout->piece_count* fields.columns);
  for (size_t field = 0; field < fields.columns; field++) {
    kinds[field] = kind;
    for (size_t piece = 0, first = 0; piece < layout->piece_count; first += piece_size(layout, piece++)) {
      targets[piece * fields.columns + field] = &DMD_AT(fields, first, field);
    }
  }
  dmd_basis_lift(
      scope, basis,
      &(dmd_lift){
          .kinds = kinds, .field_count = fields.columns, .combinations = combinations, .fields = targets});
}

dmd_fitted_values dmd_find_fitted_values(dmd_scope* scope, dmd_basis* basis) {
  const dmd_layout* layout = dmd_basis_layout(basis);
  size_t all = 0;
  for (size_t piece = 0; piece < layout->piece_count; piece++) {
    all += piece_size(layout, piece);
  }
  const dmd_matrix weights = dmd_zeros(scope, all, 1);
  lift(scope, basis, DMD_FIELD_WEIGHT, (dmd_matrix){0}, weights);
  dmd_fitted_values values = {all, 0, DMD_NEW(scope, size_t, all), weights.data, DMD_NEW(scope, size_t, all),
                              0};
  double negated_first = -(double)layout->array_count;
  for (size_t piece = 0, place = 0; piece < layout->piece_count; piece++) {
    for (const size_t end = place + piece_size(layout, piece); place < end; place++) {
      if (weights.data[place] > 0) {
        values.places[values.count] = place;
        values.root_weights[values.count] = sqrt(weights.data[place]);
        values.arrays[values.count++] = layout->pieces[piece].array;
        negated_first = fmax(negated_first, -(double)layout->pieces[piece].array);
      }
    }
  }
  dmd_ranks_maximum(scope, &negated_first, 1);
  values.first_array = (size_t)-negated_first;
  return values;
}

dmd_matrix dmd_lift_directions(dmd_scope* scope, dmd_basis* basis, const dmd_fitted_values* values,
                               size_t all, size_t count) {
  // A few at a time, so that they are not held twice.
  const size_t batch = dmd_min(count, 32);
  const dmd_matrix directions = dmd_zeros(scope, count, values->count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix identity = dmd_identity(scope, all);
  const dmd_matrix fields = dmd_zeros(scope, values->all_count, batch);
  for (size_t first = 0; first < count; first += batch) {
    const size_t width = dmd_min(batch, count - first);
    lift(scope, basis, DMD_FIELD_COMBINATION, dmd_columns(identity, first, width),
         dmd_columns(fields, 0, width));
    for (size_t d = 0; d < values->count; d++) {
      for (size_t i = 0; i < width; i++) {
        DMD_AT(directions, first + i, d) = values->root_weights[d] * DMD_AT(fields, values->places[d], i);
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
  return directions;
}

// RMS magnitudes in the first array. A table's weights carry its channels' units, so they are left out.
static double* first_array_norms(dmd_scope* scope, const dmd_layout* layout, const dmd_fitted_values* values,
                                 dmd_cmatrix means) {
  const size_t count = means.columns;
  double* sums = DMD_NEW(scope, double, count + 1);
  for (size_t d = 0; d < values->count; d++) {
    if (values->arrays[d] != values->first_array) {
      continue;
    }
    const double root_weight = layout->channels != NULL ? 1 : values->root_weights[d];
    for (size_t i = 0; i < count; i++) {
      sums[i] += dmd_squared_magnitude(root_weight * DMD_AT(means, values->places[d], i));
    }
    sums[count] += root_weight * root_weight;
  }
  dmd_ranks_sum(scope, sums, count + 1);
  for (size_t i = 0; i < count; i++) {
    sums[i] = sqrt(sums[i] / sums[count] * (double)layout->arrays[values->first_array].components);
  }
  return sums;
}

dmd_mesh_modes dmd_place_modes(dmd_scope* scope, const dmd_layout* layout, const dmd_fitted_values* values,
                               dmd_cmatrix means, dmd_matrix deviations) {
  dmd_mesh_modes modes = {.means = dmd_czeros(scope, values->all_count, means.rows),
                          .deviations = dmd_zeros(scope, values->all_count, means.rows)};
  for (size_t i = 0; i < means.rows; i++) {
    for (size_t place = 0; place < values->all_count; place++) {
      DMD_AT(modes.deviations, place, i) = NAN;
    }
    for (size_t d = 0; d < values->count; d++) {
      DMD_AT(modes.means, values->places[d], i) = DMD_AT(means, i, d) / values->root_weights[d];
      DMD_AT(modes.deviations, values->places[d], i) = DMD_AT(deviations, i, d) / values->root_weights[d];
    }
  }
  modes.norms = first_array_norms(scope, layout, values, modes.means);
  return modes;
}
