#include "identify/polish.h"

#include "identify/components.h"
#include "identify/exponentials.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

enum { BATCH = 64, MOST_PASSES = 24 };

// Multiplications for all passes. A model too large for three of them keeps its regression's estimates.
static const double budget = 2e9;

// The filter in the whitened channels that its shapes span. Time runs along the columns here.
typedef struct problem {
  const dmd_clock* clock;
  const bool* unbroken; // steps that no long gap comes before
  dmd_exponents seeds;  // that the search starts from
  dmd_matrix values;    // channels x steps
  dmd_matrix shapes;    // channels x states
  dmd_matrix gains;     // states x channels
  dmd_matrix kicks;     // states x steps: the gains times the values, in all channels
  double outlier;       // the squared innovation past which a step counts for less
  double* weights;      // of each step's innovation
  double* squares;      // each pass leaves those of the weighted innovations here
} problem;

// The parameters are, for each state in turn: the rates, the factors on the gains, and a run's start.
typedef struct point {
  dmd_exponents exponents;
  double complex* boosts;
  dmd_matrix starts;
  double cost;
  dmd_matrix curvature, descent; // with the starts eliminated
  dmd_matrix couplings; // states x (2 states + 1) for each run: the start's step, less this times theirs
  double *scatter, *expected; // of each rate's score: its sum of squares, and what the model expects
} point;

// A row of `slopes` is the derivative of the state by one parameter. The first is the state itself.
typedef struct pass {
  const problem* problem;
  point* at;
  dmd_matrix slopes, gains, batch, normal;
  double complex* factors;
  double lapse; // that the factors are for
} pass;

// The step after a long gap would outweigh all others, and pull each rate to a phase that the mode has
// forgotten. So such a gap is crossed at the seeds' rates.
static void predict(pass* self, size_t step) {
  const double lapse = self->problem->clock->lapses[step];
  const bool is_unbroken = self->problem->unbroken[step];
  const dmd_exponents modes = is_unbroken ? self->at->exponents : self->problem->seeds;
  for (size_t i = 0, s = 0; i < modes.count; s += 1 + modes.at[i++].paired) {
    const dmd_matrix own = dmd_columns(self->slopes, s, 1 + modes.at[i].paired);
    self->factors[i] = lapse == self->lapse ? self->factors[i] : dmd_power(modes.at[i], lapse);
    dmd_turn_columns(own, self->factors[i]);
    for (size_t part = 0; part < own.columns && is_unbroken; part++) {
      DMD_AT(own, 1 + s, part) += lapse * DMD_AT(own, 0, part);
      if (own.columns == 2) {
        DMD_AT(own, 2 + s, part) += lapse * (part ? DMD_AT(own, 0, 0) : -DMD_AT(own, 0, 1));
      }
    }
  }
  self->lapse = lapse;
}

// to = factor from weights^T + kept to. For one step's few numbers, a call of BLAS costs more than the
// arithmetic.
static inline void mix(double factor, dmd_matrix from, dmd_matrix weights, double kept, dmd_matrix to) {
  if (weights.rows * weights.columns > 8) {
    dmd_gemm(factor, from, 'N', weights, 'T', kept, to);
    return;
  }
  for (size_t c = 0; c < to.columns; c++) {
    for (size_t row = 0; row < to.rows; row++) {
      double sum = 0;
      for (size_t k = 0; k < from.columns; k++) {
        sum += DMD_AT(weights, c, k) * DMD_AT(from, row, k);
      }
      DMD_AT(to, row, c) = kept * DMD_AT(to, row, c) + factor * sum;
    }
  }
}

// Leaves the innovation, negated, and its derivatives in `seen`.
static void update(pass* self, size_t step, dmd_matrix seen) {
  const problem* given = self->problem;
  const dmd_exponents modes = self->at->exponents;
  const size_t order = given->gains.rows;
  mix(1, self->slopes, given->shapes, 0, seen);
  mix(-1, seen, self->gains, 1, self->slopes);
  for (size_t i = 0, s = 0; i < modes.count; s += 1 + modes.at[i++].paired) {
    const size_t last = s + modes.at[i].paired;
    const double complex whole =
        CMPLX(DMD_AT(given->kicks, s, step), last > s ? DMD_AT(given->kicks, last, step) : 0);
    double complex kick = whole;
    for (size_t c = 0; c < seen.columns; c++) {
      kick -= DMD_AT(seen, 0, c) *
              CMPLX(DMD_AT(given->gains, s, c), last > s ? DMD_AT(given->gains, last, c) : 0);
    }
    const double complex added = self->at->boosts[i] * whole;
    DMD_AT(self->slopes, 0, s) += creal(added);
    DMD_AT(self->slopes, 1 + order + s, s) += creal(kick);
    if (last > s) {
      DMD_AT(self->slopes, 0, last) += cimag(added);
      DMD_AT(self->slopes, 1 + order + s, last) += cimag(kick);
      DMD_AT(self->slopes, 1 + order + last, s) -= cimag(kick);
      DMD_AT(self->slopes, 1 + order + last, last) += creal(kick);
    }
  }
  double squares = 0;
  double weight = given->weights[step];
  for (size_t c = 0; c < seen.columns; c++) {
    DMD_AT(seen, 0, c) -= DMD_AT(given->values, c, step);
    squares += weight * weight * DMD_AT(seen, 0, c) * DMD_AT(seen, 0, c);
  }
  given->squares[step] = squares;
  self->at->cost += squares > given->outlier ? given->outlier * (1 + log(squares / given->outlier)) : squares;
  weight *= squares > given->outlier ? sqrt(given->outlier / squares) : 1;
  if (weight != 1) {
    dmd_scale(seen, weight);
  }
  for (size_t s = 0; s < order; s++) {
    double score = 0;
    for (size_t c = 0; c < seen.columns; c++) {
      score += DMD_AT(seen, 0, c) * DMD_AT(seen, 1 + s, c);
    }
    self->at->scatter[s] += score * score;
  }
}

// The states have unit variance, which is the start's prior.
static void eliminate_start(dmd_scope* scope, pass* self, size_t run) {
  point* at = self->at;
  const size_t order = at->starts.rows;
  const size_t shared = 2 * order + 1;
  const dmd_matrix start = dmd_columns(at->starts, run, 1);
  dmd_mirror_upper(self->normal);
  const dmd_matrix own = dmd_block(self->normal, shared, order, shared, order);
  const dmd_matrix cross = dmd_block(self->normal, shared, order, 0, shared);
  for (size_t s = 0; s < order; s++) {
    DMD_AT(own, s, s) += 1;
    at->expected[s] += DMD_AT(self->normal, 1 + s, 1 + s);
  }
  dmd_add(dmd_columns(cross, 0, 1), 1, start);
  at->cost += pow(dmd_norm(start), 2);
  // Occam's factor. Without it, a filter that never forgets would hide the whole run in its start.
  const dmd_matrix root = dmd_root(scope, own);
  at->cost += dmd_log_determinant(root);
  const dmd_matrix coupling = dmd_columns(at->couplings, run * shared, shared);
  dmd_assign(coupling, cross);
  dmd_solve_by_root(root, coupling);
  dmd_gemm(-1, cross, 'T', coupling, 'N', 1, dmd_block(self->normal, 0, shared, 0, shared));
  dmd_add(at->curvature, 1, dmd_block(self->normal, 1, shared - 1, 1, shared - 1));
  dmd_add(at->descent, -1, dmd_block(self->normal, 1, shared - 1, 0, 1));
}

static void pass_over_run(dmd_scope* scope, pass self, size_t run) {
  const dmd_clock* clock = self.problem->clock;
  const size_t order = self.gains.rows;
  const size_t channels = self.gains.columns;
  for (size_t s = 0; s < order; s++) {
    DMD_AT(self.slopes, 0, s) = DMD_AT(self.at->starts, s, run);
    DMD_AT(self.slopes, 1 + 2 * order + s, s) = 1;
  }
  const size_t end = clock->run_starts[run + 1];
  for (size_t first = clock->run_starts[run]; first < end && isfinite(self.at->cost); first += BATCH) {
    const size_t count = dmd_min(BATCH, end - first);
    for (size_t k = 0; k < count; k++) {
      predict(&self, first + k);
      update(&self, first + k, dmd_block(self.batch, 0, self.slopes.rows, k * channels, channels));
    }
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, (int)self.slopes.rows, (int)(count * channels), 1,
                self.batch.data, (int)self.batch.stride, 1, self.normal.data, (int)self.normal.stride);
    // Once the filter has forgotten its start, those derivatives need not be carried on.
    if (self.slopes.rows > 2 * order + 1 && dmd_norm(dmd_rows(self.slopes, 2 * order + 1, order)) < 1e-12) {
      self.slopes.rows -= order;
    }
  }
  if (isfinite(dmd_norm(self.normal))) {
    eliminate_start(scope, &self, run);
  } else {
    self.at->cost = INFINITY;
  }
}

static dmd_matrix boosted(dmd_scope* scope, dmd_matrix gains, const point* at) {
  const dmd_matrix columns = dmd_transpose(scope, gains);
  for (size_t i = 0, s = 0; i < at->exponents.count; s += 1 + at->exponents.at[i++].paired) {
    dmd_turn_columns(dmd_columns(columns, s, 1 + at->exponents.at[i].paired), at->boosts[i]);
  }
  return dmd_transpose(scope, columns);
}

static void evaluate(dmd_scope* scope, const problem* given, point* at) {
  const size_t order = at->starts.rows;
  at->cost = 0;
  at->curvature = dmd_zeros(scope, 2 * order, 2 * order);
  at->descent = dmd_zeros(scope, 2 * order, 1);
  at->couplings = dmd_zeros(scope, order, (2 * order + 1) * given->clock->run_count);
  at->scatter = DMD_NEW(scope, double, order);
  at->expected = DMD_NEW(scope, double, order);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix gains = boosted(scope, given->gains, at);
  const dmd_matrix batch = dmd_zeros(scope, 3 * order + 1, BATCH * given->values.rows);
  const dmd_mark prepared = dmd_scratch_mark(scope);
  for (size_t run = 0; run < given->clock->run_count; run++) {
    const pass self = {.problem = given,
                       .at = at,
                       .slopes = dmd_zeros(scope, 3 * order + 1, order),
                       .gains = gains,
                       .batch = batch,
                       .normal = dmd_zeros(scope, 3 * order + 1, 3 * order + 1),
                       .factors = DMD_NEW(scope, double complex, order),
                       .lapse = NAN};
    pass_over_run(scope, self, run);
    dmd_scratch_rewind(scope, prepared);
  }
  dmd_scratch_rewind(scope, mark);
}

static point moved(dmd_scope* scope, const point* from, dmd_matrix shifts, double span) {
  const size_t order = from->starts.rows;
  const point to = {dmd_shift_exponents(scope, from->exponents, shifts.data),
                    DMD_NEW(scope, double complex, from->exponents.count),
                    .starts = dmd_copy(scope, from->starts)};
  for (size_t i = 0, s = order; i < to.exponents.count; s += 1 + to.exponents.at[i++].paired) {
    to.boosts[i] =
        from->boosts[i] + CMPLX(shifts.data[s], to.exponents.at[i].paired ? shifts.data[s + 1] : 0);
  }
  for (size_t run = 0; run < to.starts.columns; run++) {
    const dmd_matrix coupling = dmd_columns(from->couplings, run * (2 * order + 1), 2 * order + 1);
    dmd_add(dmd_columns(to.starts, run, 1), -1, dmd_columns(coupling, 0, 1));
    dmd_gemm(-1, dmd_columns(coupling, 1, 2 * order), 'N', shifts, 'N', 1, dmd_columns(to.starts, run, 1));
  }
  // Unless regression says so, a driven mode does not grow by more than a run can hide.
  for (size_t i = 0; i < to.exponents.count; i++) {
    const double complex rate = to.exponents.at[i].rate;
    to.exponents.at[i].rate =
        CMPLX(fmin(creal(rate), fmax(creal(from->exponents.at[i].rate), 4 / span)), cimag(rate));
  }
  return to;
}

static problem problem_of(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* predictor,
                          dmd_matrix values, const dmd_channel_weights* weights) {
  const dmd_matrix weighting = dmd_weighted(scope, weights, dmd_identity(scope, values.columns));
  const dmd_matrix shapes = dmd_product(scope, weighting, 'T', predictor->shapes, 'N');
  const dmd_matrix span = dmd_singular_decomposition(scope, shapes).u;
  const dmd_matrix to_span = dmd_product(scope, weighting, 'N', span, 'N');
  const dmd_matrix from_span = dmd_copy(scope, span);
  dmd_solve_upper(weighting, 'T', from_span);
  // Gaussian innovations pass this once in a thousand steps at most (Laurent and Massart 2000).
  const double rarity = log(1000);
  const double channels = (double)span.columns;
  double* ones = DMD_NEW(scope, double, clock->steps);
  for (size_t j = 0; j < clock->steps; j++) {
    ones[j] = 1;
  }
  return (problem){clock,
                   dmd_unbroken_steps(scope, clock, 1, 0),
                   predictor->exponents,
                   dmd_product(scope, to_span, 'T', values, 'T'),
                   dmd_product(scope, span, 'T', shapes, 'N'),
                   dmd_product(scope, predictor->gains, 'N', from_span, 'N'),
                   dmd_product(scope, predictor->gains, 'N', values, 'T'),
                   channels + 2 * sqrt(channels * rarity) + 2 * rarity,
                   ones,
                   DMD_NEW(scope, double, clock->steps)};
}

// A step after a longer lapse is predicted worse, and the fixed gains suit it less. The variance is taken to
// follow the power of the lapse that the last pass shows: 0 under a measurement's noise, 1 for kicks, and up
// to 3 where they strike a state that is not seen.
static void weigh_by_lapses(dmd_scope* scope, const problem* given) {
  const dmd_clock* clock = given->clock;
  const dmd_matrix logarithms = dmd_zeros(scope, clock->steps, 2);
  for (size_t j = 0; j < clock->steps; j++) {
    DMD_AT(logarithms, j, 0) = clock->lapses[j] > 0 ? log(clock->lapses[j] / clock->usual_lapse) : 0;
    DMD_AT(logarithms, j, 1) = log(given->squares[j] + DBL_MIN);
  }
  const dmd_matrix sample = dmd_usable_rows(scope, logarithms, given->unbroken, 0);
  dmd_take_means(scope, sample);
  const dmd_matrix moments = dmd_gram(scope, sample, 'T');
  // The slope is expected within about 1, and the logarithm of a square scatters by about 2.
  const double power = fmin(fmax(DMD_AT(moments, 0, 1) / (DMD_AT(moments, 0, 0) + 4), 0), 3);
  double plain = DBL_MIN;
  double weighted = DBL_MIN;
  for (size_t j = 0; j < clock->steps; j++) {
    given->weights[j] = exp(-power / 2 * DMD_AT(logarithms, j, 0));
    plain += given->unbroken[j] * given->squares[j];
    weighted += given->unbroken[j] * given->squares[j] * given->weights[j] * given->weights[j];
  }
  dmd_scale(dmd_matrix_view(given->weights, clock->steps, 1), sqrt(plain / weighted));
}

// The curvature with the pinned parameters cut out, and a weak prior that keeps an idle mode where it is.
static dmd_matrix free_curvature(dmd_scope* scope, const point* at, const bool* pinned) {
  const dmd_matrix curvature = dmd_copy(scope, at->curvature);
  for (size_t k = 0; k < curvature.rows; k++) {
    dmd_scale(dmd_rows(curvature, k, 1), !pinned[k]);
    dmd_scale(dmd_columns(curvature, k, 1), !pinned[k]);
    DMD_AT(curvature, k, k) += pinned[k] ? 1e100 : 1;
  }
  return curvature;
}

// Pins the gains of the observed modes, unless a step in them promises to lower the cost by more than
// `price`.
static bool* pin_gains(dmd_scope* scope, const point* at, size_t observed, double price) {
  const size_t order = at->starts.rows;
  bool* pinned = DMD_NEW(scope, bool, 2 * order);
  const dmd_matrix inverse =
      dmd_solve_damped(scope, free_curvature(scope, at, pinned), 0, dmd_identity(scope, 2 * order));
  const dmd_matrix shifts = dmd_product(scope, inverse, 'N', at->descent, 'N');
  for (size_t i = 0, s = order; i < observed; s += 1 + at->exponents.at[i++].paired) {
    // Noise in the measurement can only lower a gain.
    pinned[s] = pinned[s + at->exponents.at[i].paired] =
        shifts.data[s] > -sqrt(price * DMD_AT(inverse, s, s));
  }
  return pinned;
}

dmd_matrix dmd_polish(dmd_scope* scope, const dmd_clock* clock, dmd_predictor* predictor, dmd_matrix values,
                      const dmd_channel_weights* weights, size_t observed) {
  const size_t order = predictor->gains.rows;
  const double cost =
      6 * (double)clock->steps * (double)(order * order * (dmd_min(order, values.columns) + 2));
  const int passes = (int)fmin(budget / cost, MOST_PASSES);
  if (order == 0 || passes < 3) {
    return (dmd_matrix){0};
  }
  const problem given = problem_of(scope, clock, predictor, values, weights);
  point best = {predictor->exponents, DMD_NEW(scope, double complex, order), .starts = predictor->starts};
  for (size_t i = 0; i < order; i++) {
    best.boosts[i] = 1;
  }
  evaluate(scope, &given, &best);
  if (!clock->is_even && isfinite(best.cost)) {
    weigh_by_lapses(scope, &given);
    evaluate(scope, &given, &best);
  }
  if (!isfinite(best.cost)) {
    return (dmd_matrix){0};
  }
  // A gain must earn Akaike's price to move. The rate is in doubt by it already if it leans that way.
  const bool* pinned = pin_gains(scope, &best, observed, 2);
  const bool* certain = pin_gains(scope, &best, observed, 0);
  double damping = 1e-4;
  for (int turn = 1; turn < passes; turn++) {
    dmd_progress(scope, DMD_SEARCHING);
    const dmd_matrix shifts =
        dmd_solve_damped(scope, free_curvature(scope, &best, pinned), damping, best.descent);
    // The step is within a fifth of a deviation.
    if (dmd_product(scope, shifts, 'T', best.descent, 'N').data[0] < 0.04) {
      break;
    }
    point trial = moved(scope, &best, shifts, clock->span);
    evaluate(scope, &given, &trial);
    const double gain = best.cost - trial.cost;
    damping = gain > 0 ? damping / 10 : fmax(10 * damping, sqrt(damping));
    best = gain > 0 ? trial : best;
  }
  predictor->exponents = best.exponents;
  predictor->gains = boosted(scope, predictor->gains, &best);
  predictor->starts = best.starts;
  const dmd_matrix covariance = dmd_block(
      dmd_solve_damped(scope, free_curvature(scope, &best, certain), 0, dmd_identity(scope, 2 * order)), 0,
      order, 0, order);
  // Where the noise is not alike at all steps, the scores scatter more than the curvature says (White 1982).
  for (size_t i = 0, s = 0; i < best.exponents.count; s += 1 + best.exponents.at[i++].paired) {
    const size_t last = s + best.exponents.at[i].paired;
    const double excess =
        sqrt(fmax((best.scatter[s] + best.scatter[last]) / (best.expected[s] + best.expected[last]), 1));
    dmd_scale_deviations(covariance, best.exponents, i, excess);
  }
  return covariance;
}
