// An innovation e of variance s f adds de de^T / (s f) + d(ln f) d(ln f)^T / 2 to the information. The
// derivatives are differences between the filter's lanes.
#include "bayes/state_space/curvature.h"

#include "bayes/state_space/chart.h"
#include "support/triangular.h"
#include "support/vectorize.h"

#include <math.h>
#include <string.h>

// Past this many steps, the nonlinear error of a nudged eigenvalue would swamp the effect of a nudged shape.
enum { LONG_SERIES = 1000 };

// Lane 0 is at the peak, and lane i + 1 has parameter moved[i] nudged.
typedef struct probes {
  size_t moved[DMD_MAX_PARAMETERS];
  double nudges[DMD_MAX_PARAMETERS];
  size_t count;
  dmd_kalman* filters[DMD_MAX_PARAMETERS / DMD_LANES + 1];
  size_t filter_count;
  // The probes of A go along these, from `first_on_axes`. No data = along its entries.
  dmd_matrix axes;
  size_t first_on_axes;
} probes;

static bool has_effect(const dmd_mode_block* block, double log_ratio, size_t parameter) {
  const dmd_parameter_layout layout = dmd_block_layout(block);
  if (parameter < layout.ratio) {
    return log_ratio != (parameter < layout.measurement_shape ? -INFINITY : INFINITY);
  }
  if (parameter == layout.ratio) {
    return isfinite(log_ratio);
  }
  return parameter < layout.offset || block->has_offset;
}

static void place_probes(dmd_scope* scope, const dmd_mode_block* block, const dmd_peak* peak, probes* set) {
  const dmd_parameter_layout layout = dmd_block_layout(block);
  *set = (probes){0};
  for (size_t i = 0; i < layout.count; i++) {
    set->first_on_axes = i == layout.dynamics ? set->count + 1 : set->first_on_axes;
    if (has_effect(block, peak->log_ratio, i)) {
      // A change of A builds up over the steps, so only a small one acts linearly.
      set->nudges[set->count] = i >= layout.dynamics && i < layout.offset ? 1e-8 : 1e-4;
      set->moved[set->count++] = i;
    }
  }
  const dmd_chart chart = block->track.observed.columns > LONG_SERIES
                              ? dmd_curved_chart(scope, block, peak)
                              : (dmd_chart){.block = block, .center = *peak};
  if (chart.similarity.data != NULL) {
    set->axes = dmd_chart_axes(scope, &chart);
  }
  set->filter_count = set->count / DMD_LANES + 1;
  for (size_t i = 0; i < set->filter_count; i++) {
    set->filters[i] = dmd_kalman_create(scope, &block->track);
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      const size_t probe = i * DMD_LANES + lane;
      double step[DMD_MAX_PARAMETERS] = {0};
      if (probe >= set->first_on_axes && probe - set->first_on_axes < set->axes.columns) {
        dmd_add(dmd_matrix_view(step + layout.dynamics, set->axes.rows, 1), set->nudges[probe - 1],
                dmd_columns(set->axes, probe - set->first_on_axes, 1));
      } else if (probe > 0 && probe <= set->count) {
        step[set->moved[probe - 1]] = set->nudges[probe - 1];
      }
      dmd_peak nudged;
      dmd_chart_move(&chart, step, 1, &nudged);
      dmd_block_load(block, &nudged, set->filters[i], lane);
    }
    dmd_kalman_restart(set->filters[i]);
  }
}

// The filter's response to each other state leaking into each observed one: a column per state of the block.
typedef struct leak_response {
  dmd_matrix filtered, predicted;
} leak_response;

DMD_VECTORIZED static void add_multiple(size_t count, double* restrict to, double factor,
                                        const double* restrict from) {
  for (size_t i = 0; i < count; i++) {
    to[i] += factor * from[i];
  }
}

// The derivatives of one step's innovations by the leaks, a column per innovation. Only what the past
// foretells of them counts, because the rest is correlated with the innovations themselves.
static void respond_to_leaks(const dmd_mode_block* block, const dmd_sources* sources, size_t index,
                             const dmd_kalman_step* step, leak_response* response, dmd_matrix derivatives) {
  const size_t k = block->track.states;
  const size_t p = block->track.observed.rows;
  const size_t count = derivatives.rows;
  const dmd_matrix state = response->predicted;
  memset(state.data, 0, count * k * sizeof(double));
  for (size_t i = 0; i < k * k && block->track.gaps[index] > 0; i++) {
    add_multiple(count, &DMD_AT(state, 0, i / k), step->dynamics[i], &DMD_AT(response->filtered, 0, i % k));
  }
  for (size_t i = 0; i < p; i++) {
    double* derivative = &DMD_AT(derivatives, 0, i);
    memset(derivative, 0, count * sizeof(double));
    for (size_t n = 0; n <= i; n++) {
      add_multiple(count, derivative, step->decoupling[i * p + n], &DMD_AT(state, 0, n));
      for (size_t j = 0; j * p < count; j++) {
        derivative[j * p + n] -=
            step->decoupling[i * p + n] * DMD_AT(sources->states, dmd_other_state(block, j), index);
      }
    }
  }
  for (size_t i = 0; i < p; i++) {
    double* derivative = &DMD_AT(derivatives, 0, i);
    for (size_t n = 0; n < k; n++) {
      add_multiple(count, &DMD_AT(state, 0, n), -step->gains[i * k + n], derivative);
    }
    for (size_t j = 0; j * p < count; j++) {
      for (size_t n = 0; n <= i; n++) {
        derivative[j * p + n] +=
            step->decoupling[i * p + n] * DMD_AT(sources->surprises, dmd_other_state(block, j), index);
      }
    }
    const double weight = 1 / sqrt(step->variances[i]);
    for (size_t j = 0; j < count; j++) {
      derivative[j] *= weight;
    }
  }
  *response = (leak_response){state, response->filtered};
}

// Gram matrices over the innovations.
typedef struct sums {
  dmd_matrix means;     // of e / sqrt(f), its derivatives by the parameters at fixed f, and by the leaks
  dmd_matrix variances; // of e^2 / f, the derivatives of ln f, and 1
} sums;

// Turns one innovation of all the lanes into its terms of the sums, in place.
static void differentiate(const probes* set, double* innovations, double* variances) {
  const double weight = 1 / sqrt(variances[0]);
  for (size_t i = 0; i < set->count; i++) {
    const double inverse = 1 / set->nudges[i];
    innovations[i + 1] = (innovations[i + 1] - innovations[0]) * weight * inverse;
    variances[i + 1] = (variances[i + 1] - variances[0]) * weight * weight * inverse;
  }
  innovations[0] *= weight;
  variances[0] = innovations[0] * innovations[0];
  variances[set->count + 1] = 1;
}

static void rotate_to_entries(dmd_scope* scope, const probes* set, dmd_matrix gram) {
  const dmd_matrix rows = dmd_rows(gram, set->first_on_axes, set->axes.rows);
  const dmd_matrix columns = dmd_columns(gram, set->first_on_axes, set->axes.rows);
  dmd_assign(rows, dmd_product(scope, set->axes, 'N', rows, 'N'));
  dmd_assign(columns, dmd_product(scope, columns, 'N', set->axes, 'T'));
}

static sums add_up(dmd_scope* scope, const dmd_mode_block* block, const probes* set,
                   const dmd_sources* sources, size_t leak_count) {
  const size_t k = block->track.states;
  const size_t p = block->track.observed.rows;
  const size_t m = block->track.observed.columns;
  const size_t chunk = dmd_min(m, DMD_KALMAN_CHUNK);
  const size_t rows = 1 + set->count + leak_count;
  const sums total = {dmd_zeros(scope, rows, rows), dmd_zeros(scope, set->count + 2, set->count + 2)};
  const size_t stride = rows / DMD_LANES + 2;
  const dmd_matrix innovations = dmd_zeros(scope, stride * DMD_LANES, chunk * p);
  const dmd_matrix variances = dmd_zeros(scope, stride * DMD_LANES, chunk * p);
  dmd_kalman_step* steps =
      leak_count > 0 ? dmd_arena_reserve(scope, &scope->scratch, chunk, sizeof *steps) : NULL;
  leak_response response = {dmd_zeros(scope, leak_count, k), dmd_zeros(scope, leak_count, k)};
  for (size_t first = 0; first < m; first += chunk) {
    const size_t count = dmd_min(chunk, m - first);
    for (size_t i = 0; i < set->filter_count; i++) {
      const dmd_kalman_output output = {(dmd_lanes*)innovations.data + i, (dmd_lanes*)variances.data + i,
                                        stride, i == 0 ? steps : NULL};
      dmd_kalman_advance(set->filters[i], count, &output);
    }
    for (size_t j = 0; j < count * p; j++) {
      differentiate(set, &DMD_AT(innovations, 0, j), &DMD_AT(variances, 0, j));
    }
    for (size_t j = 0; j < count && leak_count > 0; j++) {
      respond_to_leaks(block, sources, first + j, &steps[j], &response,
                       dmd_block(innovations, 1 + set->count, leak_count, j * p, p));
    }
    const dmd_matrix means = dmd_block(innovations, 0, rows, 0, count * p);
    const dmd_matrix logarithms = dmd_block(variances, 0, set->count + 2, 0, count * p);
    const dmd_mark mark = dmd_scratch_mark(scope);
    dmd_add(total.means, 1, dmd_gram(scope, means, 'N'));
    dmd_scratch_rewind(scope, mark);
    dmd_gemm(1, logarithms, 'N', logarithms, 'T', 1, total.variances);
  }
  if (set->axes.data != NULL) {
    rotate_to_entries(scope, set, total.means);
    rotate_to_entries(scope, set, total.variances);
  }
  return total;
}

// A leak is hardly larger than the state that it leaks into.
static double leak_precision(const dmd_mode_block* block, const dmd_sources* sources, size_t leak) {
  const size_t p = block->track.observed.rows;
  const size_t source = dmd_other_state(block, leak / p);
  const double ratio = dmd_norm(dmd_rows(sources->states, source, 1)) / block->sizes[leak % p];
  return ratio * ratio / (double)sources->states.columns + 1e-8;
}

dmd_curvature dmd_measure_curvature(dmd_scope* scope, const dmd_mode_block* block, const dmd_peak* peak,
                                    const dmd_sources* sources) {
  const size_t own = dmd_block_layout(block).count;
  const size_t leak_count =
      sources != NULL ? (sources->states.rows - block->track.states) * block->track.observed.rows : 0;
  const dmd_curvature curvature = {dmd_identity(scope, own + leak_count),
                                   dmd_zeros(scope, own + leak_count, 1)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  probes set;
  place_probes(scope, block, peak, &set);
  const sums total = add_up(scope, block, &set, sources, leak_count);

  const double precision = block->freedom / dmd_block_squares(block, set.filters[0], 0);
  const size_t ones = set.count + 1;
  const double innovation_count = DMD_AT(total.variances, ones, ones);
  memcpy(curvature.slope.data, peak->parameters, own * sizeof(double));
  for (size_t a = 1; a < total.means.rows; a++) {
    const size_t row = a < ones ? set.moved[a - 1] : own + a - ones;
    curvature.slope.data[row] += precision * DMD_AT(total.means, a, 0);
    if (a < ones) {
      curvature.slope.data[row] += (block->determinant_share * DMD_AT(total.variances, a, ones) -
                                    precision * DMD_AT(total.variances, a, 0)) /
                                   2;
    } else if (sources != NULL) {
      DMD_AT(curvature.factor, row, row) = leak_precision(block, sources, a - ones);
    }
    for (size_t b = a; b < total.means.rows; b++) {
      double entry = precision * DMD_AT(total.means, a, b);
      if (b < ones) {
        // Less what a change of the scale would do as well.
        entry += block->determinant_share / 2 *
                 (DMD_AT(total.variances, a, b) -
                  DMD_AT(total.variances, a, ones) * DMD_AT(total.variances, b, ones) / innovation_count);
      }
      DMD_AT(curvature.factor, row, b < ones ? set.moved[b - 1] : own + b - ones) += entry;
    }
  }
  dmd_scratch_rewind(scope, mark);
  dmd_cholesky_damped(scope, curvature.factor);
  dmd_solve_upper(curvature.factor, 'T', curvature.slope);
  return curvature;
}

dmd_matrix dmd_scoring_step(dmd_scope* scope, const dmd_curvature* curvature) {
  const dmd_matrix step = dmd_copy(scope, curvature->slope);
  dmd_solve_upper(curvature->factor, 'N', step);
  dmd_scale(step, -1);
  return step;
}
