#include "identify/polish.h"

#include "identify/components.h"
#include "identify/exponentials.h"
#include "identify/prediction_error.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>

enum { FEWEST_PASSES = 3, MOST_PASSES = 24 };

// Multiplications for all passes of a search. A model too large for the fewest keeps the estimates it has.
static const double BUDGET = 2e9;

// The search runs in the whitened channels that the shapes span.
typedef struct search {
  dmd_prediction given;
  dmd_matrix to_span, from_span; // channels x those
  dmd_matrix first_entries;
  dmd_trial_filter best;
  int passes;
} search;

// A step after a longer lapse is predicted worse. Its variance is taken to follow the power of the lapse that
// the innovations show: 0 under a measurement's noise, 1 for kicks, and up to 3 where they strike a state
// that is not seen.
static const double* weights_of(dmd_scope* scope, const search* self, const dmd_driven_fit* fit) {
  const dmd_prediction* given = &self->given;
  const dmd_clock* clock = given->clock;
  const double* squares =
      dmd_squared_column_norms(scope, dmd_product(scope, self->to_span, 'T', fit->filtered.innovations, 'T'));
  const dmd_matrix logarithms = dmd_zeros(scope, clock->steps, 2);
  for (size_t j = 0; j < clock->steps; j++) {
    DMD_AT(logarithms, j, 0) = clock->lapses[j] > 0 ? log(clock->lapses[j] / clock->usual_lapse) : 0;
    DMD_AT(logarithms, j, 1) = log(squares[j] + DBL_MIN);
  }
  const dmd_matrix sample = dmd_usable_rows(scope, logarithms, given->unbroken, 0);
  dmd_take_means(scope, sample);
  const dmd_matrix moments = dmd_gram(scope, sample, 'T');
  // The slope is expected within about 1, and the logarithm of a square scatters by about 2.
  const double power = fmin(fmax(DMD_AT(moments, 0, 1) / (DMD_AT(moments, 0, 0) + 4), 0), 3);
  const dmd_matrix weights = dmd_zeros(scope, clock->steps, 1);
  double plain = DBL_MIN;
  double weighted = DBL_MIN;
  for (size_t j = 0; j < clock->steps; j++) {
    weights.data[j] = exp(-power / 2 * DMD_AT(logarithms, j, 0));
    plain += given->unbroken[j] * squares[j];
    weighted += given->unbroken[j] * squares[j] * weights.data[j] * weights.data[j];
  }
  dmd_scale(weights, sqrt(plain / weighted));
  return weights.data;
}

static dmd_matrix kicks_from_outside(dmd_scope* scope, const search* self, const dmd_driven_fit* fit) {
  const dmd_matrix outside = dmd_transpose(scope, fit->values);
  dmd_gemm(-1, self->from_span, 'N', self->given.values, 'N', 1, outside);
  const dmd_matrix kicks = dmd_product(scope, fit->predictor.gains, 'N', outside, 'N');
  if (self->given.clock->is_even) {
    return kicks;
  }
  for (size_t j = 0; j < outside.columns; j++) {
    dmd_scale(dmd_columns(outside, j, 1), dmd_lateness(self->given.clock, j));
  }
  dmd_gemm(1, fit->predictor.lapse_gains, 'N', outside, 'N', 1, kicks);
  return kicks;
}

// Returns false if the search costs too much, or the filter is unstable.
static bool start_search(dmd_scope* scope, const dmd_driven_fit* fit, bool frees_entries, search* self) {
  const dmd_clock* clock = &fit->record->clock;
  const dmd_predictor* predictor = &fit->predictor;
  const size_t order = predictor->gains.rows;
  const size_t channels = dmd_min(order, fit->values.columns);
  self->passes = (int)fmin(BUDGET / dmd_evaluation_work(clock, order, channels, frees_entries), MOST_PASSES);
  if (order == 0 || self->passes < FEWEST_PASSES) {
    return false;
  }
  const dmd_matrix weighting = dmd_weighted(scope, &fit->weights, dmd_identity(scope, fit->values.columns));
  self->from_span =
      dmd_singular_decomposition(scope, dmd_product(scope, weighting, 'T', predictor->shapes, 'N')).u;
  self->to_span = dmd_product(scope, weighting, 'N', self->from_span, 'N');
  dmd_solve_upper(weighting, 'T', self->from_span);
  self->given = (dmd_prediction){clock, dmd_unbroken_steps(scope, clock, 1, 0), predictor->exponents,
                                 dmd_product(scope, self->to_span, 'T', fit->values, 'T'),
                                 .frees_entries = frees_entries};
  self->given.largest_step = dmd_largest_column_norm(self->given.values);
  self->given.kicks = kicks_from_outside(scope, self, fit);
  self->given.weights = clock->is_even ? NULL : weights_of(scope, self, fit);
  const dmd_matrix entries = self->first_entries = dmd_zeros(scope, order, 3 * channels);
  dmd_gemm(1, predictor->shapes, 'T', self->to_span, 'N', 0, dmd_columns(entries, 0, channels));
  dmd_gemm(1, predictor->gains, 'N', self->from_span, 'N', 0, dmd_columns(entries, channels, channels));
  dmd_gemm(1, predictor->lapse_gains, 'N', self->from_span, 'N', 0,
           dmd_columns(entries, 2 * channels, channels));
  dmd_trial_filter first = {predictor->exponents, entries, DMD_NEW(scope, double complex, order),
                            .starts = predictor->starts};
  for (size_t i = 0; i < order; i++) {
    first.boosts[i] = 1;
  }
  dmd_evaluate_filter(scope, &self->given, INFINITY, &first);
  self->best = first;
  return isfinite(first.cost);
}

// The curvature with any pinned parameters cut out, and a weak prior that keeps an idle mode where it is. A
// mode's shape can grow as its gains shrink, so the entries need a prior of their own size.
static dmd_matrix free_curvature(dmd_scope* scope, const search* self, const bool* pinned) {
  const dmd_matrix curvature = dmd_copy(scope, self->best.curvature);
  for (size_t k = 0; k < curvature.rows; k++) {
    const bool is_pinned = pinned != NULL && pinned[k];
    const bool is_entry = self->given.frees_entries && k >= self->best.starts.rows;
    dmd_scale(dmd_rows(curvature, k, 1), !is_pinned);
    dmd_scale(dmd_columns(curvature, k, 1), !is_pinned);
    DMD_AT(curvature, k, k) += is_pinned ? 1e100 : 1 + 1e-3 * is_entry * DMD_AT(curvature, k, k);
  }
  return curvature;
}

static dmd_matrix covariance_of(dmd_scope* scope, const search* self, const bool* pinned) {
  return dmd_solve_damped(scope, free_curvature(scope, self, pinned), 0,
                          dmd_identity(scope, self->best.curvature.rows));
}

// By how much the shifts would lower a quadratic cost.
static double promise_of(dmd_scope* scope, const search* self, dmd_matrix shifts) {
  return dmd_product(scope, shifts, 'T', self->best.descent, 'N').data[0];
}

// Pins the gains of the observed modes, unless a step in them promises to lower the cost by more than
// `price`. `inverse` is the covariance with none pinned.
static bool* pin_gains(dmd_scope* scope, const search* self, dmd_matrix inverse, size_t observed,
                       double price) {
  const dmd_exponents modes = self->best.exponents;
  const dmd_matrix shifts = dmd_product(scope, inverse, 'N', self->best.descent, 'N');
  bool* pinned = DMD_NEW(scope, bool, shifts.rows);
  for (size_t i = 0, s = shifts.rows / 2; i < observed; s += 1 + modes.at[i++].paired) {
    // Noise in the measurement can only lower a gain.
    pinned[s] = pinned[s + modes.at[i].paired] = shifts.data[s] > -sqrt(price * DMD_AT(inverse, s, s));
  }
  return pinned;
}

// Levenberg and Marquardt's method, until a step promises less than `least`.
static void descend(dmd_scope* scope, search* self, const bool* pinned, double least) {
  double damping = 1e-4;
  for (int turn = 1; turn < self->passes; turn++) {
    dmd_progress(scope, DMD_SEARCHING);
    const dmd_matrix shifts =
        dmd_solve_damped(scope, free_curvature(scope, self, pinned), damping, self->best.descent);
    if (promise_of(scope, self, shifts) < least) {
      return;
    }
    dmd_trial_filter trial = dmd_moved_filter(scope, &self->given, &self->best, shifts);
    dmd_evaluate_filter(scope, &self->given, self->best.cost, &trial);
    const bool is_better = trial.cost < self->best.cost;
    damping = is_better ? damping / 10 : fmax(10 * damping, sqrt(damping));
    self->best = is_better ? trial : self->best;
  }
}

static dmd_matrix moved_gains(dmd_scope* scope, const search* self, dmd_matrix gains, dmd_matrix moves) {
  gains = dmd_copy(scope, gains);
  dmd_gemm(1, moves, 'N', self->to_span, 'T', 1, gains);
  return dmd_boosted(scope, &self->best, gains);
}

static void adopt(dmd_scope* scope, const search* self, const bool* pinned, dmd_driven_fit* fit) {
  const dmd_trial_filter* best = &self->best;
  const dmd_predictor old = fit->predictor;
  const size_t channels = self->to_span.columns;
  const dmd_matrix moves = dmd_copy(scope, best->entries);
  dmd_add(moves, -1, self->first_entries);
  fit->predictor = (dmd_predictor){
      best->exponents, dmd_copy(scope, old.shapes),
      moved_gains(scope, self, old.gains, dmd_columns(moves, channels, channels)),
      moved_gains(scope, self, old.lapse_gains, dmd_columns(moves, 2 * channels, channels)), best->starts};
  dmd_gemm(1, self->from_span, 'N', dmd_columns(moves, 0, channels), 'T', 1, fit->predictor.shapes);
  fit->covariance = dmd_square(covariance_of(scope, self, pinned), 0, moves.rows);
  // Where the noise is not alike at all steps, the scores scatter more than the curvature says (White 1982).
  for (size_t i = 0, s = 0; i < best->exponents.count; s += 1 + best->exponents.at[i++].paired) {
    const size_t last = s + best->exponents.at[i].paired;
    const double excess =
        sqrt(fmax((best->scatter[s] + best->scatter[last]) / (best->expected[s] + best->expected[last]), 1));
    dmd_scale_deviations(fit->covariance, best->exponents, i, excess);
  }
  dmd_fold_pairs(fit);
  dmd_refilter(scope, fit);
}

// The regression counts its lags in steps, so uneven lapses blur its shapes and gains, and those bias the
// rates. They are all freed if the lapse gains earn Akaike's price.
static void follow_lapses(dmd_scope* scope, dmd_driven_fit* fit) {
  const dmd_clock* clock = &fit->record->clock;
  double unevenness = 0; // in steps' worth of what tells a lapse gain
  for (size_t j = 0; j < clock->steps && !clock->is_even; j++) {
    unevenness += pow(dmd_lateness(clock, j), 2);
  }
  search self;
  if (unevenness < (double)fit->predictor.gains.rows || !start_search(scope, fit, true, &self)) {
    return;
  }
  const double added = (double)(self.best.starts.rows * self.to_span.columns);
  const dmd_matrix shifts = dmd_solve_damped(scope, free_curvature(scope, &self, NULL), 0, self.best.descent);
  if (promise_of(scope, &self, shifts) > 2 * added) {
    descend(scope, &self, NULL, 1);
    adopt(scope, &self, NULL, fit);
  }
}

bool dmd_polish(dmd_scope* scope, dmd_driven_fit* fit, size_t observed) {
  search self;
  if (!start_search(scope, fit, false, &self)) {
    return false;
  }
  // A gain must earn Akaike's price to move. The rate is in doubt by it already if it leans that way.
  const dmd_matrix inverse = covariance_of(scope, &self, NULL);
  const bool* pinned = pin_gains(scope, &self, inverse, observed, 2);
  const bool* certain = pin_gains(scope, &self, inverse, observed, 0);
  // To within a fifth of a deviation.
  descend(scope, &self, pinned, 0.04);
  adopt(scope, &self, certain, fit);
  follow_lapses(scope, fit);
  return true;
}
