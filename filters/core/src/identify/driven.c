#include "identify/driven.h"

#include "identify/band.h"
#include "identify/components.h"
#include "identify/exponentials.h"
#include "identify/parting.h"
#include "identify/polish.h"
#include "identify/significance.h"
#include "support/triangular.h"

#include <float.h>

enum { MOST_NARROW_MODES = 16, BAND_BLOCKS = 256 };

// A mode that is weak in each step and narrow shows at no short lag, but as a bump in the innovations'
// spectrum.
static bool add_narrow_mode(dmd_scope* scope, dmd_driven_fit* self, const dmd_scanner* scanner) {
  const dmd_clock* clock = &self->record->clock;
  const dmd_matrix white = dmd_white_innovations(scope, self);
  // The leading components hold most modes, and fewer channels hold less noise.
  dmd_bump bump = {.surprise = -INFINITY};
  for (size_t count = white.columns; count > 0; count = count > 2 ? dmd_max(count / 4, 2) : 0) {
    const dmd_bump other =
        dmd_strongest_bump(scope, scanner, dmd_columns(white, 0, count), M_PI / 8 / clock->usual_lapse);
    bump = other.surprise > bump.surprise ? other : bump;
  }
  // A bump that holds most of the innovations is no weak mode, but what the others miss of themselves.
  const bool is_misfit = bump.share > 0.5 && self->predictor.gains.rows > 0;
  if (is_misfit || bump.surprise < dmd_least_surprise(1 + log2((double)white.columns) / 2)) {
    return false;
  }
  dmd_exponent mode = {.rate = CMPLX(0, bump.frequency), .paired = bump.frequency > 0};
  const double bins = bump.width * clock->span / (2 * M_PI) * (double)clock->run_count;
  const dmd_band coarse = dmd_band_at(scope, clock, mode, (size_t)(2 * bins));
  const dmd_cmatrix blocks = dmd_blocks_of(scope, &coarse, white);
  const dmd_cmatrix columns = dmd_czeros(scope, blocks.columns, blocks.rows);
  for (size_t k = 0; k < blocks.rows * blocks.columns; k++) {
    DMD_AT(columns, k / blocks.rows, k % blocks.rows) = blocks.data[k];
  }
  const dmd_cmatrix direction = dmd_leading_direction(scope, columns);
  const dmd_band band = dmd_band_at(scope, clock, mode, dmd_max(BAND_BLOCKS, (size_t)(16 * bins)));
  dmd_band_model own = {.blocks = dmd_blocks_along(scope, dmd_blocks_of(scope, &band, white), direction)};
  own.amplitude = dmd_cnorm(own.blocks) / sqrt((double)band.count);
  const dmd_wander wander = dmd_wander_in(scope, &band, own, 0);
  // What forgets within two steps would have shown at short lags.
  if (wander.memory * clock->usual_lapse > 0.5 ||
      wander.logarithm <= dmd_evidence_for(scope, &band, &own).logarithm) {
    return false;
  }
  const double decay = fmin(fmax(-creal(wander.rate), 0), wander.memory / 2);
  mode.rate = CMPLX(-decay, mode.paired * cimag(wander.rate));
  const double share = -expm1((decay - wander.memory) * clock->usual_lapse) * (1 + mode.paired);
  // The scale at which the new state has about unit variance.
  const double size = share * sqrt(fmin(0.5 / decay, clock->span));
  const dmd_matrix parts = dmd_zeros(scope, white.columns, 2);
  for (size_t c = 0; c < parts.rows; c++) {
    DMD_AT(parts, c, 0) = creal(direction.data[c]);
    DMD_AT(parts, c, 1) = -cimag(direction.data[c]);
  }
  const dmd_matrix weighting = dmd_weighted(scope, &self->weights, dmd_identity(scope, white.columns));
  const dmd_matrix gains = dmd_product(scope, dmd_columns(parts, 0, 1 + mode.paired), 'T', weighting, 'T');
  dmd_scale(gains, fmin(share, 1) / size);
  dmd_solve_upper(weighting, 'T', parts);
  for (size_t c = 0; c < parts.rows; c++) {
    direction.data[c] = size * CMPLX(DMD_AT(parts, c, 0), -DMD_AT(parts, c, 1));
  }
  // Filters in a row are one filter, so the new mode is tried on the innovations alone.
  const dmd_predictor none = dmd_predictor_of(scope, clock, white, 0, &(dmd_subspace){0});
  const dmd_predictor alone = dmd_add_mode(scope, &none, mode, direction, gains);
  dmd_driven_fit more = *self;
  more.filtered.innovations = dmd_filter(scope, clock, &alone, self->filtered.innovations).innovations;
  more.predictor = dmd_add_mode(scope, &self->predictor, mode, direction, gains);
  dmd_reweigh(scope, &more);
  const bool better = more.weights.log_volume < self->weights.log_volume;
  *self = better ? more : *self;
  return better;
}

// The covariance that the rates would have if the states were seen and their map were free. Polishing moves
// each mode by itself, so it does not see how modes trade with each other; the larger of the two holds.
static dmd_matrix covariance_of(dmd_scope* scope, const dmd_driven_fit* self, dmd_matrix kicks) {
  const dmd_exponents modes = self->predictor.exponents;
  const size_t order = kicks.columns;
  const dmd_matrix noise = dmd_gram(scope, kicks, 'T');
  dmd_scale(noise, 1 / self->freedom);
  const dmd_matrix causes = dmd_usable_rows(scope, self->filtered.states, self->subspace.usable, 0);
  const dmd_matrix inverse =
      dmd_solve_damped(scope, dmd_gram(scope, causes, 'T'), DBL_EPSILON, dmd_identity(scope, order));
  const dmd_matrix covariance = dmd_zeros(scope, order, order);
  dmd_assign(dmd_square(covariance, 0, self->polished.rows), self->polished);
  const double lapse = self->record->clock.usual_lapse;
  for (size_t i = 0, a = 0; i < modes.count; a += 1 + modes.at[i++].paired) {
    const size_t b = a + modes.at[i].paired;
    // The mean of |error|^2 and of error^2.
    double variance = DMD_AT(noise, a, a) * DMD_AT(inverse, a, a);
    double complex square = variance;
    if (b > a) {
      variance =
          (DMD_AT(noise, a, a) + DMD_AT(noise, b, b)) * (DMD_AT(inverse, a, a) + DMD_AT(inverse, b, b)) / 4;
      square = CMPLX(DMD_AT(noise, a, a) - DMD_AT(noise, b, b), 2 * DMD_AT(noise, a, b)) *
               CMPLX(DMD_AT(inverse, a, a) - DMD_AT(inverse, b, b), -2 * DMD_AT(inverse, a, b)) / 4;
    }
    const double complex slope = lapse * cexp(modes.at[i].rate * lapse);
    variance /= dmd_squared_magnitude(slope);
    square /= slope * slope;
    const dmd_matrix own = dmd_square(covariance, a, b - a + 1);
    const double missing =
        fmax(1 - (DMD_AT(covariance, a, a) + (b > a) * DMD_AT(covariance, b, b)) / variance, 0);
    DMD_AT(own, 0, 0) += missing * (b > a ? (variance + creal(square)) / 2 : variance);
    if (b > a) {
      DMD_AT(own, 1, 1) += missing * (variance - creal(square)) / 2;
      DMD_AT(own, 0, 1) = DMD_AT(own, 1, 0) += missing * cimag(square) / 2;
    }
    // The curvature comes from the mode's own size, which a record samples once in a lifetime, and from a map
    // that the steps share among the states.
    const double lifetimes = fabs(creal(modes.at[i].rate)) * lapse * self->freedom;
    const double samples = fmax(fmin(4 * lifetimes, self->freedom / (double)order), 6);
    dmd_scale_deviations(covariance, modes, i, sqrt(dmd_student_inflation(samples)));
  }
  return covariance;
}

dmd_driven dmd_find_driven(dmd_scope* scope, const dmd_record* record, dmd_driven_search search) {
  const dmd_clock* clock = &record->clock;
  const dmd_scanner scanner = dmd_scanner_for(clock, 0);
  const dmd_components found = dmd_components_of(scope, record, &scanner, search);
  dmd_driven driven = {.has_mean = search.about_mean && dmd_centre_components(scope, record, &found)};
  if (found.live == 0) {
    return driven;
  }
  dmd_driven_fit self = {record, dmd_columns(found.values, 0, found.live), found.moving,
                         .subspace.usable = dmd_unbroken_steps(scope, clock, 0, 1)};
  dmd_fit_broad_modes(scope, &self, search);
  if (search.lags == 0) {
    dmd_polish_broad_modes(scope, &self);
  }
  if (search.order + search.lags == 0 && self.moving > 0) {
    if (self.moving >= DMD_FEW_CAUSES && self.predictor.gains.rows >= DMD_FEW_CAUSES) {
      dmd_part_from_background(scope, &self, &scanner);
    } else if (self.predictor.gains.rows < DMD_FEW_CAUSES && !self.subspace.is_full) {
      dmd_try_more_states(scope, &self, clock->taken);
    }
  }
  const size_t known = self.predictor.exponents.count;
  const dmd_driven_fit broad = self;
  for (int added = 0; search.order + search.lags == 0 && added < MOST_NARROW_MODES &&
                      add_narrow_mode(scope, &self, &scanner);) {
    added++;
  }
  if (self.predictor.exponents.count > known) {
    const dmd_matrix polished = dmd_polish(scope, clock, &self.predictor, self.values, &self.weights, 0);
    self.polished = polished.data != NULL ? polished : self.polished;
    dmd_refilter(scope, &self);
    // Rounding spoils the joint filter if a new mode lies on an old one.
    const bool is_better =
        isfinite(dmd_norm(self.filtered.states)) && self.weights.log_volume < broad.weights.log_volume;
    self = is_better ? self : broad;
  }
  const dmd_matrix innovations = dmd_usable_rows(scope, self.filtered.innovations, self.subspace.usable, 1);
  const dmd_matrix kicks = dmd_product(scope, innovations, 'N', self.predictor.gains, 'T');
  const dmd_matrix spread = dmd_gram(scope, innovations, 'T');
  dmd_scale(spread, 1 / self.freedom);
  driven.exponents = self.predictor.exponents;
  driven.shapes = self.predictor.shapes;
  driven.filtered = self.filtered.states;
  driven.smoothed = dmd_smooth(scope, clock, &self.predictor, &self.filtered, spread);
  driven.channels = self.values;

  driven.covariance = covariance_of(scope, &self, kicks);

  driven.kick_variances = DMD_NEW(scope, double, kicks.columns);
  for (size_t s = 0; s < kicks.columns; s++) {
    driven.kick_variances[s] = pow(dmd_norm(dmd_columns(kicks, s, 1)), 2) / self.freedom;
  }
  return driven;
}
