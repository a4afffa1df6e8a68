#include "identify/driven.h"

#include "identify/band.h"
#include "identify/broad.h"
#include "identify/centring.h"
#include "identify/covariance.h"
#include "identify/exponentials.h"
#include "identify/polish.h"
#include "identify/significance.h"
#include "support/triangular.h"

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
  const bool is_misfit = bump.share > 0.5 && !dmd_is_rough(self);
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
  const dmd_wanders wanders = dmd_wander_in(scope, &band, own, 0);
  const dmd_wander wander = wanders.likeliest;
  // What forgets within two steps would have shown at short lags.
  if (wander.memory * clock->usual_lapse > 0.5 ||
      wanders.logarithm <= dmd_evidence_for(scope, &band, &own).logarithm) {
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
  const dmd_predictor none = dmd_no_modes(scope, clock, white.columns);
  const dmd_predictor alone = dmd_add_mode(scope, &none, mode, direction, gains);
  dmd_driven_fit more = *self;
  more.filtered.innovations = dmd_filter(scope, clock, &alone, self->filtered.innovations).innovations;
  more.predictor = dmd_add_mode(scope, &self->predictor, mode, direction, gains);
  dmd_reweigh(scope, &more);
  const bool better = more.weights.log_volume < self->weights.log_volume;
  *self = better ? more : *self;
  return better;
}

static void add_narrow_modes(dmd_scope* scope, dmd_driven_fit* self, const dmd_scanner* scanner) {
  dmd_driven_fit more = *self;
  int added = 0;
  while (added < MOST_NARROW_MODES && add_narrow_mode(scope, &more, scanner)) {
    added++;
  }
  if (added == 0) {
    return;
  }
  more.covariance = (dmd_matrix){0};
  if (!dmd_polish(scope, &more, 0)) {
    dmd_refilter(scope, &more);
  }
  // Rounding spoils the joint filter if a new mode lies on an old one.
  if (isfinite(dmd_norm(more.filtered.states)) && more.weights.log_volume < self->weights.log_volume) {
    const size_t known = self->covariance.rows;
    const dmd_matrix all = dmd_rate_covariance(scope, &more, more.moving);
    dmd_scale(dmd_rows(all, 0, known), 0);
    dmd_scale(dmd_columns(all, 0, known), 0);
    dmd_assign(dmd_square(all, 0, known), self->covariance);
    dmd_add_moves(all, self->predictor.exponents, more.predictor.exponents.at);
    *self = more;
    self->covariance = all;
  }
}

dmd_driven dmd_find_driven(dmd_scope* scope, const dmd_record* record, dmd_driven_search search) {
  const dmd_clock* clock = &record->clock;
  const dmd_scanner scanner = dmd_scanner_for(clock, 0);
  const dmd_components found = dmd_components_of(scope, record, &scanner, search);
  dmd_driven driven = {.has_mean = search.about_mean && dmd_centre_components(scope, record, &found)};
  if (found.live == 0) {
    return driven;
  }
  dmd_driven_fit self = dmd_fit_broad_modes(scope, record, &found, search);
  if (search.order + search.lags == 0) {
    add_narrow_modes(scope, &self, &scanner);
  }
  driven.covariance = self.covariance;
  const dmd_matrix innovations = dmd_usable_innovations(scope, &self);
  const dmd_matrix spread = dmd_gram(scope, innovations, 'T');
  dmd_scale(spread, 1 / self.freedom);
  driven.exponents = self.predictor.exponents;
  driven.shapes = self.predictor.shapes;
  driven.filtered = self.filtered.states;
  driven.smoothed = dmd_smooth(scope, clock, &self.predictor, &self.filtered, spread);
  driven.channels = self.values;
  return driven;
}
