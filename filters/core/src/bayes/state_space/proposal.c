#include "bayes/state_space/proposal.h"

#include "bayes/labels.h"
#include "bayes/state_space/modal.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double NEGLIGIBLE_LOG_EVIDENCE = 6;

// Of a chain's short steps, those that also try another peak.
static const double SWITCHING_SHARE = 0.3;

static dmd_matrix square_root(dmd_scope* scope, dmd_matrix covariance) {
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, covariance);
  for (size_t j = 0; j < covariance.rows; j++) {
    dmd_scale(dmd_columns(eigen.vectors, j, 1), pow(fmax(eigen.values[j], 0), 0.25));
  }
  return dmd_gram(scope, eigen.vectors, 'N');
}

static dmd_component make_component(const dmd_proposal* self, const dmd_peak* peak,
                                    const dmd_sources* sources) {
  dmd_scope* scope = self->scope;
  const dmd_parameter_layout layout = dmd_block_layout(self->block);
  const dmd_matrix factor = dmd_measure_curvature(scope, self->block, peak, sources).factor;
  const dmd_matrix inverse = dmd_identity(scope, factor.rows);
  dmd_solve_upper(factor, 'N', inverse);
  const dmd_matrix from_leaks = dmd_block(inverse, layout.dynamics, layout.offset - layout.dynamics,
                                          layout.offset, factor.rows - layout.offset);
  double log_evidence = peak->log_prior - peak->cost;
  for (size_t i = 0; i < layout.count; i++) {
    log_evidence -= log(DMD_AT(factor, i, i));
  }
  return (dmd_component){.log_evidence = log_evidence,
                         .chart = dmd_curved_chart(scope, self->block, peak),
                         .spread = dmd_block(inverse, 0, layout.count, layout.ratio, self->dimension),
                         .leak_spread = square_root(scope, dmd_gram(scope, from_leaks, 'N'))};
}

void dmd_proposal_place(dmd_proposal* self, const dmd_sources* sources) {
  const dmd_mode_block* block = self->block;
  double highest = -INFINITY;
  for (size_t i = 0; i < block->peak_count; i++) {
    if (block->peaks[i].log_evidence > block->peaks[block->best].log_evidence - NEGLIGIBLE_LOG_EVIDENCE) {
      self->components[self->component_count] = make_component(self, &block->peaks[i], sources);
      highest = fmax(highest, self->components[self->component_count++].log_evidence);
    }
  }
  DMD_REQUIRE(self->scope, isfinite(highest), DMD_NUMERICAL_FAILURE, DMD_OVERFLOW_MESSAGE);
  double total = 0;
  for (size_t i = 0; i < self->component_count; i++) {
    self->components[i].cumulative = total += fmax(exp(self->components[i].log_evidence - highest), 0);
  }
  for (size_t i = 0; i < self->component_count; i++) {
    self->components[i].cumulative /= total;
  }
}

static double squared_length(const dmd_proposal* self, const dmd_proposed* at) {
  double sum = 0;
  for (size_t i = 0; i < self->dimension; i++) {
    sum += at->coordinates[i] * at->coordinates[i];
  }
  return sum;
}

dmd_proposed* dmd_proposal_points(const dmd_proposal* self, size_t count) {
  dmd_proposed* points = DMD_NEW(self->scope, dmd_proposed, count);
  double* coordinates = DMD_NEW(self->scope, double, count * self->dimension);
  for (size_t i = 0; i < count; i++) {
    points[i].coordinates = coordinates + i * self->dimension;
  }
  return points;
}

void dmd_proposal_copy(const dmd_proposal* self, dmd_proposed* to, const dmd_proposed* from) {
  double* coordinates = memcpy(to->coordinates, from->coordinates, self->dimension * sizeof(double));
  *to = *from;
  to->coordinates = coordinates;
}

static const dmd_component* draw_component(const dmd_proposal* self) {
  const double choice = dmd_random_uniform(self->random);
  const dmd_component* drawn = self->components;
  while (drawn->cumulative < choice) {
    drawn++;
  }
  return drawn;
}

void dmd_propose(const dmd_proposal* self, dmd_proposed* to) {
  to->component = draw_component(self);
  const double deviation = sqrt(self->tail / 2 / dmd_random_gamma(self->random, self->tail / 2));
  dmd_random_normals(self->random, deviation, to->coordinates, self->dimension);
}

void dmd_propose_near(const dmd_proposal* self, const dmd_proposed* from, double stride, dmd_proposed* to) {
  const double variance = (self->tail + squared_length(self, from)) / 2 /
                          dmd_random_gamma(self->random, (self->tail + (double)self->dimension) / 2);
  // The same coordinates about another peak are as likely under the proposal.
  to->component = dmd_random_uniform(self->random) < SWITCHING_SHARE ? draw_component(self) : from->component;
  dmd_random_normals(self->random, stride * sqrt(variance), to->coordinates, self->dimension);
  for (size_t i = 0; i < self->dimension; i++) {
    to->coordinates[i] += sqrt(1 - stride * stride) * from->coordinates[i];
  }
}

static void add_product(dmd_matrix a, const double* x, double* sum) {
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      sum[i] += DMD_AT(a, i, j) * x[j];
    }
  }
}

// `leaks` are standard normal, or NULL to hold the leaks fixed.
static void locate(const dmd_proposal* self, const dmd_proposed* at, const double* leaks, dmd_peak* place) {
  double step[DMD_MAX_PARAMETERS] = {0};
  add_product(at->component->spread, at->coordinates, step);
  if (leaks != NULL) {
    add_product(at->component->leak_spread, leaks, step + dmd_block_layout(self->block).dynamics);
  }
  dmd_chart_move(&at->component->chart, step, 1, place);
}

static void eigenvalues_at(const dmd_proposal* self, dmd_peak* place, double complex* values) {
  const size_t k = self->block->track.states;
  dmd_eigenvalues(self->scope, dmd_matrix_view(place->dynamics, k, k), values);
}

// A flat prior on A holds its eigenvalues apart, by the product of their distances. Dividing by that makes
// the prior flat in the eigenvalues. It is all but constant unless they are close.
static double log_repulsion(const dmd_proposal* self, dmd_peak* place) {
  if (!self->block->crowded) {
    return 0;
  }
  double complex values[DMD_MAX_STATES];
  eigenvalues_at(self, place, values);
  double product = 1;
  for (size_t j = 0; j < self->block->track.states; j++) {
    for (size_t i = 0; i < j; i++) {
      product *= sqrt(dmd_squared_magnitude(values[i] - values[j]));
    }
  }
  return log(product + DBL_MIN);
}

void dmd_proposal_weigh(const dmd_proposal* self, dmd_proposed points[DMD_LANES]) {
  const dmd_mode_block* block = self->block;
  const size_t k = block->track.states;
  const size_t p = block->track.observed.rows;
  dmd_peak places[DMD_LANES];
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    locate(self, &points[lane], NULL, &places[lane]);
    dmd_block_load(block, &places[lane], self->filter, lane);
  }
  dmd_progress(self->scope, block->progress);
  dmd_kalman_restart(self->filter);
  dmd_kalman_advance(self->filter, block->track.observed.columns, NULL);
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    dmd_proposed* at = &points[lane];
    // The mixture's weights are the evidences, which cancel all that differs between its components.
    at->log_weight =
        at->component->chart.center.cost -
        dmd_block_cost(block, places[lane].parameters, self->filter, lane) -
        log_repulsion(self, &places[lane]) +
        (self->tail + (double)self->dimension) / 2 * log1p(squared_length(self, at) / self->tail);
    at->squares = dmd_block_squares(block, self->filter, lane);
    at->noise[0] = at->noise[1] = 0;
    for (size_t i = 0; i < p; i++) {
      for (size_t j = 0; j < p; j++) {
        at->noise[0] += DMD_AT(block->energy, i, j) * self->filter->model.noise[i * k + j][lane];
        at->noise[1] += DMD_AT(block->energy, i, j) * self->filter->measurement[i * p + j][lane];
      }
    }
  }
}

void dmd_proposal_store_draw(const dmd_proposal* self, const dmd_proposed* at, size_t row,
                             dmd_block_draws* draws) {
  dmd_scope* scope = self->scope;
  const size_t k = self->block->track.states;
  dmd_peak place;
  double normals[DMD_MAX_ENTRIES];

  dmd_random_normals(self->random, 1, normals, at->component->leak_spread.columns);
  locate(self, at, normals, &place);
  double complex values[DMD_MAX_STATES];
  eigenvalues_at(self, &place, values);
  size_t order[DMD_MAX_STATES];
  dmd_match_eigenvalues(scope, draws->references, k, values, k, order);
  for (size_t i = 0; i < k; i++) {
    // Two real eigenvalues may meet and become a pair, and a pair may part.
    const double complex value = values[order[i]];
    DMD_AT(draws->eigenvalues, row, i) = CMPLX(creal(value), fabs(cimag(value)));
  }
  const double scale = at->squares / 2 / dmd_random_gamma(self->random, self->block->freedom / 2);
  DMD_AT(draws->noise, row, 0) = scale * at->noise[0];
  DMD_AT(draws->noise, row, 1) = scale * at->noise[1];
}
