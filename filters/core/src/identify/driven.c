#include "identify/driven.h"

#include "identify/band.h"
#include "identify/exponentials.h"
#include "identify/periodogram.h"
#include "identify/polish.h"
#include "identify/significance.h"
#include "support/decompose.h"
#include "support/sorting.h"
#include "support/triangular.h"

#include <float.h>

enum { MOST_NARROW_MODES = 16, STEPS_PER_CHANNEL = 3, BAND_BLOCKS = 256 };

static dmd_matrix take_means(dmd_scope* scope, dmd_matrix values) {
  const dmd_matrix means = dmd_zeros(scope, 1, values.columns);
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 0; j < values.rows; j++) {
      means.data[c] += DMD_AT(values, j, c) / (double)values.rows;
    }
    for (size_t j = 0; j < values.rows; j++) {
      DMD_AT(values, j, c) -= means.data[c];
    }
  }
  return means;
}

static void add_to_rows(dmd_matrix values, double factor, dmd_matrix row) {
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 0; j < values.rows; j++) {
      DMD_AT(values, j, c) += factor * DMD_AT(row, 0, c);
    }
  }
}

// Principal components. Those with a spectrum that is not flat come first, and the negligible ones last.
typedef struct components {
  dmd_matrix values, means;
  size_t moving, live;
} components;

// Benjamini and Hochberg's (1995) rule: as strict as Bonferroni's on noise, and more lenient once many pass.
static double least_passing(dmd_scope* scope, const double* surprises, size_t count) {
  double* sorted = dmd_arena_copy(scope, &scope->scratch, surprises, count, sizeof(double));
  dmd_sort(sorted, count);
  for (size_t k = 0; k < count; k++) {
    if (sorted[k] > dmd_least_surprise((double)count / (double)(count - k))) {
      return sorted[k];
    }
  }
  return INFINITY;
}

static components components_of(dmd_scope* scope, const dmd_record* record, const dmd_scanner* scanner,
                                dmd_driven_search search) {
  const size_t channels = record->values.columns;
  const dmd_matrix centred = dmd_copy(scope, record->values);
  const dmd_matrix means = search.about_mean ? take_means(scope, centred) : dmd_zeros(scope, 1, channels);
  // The channels are graded, so the Cholesky factor keeps the digits of the weak ones.
  const dmd_matrix root = dmd_zeros(scope, channels, channels);
  dmd_absorb_rows(scope, root, dmd_copy(scope, centred));
  const dmd_svd svd = dmd_singular_decomposition(scope, root);
  const dmd_matrix principal = dmd_product(scope, centred, 'N', svd.vt, 'T');
  components found = {.live = dmd_count_above(svd.values, channels, search.negligible)};
  double* surprises = DMD_NEW(scope, double, channels);
  for (size_t c = 0; c < found.live; c++) {
    surprises[c] = dmd_strongest_bump(scope, scanner, dmd_columns(principal, c, 1), M_PI).surprise;
  }
  const double least = least_passing(scope, surprises, found.live);
  // A few steps cannot show a spectrum, but may still predict each other.
  size_t taken = isinf(least) ? dmd_min(record->standing, record->clock.steps / 4) : 0;
  // Stronger components come along, unless they would outnumber those that move.
  for (size_t c = 0, passed = 0; c < found.live; c++) {
    passed += surprises[c] >= least;
    taken = surprises[c] >= least && c <= 2 * passed + 1 ? c + 1 : taken;
  }
  taken = dmd_max(taken, search.order);
  const size_t most = dmd_max(search.order, dmd_max(record->clock.steps / STEPS_PER_CHANNEL, 1));
  const dmd_matrix rotation = dmd_zeros(scope, channels, channels);
  bool* moves = DMD_NEW(scope, bool, channels);
  for (size_t c = 0; c < found.live && found.moving < most; c++) {
    moves[c] = c < taken || surprises[c] >= least;
    found.moving += moves[c];
  }
  for (size_t c = 0, first = 0, other = found.moving; c < channels; c++) {
    dmd_assign(dmd_rows(rotation, moves[c] ? first++ : other++, 1), dmd_rows(svd.vt, c, 1));
  }
  found.values = dmd_product(scope, centred, 'N', rotation, 'T');
  found.means = dmd_product(scope, means, 'N', rotation, 'T');
  return found;
}

// Whether the point that the moving components tend to differs from 0, by the intercept of their regression
// on the step before. They are moved to lie about that point, or about 0.
static bool centre_moving(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, dmd_matrix means) {
  const size_t size = values.columns;
  const bool* usable = dmd_unbroken_steps(scope, clock, 0, 1);
  const dmd_matrix before = dmd_usable_rows(scope, values, usable, 0);
  const dmd_matrix after = dmd_usable_rows(scope, values, usable, 1);
  const double count = (double)before.rows;
  const dmd_matrix mean_before = take_means(scope, before);
  const dmd_matrix intercept = take_means(scope, after);
  const dmd_matrix spread = dmd_gram(scope, before, 'T');
  const dmd_matrix map =
      dmd_solve_damped(scope, spread, DBL_EPSILON, dmd_product(scope, before, 'T', after, 'N'));
  dmd_gemm(-1, before, 'N', map, 'N', 1, after);
  dmd_gemm(-1, mean_before, 'N', map, 'N', 1, intercept);
  const dmd_matrix loss = dmd_identity(scope, size);
  dmd_add(loss, -1, map);
  const dmd_matrix noise = dmd_gram(scope, after, 'T');
  dmd_add(noise, DBL_EPSILON, spread);
  // The point x has x loss = intercept, and is expected within the components' own spread.
  const dmd_matrix weighted =
      dmd_transpose(scope, dmd_solve_damped(scope, noise, 0, dmd_transpose(scope, loss)));
  const dmd_matrix normal = dmd_solve_damped(scope, spread, DBL_EPSILON, dmd_identity(scope, size));
  dmd_gemm(count, weighted, 'N', loss, 'T', 1, normal);
  const dmd_matrix point =
      dmd_solve_damped(scope, normal, 0, dmd_product(scope, weighted, 'N', intercept, 'T'));

  dmd_gemm(1, means, 'N', loss, 'N', 1, intercept);
  dmd_add(mean_before, 1, means);
  const dmd_matrix leverage =
      dmd_product(scope, mean_before, 'N',
                  dmd_solve_damped(scope, spread, DBL_EPSILON, dmd_transpose(scope, mean_before)), 'N');
  const dmd_matrix size_of_intercept = dmd_product(
      scope, intercept, 'N', dmd_solve_damped(scope, noise, 0, dmd_transpose(scope, intercept)), 'N');
  // A mean that is far outside the spread needs no test, and would fail it by its leverage.
  const dmd_squares of_intercept = {size_of_intercept.data[0] / (1 / count + leverage.data[0]), (double)size};
  // A regression's map forgets too soon, by about 1 / count for each cause, which inflates the intercept.
  const double haste = 1 + (double)(size + 3) / count * sqrt((double)size) / fmax(dmd_norm(loss), 1 / count);
  const bool has_mean = leverage.data[0] * count > (double)size ||
                        dmd_surprise(of_intercept, (dmd_squares){haste * haste, count - 2 * (double)size}) >
                            dmd_least_surprise(2);
  add_to_rows(values, has_mean ? -count : 1, has_mean ? dmd_transpose(scope, point) : means);
  return has_mean;
}

static bool has_mean(dmd_scope* scope, const dmd_record* record, const components* found) {
  const double steps = (double)record->clock.steps;
  dmd_squares means = {0};
  for (size_t c = found->moving; c < found->values.columns; c++) {
    const double norm = hypot(dmd_norm(dmd_columns(found->values, c, 1)), record->floor);
    means = (dmd_squares){means.sum + steps * pow(found->means.data[c] / norm, 2), means.freedom + 1};
  }
  const bool in_moving =
      found->moving > 0 && centre_moving(scope, &record->clock, dmd_columns(found->values, 0, found->moving),
                                         dmd_columns(found->means, 0, found->moving));
  return in_moving || dmd_surprise(means, (dmd_squares){1, steps - 1}) > dmd_least_surprise(2);
}

typedef struct model {
  const dmd_record* record;
  dmd_matrix values;
  dmd_subspace subspace;
  dmd_predictor predictor;
  dmd_filtered filtered;
  dmd_channel_weights weights;
  double freedom; // of an innovation's variance
} model;

static void reweigh(dmd_scope* scope, model* self) {
  const dmd_matrix innovations = dmd_usable_rows(scope, self->filtered.innovations, self->subspace.usable, 1);
  self->freedom = fmax((double)innovations.rows - (double)self->predictor.gains.rows, 1);
  self->weights = dmd_weigh_channels(scope, innovations, self->freedom, self->record->floor);
}

static void refilter(dmd_scope* scope, model* self) {
  self->filtered = dmd_filter(scope, &self->record->clock, &self->predictor, self->values);
  reweigh(scope, self);
}

// The sum of the modes' energies, over that of the channels.
static double cancellation_of(const model* self) {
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
static void fit_broad_modes(dmd_scope* scope, model* self, size_t moving, dmd_driven_search search) {
  const dmd_clock* clock = &self->record->clock;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (int digits = 9; digits >= 3; digits -= 3) {
    dmd_scratch_rewind(scope, mark);
    if (moving > 0) {
      self->subspace = dmd_find_states(scope, clock, dmd_columns(self->values, 0, moving), search.order,
                                       search.lags, pow(10, -digits));
    }
    self->predictor = dmd_predictor_of(scope, clock, self->values, moving, &self->subspace);
    refilter(scope, self);
    if (self->subspace.features <= moving || cancellation_of(self) < 100) {
      return;
    }
  }
}

// A mode that is weak in each step and narrow shows at no short lag, but as a bump in the innovations'
// spectrum.
static bool add_narrow_mode(dmd_scope* scope, model* self, const dmd_scanner* scanner) {
  const dmd_clock* clock = &self->record->clock;
  const dmd_matrix white = dmd_weighted(scope, &self->weights, self->filtered.innovations);
  for (size_t j = 0; j < white.rows && self->predictor.gains.rows > 0; j++) {
    if (j == 0 || !self->subspace.usable[j - 1]) {
      dmd_scale(dmd_rows(white, j, 1), 0);
    }
  }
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
  if (wander.logarithm <= dmd_evidence_for(scope, &band, &own).logarithm) {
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
  model more = *self;
  more.filtered.innovations = dmd_filter(scope, clock, &alone, self->filtered.innovations).innovations;
  more.predictor = dmd_add_mode(scope, &self->predictor, mode, direction, gains);
  reweigh(scope, &more);
  const bool better = more.weights.log_volume < self->weights.log_volume;
  *self = better ? more : *self;
  return better;
}

// The covariance that the rates would have if the states were seen and their map were free. Polishing moves
// each mode by itself, so it does not see how modes trade with each other; the larger of the two holds.
static dmd_matrix covariance_of(dmd_scope* scope, const model* self, dmd_matrix polished, dmd_matrix kicks) {
  const dmd_exponents modes = self->predictor.exponents;
  const size_t order = kicks.columns;
  const dmd_matrix noise = dmd_gram(scope, kicks, 'T');
  dmd_scale(noise, 1 / self->freedom);
  const dmd_matrix causes = dmd_usable_rows(scope, self->filtered.states, self->subspace.usable, 0);
  const dmd_matrix inverse =
      dmd_solve_damped(scope, dmd_gram(scope, causes, 'T'), DBL_EPSILON, dmd_identity(scope, order));
  const dmd_matrix covariance = polished.data != NULL ? polished : dmd_zeros(scope, order, order);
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
    const dmd_matrix own = dmd_block(covariance, a, b - a + 1, a, b - a + 1);
    const double missing =
        fmax(1 - (DMD_AT(covariance, a, a) + (b > a) * DMD_AT(covariance, b, b)) / variance, 0);
    DMD_AT(own, 0, 0) += missing * (b > a ? (variance + creal(square)) / 2 : variance);
    if (b > a) {
      DMD_AT(own, 1, 1) += missing * (variance - creal(square)) / 2;
      DMD_AT(own, 0, 1) = DMD_AT(own, 1, 0) += missing * cimag(square) / 2;
    }
  }
  return covariance;
}

// If the noise in the measurement has covariance R, then R = (1 - shapes gains) Σ, and a state's error has
// covariance P with P shapes^T = gains R.
static double* error_variances(dmd_scope* scope, const model* self) {
  const dmd_predictor* filter = &self->predictor;
  const dmd_matrix innovations = dmd_usable_rows(scope, self->filtered.innovations, self->subspace.usable, 1);
  const dmd_matrix noise = dmd_gram(scope, innovations, 'T');
  dmd_gemm(-1, filter->shapes, 'N', dmd_product(scope, filter->gains, 'N', noise, 'N'), 'N', 1, noise);
  const dmd_matrix errors =
      dmd_least_squares(scope, filter->shapes, dmd_product(scope, noise, 'T', filter->gains, 'T'), 1e-6);
  double* variances = DMD_NEW(scope, double, errors.rows);
  for (size_t s = 0; s < errors.rows; s++) {
    variances[s] = fmax(DMD_AT(errors, s, s), 0) / self->freedom;
  }
  return variances;
}

dmd_driven dmd_find_driven(dmd_scope* scope, const dmd_record* record, dmd_driven_search search) {
  const dmd_clock* clock = &record->clock;
  const dmd_scanner scanner = dmd_scanner_for(clock, 0);
  const components found = components_of(scope, record, &scanner, search);
  dmd_driven driven = {.has_mean = search.about_mean && has_mean(scope, record, &found)};
  if (found.live == 0) {
    return driven;
  }
  model self = {record, dmd_columns(found.values, 0, found.live),
                .subspace.usable = dmd_unbroken_steps(scope, clock, 0, 1)};
  fit_broad_modes(scope, &self, found.moving, search);
  const size_t known = self.predictor.exponents.count;
  const size_t observed = self.subspace.features == found.moving ? known : 0;
  dmd_matrix polished = {0};
  if (search.lags == 0) {
    polished = dmd_polish(scope, clock, &self.predictor, self.values, &self.weights, observed);
  }
  if (polished.data != NULL) {
    refilter(scope, &self);
  }
  const model broad = self;
  for (int added = 0; search.order + search.lags == 0 && added < MOST_NARROW_MODES &&
                      add_narrow_mode(scope, &self, &scanner);) {
    added++;
  }
  if (self.predictor.exponents.count > known) {
    const dmd_matrix again = dmd_polish(scope, clock, &self.predictor, self.values, &self.weights, 0);
    refilter(scope, &self);
    // Rounding spoils the joint filter if a new mode lies on an old one.
    const bool is_better =
        isfinite(dmd_norm(self.filtered.states)) && self.weights.log_volume < broad.weights.log_volume;
    self = is_better ? self : broad;
    polished = is_better ? again : polished;
  }
  const dmd_matrix kicks =
      dmd_product(scope, dmd_usable_rows(scope, self.filtered.innovations, self.subspace.usable, 1), 'N',
                  self.predictor.gains, 'T');
  driven.exponents = self.predictor.exponents;
  driven.filtered = self.filtered;
  driven.usable = self.subspace.usable;
  driven.covariance = covariance_of(scope, &self, polished, kicks);
  driven.error_variances = error_variances(scope, &self);
  driven.kick_variances = DMD_NEW(scope, double, kicks.columns);
  for (size_t s = 0; s < kicks.columns; s++) {
    driven.kick_variances[s] = pow(dmd_norm(dmd_columns(kicks, s, 1)), 2) / self.freedom;
  }
  return driven;
}
