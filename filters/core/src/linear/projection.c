#include "linear/projection.h"

#include "support/decompose.h"

#include <cblas.h>
#include <cminpack.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>

enum { BATCH = 512 };

// Per time step. Beyond these an exponential is one spike, at the first step or the last.
static const double LEAST_GROWTH = -600;
static const double MOST_GROWTH = 5;

// Only keeps the factor regular when two exponentials coincide.
static const double LEAST_RIDGE = 1e-26;

dmd_samples dmd_take_samples(dmd_scope* scope, const dmd_series* series, size_t rows, size_t most_steps) {
  const dmd_timeline* timeline = &series->timeline;
  dmd_steps steps = {DMD_NEW(scope, size_t, series->coordinates.columns), series->coordinates.columns};
  for (size_t j = 0; j < steps.count; j++) {
    steps.at[j] = j;
  }
  steps = dmd_sample_steps(steps, most_steps);
  dmd_samples samples = {.values = dmd_zeros(scope, steps.count, rows),
                         .times = DMD_NEW(scope, double, steps.count),
                         .run_starts = DMD_NEW(scope, size_t, timeline->run_count + 1),
                         .duration = 1,
                         .on_grid = timeline->on_grid};
  for (size_t j = 0, run = 0; j < steps.count; j++) {
    const size_t step = steps.at[j];
    if (j == 0 || step >= timeline->run_starts[run + 1]) {
      samples.run_starts[samples.run_count++] = j;
    }
    while (step >= timeline->run_starts[run + 1]) {
      run++;
    }
    const double time =
        (timeline->times[step] - timeline->times[timeline->run_starts[run]]) / timeline->time_step;
    samples.times[j] = timeline->on_grid ? round(time) : time;
    samples.duration = fmax(samples.duration, samples.times[j]);
    for (size_t i = 0; i < rows; i++) {
      DMD_AT(samples.values, j, i) = DMD_AT(series->coordinates, i, step) / series->singular_values[0];
    }
  }
  samples.run_starts[samples.run_count] = steps.count;
  return samples;
}

bool dmd_is_pair(double complex exponent) {
  return cimag(exponent) != 0 && cimag(exponent) != M_PI;
}

size_t dmd_exponent_rank(dmd_exponents exponents) {
  size_t rank = exponents.count;
  for (size_t i = 0; i < exponents.count; i++) {
    rank += dmd_is_pair(exponents.values[i]);
  }
  return rank;
}

// The exponentials at the steps from `first`, each 1 where it is largest in the run; and, if `slopes` has
// columns, the same times the time since then.
static void fill_exponentials(const dmd_samples* samples, dmd_exponents exponents, size_t run, size_t first,
                              dmd_matrix functions, dmd_matrix slopes) {
  for (size_t i = 0, column = 0; i < exponents.count; i++) {
    const double complex exponent = exponents.values[i];
    const size_t parts = 1 + dmd_is_pair(exponent);
    const double anchor = creal(exponent) > 0 ? samples->times[samples->run_starts[run + 1] - 1] : 0;
    for (size_t j = 0; j < functions.rows; j++) {
      const double time = samples->times[first + j] - anchor;
      // Numbers near underflow are very slow to multiply.
      const double complex value = creal(exponent) * time < -100 ? 0 : cexp(exponent * time);
      for (size_t part = 0; part < parts; part++) {
        DMD_AT(functions, j, column + part) = part == 0 ? creal(value) : cimag(value);
        if (slopes.columns > 0) {
          DMD_AT(slopes, j, column + part) = time * DMD_AT(functions, j, column + part);
        }
      }
    }
    column += parts;
  }
}

// With E the exponentials, D their slopes, Z the values, and P the projection on what E cannot reach.
typedef struct projection {
  dmd_matrix weights;       // the B that minimises |Z - E B|^2 + ridge |B|^2
  double cost;              // that minimum
  dmd_matrix slope_slopes;  // D^T P D
  dmd_matrix slope_misfits; // D^T P Z
} projection;

static projection project(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents, size_t run,
                          double ridge, bool with_slopes) {
  const size_t rank = dmd_exponent_rank(exponents);
  const size_t rows = samples->values.columns;
  const size_t slope_count = with_slopes ? rank : 0;
  const dmd_matrix factor = dmd_zeros(scope, rank, rank + rows + slope_count);
  for (size_t i = 0; i < rank; i++) {
    DMD_AT(factor, i, i) = sqrt(ridge);
  }
  projection result = {dmd_columns(factor, rank, rows), 0, dmd_zeros(scope, slope_count, slope_count),
                       dmd_zeros(scope, slope_count, rows)};
  const size_t end = samples->run_starts[run + 1];
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = samples->run_starts[run]; first < end; first += BATCH) {
    const dmd_matrix batch = dmd_zeros(scope, dmd_min(BATCH, end - first), factor.columns);
    const dmd_matrix values = dmd_columns(batch, rank, rows);
    const dmd_matrix slopes = dmd_columns(batch, rank + rows, slope_count);
    fill_exponentials(samples, exponents, run, first, dmd_columns(batch, 0, rank), slopes);
    dmd_assign(values, dmd_rows(samples->values, first, batch.rows));
    dmd_absorb_rows(scope, factor, batch);
    result.cost += cblas_ddot((int)(batch.rows * rows), values.data, 1, values.data, 1);
    dmd_gemm(1, slopes, 'T', slopes, 'N', 1, result.slope_slopes);
    dmd_gemm(1, slopes, 'T', values, 'N', 1, result.slope_misfits);
    dmd_scratch_rewind(scope, mark);
  }
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, (int)rank, (int)rows, 1,
              factor.data, (int)factor.stride, result.weights.data, (int)factor.stride);
  return result;
}

dmd_matrix dmd_exponential_weights(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents,
                                   size_t run) {
  return project(scope, samples, exponents, run, LEAST_RIDGE, false).weights;
}

dmd_matrix dmd_exponential_misfit(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents) {
  const dmd_matrix misfit = dmd_copy(scope, samples->values);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < samples->run_count; run++) {
    const size_t first = samples->run_starts[run];
    const dmd_matrix weights = dmd_exponential_weights(scope, samples, exponents, run);
    const dmd_matrix functions = dmd_zeros(scope, samples->run_starts[run + 1] - first, weights.rows);
    fill_exponentials(samples, exponents, run, first, functions, (dmd_matrix){0});
    dmd_gemm(-1, functions, 'N', weights, 'N', 1, dmd_rows(misfit, first, functions.rows));
    dmd_scratch_rewind(scope, mark);
  }
  return misfit;
}

double dmd_exponential_independence(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents) {
  const size_t* starts = samples->run_starts;
  size_t longest = 0;
  for (size_t run = 1; run < samples->run_count; run++) {
    longest = starts[run + 1] - starts[run] > starts[longest + 1] - starts[longest] ? run : longest;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix functions =
      dmd_zeros(scope, starts[longest + 1] - starts[longest], dmd_exponent_rank(exponents));
  fill_exponentials(samples, exponents, longest, starts[longest], functions, (dmd_matrix){0});
  for (size_t i = 0, column = 0; i < exponents.count; i++) {
    const dmd_matrix parts = dmd_columns(functions, column, 1 + dmd_is_pair(exponents.values[i]));
    dmd_scale(parts, 1 / dmd_norm(parts));
    column += parts.columns;
  }
  const dmd_svd svd = dmd_singular_decomposition(scope, functions);
  const double least = svd.count > 0 ? svd.values[svd.count - 1] : 1;
  dmd_scratch_rewind(scope, mark);
  return least;
}

static double cost_with_ridge(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents,
                              double ridge) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  double cost = 0;
  for (size_t run = 0; run < samples->run_count; run++) {
    cost += project(scope, samples, exponents, run, ridge, false).cost;
    dmd_scratch_rewind(scope, mark);
  }
  return cost;
}

double dmd_exponential_cost(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents) {
  return cost_with_ridge(scope, samples, exponents, LEAST_RIDGE);
}

// The unknowns are in the order of the exponentials: a growth rate, and for a pair its frequency next.
typedef struct problem {
  dmd_scope* scope;
  const dmd_samples* samples;
  dmd_exponents exponents;
  double ridge;
  double restraint; // the cost gains restraint ln(1 + (growth rate x duration)^2) for each growing exponent
} problem;

static double total_growth(const problem* self, size_t index) {
  return fmax(creal(self->exponents.values[index]), 0) * self->samples->duration;
}

static double growth_penalty(const problem* self) {
  double sum = 0;
  for (size_t i = 0; i < self->exponents.count; i++) {
    sum += log1p(pow(total_growth(self, i), 2));
  }
  return self->restraint * sum;
}

static void set_exponents(dmd_exponents exponents, const double* unknowns) {
  for (size_t i = 0; i < exponents.count; i++) {
    const double growth = fmin(fmax(*unknowns++, LEAST_GROWTH), MOST_GROWTH);
    double complex exponent = CMPLX(growth, cimag(exponents.values[i]));
    if (dmd_is_pair(exponent)) {
      exponent = CMPLX(growth, *unknowns++);
      exponent += dmd_is_pair(exponent) ? 0 : 1e-15 * I;
    }
    exponents.values[i] = exponent;
  }
}

// An unknown changes the fit by the sum, over its terms, of sign D[:, slope] B[weight, :].
typedef struct term {
  size_t unknown, slope, weight;
  double sign;
} term;

static size_t list_terms(dmd_exponents exponents, term* terms) {
  size_t count = 0;
  for (size_t i = 0, cosine = 0; i < exponents.count; i++, cosine++) {
    terms[count++] = (term){cosine, cosine, cosine, 1};
    if (dmd_is_pair(exponents.values[i])) {
      const size_t sine = cosine + 1;
      terms[count++] = (term){cosine, sine, sine, 1};
      terms[count++] = (term){sine, sine, cosine, -1};
      terms[count++] = (term){sine, cosine, sine, 1};
      cosine++;
    }
  }
  return count;
}

// [J f]^T [J f], for the misfit f and Kaufman's Jacobian J, without forming either.
static dmd_matrix gram_of_jacobian(const problem* self, size_t rank) {
  dmd_scope* scope = self->scope;
  const dmd_matrix gram = dmd_zeros(scope, rank + 1, rank + 1);
  term* terms = DMD_NEW(scope, term, 2 * rank);
  const size_t count = list_terms(self->exponents, terms);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < self->samples->run_count; run++) {
    const projection fit = project(scope, self->samples, self->exponents, run, self->ridge, true);
    const dmd_matrix weight_products = dmd_gram(scope, fit.weights, 'N');
    const dmd_matrix descents = dmd_product(scope, fit.slope_misfits, 'N', fit.weights, 'T');
    for (const term* a = terms; a < terms + count; a++) {
      DMD_AT(gram, a->unknown, rank) -= a->sign * DMD_AT(descents, a->slope, a->weight);
      for (const term* b = terms; b < terms + count; b++) {
        DMD_AT(gram, b->unknown, a->unknown) += a->sign * b->sign *
                                                DMD_AT(fit.slope_slopes, b->slope, a->slope) *
                                                DMD_AT(weight_products, b->weight, a->weight);
      }
    }
    DMD_AT(gram, rank, rank) += fit.cost;
    dmd_scratch_rewind(scope, mark);
  }
  for (size_t i = 0, k = 0; i < self->exponents.count; k += 1 + dmd_is_pair(self->exponents.values[i++])) {
    const double growth = total_growth(self, i);
    const double weight = growth > 0 ? self->restraint * self->samples->duration / (1 + growth * growth) : 0;
    DMD_AT(gram, k, k) += weight * self->samples->duration;
    DMD_AT(gram, k, rank) += weight * growth;
  }
  DMD_AT(gram, rank, rank) += growth_penalty(self);
  return gram;
}

// The solver sees a problem of rank + 1 equations with the same |f|, J^T f and J^T J: f is (0, ..., 0, |f|).
static void reduce_jacobian(dmd_matrix gram, dmd_matrix jacobian) {
  const size_t rank = jacobian.columns;
  const double norm = sqrt(fmax(DMD_AT(gram, rank, rank), DBL_MIN));
  for (size_t j = 0; j < rank; j++) {
    DMD_AT(jacobian, rank, j) = DMD_AT(gram, j, rank) / norm;
  }
  const dmd_matrix rest = dmd_rows(jacobian, 0, rank);
  dmd_gemm(-1, dmd_rows(jacobian, rank, 1), 'T', dmd_rows(jacobian, rank, 1), 'N', 0, rest);
  dmd_add(rest, 1, dmd_block(gram, 0, rank, 0, rank));
  for (size_t j = 0; j < rank; j++) {
    // The margin covers the rounding of that difference.
    DMD_AT(rest, j, j) += 1e-11 * DMD_AT(gram, j, j) + 1e-100;
    dmd_scale(dmd_block(rest, j + 1, rank - j - 1, j, 1), 0);
  }
  // Only a misfit that is all rounding error can fail here. A Jacobian of zero ends the descent.
  if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', (int)rank, rest.data, (int)rest.stride) != 0) {
    dmd_scale(jacobian, 0);
  }
}

static int evaluate(void* arguments, int equations, int rank, const double* unknowns, double* misfit,
                    double* jacobian, int stride, int request) {
  const problem* self = arguments;
  dmd_scope* scope = self->scope;
  dmd_progress(scope, 1);
  set_exponents(self->exponents, unknowns);
  if (request == 1) {
    for (int i = 0; i < rank; i++) {
      misfit[i] = 0;
    }
    misfit[rank] =
        sqrt(cost_with_ridge(scope, self->samples, self->exponents, self->ridge) + growth_penalty(self));
  } else {
    const dmd_mark mark = dmd_scratch_mark(scope);
    reduce_jacobian(gram_of_jacobian(self, rank), (dmd_matrix){jacobian, equations, rank, stride});
    dmd_scratch_rewind(scope, mark);
  }
  return 0;
}

static void descend(problem* self, double tolerance) {
  enum { MOST_EVALUATIONS = 60, OWN_SCALES = 2 };
  dmd_scope* scope = self->scope;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t rank = dmd_exponent_rank(self->exponents);
  double* unknowns = DMD_NEW(scope, double, rank);
  double* scales = DMD_NEW(scope, double, rank);
  for (size_t i = 0, k = 0; i < self->exponents.count; i++) {
    const double complex exponent = self->exponents.values[i];
    // A step is measured against the width of the exponent's spectral line, whatever its strength.
    for (size_t part = 0; part < 1U + dmd_is_pair(exponent); part++) {
      scales[k] = 1 / hypot(1 / self->samples->duration, creal(exponent));
      unknowns[k++] = part == 0 ? creal(exponent) : cimag(exponent);
    }
  }
  double size = 0;
  for (size_t k = 0; k < rank; k++) {
    size = hypot(size, scales[k] * unknowns[k]);
  }
  const double first_step = size > 0 ? 2 * sqrt((double)rank) / size : 1;
  const dmd_matrix work = dmd_zeros(scope, rank + 1, rank + 6);
  int counts[2];
  lmder(evaluate, self, (int)rank + 1, (int)rank, unknowns, &DMD_AT(work, 0, rank), work.data, (int)rank + 1,
        tolerance, 1e-14, 0, MOST_EVALUATIONS, scales, OWN_SCALES, first_step, 0, &counts[0], &counts[1],
        DMD_NEW(scope, int, rank), &DMD_AT(work, 0, rank + 1), &DMD_AT(work, 0, rank + 2),
        &DMD_AT(work, 0, rank + 3), &DMD_AT(work, 0, rank + 4), &DMD_AT(work, 0, rank + 5));
  set_exponents(self->exponents, unknowns);
  dmd_scratch_rewind(scope, mark);
}

// The correlation of the misfit from one step to the next: near 0 if only white noise is left.
static double misfit_persistence(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix misfit = dmd_exponential_misfit(scope, samples, exponents);
  const int count = (int)(misfit.rows * misfit.columns);
  const double persistence = cblas_ddot(count - 1, misfit.data, 1, misfit.data + 1, 1) /
                             fmax(cblas_ddot(count, misfit.data, 1, misfit.data, 1), DBL_MIN);
  dmd_scratch_rewind(scope, mark);
  return persistence;
}

void dmd_refine_exponents(dmd_scope* scope, const dmd_samples* samples, dmd_exponents* exponents,
                          double tolerance) {
  // The ridge stops exponents from merging, with huge weights that cancel. The restraint stops them from
  // chasing what happens at the end of the record with a growth that ruins the forecast. Both fade with the
  // misfit.
  const double ridge_per_cost = 1e-3;
  const double restraint_per_cost = 0.1;
  problem self = {.scope = scope, .samples = samples, .exponents = *exponents, .ridge = INFINITY};
  exponents->cost = dmd_exponential_cost(scope, samples, *exponents);
  while (exponents->count > 0 && self.ridge > 5 * fmax(ridge_per_cost * exponents->cost, LEAST_RIDGE)) {
    self.ridge = fmax(ridge_per_cost * exponents->cost, LEAST_RIDGE);
    self.restraint =
        restraint_per_cost * exponents->cost * pow(misfit_persistence(scope, samples, *exponents), 2);
    descend(&self, tolerance);
    exponents->cost = dmd_exponential_cost(scope, samples, *exponents);
  }
  for (size_t i = 0; i < exponents->count; i++) {
    const double complex exponent = exponents->values[i];
    const double frequency = fabs(samples->on_grid ? remainder(cimag(exponent), 2 * M_PI) : cimag(exponent));
    exponents->values[i] = CMPLX(creal(exponent), frequency);
  }
}
