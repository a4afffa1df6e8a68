#include "basis/lift_weights.h"

#include "basis/axes.h"

#include <float.h>
#include <math.h>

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
  const dmd_mark mark = dmd_scratch_mark(scope);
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
  dmd_scratch_rewind(scope, mark);
}

dmd_matrix dmd_weights_of_sums(dmd_scope* scope, const dmd_series* series, const dmd_lift* lift) {
  const size_t steps = series->coordinates.columns;
  const dmd_matrix weights =
      dmd_zeros(scope, steps, count_fields(lift, DMD_FIELD_COMBINATION) + count_fields(lift, DMD_FIELD_MEAN));
  const dmd_matrix wanted = dmd_zeros(scope, series->coordinates.rows, weights.columns);
  for (size_t f = 0, column = 0, combination = 0; f < lift->field_count;
       column += dmd_is_sum(lift->kinds[f++])) {
    for (size_t i = 0; lift->kinds[f] == DMD_FIELD_COMBINATION && i < wanted.rows; i++) {
      DMD_AT(wanted, i, column) = DMD_AT(lift->combinations, i, combination);
    }
    combination += lift->kinds[f] == DMD_FIELD_COMBINATION;
  }
  solve_for_weights(scope, series, wanted, weights);
  for (size_t f = 0, column = 0; f < lift->field_count; column += dmd_is_sum(lift->kinds[f++])) {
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

dmd_matrix dmd_weights_of_regressors(dmd_scope* scope, const dmd_series* series, const dmd_lift* lift) {
  return count_fields(lift, DMD_FIELD_RESIDUAL) > 0
             ? dmd_span_with_constant(scope, lift->regressors, series->coordinates.columns)
             : (dmd_matrix){0};
}

// From a row for each step of the series to one for each direction and stored snapshot.
static dmd_matrix on_columns(dmd_scope* scope, const dmd_lifting* self, dmd_matrix weights) {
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
static dmd_matrix plan_energies(dmd_scope* scope, dmd_lifting* self) {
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

// From the store's columns to the reduced shapes. What the regressors leave of the counted columns becomes an
// orthogonal few, whose squares add up to the residual. Nothing cancels then, so floats will do for floats.
static void reduce_weights(dmd_scope* scope, dmd_lifting* self, dmd_matrix functions) {
  const dmd_matrix weights =
      dmd_zeros(scope, functions.rows, self->sums + (self->has_residual ? functions.rows : 0));
  dmd_gemm(1, functions, 'N', dmd_columns(self->weights, 0, self->sums), 'N', 0,
           dmd_columns(weights, 0, self->sums));
  if (self->has_residual) {
    const dmd_matrix regressors = dmd_columns(self->weights, self->sums, self->regressors);
    const dmd_matrix left = dmd_transpose(scope, functions);
    dmd_scale_rows(left, self->counted);
    dmd_gemm(-1, regressors, 'N', dmd_product(scope, regressors, 'T', left, 'N'), 'N', 1, left);
    const dmd_matrix triangle = dmd_zeros(scope, functions.rows, functions.rows);
    dmd_absorb_rows(scope, triangle, left);
    dmd_assign(dmd_columns(weights, self->sums, functions.rows), dmd_transpose(scope, triangle));
  }
  self->weights = weights;
  self->regressors = 0;
  self->counted = NULL;
}

// Modes are mostly regressions on the regressors, whose products the residual needs anyway. Then the sums
// give way to the reference and the few directions of what is left. What those leave out in turn is blind to
// all that the regressors explain, so it changes a field by a tiny part of the misfit.
static void share_products(dmd_scope* scope, dmd_lifting* self) {
  // Some routes are exact only to a hundredth of the statistical error.
  const double negligible =
      self->sketch->solve.single || dmd_solve_is_low_rank(&self->sketch->solve) ? 0.01 : 1e-11;
  const dmd_matrix all = dmd_rows(self->weights, 1, self->weights.rows - 1);
  const dmd_matrix regressors = dmd_columns(all, self->sums, self->regressors);
  const dmd_mark mark = dmd_scratch_mark(scope);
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
    dmd_scratch_rewind(scope, mark);
    return;
  }
  const dmd_mark results = dmd_scratch_mark(scope);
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
  dmd_scratch_release(scope, mark, results);
}

static void narrow_weights(dmd_scope* scope, dmd_lifting* self) {
  const dmd_matrix weights = self->weights;
  self->float_columns = dmd_round_up(weights.columns, 4);
  self->float_weights = DMD_NEW(scope, float, weights.rows * self->float_columns);
  self->norms = DMD_NEW(scope, double, weights.columns);
  for (size_t j = 0; j < weights.columns; j++) {
    self->norms[j] = fmax(dmd_norm(dmd_columns(weights, j, 1)), DBL_MIN);
    for (size_t i = 0; i < weights.rows; i++) {
      self->float_weights[i + j * weights.rows] = (float)(DMD_AT(weights, i, j) / self->norms[j]);
    }
  }
}

// With fewer, looking for products to share costs more than it saves.
enum { LEAST_ROWS_PER_SUM = 32 };

void dmd_plan_lifting(dmd_scope* scope, dmd_lifting* self, dmd_matrix sums, dmd_matrix regressors) {
  const dmd_sketch* sketch = self->sketch;
  self->counted = NULL;
  self->sums = sums.columns;
  self->regressors = regressors.columns;
  self->mixing = (dmd_matrix){0};
  const dmd_matrix parts[] = {sums, regressors,
                              regressors.columns > 0 ? plan_energies(scope, self) : (dmd_matrix){0}};
  const dmd_matrix weights = self->weights = dmd_zeros(scope, dmd_store_columns(&sketch->store),
                                                       sums.columns + regressors.columns + parts[2].columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t k = 0, column = 0; k < 3 && column < weights.columns; column += parts[k++].columns) {
    dmd_assign(dmd_block(weights, 1, weights.rows - 1, column, parts[k].columns),
               on_columns(scope, self, parts[k]));
    dmd_scratch_rewind(scope, mark);
  }
  for (size_t f = 0, j = 0; f < self->lift->field_count; j += dmd_is_sum(self->lift->kinds[f++])) {
    if (dmd_is_sum(self->lift->kinds[f])) {
      const double unit = self->lift->kinds[f] == DMD_FIELD_MEAN ? 1 : self->series->unit;
      DMD_AT(weights, 0, j) = sum_of(dmd_columns(sums, j, 1));
      dmd_scale(dmd_columns(weights, j, 1),
                dmd_field_factor(self->lift, f) * dmd_sketch_conversion(sketch, unit));
    }
  }
  const bool is_reduced = sketch->solve.reduced.shapes != NULL;
  if (is_reduced) {
    reduce_weights(scope, self, sketch->solve.reduced.functions);
  } else if (self->regressors > 0 && sketch->store.rows > LEAST_ROWS_PER_SUM * self->sums) {
    share_products(scope, self);
  }
  self->float_weights = NULL;
  if (is_reduced ? sketch->store.value_size == sizeof(float) : sketch->solve.single) {
    narrow_weights(scope, self);
  }
}
