// An error in a block's projection lets the other modes leak into its observations. Each sweep corrects the
// leaks by one step of Fisher scoring, and fits the block again.
#include "bayes/state_space/peaks.h"
#include "bayes/state_space/smoother.h"
#include "bayes/state_space/system.h"
#include "support/threads.h"
#include "support/triangular.h"

#include <math.h>

enum { MOST_SWEEPS = 6 };

// Twice the gain in log-likelihood below which the leaks stay as they are.
static const double SETTLED = 0.5;

typedef struct sweep {
  dmd_system* system;
  dmd_sources seen; // apart from the system's, where blocks are fitted at the same time
  bool* moved;      // for each block: whether its leaks did. NULL leaves them as they are
  bool* is_offset;  // for each block: whether its offset is significant
} sweep;

dmd_kalman* dmd_best_filter(dmd_scope* scope, const dmd_mode_block* block) {
  dmd_kalman* filter = dmd_kalman_create(scope, &block->track);
  const dmd_peak* peak = &block->peaks[block->best];
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    dmd_block_load(block, peak->log_ratio, peak->parameters, filter, lane);
  }
  return filter;
}

// Gives the other blocks the best estimate of these states that does not swallow their noise.
static void publish_states(dmd_scope* scope, dmd_mode_block* block, const dmd_sources* sources) {
  const size_t k = block->track.states;
  const size_t m = block->track.observed.columns;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_state_estimates estimates = {.predicted = dmd_zeros(scope, k, m),
                                         .filtered = dmd_zeros(scope, k, m),
                                         .smoothed = dmd_zeros(scope, k, m)};
  dmd_smooth(scope, dmd_best_filter(scope, block), &estimates);
  const bool quiet = block->best == 0;
  for (size_t j = 0, run = 0, age = 0; j < m; j++, age++) {
    if (block->track.gaps[j] == 0) {
      dmd_assign(dmd_columns(block->track.starts, run++, 1), dmd_columns(estimates.smoothed, j, 1));
      age = 0;
    }
    // Just after the flat start, the past says next to nothing.
    const bool causal = !quiet && age * block->track.observed.rows >= (block->shared ? 2 * k : k);
    const dmd_matrix states = !causal         ? estimates.smoothed
                              : block->shared ? estimates.predicted
                                              : estimates.filtered;
    for (size_t i = 0; i < k; i++) {
      DMD_AT(sources->states, block->first_state + i, j) = DMD_AT(states, i, j);
      DMD_AT(sources->surprises, block->first_state + i, j) =
          causal ? DMD_AT(states, i, j) - DMD_AT(estimates.predicted, i, j) : 0;
    }
  }
  dmd_scratch_rewind(scope, mark);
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
  // Far out in the tail, since slow modes make this statistic larger than its chi-squared law says.
  return pow(dmd_norm(offsets), 2) > 22 + 3 * (double)p;
}

static void correct_leaks(dmd_scope* scope, size_t index, const sweep* self) {
  dmd_mode_block* block = &self->system->blocks[index];
  const size_t own = dmd_block_layout(block).count;
  const size_t p = block->track.observed.rows;
  dmd_observe_block(block, &self->seen);
  dmd_peak peak = block->peaks[block->best];
  const dmd_curvature curvature = dmd_measure_curvature(scope, block, &peak, &self->seen);
  const dmd_matrix step = dmd_scoring_step(scope, &curvature);
  self->moved[index] = pow(dmd_norm(dmd_rows(curvature.slope, own, step.rows - own)), 2) > SETTLED;
  for (size_t i = 0; i < own; i++) {
    peak.parameters[i] += step.data[i];
  }
  self->is_offset[index] =
      block->has_offset && offset_is_significant(scope, block, &curvature, peak.parameters);
  for (size_t i = 0; i < step.rows - own && self->moved[index]; i++) {
    const size_t source = i / p < block->first_state ? i / p : i / p + block->track.states;
    DMD_AT(block->leaks, i % p, source) += step.data[own + i];
  }
}

static void sweep_block(dmd_scope* scope, size_t index, void* arguments) {
  const sweep* self = arguments;
  dmd_mode_block* block = &self->system->blocks[index];
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (self->moved != NULL) {
    correct_leaks(scope, index, self);
  }
  dmd_observe_block(block, &self->seen);
  dmd_find_peaks(scope, block);
  publish_states(scope, block, &self->system->sources);
  dmd_scratch_rewind(scope, mark);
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
  bool shared = false;
  for (size_t b = 0; b < system->block_count; b++) {
    system->blocks[b].progress = progress;
    shared |= system->blocks[b].shared;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  if (shared) {
    // Blocks that share channels would all claim the same residual if they moved at once.
    self->seen = system->sources;
    for (size_t b = 0; b < system->block_count; b++) {
      sweep_block(scope, b, self);
    }
  } else {
    self->seen =
        (dmd_sources){dmd_copy(scope, system->sources.states), dmd_copy(scope, system->sources.surprises)};
    dmd_parallel_for(scope, system->block_count, sweep_block, self);
  }
  dmd_scratch_rewind(scope, mark);
}

void dmd_fit_blocks(dmd_scope* scope, dmd_system* system) {
  run_sweep(scope, &(sweep){.system = system}, 0);
}

void dmd_refine_system(dmd_scope* scope, dmd_system* system, double last_progress) {
  const size_t count = system->block_count;
  sweep self = {
      .system = system, .moved = DMD_NEW(scope, bool, count), .is_offset = DMD_NEW(scope, bool, count)};
  for (size_t pass = 1; pass <= MOST_SWEEPS; pass++) {
    const double progress = last_progress * (double)pass / MOST_SWEEPS;
    run_sweep(scope, &self, progress);
    if (system->blocks[0].has_offset && !any(self.is_offset, count)) {
      for (size_t b = 0; b < count; b++) {
        system->blocks[b].has_offset = false;
      }
      run_sweep(scope, &(sweep){.system = system}, progress);
    } else if (!any(self.moved, count)) {
      return;
    }
  }
}
