#include "identify/broad.h"

#include "identify/covariance.h"
#include "identify/exponentials.h"
#include "identify/polish.h"
#include "identify/significance.h"

enum {
  MOST_CANCELLATION = 100,
  POLISHED_CHANNELS = 12 // Groups after those are a background, for which the regression will do.
};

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

// Returns whether its filter is stable.
static bool regress_at(dmd_scope* scope, dmd_driven_fit* self, dmd_driven_search search, double least_noise) {
  const dmd_clock* clock = &self->record->clock;
  self->subspace = dmd_find_states(scope, clock, self->values, search.order, search.lags, least_noise);
  self->predictor = dmd_predictor_of(scope, clock, self->values, &self->subspace);
  dmd_refilter(scope, self);
  return self->predictor.gains.rows == 0 || dmd_norm(self->predictor.gains) > 0;
}

// Smooth data that no linear system made can be predicted by any number of states, whose modes then cancel.
// With more noise assumed, fewer remain. With less than the least, rounding would reach the rates' ninth
// digit.
static void regress(dmd_scope* scope, dmd_driven_fit* self, dmd_driven_search search) {
  enum { MOST_DIGITS = 7 };
  const dmd_mark mark = dmd_scratch_mark(scope);
  bool is_stable = false;
  for (int digits = MOST_DIGITS; digits >= 3; digits -= 2) {
    dmd_scratch_rewind(scope, mark);
    is_stable = regress_at(scope, self, search, pow(10, -digits));
    if (self->subspace.features <= self->moving ||
        (is_stable && (dmd_is_rough(self) || cancellation_of(self) < MOST_CANCELLATION))) {
      return;
    }
  }
  // A filter that no gains make stable would lose every mode. The map of one step is always stable.
  if (!is_stable && search.lags == 0) {
    dmd_scratch_rewind(scope, mark);
    regress_at(scope, self, (dmd_driven_search){.order = search.order, .lags = 1}, pow(10, -MOST_DIGITS));
  }
}

// How many modes, if each step shows their states in full.
static size_t observed_modes(const dmd_driven_fit* self) {
  return self->subspace.features == self->moving ? self->predictor.exponents.count : 0;
}

static void fit_modes(dmd_scope* scope, dmd_driven_fit* self, dmd_driven_search search) {
  regress(scope, self, search);
  const size_t observed = observed_modes(self);
  // With a state for each of many channels, the regression is the likeliest map already.
  const bool is_wide_map =
      observed > 0 && self->moving > DMD_FEW_CAUSES && self->predictor.gains.rows == self->moving;
  self->covariance = (dmd_matrix){0};
  if (search.lags == 0 && !is_wide_map) {
    dmd_polish(scope, self, observed);
  }
}

// Twice the logarithm of the ratio of their likelihoods, on the steps that both predict.
static double gain_over(dmd_scope* scope, dmd_driven_fit self, dmd_driven_fit other) {
  self.subspace.usable = other.subspace.usable =
      self.subspace.lags > other.subspace.lags ? self.subspace.usable : other.subspace.usable;
  dmd_reweigh(scope, &self);
  dmd_reweigh(scope, &other);
  const double freedoms = (double)self.moving * log(other.freedom / self.freedom);
  // After Bartlett (1938).
  const double steps = fmax(self.freedom - (double)self.predictor.gains.rows - (double)self.moving / 2, 1);
  return steps * (other.weights.log_volume - self.weights.log_volume + freedoms);
}

// A state costs each channel a shape and a gain. One that a step shows in full costs less: its map has a
// rank.
static double parameters_of(const dmd_driven_fit* self) {
  const double order = (double)self->predictor.gains.rows;
  return order * (2 * (double)self->moving - (self->subspace.features == self->moving ? order : 0));
}

// A larger model may be the right one after all. Each rate's variance gains its squared distance from there,
// at the rival's weight (Buckland, Burnham and Augustin 1997).
static void allow_for(dmd_driven_fit* self, dmd_exponents rivals, double weight) {
  const dmd_exponents modes = self->predictor.exponents;
  const double lapse = self->record->clock.usual_lapse;
  for (size_t i = 0; i < modes.count; i++) {
    double nearest = INFINITY;
    for (size_t k = 0; k < rivals.count; k++) {
      nearest = fmin(nearest, cabs(cexp((rivals.at[k].rate - modes.at[i].rate) * lapse) - 1) / lapse);
    }
    dmd_add_doubt(self->covariance, dmd_states_before(modes, i), modes.at[i].paired,
                  weight * nearest * nearest);
  }
}

// What any further state gains from the holes that lines leave in the spectrum.
static double gain_by_holes(const dmd_driven_fit* self) {
  return self->freedom * (double)self->moving * pow(self->record->clock.taken, 2);
}

// Turning a real mode into a pair cannot raise a false alarm. It costs Akaike's price for the parameters that
// it adds, and two deviations of their gain.
static double price_of_a_pair(double added) {
  return 2 * added + 2 * sqrt(2 * added);
}

// The correlations look in every combination of the past and the future, and so ask more of a state than the
// likelihood does.
static void try_more_states(dmd_scope* scope, dmd_driven_fit* self) {
  const size_t moving = self->moving;
  const size_t fewest = self->predictor.gains.rows;
  for (size_t order = fewest + 1; order <= fewest + 2; order++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    dmd_driven_fit more = *self;
    fit_modes(scope, &more, (dmd_driven_search){.order = order});
    const double gain = gain_over(scope, more, *self);
    const double added = parameters_of(&more) - parameters_of(self);
    const double chance =
        more.predictor.exponents.count > self->predictor.exponents.count
            ? dmd_chance_gain(added,
                              (more.subspace.features > moving ? 2 * log2((double)self->values.rows) : 1) *
                                  (double)(order - fewest))
            : price_of_a_pair(added);
    const double holes = gain_by_holes(self);
    if (added > 0 && gain > chance + holes && cancellation_of(&more) < MOST_CANCELLATION) {
      *self = more;
    } else {
      if (added > 0 && self->covariance.data != NULL && isfinite(gain)) {
        allow_for(self, more.predictor.exponents, 1 / (1 + exp(added + (holes - gain) / 2)));
      }
      dmd_scratch_rewind(scope, mark);
    }
  }
}

// A pair that turns by less than a radian in its life has no peak in its spectrum, and one with under a cycle
// in a run only draws a curve.
static bool rings(const dmd_clock* clock, dmd_exponent pair) {
  return cimag(pair.rate) > fmax(fabs(creal(pair.rate)), 2 * M_PI / clock->span);
}

// A standing wave shows one of its two states, and may pass for a real mode. A further state for all the
// channels asks too much of it, and uneven steps blur the lags that would find one. So each real mode is
// tried as a pair by itself, which costs a frequency and the phase of a gain, and its size if that was held.
static void try_pairs(dmd_scope* scope, dmd_driven_fit* self) {
  const double fastest = 1.2 / self->record->clock.usual_lapse;
  size_t observed = observed_modes(self);
  for (size_t i = self->predictor.exponents.count; i-- > 0;) {
    const dmd_exponent real = self->predictor.exponents.at[i];
    if (real.paired) {
      continue;
    }
    // The real mode's decay is mostly the pair's turn.
    const double turn = fmin(2 * fabs(creal(real.rate)), fastest);
    const dmd_mark mark = dmd_scratch_mark(scope);
    dmd_driven_fit more = *self;
    more.predictor =
        dmd_with_pair_for(scope, &self->predictor, i, CMPLX(-turn / 4, fabs(cimag(real.rate) - turn)));
    dmd_refilter(scope, &more);
    if (isfinite(dmd_norm(more.filtered.states)) && dmd_polish(scope, &more, observed - (observed > 0)) &&
        rings(&self->record->clock, more.predictor.exponents.at[more.predictor.exponents.count - 1]) &&
        gain_over(scope, more, *self) > price_of_a_pair(2 + (observed > 0)) + gain_by_holes(self)) {
      *self = more;
      observed -= observed > 0;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
}

static dmd_driven_fit fit_group(dmd_scope* scope, const dmd_record* record, dmd_matrix values,
                                dmd_driven_search search, bool is_polished) {
  dmd_driven_fit self = {record, values, values.columns, .freedom = 0};
  if (!is_polished) {
    // In a crowd each group is a mixture of many waves, and lags would give it a state for every one.
    regress(scope, &self, (dmd_driven_search){.lags = record->whole.columns > 0});
    return self;
  }
  fit_modes(scope, &self, search);
  if (search.order + search.lags > 0 || self.predictor.gains.rows >= DMD_FEW_CAUSES) {
    return self;
  }
  if (!self.subspace.is_full) {
    try_more_states(scope, &self);
  }
  // For one channel on even steps, a further state was that very test.
  if (self.moving > 1 || !record->clock.is_even) {
    try_pairs(scope, &self);
  }
  return self;
}

dmd_driven_fit dmd_fit_broad_modes(dmd_scope* scope, const dmd_record* record,
                                   const dmd_components* components, dmd_driven_search search) {
  const dmd_clock* clock = &record->clock;
  dmd_driven_fit all = {record, dmd_columns(components->values, 0, components->live), components->moving,
                        .subspace.lags = 1, .predictor = dmd_no_modes(scope, clock, components->live)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t k = 0; k < components->groups.count; k++) {
    const dmd_driven_fit group = fit_group(scope, record, dmd_group_of(components->groups, all.values, k),
                                           search, components->groups.starts[k] < POLISHED_CHANNELS);
    const dmd_matrix covariance = dmd_rate_covariance(scope, &group, all.moving);
    const dmd_mark fitted = dmd_scratch_mark(scope);
    const size_t known = all.predictor.gains.rows;
    const size_t order = known + group.predictor.gains.rows;
    const dmd_matrix joined = dmd_zeros(scope, order, order);
    dmd_assign(dmd_square(joined, 0, known), all.covariance);
    dmd_assign(dmd_square(joined, known, covariance.rows), covariance);
    all.covariance = joined;
    all.predictor = dmd_joined(scope, &all.predictor, &group.predictor, components->groups.starts[k]);
    all.subspace.lags = dmd_max(all.subspace.lags, group.subspace.lags);
    dmd_scratch_release(scope, mark, fitted);
  }
  all.subspace.usable = dmd_unbroken_steps(scope, clock, all.subspace.lags - 1, 1);
  dmd_fold_pairs(&all);
  dmd_refilter(scope, &all);
  return all;
}
