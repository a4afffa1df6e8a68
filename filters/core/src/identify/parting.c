#include "identify/parting.h"

#include "support/decompose.h"
#include "support/sorting.h"

#include <math.h>

enum { MOST_PARTED = 6 };

// Gives one mode more states if its kicks are not white, and fits them to its own coefficient as each step
// shows it. Returns whether that has helped.
static bool part_mode(dmd_scope* scope, dmd_driven_fit* self, const dmd_scanner* scanner, size_t index) {
  const dmd_predictor all = self->predictor;
  const dmd_predictor mode = dmd_some_modes(&all, index, 1);
  const size_t first = dmd_states_before(all.exponents, index);
  const size_t size = mode.gains.rows;
  const dmd_matrix own_gains = dmd_product(scope, mode.gains, 'N', mode.shapes, 'N');
  const dmd_matrix dual = dmd_least_squares(scope, own_gains, mode.gains, 0.1);
  dmd_driven_fit own = {self->record, dmd_copy(scope, dmd_columns(self->filtered.predicted, first, size)),
                        size, self->subspace,
                        .predictor = {mode.exponents, dmd_identity(scope, size), own_gains, mode.starts}};
  dmd_gemm(1, self->filtered.innovations, 'N', dual, 'T', 1, own.values);
  dmd_refilter(scope, &own);
  const dmd_matrix kicks = dmd_white_innovations(scope, &own);
  if (dmd_strongest_bump(scope, scanner, kicks, M_PI).surprise > 0) {
    dmd_polish_broad_modes(scope, &own);
    dmd_try_more_states(scope, &own, (double)all.gains.rows / self->freedom);
  }
  if (own.predictor.gains.rows <= size) {
    return false;
  }
  own.predictor.shapes = dmd_product(scope, mode.shapes, 'N', own.predictor.shapes, 'N');
  own.predictor.gains = dmd_product(scope, own.predictor.gains, 'N', dual, 'N');
  const dmd_predictor before = dmd_some_modes(&all, 0, index);
  const dmd_predictor after = dmd_some_modes(&all, index + 1, all.exponents.count - index - 1);
  dmd_driven_fit parted = *self;
  parted.predictor = dmd_joined(scope, before, dmd_joined(scope, own.predictor, after));
  dmd_refilter(scope, &parted);
  if (!(dmd_gain_over(scope, parted, *self) > 0)) {
    return false;
  }
  const size_t order = parted.predictor.gains.rows;
  const size_t last = after.gains.rows;
  parted.polished = dmd_zeros(scope, order, order);
  dmd_assign(dmd_square(parted.polished, first, own.polished.rows), own.polished);
  if (self->polished.data != NULL) {
    dmd_assign(dmd_square(parted.polished, 0, first), dmd_square(self->polished, 0, first));
    dmd_assign(dmd_square(parted.polished, order - last, last),
               dmd_square(self->polished, first + size, last));
  }
  *self = parted;
  return true;
}

void dmd_part_from_background(dmd_scope* scope, dmd_driven_fit* self, const dmd_scanner* scanner) {
  const dmd_exponents modes = self->predictor.exponents;
  double* heights = DMD_NEW(scope, double, modes.count);
  for (size_t i = 0; i < modes.count; i++) {
    heights[i] = dmd_norm(dmd_some_modes(&self->predictor, i, 1).shapes) /
                 (fabs(creal(modes.at[i].rate)) + 1 / scanner->clock->span);
  }
  const double lowest =
      dmd_quantile(scope, heights, modes.count, fmax(1 - MOST_PARTED / (double)modes.count, 0));
  for (size_t i = modes.count; i-- > 0;) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    if (heights[i] >= lowest && !part_mode(scope, self, scanner, i)) {
      dmd_scratch_rewind(scope, mark);
    }
  }
}
