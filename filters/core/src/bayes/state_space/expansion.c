#include "model/expansion.h"
#include "bayes/state_space/modal.h"
#include "bayes/state_space/report.h"
#include "bayes/state_space/smoother.h"
#include "linear/noise.h"
#include "support/threads.h"
#include "support/triangular.h"

#include <math.h>

typedef struct smoothing {
  const dmd_system* system;
  dmd_expansion* expansion;
  dmd_matrix errors; // k x k: the covariance of the smoothed states, summed over the steps
} smoothing;

static dmd_matrix transform(dmd_scope* scope, dmd_matrix map, dmd_matrix covariance) {
  return dmd_product(scope, dmd_product(scope, map, 'N', covariance, 'N'), 'N', map, 'T');
}

static void smooth_block(dmd_scope* scope, size_t index, void* arguments) {
  const smoothing* self = arguments;
  const dmd_mode_block* block = &self->system->blocks[index];
  const dmd_peak* peak = &block->peaks[block->best];
  const size_t k = block->track.states;
  const size_t m = block->track.observed.columns;
  const size_t first = block->first_state;

  const dmd_modal_form form = dmd_find_modal_form(scope, dmd_block_dynamics(scope, block));
  const dmd_matrix unused = dmd_zeros(scope, k, m);
  const dmd_state_estimates estimates = {unused,
                                         unused,
                                         dmd_zeros(scope, k, m),
                                         form.inverse,
                                         dmd_rows(self->expansion->variances, first, k),
                                         dmd_zeros(scope, k, k)};
  dmd_kalman* filter = dmd_best_filter(scope, block);
  dmd_smooth(scope, filter, &estimates);
  dmd_scale(estimates.variances, peak->scale);
  dmd_gemm(1, form.inverse, 'N', estimates.smoothed, 'N', 0, dmd_rows(self->expansion->states, first, k));
  dmd_add(dmd_block(self->errors, first, k, first, k), peak->scale,
          transform(scope, form.inverse, estimates.covariance));
  const dmd_matrix process = dmd_zeros(scope, k, k);
  for (size_t i = 0; i < k * k; i++) {
    process.data[i] = peak->scale * filter->model.noise[i][0];
  }
  const dmd_matrix modal_process = transform(scope, form.inverse, process);
  for (size_t i = 0; i < k; i++) {
    self->expansion->values[first + i] = form.values[i];
    self->expansion->process_variances[first + i] = DMD_AT(modal_process, i, i);
  }
}

// The shapes as in expectation-maximisation: the states' errors count in the normal equations, or else the
// shapes would put back the noise that the smoother took out. Returns each coordinate's residual variance.
static double* regress(dmd_scope* scope, dmd_matrix coordinates, dmd_matrix states, dmd_matrix errors,
                       dmd_expansion* expansion, dmd_matrix* factor) {
  *factor = dmd_gram(scope, states, 'N');
  dmd_add(*factor, 1, errors);
  dmd_cholesky_damped(scope, *factor);
  expansion->shapes = dmd_product(scope, states, 'N', coordinates, 'T');
  dmd_solve_upper(*factor, 'T', expansion->shapes);
  double* variances = DMD_NEW(scope, double, coordinates.rows);
  expansion->measurement_variance = 0;
  for (size_t i = 0; i < coordinates.rows; i++) {
    const double squares = pow(dmd_norm(dmd_rows(coordinates, i, 1)), 2) -
                           pow(dmd_norm(dmd_columns(expansion->shapes, i, 1)), 2);
    variances[i] = fmax(squares, 0) / (double)coordinates.columns;
    expansion->measurement_variance += variances[i];
  }
  dmd_solve_upper(*factor, 'N', expansion->shapes);
  return variances;
}

dmd_expansion dmd_expand_series(dmd_scope* scope, const dmd_series* series, const dmd_system* system) {
  const size_t k = system->sources.states.rows;
  const size_t m = series->coordinates.columns;
  dmd_expansion expansion = {.values = DMD_NEW(scope, double complex, k),
                             .states = dmd_zeros(scope, k, m),
                             .variances = dmd_zeros(scope, k, m),
                             .process_variances = DMD_NEW(scope, double, k),
                             .shape_variances = DMD_NEW(scope, double, k)};
  smoothing job = {system, &expansion, dmd_zeros(scope, k, k)};
  dmd_parallel_for(scope, system->block_count, smooth_block, &job);

  dmd_matrix factor;
  const dmd_matrix mean = dmd_time_mean(scope, series->coordinates);
  const dmd_matrix state_mean = dmd_time_mean(scope, expansion.states);
  const double* variances =
      regress(scope, dmd_less_mean(scope, series->coordinates, mean),
              dmd_less_mean(scope, expansion.states, state_mean), job.errors, &expansion, &factor);
  dmd_gemm(-1, expansion.shapes, 'T', state_mean, 'N', 1, mean);
  dmd_solve_upper(factor, 'T', state_mean);
  expansion.mean_variance = 1 / (double)m + pow(dmd_norm(state_mean), 2);
  // The blocks have tested their own directions. A mean may also lie outside all of them.
  bool has_mean = system->blocks[0].has_offset;
  const double least_variance = pow(dmd_negligible_level(series), 2) / (double)m;
  const size_t rows = dmd_steady_rows(scope, series);
  for (size_t i = 0; i < rows; i++) {
    has_mean |= pow(mean.data[i], 2) > 30 * expansion.mean_variance * (variances[i] + least_variance);
  }
  if (has_mean) {
    expansion.mean = mean;
  } else {
    regress(scope, series->coordinates, expansion.states, job.errors, &expansion, &factor);
  }
  expansion.measurement_variance += series->dropped_energy / (double)m;
  const dmd_matrix inverse = dmd_identity(scope, k);
  dmd_solve_upper(factor, 'T', inverse);
  for (size_t i = 0; i < k; i++) {
    expansion.shape_variances[i] = pow(dmd_norm(dmd_columns(inverse, i, 1)), 2);
  }
  return expansion;
}
