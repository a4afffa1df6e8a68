#include "identify/broad.h"

#include "identify/polish.h"
#include "identify/significance.h"

enum { MOST_CANCELLATION = 100 };

void dmd_reweigh(dmd_scope* scope, dmd_driven_fit* self) {
  const dmd_matrix innovations = dmd_usable_rows(scope, self->filtered.innovations, self->subspace.usable, 1);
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

dmd_matrix dmd_white_innovations(dmd_scope* scope, const dmd_driven_fit* self) {
  const dmd_matrix innovations = dmd_copy(scope, self->filtered.innovations);
  for (size_t j = 0; j < innovations.rows && self->predictor.gains.rows > 0; j++) {
    if (j == 0 || !self->subspace.usable[j - 1]) {
      dmd_scale(dmd_rows(innovations, j, 1), 0);
    }
  }
  return dmd_weighted(scope, &self->weights, innovations);
}

// The sum of the modes' energies, over that of the channels.
static double cancellation_of(const dmd_driven_fit* self) {
  double sum = 0;
  for (size_t s = 0; s < self->predictor.shapes.columns; s++) {
    sum += pow(dmd_norm(dmd_columns(self->predictor.shapes, s, 1)) *
                   dmd_norm(dmd_columns(self->filtered.states, s, 1)),
               2);
  }
  return sum / pow(dmd_norm(self->values), 2);
}

// Smooth data that no linear system made can be predicted by any number of states, whose modes then cancel.
// With more noise assumed, fewer remain.
void dmd_fit_broad_modes(dmd_scope* scope, dmd_driven_fit* self, dmd_driven_search search) {
  const size_t moving = self->moving;
  const dmd_clock* clock = &self->record->clock;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (int digits = 9; digits >= 3; digits -= 3) {
    dmd_scratch_rewind(scope, mark);
    if (moving > 0) {
      self->subspace = dmd_find_states(scope, clock, dmd_columns(self->values, 0, moving), search.order,
                                       search.lags, pow(10, -digits));
    }
    self->predictor = dmd_predictor_of(scope, clock, self->values, moving, &self->subspace);
    dmd_refilter(scope, self);
    const bool is_rough = dmd_norm(self->filtered.innovations) > dmd_norm(self->values) / 3;
    if (self->subspace.features <= moving || is_rough || cancellation_of(self) < MOST_CANCELLATION) {
      return;
    }
  }
}

// With a state for each of many channels, the regression is the likeliest map already.
static bool is_wide_map(const dmd_driven_fit* self) {
  return self->subspace.features == self->moving && self->moving > DMD_FEW_CAUSES &&
         self->predictor.gains.rows == self->moving;
}

void dmd_polish_broad_modes(dmd_scope* scope, dmd_driven_fit* self) {
  const size_t moving = self->moving;
  const size_t observed = self->subspace.features == moving ? self->predictor.exponents.count : 0;
  self->polished = (dmd_matrix){0};
  if (is_wide_map(self)) {
    return;
  }
  self->polished =
      dmd_polish(scope, &self->record->clock, &self->predictor, self->values, &self->weights, observed);
  if (self->polished.data != NULL) {
    dmd_refilter(scope, self);
  }
}

double dmd_gain_over(dmd_scope* scope, dmd_driven_fit self, dmd_driven_fit other) {
  self.subspace.usable = other.subspace.usable =
      self.subspace.lags > other.subspace.lags ? self.subspace.usable : other.subspace.usable;
  dmd_reweigh(scope, &self);
  dmd_reweigh(scope, &other);
  const double freedoms = (double)self.values.columns * log(other.freedom / self.freedom);
  // A state costs each channel a shape and a gain (after Bartlett 1938).
  const double steps = fmax(self.freedom - (double)self.predictor.gains.rows - (double)self.moving / 2, 1);
  return steps * (other.weights.log_volume - self.weights.log_volume + freedoms);
}

// The correlations look in every combination of the past and the future, and so ask more of a state than the
// likelihood does.
void dmd_try_more_states(dmd_scope* scope, dmd_driven_fit* self, double taken) {
  const size_t moving = self->moving;
  const size_t fewest = self->predictor.gains.rows;
  for (size_t order = fewest + 1; order <= fewest + 2; order++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    dmd_driven_fit more = *self;
    dmd_fit_broad_modes(scope, &more, (dmd_driven_search){.order = order});
    dmd_polish_broad_modes(scope, &more);
    const double gain = dmd_gain_over(scope, more, *self);
    const double added =
        2 * (double)moving * ((double)more.predictor.gains.rows - (double)self->predictor.gains.rows);
    const double chance =
        dmd_chance_gain(added, log2((double)self->values.rows) * (double)(order - fewest) * 2);
    const double holes = self->freedom * (double)moving * taken * taken;
    if (added > 0 && gain > chance + holes && cancellation_of(&more) < MOST_CANCELLATION) {
      *self = more;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
}
