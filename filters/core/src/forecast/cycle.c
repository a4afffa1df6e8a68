// Anomalies last, and a slow one would pull the period. So each step is first taken less what it keeps of the
// one before (Prais and Winsten's regression).
#include "forecast/cycle.h"

#include "model/expansion.h"
#include "support/decompose.h"

#include <math.h>

enum { MOST_CANDIDATES = 8, SEARCHED_HARMONICS = 3, MOST_HARMONICS = 32, SEARCH_ROUNDS = 5 };

typedef struct regression {
  double* times;
  double* kept;      // of the step before; for the first, its own factor
  dmd_matrix values; // whitened
  double span;
} regression;

// Rows: 1, and then the cosine and sine of each harmonic.
static dmd_matrix terms_at(dmd_scope* scope, double frequency, size_t rows, const double* times,
                           size_t count) {
  const dmd_matrix terms = dmd_zeros(scope, rows, count);
  for (size_t j = 0; j < count && rows > 0; j++) {
    const double complex turn = cexp(2 * M_PI * I * frequency * times[j]);
    double complex harmonic = 1;
    DMD_AT(terms, 0, j) = 1;
    for (size_t row = 1; row + 1 < rows; row += 2) {
      harmonic *= turn;
      DMD_AT(terms, row, j) = creal(harmonic);
      DMD_AT(terms, row + 1, j) = cimag(harmonic);
    }
  }
  return terms;
}

dmd_matrix dmd_cycle_at(dmd_scope* scope, const dmd_cycle* cycle, const double* times, size_t count) {
  return dmd_product(scope, cycle->weights, 'N',
                     terms_at(scope, cycle->frequency, cycle->weights.columns, times, count), 'N');
}

static double* times_of(dmd_scope* scope, const dmd_model* model, size_t first, size_t count) {
  double* times = DMD_NEW(scope, double, count);
  for (size_t j = 0; j < count; j++) {
    times[j] = -dmd_model_steps_between(model, first + j, model->step_count - 1);
  }
  return times;
}

dmd_matrix dmd_cycle_mean(dmd_scope* scope, const dmd_cycle* cycle, const dmd_model* model, size_t first,
                          size_t count) {
  const dmd_matrix terms =
      terms_at(scope, cycle->frequency, cycle->weights.columns, times_of(scope, model, first, count), count);
  return dmd_product(scope, cycle->weights, 'N', dmd_time_mean(scope, terms), 'N');
}

static dmd_matrix whiten(const regression* self, dmd_matrix a) {
  for (size_t j = a.columns; j-- > 1;) {
    for (size_t i = 0; i < a.rows; i++) {
      DMD_AT(a, i, j) -= self->kept[j] * DMD_AT(a, i, j - 1);
    }
  }
  dmd_scale(dmd_columns(a, 0, 1), self->kept[0]);
  return a;
}

// The memory is that of the `anomalies`.
static regression pose(dmd_scope* scope, const dmd_model* model, dmd_matrix values, dmd_matrix anomalies) {
  const size_t steps = values.columns;
  regression self = {times_of(scope, model, 0, steps), DMD_NEW(scope, double, steps), dmd_copy(scope, values),
                     dmd_model_steps_between(model, 0, steps - 1)};
  dmd_scale(self.values, 1 / model->singular_values[0]);
  const dmd_matrix changes = dmd_copy(scope, dmd_columns(anomalies, 1, steps - 1));
  dmd_add(changes, -1, dmd_columns(anomalies, 0, steps - 1));
  const double memory = fmax(1 - pow(dmd_norm(changes) / dmd_norm(anomalies), 2) / 2, 0);
  for (size_t j = 0; j < steps; j++) {
    self.kept[j] = j > 0 ? pow(memory, self.times[j] - self.times[j - 1]) : sqrt(1 - memory * memory);
  }
  whiten(&self, self.values);
  return self;
}

// Returns the sum of squares that the cycle explains, and sets its weights.
static double regress(dmd_scope* scope, const regression* self, size_t most_harmonics, dmd_cycle* cycle) {
  const size_t steps = self->values.columns;
  const double highest = (double)steps / 2 / (cycle->frequency * self->span);
  const size_t harmonics = dmd_max((size_t)fmin(highest, (double)most_harmonics), 1);
  const dmd_matrix terms =
      whiten(self, terms_at(scope, cycle->frequency, 1 + 2 * harmonics, self->times, steps));
  const dmd_matrix products = dmd_gram(scope, terms, 'N');
  const dmd_matrix scales = dmd_zeros(scope, terms.rows, terms.rows);
  for (size_t row = 0; row < terms.rows; row++) {
    const size_t partner = row == 0 ? 0 : row % 2 == 1 ? row + 1 : row - 1;
    const double squares = DMD_AT(products, row, row) + DMD_AT(products, partner, partner);
    DMD_AT(scales, row, row) = isnormal(squares) ? 1 / sqrt(squares) : 0;
  }
  const dmd_matrix normal =
      dmd_product(scope, scales, 'N', dmd_product(scope, products, 'N', scales, 'N'), 'N');
  const dmd_matrix sides =
      dmd_product(scope, scales, 'N', dmd_product(scope, terms, 'N', self->values, 'T'), 'N');
  // At two steps a cycle, the steps show only one phase of a wave.
  const double least_seen = 0.01;
  const dmd_matrix solution = dmd_least_squares(scope, normal, sides, least_seen);
  cycle->weights = dmd_product(scope, solution, 'T', scales, 'N');
  double explained = 0;
  for (size_t k = 0; k < sides.rows * sides.columns; k++) {
    explained += sides.data[k] * DMD_AT(solution, k % sides.rows, k / sides.rows);
  }
  return explained;
}

static double explained_at(dmd_scope* scope, const regression* self, double frequency) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const double explained = regress(scope, self, SEARCHED_HARMONICS, &(dmd_cycle){.frequency = frequency});
  dmd_scratch_rewind(scope, mark);
  return explained;
}

double dmd_choose_cycle(dmd_scope* scope, const dmd_model* model, dmd_matrix values) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const regression self = pose(scope, model, values, values);
  double best = 0;
  double most = 0;
  for (size_t i = 0, tried = 0; i < model->expansion.count && tried < MOST_CANDIDATES; i++) {
    const double frequency = cimag(model->dynamics.modes[i].logarithm) / (2 * M_PI);
    if (model->dynamics.modes[i].paired && frequency * (self.span + 1) >= 2) {
      const double explained = explained_at(scope, &self, frequency);
      best = explained > most ? frequency : best;
      most = fmax(most, explained);
      tried++;
    }
  }
  dmd_scratch_rewind(scope, mark);
  return best;
}

// The sum of squares that the best cycle of that frequency leaves at each step.
static double* misfits_at(dmd_scope* scope, const regression* self, double frequency) {
  dmd_cycle cycle = {.frequency = frequency};
  regress(scope, self, SEARCHED_HARMONICS, &cycle);
  const dmd_matrix rest = whiten(self, dmd_cycle_at(scope, &cycle, self->times, self->values.columns));
  dmd_add(rest, -1, self->values);
  return dmd_squared_column_norms(scope, rest);
}

// Records are mostly sampled by the clock that drives them, as by months or hours, and a few rounds tell a
// period poorly. So it is a whole number of steps, unless that is two standard errors off (Vuong 1989).
static double prefer_whole_period(dmd_scope* scope, const regression* self, double frequency) {
  const double period = round(1 / frequency);
  // A long period is near a whole number by chance.
  if (period < 2 || period > 2 * MOST_HARMONICS) {
    return frequency;
  }
  const double* losses = misfits_at(scope, self, 1 / period);
  const double* least = misfits_at(scope, self, frequency);
  double sum = 0;
  double squares = 0;
  for (size_t j = 0; j < self->values.columns; j++) {
    sum += losses[j] - least[j];
    squares += pow(losses[j] - least[j], 2);
  }
  return sum < sqrt(squares) ? 1 / period : frequency;
}

// To the top of the parabola through three frequencies, which close in from a part of the peak's width.
static double peak_near(dmd_scope* scope, const regression* self, double frequency) {
  // The first steps of an uneven record may span a sliver of a cycle, whose peak reaches past frequency 0.
  double reach = fmin(0.25 / self->span, frequency / (SEARCH_ROUNDS + 1));
  for (size_t round = 0; round < SEARCH_ROUNDS; round++) {
    const double below = explained_at(scope, self, frequency - reach);
    const double above = explained_at(scope, self, frequency + reach);
    const double bend = 2 * explained_at(scope, self, frequency) - below - above;
    const double slope = (above - below) / 2;
    const bool has_top = fabs(slope) < bend;
    frequency += reach * (has_top ? slope / bend : copysign(1, slope));
    reach /= has_top ? 4 : 1;
  }
  return frequency;
}

dmd_cycle dmd_fit_cycle(dmd_scope* scope, const dmd_model* model, dmd_matrix values, double frequency) {
  const regression first = pose(scope, model, values, values);
  dmd_cycle cycle = {.frequency = frequency};
  // A finely sampled cycle has a memory of nearly 1, under which the mean would rest on the first step alone.
  regress(scope, &first, SEARCHED_HARMONICS, &cycle);
  const dmd_matrix anomalies = dmd_cycle_at(scope, &cycle, first.times, values.columns);
  dmd_add(anomalies, -1 / model->singular_values[0], values);
  const regression self = pose(scope, model, values, dmd_centered(scope, anomalies));
  cycle.frequency = prefer_whole_period(scope, &self, peak_near(scope, &self, frequency));
  regress(scope, &self, MOST_HARMONICS, &cycle);
  dmd_scale(cycle.weights, model->singular_values[0]);
  return cycle;
}
