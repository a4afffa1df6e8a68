// A block's parameters and their priors.
#include "bayes/state_space/block.h"

#include <math.h>

// Prior deviations.
static const double SHAPE_DEVIATION = 1;
// Noise may well drive the hidden states alone, as a force drives a velocity and not the position.
static const double HIDDEN_SHAPE_DEVIATION = 2.5;
// Components of ln(Q / R) that are two deviations apart add up to a flat prior.
static const double SPLIT_DEVIATION = 1.25;

// The prior probabilities that all the noise is in the measurement, and that all is in the dynamics.
static const double QUIET_PROBABILITY = 0.5;
static const double DRIVEN_PROBABILITY = 0.125;

static size_t shape_parameters(size_t size) {
  return size * (size + 1) / 2 - 1;
}

dmd_parameter_layout dmd_block_layout(const dmd_mode_block* block) {
  const size_t k = block->track.states;
  const size_t p = block->track.observed.rows;
  dmd_parameter_layout layout = {.measurement_shape = shape_parameters(k)};
  layout.ratio = layout.measurement_shape + shape_parameters(p);
  layout.dynamics = layout.ratio + 1;
  layout.offset = layout.dynamics + k * p;
  layout.count = layout.offset + p;
  return layout;
}

void dmd_block_list_splits(dmd_mode_block* block, dmd_matrix dynamics) {
  // Beyond these ratios, m steps cannot tell the weaker noise from none.
  const double log_steps = log((double)block->track.observed.columns);
  const double lowest = log(10) - 2 * log_steps;
  const double highest = 0.5 * log_steps;
  const size_t mixed = (size_t)((highest - lowest) / (2 * SPLIT_DEVIATION)) + 2;
  block->peak_count = mixed + 2;
  block->peaks[0] = (dmd_peak){.log_ratio = -INFINITY, .log_prior = log(QUIET_PROBABILITY)};
  for (size_t i = 0; i < mixed; i++) {
    block->peaks[i + 1] = (dmd_peak){.log_ratio = lowest + 2 * SPLIT_DEVIATION * (double)i,
                                     .log_prior = log((1 - QUIET_PROBABILITY - DRIVEN_PROBABILITY) / mixed)};
  }
  block->peaks[mixed + 1] = (dmd_peak){.log_ratio = INFINITY, .log_prior = log(DRIVEN_PROBABILITY)};
  for (size_t i = 0; i < block->peak_count; i++) {
    dmd_assign(dmd_matrix_view(block->peaks[i].dynamics, dynamics.rows, dynamics.rows), dynamics);
  }
}

dmd_matrix dmd_block_dynamics(dmd_scope* scope, const dmd_mode_block* block) {
  const size_t k = block->track.states;
  return dmd_matrix_view(
      dmd_arena_copy(scope, &scope->scratch, block->peaks[block->best].dynamics, k * k, sizeof(double)), k,
      k);
}

double dmd_block_offset(const dmd_mode_block* block, const double* parameters, size_t index) {
  const double change = parameters[dmd_block_layout(block).offset + index];
  return block->has_offset ? block->means[index] + DMD_OFFSET_DEVIATION * change * block->sizes[index] : 0;
}

// level L L^T, where L = (unit lower triangular) (diagonal of determinant 1).
static void load_covariance(size_t size, const double* shape, double deviation, double level,
                            dmd_lanes* covariance, size_t lane) {
  double factor[DMD_MAX_ENTRIES];
  double logarithms[DMD_MAX_STATES] = {0};
  for (size_t j = 1; j < size; j++) {
    // Helmert's contrasts, so that the prior treats all the states alike.
    const double contrast = deviation * *shape++ / sqrt((double)(j * (j + 1)));
    for (size_t i = 0; i < j; i++) {
      logarithms[i] += contrast;
    }
    logarithms[j] -= (double)j * contrast;
  }
  for (size_t j = 0; j < size; j++) {
    const double diagonal = factor[j * size + j] = exp(logarithms[j]);
    for (size_t i = j + 1; i < size; i++) {
      factor[i * size + j] = deviation * *shape++ * diagonal;
    }
  }
  for (size_t i = 0; i < size; i++) {
    for (size_t j = 0; j <= i; j++) {
      double sum = 0;
      for (size_t n = 0; n <= j; n++) {
        sum += factor[i * size + n] * factor[j * size + n];
      }
      covariance[i * size + j][lane] = covariance[j * size + i][lane] = level * sum;
    }
  }
}

void dmd_block_load(const dmd_mode_block* block, const dmd_peak* at, dmd_kalman* filter, size_t lane) {
  const dmd_parameter_layout layout = dmd_block_layout(block);
  const size_t k = block->track.states;
  const size_t p = block->track.observed.rows;
  const double* parameters = at->parameters;
  for (size_t i = 0; i < k; i++) {
    for (size_t j = 0; j < k; j++) {
      filter->model.dynamics[i * k + j][lane] = at->dynamics[i + j * k];
    }
  }
  for (size_t i = 0; i < p; i++) {
    filter->offset[i][lane] = dmd_block_offset(block, parameters, i);
  }
  const double ratio = exp(at->log_ratio + SPLIT_DEVIATION * parameters[layout.ratio]);
  load_covariance(k, parameters, p < k ? HIDDEN_SHAPE_DEVIATION : SHAPE_DEVIATION, 1 / (1 + 1 / ratio),
                  filter->model.noise, lane);
  load_covariance(p, parameters + layout.measurement_shape, SHAPE_DEVIATION, 1 / (1 + ratio),
                  filter->measurement, lane);
}

double dmd_block_squares(const dmd_mode_block* block, const dmd_kalman* filter, size_t lane) {
  // A floor far below the start's noise, for states that the model fits exactly.
  return filter->position.squares[lane] + 1e-8 * block->freedom;
}

double dmd_block_cost(const dmd_mode_block* block, const double* parameters, const dmd_kalman* filter,
                      size_t lane) {
  // The determinant counts every observation, so it is scaled like the squares to those that are free.
  double cost = block->freedom * log(dmd_block_squares(block, filter, lane)) +
                block->determinant_share * filter->position.log_determinant[lane];
  const size_t count = dmd_block_layout(block).count;
  for (size_t i = 0; i < count; i++) {
    cost += parameters[i] * parameters[i];
  }
  return isfinite(cost) ? cost / 2 : INFINITY;
}
