#include "identify/prediction_error.h"

#include "identify/predictor.h"
#include "support/triangular.h"

#include <cblas.h>
#include <math.h>

enum {
  BATCH = 64,
  CURVATURE_STEPS = 2048 // tell the entries' curvature to a few percent
};

static size_t parameter_count(size_t order, size_t channels, bool frees_entries) {
  return order + order * (frees_entries ? 3 * channels : 1);
}

// The curvature is summed over one in so many batches.
static size_t thinning_of(const dmd_clock* clock, bool frees_entries) {
  return frees_entries ? dmd_max(clock->usual_length / CURVATURE_STEPS, 1) : 1;
}

double dmd_evaluation_work(const dmd_clock* clock, size_t order, size_t channels, bool frees_entries) {
  const double count = (double)parameter_count(order, channels, frees_entries);
  return (double)clock->steps * count * (double)(channels + 2) *
         (2 * (double)order + count / 2 / (double)thinning_of(clock, frees_entries));
}

// A row of `slopes` is the derivative of the state by one parameter. The first is the state itself, and the
// last are those by a run's start.
typedef struct pass {
  const dmd_prediction* given;
  dmd_trial_filter* at;
  dmd_matrix shapes, usual_gains, lapse_gains;
  double outlier; // the squared innovation past which a step counts for less
  dmd_matrix slopes, batch, normal;
  double lapse;
  double complex* factors; // for that lapse
  dmd_matrix gains;        // the same
  double* predicted;
} pass;

// The step after a long gap would outweigh all others, and pull each rate to a phase that the mode has
// forgotten. So such a gap is crossed at the seeds' rates.
static void predict(pass* self, size_t step) {
  const double lapse = self->given->clock->lapses[step];
  const bool is_unbroken = self->given->unbroken[step];
  const dmd_exponents modes = is_unbroken ? self->at->exponents : self->given->seeds;
  for (size_t i = 0, s = 0; i < modes.count; s += 1 + modes.at[i++].paired) {
    const dmd_matrix own = dmd_columns(self->slopes, s, 1 + modes.at[i].paired);
    self->factors[i] = lapse == self->lapse ? self->factors[i] : dmd_power(modes.at[i], lapse);
    dmd_turn_columns(own, self->factors[i]);
    for (size_t part = 0; part < own.columns; part++) {
      self->predicted[s + part] = DMD_AT(own, 0, part);
      DMD_AT(own, 1 + s, part) += is_unbroken * lapse * DMD_AT(own, 0, part);
      if (own.columns == 2) {
        DMD_AT(own, 2 + s, part) += is_unbroken * lapse * (part ? DMD_AT(own, 0, 0) : -DMD_AT(own, 0, 1));
      }
    }
  }
  if (lapse != self->lapse) {
    dmd_assign(self->gains, self->usual_gains);
    dmd_add(self->gains, dmd_lateness(self->given->clock, step), self->lapse_gains);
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

// The row of `slopes` for an entry of the shapes (0), the gains (1) or the lapse gains (2).
static size_t row_of_entry(const pass* self, size_t matrix, size_t state, size_t channel) {
  return 1 + self->gains.rows * (1 + matrix * self->gains.columns + channel) + state;
}

// Leaves the innovation, negated, and its derivatives in `seen`.
static void observe(const pass* self, size_t step, dmd_matrix seen) {
  mix(1, self->slopes, self->shapes, 0, seen);
  for (size_t c = 0; c < seen.columns; c++) {
    DMD_AT(seen, 0, c) -= DMD_AT(self->given->values, c, step);
    for (size_t s = 0; s < self->gains.rows && self->given->frees_entries; s++) {
      DMD_AT(seen, row_of_entry(self, 0, s, c), c) += self->predicted[s];
    }
  }
}

static void correct(const pass* self, size_t step, dmd_matrix seen) {
  const dmd_prediction* given = self->given;
  const dmd_exponents modes = self->at->exponents;
  const size_t order = self->gains.rows;
  mix(-1, seen, self->gains, 1, self->slopes);
  for (size_t i = 0, s = 0; i < modes.count; s += 1 + modes.at[i++].paired) {
    const size_t last = s + modes.at[i].paired;
    const double complex boost = self->at->boosts[i];
    const double complex added =
        boost * CMPLX(DMD_AT(given->kicks, s, step), last > s ? DMD_AT(given->kicks, last, step) : 0);
    DMD_AT(self->slopes, 0, s) += creal(added);
    DMD_AT(self->slopes, 0, last) += last > s ? cimag(added) : 0;
    if (given->frees_entries) {
      continue;
    }
    const double complex kick = conj(boost) / dmd_squared_magnitude(boost) *
                                CMPLX(DMD_AT(self->slopes, 0, s) - self->predicted[s],
                                      last > s ? DMD_AT(self->slopes, 0, last) - self->predicted[last] : 0);
    DMD_AT(self->slopes, 1 + order + s, s) += creal(kick);
    if (last > s) {
      DMD_AT(self->slopes, 1 + order + s, last) += cimag(kick);
      DMD_AT(self->slopes, 1 + order + last, s) -= cimag(kick);
      DMD_AT(self->slopes, 1 + order + last, last) += creal(kick);
    }
  }
  for (size_t c = 0; c < seen.columns && given->frees_entries; c++) {
    const double late = dmd_lateness(given->clock, step) * DMD_AT(seen, 0, c);
    for (size_t s = 0; s < order; s++) {
      DMD_AT(self->slopes, row_of_entry(self, 1, s, c), s) -= DMD_AT(seen, 0, c);
      DMD_AT(self->slopes, row_of_entry(self, 2, s, c), s) -= late;
    }
  }
}

// Adds the step to the cost, and weighs `seen` as the cost does.
static void count_step(const pass* self, size_t step, dmd_matrix seen) {
  double squares = 0;
  double weight = self->given->weights != NULL ? self->given->weights[step] : 1;
  for (size_t c = 0; c < seen.columns; c++) {
    squares += weight * weight * DMD_AT(seen, 0, c) * DMD_AT(seen, 0, c);
  }
  self->at->cost += squares > self->outlier ? self->outlier * (1 + log(squares / self->outlier)) : squares;
  weight *= squares > self->outlier ? sqrt(self->outlier / squares) : 1;
  if (weight != 1) {
    dmd_scale(seen, weight);
  }
  for (size_t s = 0; s < self->gains.rows; s++) {
    double score = 0;
    for (size_t c = 0; c < seen.columns; c++) {
      score += DMD_AT(seen, 0, c) * DMD_AT(seen, 1 + s, c);
    }
    self->at->scatter[s] += score * score;
  }
}

// The first row of `normal` is the gradient, and takes every batch. The others take it `weight` times.
static void add_batch(const pass* self, size_t columns, size_t weight) {
  const dmd_matrix batch = self->batch;
  const int rows = (int)self->slopes.rows - 1;
  cblas_dgemv(CblasColMajor, CblasNoTrans, rows, (int)columns, 1, batch.data + 1, (int)batch.stride,
              batch.data, (int)batch.stride, 1, &DMD_AT(self->normal, 0, 1), (int)self->normal.stride);
  cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, rows, (int)columns, (double)weight, batch.data + 1,
              (int)batch.stride, 1, &DMD_AT(self->normal, 1, 1), (int)self->normal.stride);
}

// The states have unit variance, which is the start's prior.
static void eliminate_start(dmd_scope* scope, const pass* self, size_t run) {
  dmd_trial_filter* at = self->at;
  const size_t order = at->starts.rows;
  const size_t shared = 1 + at->curvature.rows;
  const dmd_matrix start = dmd_columns(at->starts, run, 1);
  dmd_mirror_upper(self->normal);
  const dmd_matrix own = dmd_square(self->normal, shared, order);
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
  dmd_gemm(-1, cross, 'T', coupling, 'N', 1, dmd_square(self->normal, 0, shared));
  dmd_add(at->curvature, 1, dmd_square(self->normal, 1, shared - 1));
  dmd_add(at->descent, -1, dmd_block(self->normal, 1, shared - 1, 0, 1));
}

static void pass_over_run(dmd_scope* scope, pass* self, size_t run, double ceiling) {
  const dmd_clock* clock = self->given->clock;
  const size_t order = self->gains.rows;
  const size_t channels = self->gains.columns;
  const size_t shared = 1 + self->at->curvature.rows;
  const size_t thinning = thinning_of(clock, self->given->frees_entries);
  self->slopes = dmd_zeros(scope, shared + order, order);
  self->normal = dmd_zeros(scope, shared + order, shared + order);
  for (size_t s = 0; s < order; s++) {
    DMD_AT(self->slopes, 0, s) = DMD_AT(self->at->starts, s, run);
    DMD_AT(self->slopes, shared + s, s) = 1;
  }
  const size_t length = dmd_run_length(clock, run);
  for (size_t done = 0; done < length && self->at->cost < ceiling; done += BATCH) {
    const size_t count = dmd_min(BATCH, length - done);
    for (size_t k = 0, step = clock->run_starts[run] + done; k < count; k++, step++) {
      const dmd_matrix seen = dmd_block(self->batch, 0, self->slopes.rows, k * channels, channels);
      predict(self, step);
      observe(self, step, seen);
      if (dmd_has_diverged(clock, step, dmd_rows(seen, 0, 1), self->given->largest_step)) {
        dmd_scale(self->slopes, 0);
        dmd_scale(dmd_matrix_view(self->predicted, order, 1), 0);
        observe(self, step, seen);
      }
      correct(self, step, seen);
      count_step(self, step, seen);
    }
    // The start shows in the first batch most, which so stands for no other.
    const size_t batch = done / BATCH;
    add_batch(self, count * channels, batch == 0 ? 1 : (batch % thinning == 0) * thinning);
    // Once the filter has forgotten its start, those derivatives need not be carried on.
    if (self->slopes.rows > shared && dmd_norm(dmd_rows(self->slopes, shared, order)) < 1e-12) {
      self->slopes.rows = shared;
    }
  }
  if (self->at->cost < ceiling && isfinite(dmd_norm(self->normal))) {
    eliminate_start(scope, self, run);
  } else {
    self->at->cost = INFINITY;
  }
}

dmd_matrix dmd_boosted(dmd_scope* scope, const dmd_trial_filter* at, dmd_matrix gains) {
  const dmd_matrix columns = dmd_transpose(scope, gains);
  for (size_t i = 0, s = 0; i < at->exponents.count; s += 1 + at->exponents.at[i++].paired) {
    dmd_turn_columns(dmd_columns(columns, s, 1 + at->exponents.at[i].paired), at->boosts[i]);
  }
  return dmd_transpose(scope, columns);
}

void dmd_evaluate_filter(dmd_scope* scope, const dmd_prediction* given, double ceiling,
                         dmd_trial_filter* at) {
  const size_t order = at->starts.rows;
  const size_t channels = given->values.rows;
  const size_t count = parameter_count(order, channels, given->frees_entries);
  at->cost = 0;
  at->curvature = dmd_zeros(scope, count, count);
  at->descent = dmd_zeros(scope, count, 1);
  at->couplings = dmd_zeros(scope, order, (1 + count) * given->clock->run_count);
  at->scatter = DMD_NEW(scope, double, order);
  at->expected = DMD_NEW(scope, double, order);
  const dmd_mark mark = dmd_scratch_mark(scope);
  // Gaussian innovations pass the outlier's size once in a thousand steps at most (Laurent and Massart 2000).
  const double rarity = log(1000);
  pass self = {given,
               at,
               dmd_transpose(scope, dmd_columns(at->entries, 0, channels)),
               dmd_boosted(scope, at, dmd_columns(at->entries, channels, channels)),
               dmd_boosted(scope, at, dmd_columns(at->entries, 2 * channels, channels)),
               (double)channels + 2 * sqrt((double)channels * rarity) + 2 * rarity,
               .batch = dmd_zeros(scope, 1 + count + order, BATCH * channels),
               .lapse = NAN,
               .factors = DMD_NEW(scope, double complex, order),
               .gains = dmd_zeros(scope, order, channels),
               .predicted = DMD_NEW(scope, double, order)};
  const dmd_mark prepared = dmd_scratch_mark(scope);
  for (size_t run = 0; run < given->clock->run_count; run++) {
    pass_over_run(scope, &self, run, ceiling);
    dmd_scratch_rewind(scope, prepared);
  }
  dmd_scratch_rewind(scope, mark);
}

dmd_trial_filter dmd_moved_filter(dmd_scope* scope, const dmd_prediction* given, const dmd_trial_filter* from,
                                  dmd_matrix shifts) {
  const size_t order = from->starts.rows;
  const dmd_trial_filter to = {
      dmd_shift_exponents(scope, from->exponents, shifts.data), dmd_copy(scope, from->entries),
      DMD_NEW(scope, double complex, from->exponents.count), .starts = dmd_copy(scope, from->starts)};
  if (given->frees_entries) {
    dmd_add(to.entries, 1, dmd_matrix_view(shifts.data + order, order, to.entries.columns));
  }
  for (size_t i = 0, s = order; i < to.exponents.count; s += 1 + to.exponents.at[i++].paired) {
    const double complex boost = CMPLX(shifts.data[s], to.exponents.at[i].paired ? shifts.data[s + 1] : 0);
    to.boosts[i] = from->boosts[i] + (given->frees_entries ? 0 : boost);
    // Unless regression says so, a driven mode does not grow by more than a run can hide.
    const double most = fmax(creal(from->exponents.at[i].rate), 4 / given->clock->span);
    to.exponents.at[i].rate =
        CMPLX(fmin(creal(to.exponents.at[i].rate), most), cimag(to.exponents.at[i].rate));
  }
  for (size_t run = 0; run < to.starts.columns; run++) {
    const dmd_matrix coupling = dmd_columns(from->couplings, run * (1 + shifts.rows), 1 + shifts.rows);
    dmd_add(dmd_columns(to.starts, run, 1), -1, dmd_columns(coupling, 0, 1));
    dmd_gemm(-1, dmd_columns(coupling, 1, shifts.rows), 'N', shifts, 'N', 1, dmd_columns(to.starts, run, 1));
  }
  return to;
}
