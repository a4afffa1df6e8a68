#include "identify/driven_fit.h"

#include <math.h>

dmd_matrix dmd_usable_innovations(dmd_scope* scope, const dmd_driven_fit* self) {
  return dmd_usable_rows(scope, self->filtered.innovations, self->subspace.usable, 1);
}

void dmd_reweigh(dmd_scope* scope, dmd_driven_fit* self) {
  const dmd_matrix innovations = dmd_usable_innovations(scope, self);
  self->freedom = fmax((double)innovations.rows - (double)self->predictor.gains.rows, 1);
  // The other components are orthogonal to the moving ones by construction, and weighing by that biases the
  // rates.
  self->weights =
      dmd_weigh_channels(scope, innovations, self->freedom, self->record->floor, dmd_max(self->moving, 1));
}

void dmd_refilter(dmd_scope* scope, dmd_driven_fit* self) {
  self->filtered = dmd_filter(scope, &self->record->clock, &self->predictor, self->values);
  dmd_reweigh(scope, self);
}

bool dmd_is_rough(const dmd_driven_fit* self) {
  return dmd_norm(self->filtered.innovations) > dmd_norm(self->values) / 3;
}

dmd_matrix dmd_white_innovations(dmd_scope* scope, const dmd_driven_fit* self) {
  const dmd_matrix innovations = dmd_copy(scope, self->filtered.innovations);
  for (size_t j = 0; j < innovations.rows && self->predictor.gains.rows > 0; j++) {
    if (j == 0 || !self->subspace.usable[j - 1]) {
      dmd_scale(dmd_rows(innovations, j, 1), 0);
    }
  }
  return dmd_weighted(scope, &self->weights, innovations);
}

void dmd_fold_pairs(dmd_driven_fit* fit) {
  const dmd_predictor* filter = &fit->predictor;
  const dmd_exponents modes = filter->exponents;
  for (size_t i = 0, s = 1; i < modes.count; s += 1 + modes.at[i++].paired) {
    if (!modes.at[i].paired) {
      continue;
    }
    const double frequency = dmd_slowest_alias(&fit->record->clock, cimag(modes.at[i].rate));
    modes.at[i].rate = CMPLX(creal(modes.at[i].rate), fabs(frequency));
    const dmd_matrix imaginary_parts[] = {
        dmd_columns(filter->shapes, s, 1),   dmd_rows(filter->gains, s, 1),
        dmd_rows(filter->lapse_gains, s, 1), dmd_rows(filter->starts, s, 1),
        dmd_rows(fit->covariance, s, 1),     dmd_columns(fit->covariance, s, 1)};
    for (size_t k = 0; k < sizeof imaginary_parts / sizeof *imaginary_parts && frequency < 0; k++) {
      dmd_scale(imaginary_parts[k], -1);
    }
  }
}
