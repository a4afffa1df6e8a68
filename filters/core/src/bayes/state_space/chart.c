#include "bayes/state_space/chart.h"

#include "support/decompose.h"
#include "support/triangular.h"

#include <lapacke.h>
#include <math.h>

// A in units of the states' sizes, in which steps are measured.
static double scaled_entry(const dmd_chart* chart, size_t i, size_t j) {
  const dmd_mode_block* block = chart->block;
  return chart->center.dynamics[i + j * block->track.states] * block->sizes[j] / block->sizes[i];
}

// X is the ridge regression of the step on X A - A X.
dmd_chart dmd_curved_chart(dmd_scope* scope, const dmd_mode_block* block, const dmd_peak* center) {
  const size_t k = block->track.states;
  const size_t p = block->track.observed.rows;
  dmd_chart chart = {.block = block, .center = *center};
  // With one channel a step changes no shape, and with no noise in the measurement the posterior is straight.
  if (p == 1 || center->log_ratio == INFINITY) {
    return chart;
  }
  const dmd_matrix commutator = dmd_zeros(scope, k * k, k * k);
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      for (size_t n = 0; n < k; n++) {
        DMD_AT(commutator, i + j * k, i + n * k) += scaled_entry(&chart, n, j);
        DMD_AT(commutator, i + j * k, n + j * k) -= scaled_entry(&chart, i, n);
      }
    }
  }
  // Eigenvalues within the filter's bandwidth of each other act as one, and have no shapes of their own.
  const double squared_bandwidth =
      exp(center->log_ratio) + pow(0.3 / (double)block->track.observed.columns, 2);
  const dmd_matrix normal = dmd_gram(scope, commutator, 'T');
  dmd_add(normal, squared_bandwidth + 1e-12, dmd_identity(scope, k * k));
  dmd_cholesky_damped(scope, normal);
  chart.commutator = dmd_rows(commutator, 0, k * p);
  chart.similarity = dmd_transpose(scope, chart.commutator);
  dmd_solve_upper(normal, 'T', chart.similarity);
  dmd_solve_upper(normal, 'N', chart.similarity);
  return chart;
}

dmd_matrix dmd_chart_axes(dmd_scope* scope, const dmd_chart* chart) {
  return dmd_symmetric_decomposition(scope,
                                     dmd_product(scope, chart->commutator, 'N', chart->similarity, 'N'))
      .vectors;
}

// With T = I + X, the result is T (A + change - (X A - A X)) T^-1 = A + (T change - X (X A - A X)) T^-1.
// This replaces `change` by the last term.
static void bend(const dmd_chart* chart, double* change) {
  const size_t k = chart->block->track.states;
  double x[DMD_MAX_ENTRIES] = {0};
  double rest[DMD_MAX_ENTRIES];
  for (size_t i = 0; i < k * k; i++) {
    for (size_t n = 0; n < chart->similarity.columns; n++) {
      x[i] += DMD_AT(chart->similarity, i, n) * change[n];
    }
  }
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      rest[i + j * k] = change[i + j * k];
      for (size_t n = 0; n < k; n++) {
        rest[i + j * k] -=
            x[i + n * k] * scaled_entry(chart, n, j) - scaled_entry(chart, i, n) * x[n + j * k];
      }
    }
  }
  // Transposed, because LAPACK divides from the left.
  double transform[DMD_MAX_ENTRIES];
  double bent[DMD_MAX_ENTRIES];
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      transform[j + i * k] = x[i + j * k] + (i == j);
      bent[j + i * k] = change[i + j * k];
      for (size_t n = 0; n < k; n++) {
        bent[j + i * k] += x[i + n * k] * rest[n + j * k];
      }
    }
  }
  int pivots[DMD_MAX_STATES];
  (void)LAPACKE_dgesv_work(LAPACK_COL_MAJOR, (int)k, (int)k, transform, (int)k, pivots, bent, (int)k);
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      change[i + j * k] = bent[j + i * k];
    }
  }
}

// Steps change only the columns of the observed states. The others would but change the basis of the hidden
// ones.
void dmd_chart_move(const dmd_chart* chart, const double* step, double length, dmd_peak* moved) {
  const dmd_mode_block* block = chart->block;
  const dmd_parameter_layout layout = dmd_block_layout(block);
  const size_t k = block->track.states;
  moved->log_ratio = chart->center.log_ratio;
  for (size_t i = 0; i < layout.count; i++) {
    moved->parameters[i] = chart->center.parameters[i] + length * step[i];
  }
  double change[DMD_MAX_ENTRIES] = {0};
  for (size_t i = layout.dynamics; i < layout.offset; i++) {
    change[i - layout.dynamics] = block->deviation * length * step[i];
  }
  if (chart->similarity.data != NULL) {
    bend(chart, change);
  }
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      moved->dynamics[i + j * k] =
          chart->center.dynamics[i + j * k] + change[i + j * k] * block->sizes[i] / block->sizes[j];
    }
  }
}
