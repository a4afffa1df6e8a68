// Energy by forward selection. Nearly parallel modes can be huge and cancel, so their own sums of squares
// mean little. Instead the mode whose fluctuation most lowers the least-squares residual is taken first, and
// is credited with that drop; then the next, on what is left.
#include "model/expansion.h"

#include <math.h>

// Inner products, over space and time, of the modes' fluctuations with each other and with the snapshots'.
typedef struct overlaps {
  dmd_matrix mutual;
  double* with_data;
} overlaps;

static overlaps measure_overlaps(dmd_scope* scope, const dmd_model* model, const dmd_span* span) {
  const overlaps result = {dmd_zeros(scope, model->expansion.count, model->expansion.count),
                           DMD_NEW(scope, double, model->expansion.count)};
  const dmd_matrix coefficients = dmd_interleaved(model->expansion.coefficients);
  const dmd_matrix mean_coefficients = dmd_time_mean(scope, coefficients);
  const dmd_matrix mean_snapshot = dmd_time_mean(scope, span->snapshots);
  const dmd_matrix in_space = dmd_gram(scope, span->modes, 'T');
  const dmd_matrix in_time = dmd_zeros(scope, coefficients.rows, coefficients.rows);
  const dmd_matrix correlations = dmd_zeros(scope, span->modes.rows, coefficients.rows);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = 0; first < model->step_count; first += DMD_STEP_BLOCK) {
    const size_t width = dmd_min(DMD_STEP_BLOCK, model->step_count - first);
    const dmd_matrix block = dmd_less_mean(scope, dmd_columns(coefficients, first, width), mean_coefficients);
    dmd_add(in_time, 1, dmd_gram(scope, block, 'N'));
    dmd_gemm(1, dmd_less_mean(scope, dmd_columns(span->snapshots, first, width), mean_snapshot), 'N', block,
             'T', 1, correlations);
    dmd_scratch_rewind(scope, mark);
  }
  for (size_t j = 0; j < coefficients.rows; j++) {
    for (size_t i = 0; i < coefficients.rows; i++) {
      DMD_AT(result.mutual, i / 2, j / 2) += DMD_AT(in_space, i, j) * DMD_AT(in_time, i, j);
    }
    for (size_t i = 0; i < span->modes.rows; i++) {
      result.with_data[j / 2] += DMD_AT(span->modes, i, j) * DMD_AT(correlations, i, j);
    }
  }
  return result;
}

// Among equal energies the slower oscillation comes first, and then the one that lasts longer.
static bool wins_tie(const dmd_mode* mode, const dmd_mode* other) {
  const double complex difference = mode->logarithm - other->logarithm;
  return fabs(cimag(difference)) > 1e-7 ? cimag(difference) < 0 : creal(difference) > 0;
}

// Moves the strongest of order[place...] to `place`. Energies that differ by rounding alone are a tie.
static size_t promote_strongest(const dmd_model* model, size_t* order, size_t place) {
  double most = 0;
  for (size_t k = place; k < model->expansion.count; k++) {
    most = fmax(most, model->dynamics.modes[order[k]].energy);
  }
  size_t best = SIZE_MAX;
  for (size_t k = place; k < model->expansion.count; k++) {
    const dmd_mode* mode = &model->dynamics.modes[order[k]];
    if (!(mode->energy < most * (1 - 1e-6)) &&
        (best == SIZE_MAX || wins_tie(mode, &model->dynamics.modes[order[best]]))) {
      best = k;
    }
  }
  const size_t strongest = order[best];
  order[best] = order[place];
  order[place] = strongest;
  return strongest;
}

// Takes the chosen mode's part out of the others: one step of a Cholesky factorisation.
static void eliminate(overlaps left, size_t chosen, const size_t* others, size_t count) {
  for (size_t k = 0; k < count; k++) {
    const size_t j = others[k];
    const double ratio = DMD_AT(left.mutual, j, chosen) / DMD_AT(left.mutual, chosen, chosen);
    left.with_data[j] -= ratio * left.with_data[chosen];
    dmd_add(dmd_columns(left.mutual, j, 1), -ratio, dmd_columns(left.mutual, chosen, 1));
  }
}

size_t* dmd_rank_by_energy(dmd_scope* scope, dmd_model* model, const dmd_span* span) {
  const size_t count = model->expansion.count;
  const overlaps left = measure_overlaps(scope, model, span);
  size_t* order = DMD_NEW(scope, size_t, count);
  double* own_squares = DMD_NEW(scope, double, count);
  for (size_t i = 0; i < count; i++) {
    order[i] = i;
    own_squares[i] = DMD_AT(left.mutual, i, i);
  }
  double unexplained = 1;
  for (size_t place = 0; place < count; place++) {
    for (size_t k = place; k < count; k++) {
      const size_t i = order[k];
      const double squares = DMD_AT(left.mutual, i, i);
      const bool resolved =
          own_squares[i] > span->rounding * span->rounding && squares > 1e-13 * own_squares[i];
      // A faint mode whose coefficient echoes a strong one must not be scaled up to take its credit.
      const double drop =
          resolved ? fmin(left.with_data[i] * left.with_data[i] / squares, 4 * own_squares[i]) : 0;
      model->dynamics.modes[i].energy = fmin(drop / span->fluctuation, 1);
    }
    const size_t chosen = promote_strongest(model, order, place);
    dmd_mode* mode = &model->dynamics.modes[chosen];
    if (mode->energy > 0) {
      eliminate(left, chosen, order + place + 1, count - place - 1);
    }
    // Shares below the rounding of the sum are kept, since they order the weak modes.
    mode->energy = fmin(mode->energy, fmax(unexplained, 1e-12));
    unexplained -= mode->energy;
  }
  // Rounding must not push the sum past 1, nor let the shares of a tie rise down the table.
  const double total = fmax(1 - unexplained + 1e-15 * (double)count, 1);
  for (size_t place = 0; place < count; place++) {
    dmd_mode* mode = &model->dynamics.modes[promote_strongest(model, order, place)];
    mode->energy = fmin(mode->energy / total, place > 0 ? model->dynamics.modes[order[place - 1]].energy : 1);
  }
  return order;
}
