// An error in a block's projection lets the other modes leak into its observations. Each sweep corrects the
// leaks by one step of Fisher scoring, and fits the block again.
#include "bayes/state_space/peaks.h"
#include "bayes/state_space/smoother.h"
#include "bayes/state_space/system.h"
#include "support/threads.h"
#include "support/triangular.h"

#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 6 };

// Twice the gain in log-likelihood below which the leaks stay as they are.
static const double SETTLED = 1;
static const double LARGEST_LEAK = 0.5;

typedef struct sweep {
  dmd_system* system;
  dmd_sources seen; // as they were before the sweep, so that the blocks' order does not matter
  bool last;
  bool shares_noise; // some block in a shared channel has noise in its dynamics
  bool* moved;       // for each block: whether its leaks did. NULL leaves them as they are
  bool* is_offset;   // for each block: whether its offset is significant
} sweep;

dmd_kalman* dmd_best_filter(dmd_scope* scope, const dmd_mode_block* block) {
  dmd_kalman* filter = dmd_kalman_create(scope, &block->track);
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    dmd_block_load(block, &block->peaks[block->best], filter, lane);
  }
  return filter;
}

static dmd_state_estimates estimate_states(dmd_scope* scope, const dmd_mode_block* block) {
  const size_t k = block->track.states;
  const size_t m = block->track.observed.columns;
  const dmd_state_estimates estimates = {.predicted = dmd_zeros(scope, k, m),
                                         .filtered = dmd_zeros(scope, k, m),
                                         .smoothed = dmd_zeros(scope, k, m)};
  dmd_smooth(scope, dmd_best_filter(scope, block), &estimates);
  return estimates;
}

double dmd_prediction_squares(dmd_scope* scope, const dmd_mode_block* block, size_t age) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix errors = dmd_rows(estimate_states(scope, block).predicted, 0, block->energy.rows);
  dmd_add(errors, -1, block->track.observed);
  for (size_t j = 0, steps = 0; j < errors.columns; j++) {
    steps = block->track.gaps[j] == 0 ? 0 : steps + 1;
    for (size_t i = 0; i < errors.rows; i++) {
      const double offset = dmd_block_offset(block, block->peaks[block->best].parameters, i);
      DMD_AT(errors, i, j) = steps >= age ? DMD_AT(errors, i, j) + offset : 0;
    }
  }
  const dmd_matrix products = dmd_product(scope, block->energy, 'N', dmd_gram(scope, errors, 'N'), 'N');
  double squares = 0;
  for (size_t i = 0; i < products.rows; i++) {
    squares += DMD_AT(products, i, i);
  }
  dmd_scratch_rewind(scope, mark);
  return squares;
}

// Gives the other blocks the best estimate of these states that does not swallow their noise. In a shared
// channel that is the start's joint prediction, unless the states run freely: separate filters would each
// claim the noise.
static void publish_states(dmd_scope* scope, dmd_mode_block* block, const dmd_system* system) {
  const size_t k = block->track.states;
  const dmd_state_estimates estimates = estimate_states(scope, block);
  const dmd_matrix states = dmd_rows(system->sources.states, block->first_state, k);
  const dmd_matrix surprises = dmd_rows(system->sources.surprises, block->first_state, k);
  for (size_t j = 0, run = 0, age = 0; j < states.columns; j++, age++) {
    if (block->track.gaps[j] == 0) {
      dmd_assign(dmd_columns(block->track.starts, run++, 1), dmd_columns(estimates.smoothed, j, 1));
      age = 0;
    }
    // At the start of a run, the past says next to nothing.
    const bool causal = block->best > 0 && age >= system->delays;
    for (size_t i = 0; i < k && !(causal && block->shared); i++) {
      DMD_AT(states, i, j) = DMD_AT(causal ? estimates.filtered : estimates.smoothed, i, j);
      DMD_AT(surprises, i, j) = causal ? DMD_AT(states, i, j) - DMD_AT(estimates.predicted, i, j) : 0;
    }
  }
}

// Far out in the tail, since slow modes make the statistics larger than their chi-squared law says.
static double significant_offset(const dmd_mode_block* block) {
  return 22 + 3 * (double)block->track.observed.rows;
}

// Wald's test, on the parameters after the step.
static bool offset_is_significant(dmd_scope* scope, const dmd_mode_block* block,
                                  const dmd_curvature* curvature, const double* parameters) {
  const size_t p = block->track.observed.rows;
  const dmd_matrix gradients = dmd_zeros(scope, curvature->factor.rows, p);
  const dmd_matrix offsets = dmd_zeros(scope, p, 1);
  for (size_t i = 0; i < p; i++) {
    DMD_AT(gradients, dmd_block_layout(block).offset + i, i) = DMD_OFFSET_DEVIATION * block->sizes[i];
    offsets.data[i] = dmd_block_offset(block, parameters, i);
  }
  dmd_solve_upper(curvature->factor, 'T', gradients);
  const dmd_matrix covariance = dmd_gram(scope, gradients, 'T');
  dmd_cholesky_damped(scope, covariance);
  dmd_solve_upper(covariance, 'T', offsets);
  return pow(dmd_norm(offsets), 2) > significant_offset(block);
}

// The step is only right to first order, so it may not change the observations by much of their size.
static void subtract_leaks(dmd_scope* scope, dmd_mode_block* block, const dmd_sources* sources,
                           dmd_matrix step) {
  const size_t p = block->track.observed.rows;
  const dmd_matrix leaks = dmd_zeros(scope, p, sources->states.rows);
  for (size_t i = 0; i < step.rows; i++) {
    DMD_AT(leaks, i % p, dmd_other_state(block, i / p)) = step.data[i];
  }
  const dmd_matrix leaked = dmd_product(scope, leaks, 'N', sources->states, 'N');
  double share = 1;
  for (size_t i = 0; i < p; i++) {
    share = fmin(share, LARGEST_LEAK * block->sizes[i] * sqrt((double)leaked.columns) /
                            dmd_norm(dmd_rows(leaked, i, 1)));
  }
  dmd_add(block->projected, -share, leaked);
}

static void correct_leaks(dmd_scope* scope, size_t index, const sweep* self) {
  dmd_mode_block* block = &self->system->blocks[index];
  const size_t own = dmd_block_layout(block).count;
  dmd_observe_block(block, &self->seen);
  // Noise-driven states in a shared channel hold some of this block's own signal, which must stay.
  const bool unmix = !block->shared || !self->shares_noise;
  dmd_peak peak = block->peaks[block->best];
  const dmd_curvature curvature = dmd_measure_curvature(scope, block, &peak, unmix ? &self->seen : NULL);
  const dmd_matrix step = dmd_scoring_step(scope, &curvature);
  for (size_t i = 0; i < own; i++) {
    peak.parameters[i] += step.data[i];
  }
  self->is_offset[index] =
      block->has_offset && offset_is_significant(scope, block, &curvature, peak.parameters);
  // A score that stops falling belongs to modes that are too ill-determined to unmix any further.
  const double score = pow(dmd_norm(dmd_rows(curvature.slope, own, step.rows - own)), 2);
  self->moved[index] = score > SETTLED && score < block->leak_score;
  block->leak_score = fmin(fmax(score, 10 * SETTLED), block->leak_score);
  if (self->moved[index]) {
    subtract_leaks(scope, block, &self->seen, dmd_rows(step, own, step.rows - own));
  }
}

static void sweep_block(dmd_scope* scope, size_t index, void* arguments) {
  const sweep* self = arguments;
  dmd_mode_block* block = &self->system->blocks[index];
  if (self->moved != NULL) {
    correct_leaks(scope, index, self);
  }
  if (self->moved == NULL || self->moved[index]) {
    dmd_observe_block(block, &self->seen);
    dmd_find_peaks(scope, block, self->last);
    publish_states(scope, block, self->system);
  }
}

static bool any(const bool* flags, size_t count) {
  bool found = false;
  for (size_t i = 0; i < count; i++) {
    found |= flags[i];
  }
  return found;
}

static void run_sweep(dmd_scope* scope, sweep* self, double progress) {
  const dmd_system* system = self->system;
  self->shares_noise = false;
  for (size_t b = 0; b < system->block_count; b++) {
    self->shares_noise |= system->blocks[b].shared && system->blocks[b].best > 0;
    system->blocks[b].progress = progress;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  self->seen =
      (dmd_sources){dmd_copy(scope, system->sources.states), dmd_copy(scope, system->sources.surprises)};
  dmd_parallel_for(scope, system->block_count, sweep_block, self);
  dmd_scratch_rewind(scope, mark);
}

void dmd_fit_blocks(dmd_scope* scope, dmd_system* system) {
  run_sweep(scope, &(sweep){.system = system}, 0);
}

// Puts them back if the blocks fit much worse without. Wald's test misses an offset that a
// slow mode can stand in for to first order, as in a linear trend.
static void drop_offsets(dmd_scope* scope, dmd_system* system, double progress) {
  const size_t count = system->block_count;
  const dmd_mode_block* before =
      dmd_arena_copy(scope, &scope->scratch, system->blocks, count, sizeof *before);
  for (size_t b = 0; b < count; b++) {
    system->blocks[b].has_offset = false;
    system->blocks[b].leak_score = INFINITY;
  }
  run_sweep(scope, &(sweep){.system = system}, progress);
  bool needed = false;
  for (size_t b = 0; b < count; b++) {
    const dmd_mode_block* block = &system->blocks[b];
    needed |= 2 * (block->peaks[block->best].cost - before[b].peaks[before[b].best].cost) >
              significant_offset(block);
  }
  if (needed) {
    memcpy(system->blocks, before, count * sizeof *before);
    run_sweep(scope, &(sweep){.system = system}, progress);
  }
}

void dmd_refine_system(dmd_scope* scope, dmd_system* system, double last_progress) {
  const size_t count = system->block_count;
  sweep self = {
      .system = system, .moved = DMD_NEW(scope, bool, count), .is_offset = DMD_NEW(scope, bool, count)};
  bool offsets_in_doubt = true;
  for (size_t pass = 1; pass <= MOST_SWEEPS; pass++) {
    const double progress = last_progress * (double)pass / MOST_SWEEPS;
    run_sweep(scope, &self, progress);
    if (offsets_in_doubt && !any(self.is_offset, count)) {
      offsets_in_doubt = false;
      drop_offsets(scope, system, progress);
    } else if (!any(self.moved, count)) {
      break;
    }
  }
  run_sweep(scope, &(sweep){.system = system, .last = true}, last_progress);
}
