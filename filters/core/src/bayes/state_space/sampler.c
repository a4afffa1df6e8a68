// The proposal is a mixture of Student distributions, one at each peak, weighted by its evidence. Its draws
// are weighted by the exact likelihood and resampled. Where few of them carry the weight, Markov chains take
// over.
#include "bayes/state_space/sampler.h"

#include "bayes/diagnostics.h"
#include "bayes/labels.h"
#include "bayes/state_space/chart.h"
#include "bayes/state_space/modal.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BATCH = 64 * DMD_LANES };

// The budget of likelihoods for one block, as multiples of the draws and in multiplications.
enum { MOST_WEIGHTED = 6, MOST_CHAINED = 64 };
static const double MOST_WORK = 1e10;

// The share of the draws that should be effective.
static const double WANTED_SHARE = 0.5;

static const double NEGLIGIBLE_LOG_EVIDENCE = 6;

// Of a chain's short steps, those that also try another peak.
static const double SWITCHING_SHARE = 0.3;

typedef struct component {
  dmd_chart chart;
  double log_evidence;
  double cumulative; // probability
  // parameters x coordinates. The shapes of Q and R are not drawn, but follow the others along their ridge.
  dmd_matrix spread;
  dmd_matrix leak_spread; // k p x k p: what not knowing the offset and the leaks adds to A's parameters
} component;

typedef struct point {
  const component* component;
  double* coordinates;
  double log_weight; // of the posterior over the proposal
  double squares;
  double noise[2]; // for a scale of 1
} point;

typedef struct sampler {
  dmd_scope* scope;
  const dmd_mode_block* block;
  dmd_random* random;
  dmd_kalman* filter;
  component components[DMD_MAX_SPLITS];
  size_t component_count;
  size_t dimension;
  double tail; // the Student distribution's degrees of freedom
} sampler;

static dmd_matrix square_root(dmd_scope* scope, dmd_matrix covariance) {
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, covariance);
  for (size_t j = 0; j < covariance.rows; j++) {
    dmd_scale(dmd_columns(eigen.vectors, j, 1), pow(fmax(eigen.values[j], 0), 0.25));
  }
  return dmd_gram(scope, eigen.vectors, 'N');
}

static component make_component(const sampler* self, const dmd_peak* peak, const dmd_sources* sources) {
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
  return (component){.log_evidence = log_evidence,
                     .chart = dmd_curved_chart(scope, self->block, peak),
                     .spread = dmd_block(inverse, 0, layout.count, layout.ratio, self->dimension),
                     .leak_spread = square_root(scope, dmd_gram(scope, from_leaks, 'N'))};
}

static void make_proposal(sampler* self, const dmd_sources* sources) {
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

static double squared_length(const sampler* self, const point* at) {
  double sum = 0;
  for (size_t i = 0; i < self->dimension; i++) {
    sum += at->coordinates[i] * at->coordinates[i];
  }
  return sum;
}

static point* make_points(const sampler* self, size_t count) {
  point* points = DMD_NEW(self->scope, point, count);
  double* coordinates = DMD_NEW(self->scope, double, count * self->dimension);
  for (size_t i = 0; i < count; i++) {
    points[i].coordinates = coordinates + i * self->dimension;
  }
  return points;
}

static void copy_point(const sampler* self, point* to, const point* from) {
  double* coordinates = memcpy(to->coordinates, from->coordinates, self->dimension * sizeof(double));
  *to = *from;
  to->coordinates = coordinates;
}

static const component* draw_component(const sampler* self) {
  const double choice = dmd_random_uniform(self->random);
  const component* drawn = self->components;
  while (drawn->cumulative < choice) {
    drawn++;
  }
  return drawn;
}

static void propose(const sampler* self, point* to) {
  to->component = draw_component(self);
  const double deviation = sqrt(self->tail / 2 / dmd_random_gamma(self->random, self->tail / 2));
  dmd_random_normals(self->random, deviation, to->coordinates, self->dimension);
}

// A Crank-Nicolson step at a scale drawn given the point. It leaves the proposal unchanged, so that the
// ratio of the weights accepts it, as it does a fresh point.
static void propose_near(const sampler* self, const point* from, double stride, point* to) {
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
static void locate(const sampler* self, const point* at, const double* leaks, dmd_peak* place) {
  double step[DMD_MAX_PARAMETERS] = {0};
  add_product(at->component->spread, at->coordinates, step);
  if (leaks != NULL) {
    add_product(at->component->leak_spread, leaks, step + dmd_block_layout(self->block).dynamics);
  }
  dmd_chart_move(&at->component->chart, step, 1, place);
}

static void eigenvalues_at(const sampler* self, dmd_peak* place, double complex* values) {
  const size_t k = self->block->track.states;
  dmd_eigenvalues(self->scope, dmd_matrix_view(place->dynamics, k, k), values);
}

// A flat prior on A holds its eigenvalues apart, by the product of their distances. Dividing by that makes
// the prior flat in the eigenvalues. It is all but constant unless they are close.
static double log_repulsion(const sampler* self, dmd_peak* place) {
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

static void weigh(const sampler* self, point points[DMD_LANES]) {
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
    point* at = &points[lane];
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

static void store_draw(const sampler* self, const point* at, size_t row, dmd_block_draws* draws) {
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

// Systematic resampling. Returns the effective size of the picks, which is at most that of the weights.
static double resample(const point* points, size_t count, double phase, size_t* picks, size_t pick_count) {
  double highest = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    highest = fmax(highest, points[i].log_weight);
  }
  double total = 0;
  double squares = 0;
  for (size_t i = 0; i < count; i++) {
    const double weight = exp(points[i].log_weight - highest);
    total += weight;
    squares += weight * weight;
  }
  size_t picked = 0;
  double reached = 0;
  double repeats = 0;
  for (size_t i = 0; i < count; i++) {
    reached += exp(points[i].log_weight - highest) / total * (double)pick_count;
    const size_t before = picked;
    while (picked < pick_count && ((double)picked + phase < reached || i + 1 == count)) {
      picks[picked++] = i;
    }
    repeats += pow((double)(picked - before), 2);
  }
  return fmin(total * total / squares, pow((double)pick_count, 2) / repeats);
}

static void shuffle(dmd_random* random, size_t* items, size_t count) {
  for (size_t i = count; i > 1; i--) {
    const size_t j = dmd_min((size_t)(dmd_random_uniform(random) * (double)i), i - 1);
    const size_t item = items[j];
    items[j] = items[i - 1];
    items[i - 1] = item;
  }
}

typedef struct chains {
  point* current;
  point* candidates;
  double log_stride;
  size_t moves;
} chains;

static void move_chains(const sampler* self, chains* state, size_t count, bool tuning) {
  for (size_t move = 0; move < count; move++) {

    const bool fresh = state->moves++ % 4 == 0;
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      if (fresh) {
        propose(self, &state->candidates[lane]);
      } else {
        propose_near(self, &state->current[lane], exp(state->log_stride), &state->candidates[lane]);
      }
    }
    weigh(self, state->candidates);
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      const bool accepted = log(dmd_random_uniform(self->random)) <
                            state->candidates[lane].log_weight - state->current[lane].log_weight;
      if (accepted) {
        copy_point(self, &state->current[lane], &state->candidates[lane]);
      }
      if (tuning && !fresh) {
        state->log_stride = fmin(state->log_stride + 0.05 * (accepted - 0.3), 0);
      }
    }
  }
}

// Returns whether every eigenvalue passes.
static bool diagnose(dmd_scope* scope, dmd_block_draws* draws) {
  const size_t count = draws->eigenvalues.rows;
  bool passed = true;
  for (size_t i = 0; i < draws->eigenvalues.columns; i++) {
    const dmd_diagnosis diagnosis =
        dmd_diagnose_complex(scope, &DMD_AT(draws->eigenvalues, 0, i), count, dmd_chain_count(count));
    draws->ess[i] = diagnosis.ess;
    passed &= cimag(draws->references[i]) < 0 ||
              (diagnosis.ess >= fmin(DMD_TARGET_ESS, WANTED_SHARE * (double)count) &&
               (diagnosis.r_hat < DMD_TARGET_R_HAT || (double)count < 2 * DMD_TARGET_ESS));
  }
  return passed;
}

// Each round doubles the thinning: it keeps every other draw, and runs as long again.
static void run_chains(const sampler* self, chains* state, size_t budget, dmd_block_draws* draws) {
  const size_t count = draws->eigenvalues.rows;
  const size_t length = (count + DMD_LANES - 1) / DMD_LANES;
  point* kept = make_points(self, length * DMD_LANES);
  move_chains(self, state, dmd_min(length, 500), true);
  draws->chained = true;
  size_t have = 0;
  for (size_t thinning = dmd_min(4, dmd_max(budget / count, 1));; thinning *= 2) {
    for (size_t j = 0; j < length; j++) {
      if (j >= have) {
        move_chains(self, state, thinning, false);
      }
      for (size_t lane = 0; lane < DMD_LANES; lane++) {
        copy_point(self, &kept[lane * length + j],
                   j < have ? &kept[lane * length + 2 * j + 1] : &state->current[lane]);
      }
    }
    for (size_t row = 0; row < count; row++) {
      store_draw(self, &kept[row], row, draws);
    }
    if (diagnose(self->scope, draws) || 2 * thinning * count > budget) {
      return;
    }
    have = length / 2;
  }
}

size_t dmd_chain_count(size_t draws) {
  return draws % DMD_LANES == 0 && draws >= 4 * DMD_LANES ? DMD_LANES : 1;
}

void dmd_sample_block(dmd_scope* scope, const dmd_mode_block* block, const dmd_sources* sources,
                      dmd_random* random, dmd_block_draws* draws) {
  const dmd_parameter_layout layout = dmd_block_layout(block);
  const size_t count = draws->eigenvalues.rows;
  sampler self = {scope, block, random, dmd_kalman_create(scope, &block->track),
                  .dimension = layout.offset - layout.ratio};
  self.tail = 10 + (double)self.dimension;
  make_proposal(&self, sources);

  const double cube = pow((double)block->track.states, 3);
  const double work =
      (double)block->track.observed.columns * (30 + 3 * cube) + (block->crowded ? 500 * cube : 0);
  const size_t budget = (size_t)fmin(fmax(MOST_WORK / work, (double)count), MOST_CHAINED * (double)count);
  const size_t most = dmd_min(budget, MOST_WEIGHTED * count) / BATCH * BATCH + BATCH;
  // A costly block stops at the target, and a cheap one goes on so that its ellipses depend less on the seed.
  const double enough = fmin(1.1 * DMD_TARGET_ESS, WANTED_SHARE * (double)count);
  const double wanted = budget < MOST_WEIGHTED * count ? enough : WANTED_SHARE * (double)count;
  // Chains that cannot be thinned do no better than weights, unless those fail outright.
  const bool can_chain = budget >= 4 * count;
  point* points = make_points(&self, most);
  size_t* picks = DMD_NEW(scope, size_t, count);
  const double phase = dmd_random_uniform(random);
  double ess = 0;
  size_t made = 0;
  do {
    const size_t goal = dmd_min(made + dmd_max(made / 4 / BATCH, 1) * BATCH, most);
    for (; made < goal; made += DMD_LANES) {
      for (size_t lane = 0; lane < DMD_LANES; lane++) {
        propose(&self, &points[made + lane]);
      }
      weigh(&self, &points[made]);
    }
    ess = resample(points, made, phase, picks, count);
  } while (ess < wanted && made < most &&
           (made < count / 2 || ess / (double)made * (double)most > enough / (can_chain ? 2 : 10)));
  shuffle(random, picks, count);

  if (ess >= enough || (!can_chain && ess > enough / 10)) {
    for (size_t row = 0; row < count; row++) {
      store_draw(&self, &points[picks[row]], row, draws);
    }
    for (size_t i = 0; i < block->track.states; i++) {
      draws->ess[i] = ess;
    }
    return;
  }
  chains state = {make_points(&self, DMD_LANES), make_points(&self, DMD_LANES), log(0.5), 0};
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    copy_point(&self, &state.current[lane], &points[picks[lane]]);
  }
  run_chains(&self, &state, budget, draws);
}
