#include "basis/low_rank.h"

#include "basis/noise.h"
#include "support/fourier.h"
#include "support/ranks.h"
#include "support/triangular.h"

#include <math.h>

enum {
  STEPS_PER_DIRECTION = 10, // with fewer, the Gram matrix is as quick
  MOST_PASSES = 3,
  PROBES = 4,   // random functions, which measure the rest
  LEAST_GAP = 3 // between the singular values of the signal and the noise. Below it, weaker signal is likely
};

// The rest is a difference of sums in double, so it must be at least this share of the largest direction.
static const double LEAST_NOISE = 1e-5;
// The share of their statistical error that the functions may still be off by.
static const double CONVERGED = 0.01;
// Chance rarely goes further, and then costs only time.
static const double MOST_DEVIATIONS = 5;

// Orthogonal rows with zero mean. None unless the rest looks like white noise.
static dmd_matrix rough_functions(dmd_scope* scope, const dmd_sketch* sketch, size_t steps) {
  const size_t stored = sketch->store.snapshots;
  const dmd_matrix sum = dmd_columns(dmd_sketch_signed_sum(scope, sketch), 1, stored);
  if (!(dmd_norm(sum) < 1e140)) {
    return (dmd_matrix){0};
  }
  dmd_remove_mean(scope, sum);
  const dmd_axes axes = dmd_principal_rows(scope, sum);
  const dmd_batch batch = {axes.rows, axes.norms, stored, stored, sum.rows, .centered = true};
  const size_t count = dmd_count_signal(&batch);
  const bool stands_clear = count > 0 && count < axes.rows.rows && STEPS_PER_DIRECTION * count <= steps &&
                            axes.norms[count - 1] > LEAST_GAP * axes.norms[count] &&
                            axes.norms[count] > LEAST_NOISE * axes.norms[0];
  return dmd_rows(axes.rows, 0, stands_clear && dmd_is_noise_from(scope, &batch, count) ? count : 0);
}

// Rank 0's, since rounding may differ between machines.
static dmd_matrix shared(dmd_scope* scope, dmd_matrix a) {
  return dmd_shared_copy(scope, &scope->scratch, a);
}

size_t dmd_count_clear_directions(dmd_scope* scope, const dmd_sketch* sketch, size_t steps) {
  return shared(scope, rough_functions(scope, sketch, steps)).rows;
}

// Over all rows of A = [mean | snapshots - mean], with the shapes B = A functions^T.
typedef struct sums {
  dmd_matrix products; // B^T A
  dmd_matrix by_step, by_frequency;
  dmd_matrix by_row; // the sum of the squares of the energies that the functions leave in each row
} sums;

static size_t size_of_sums(dmd_matrix functions) {
  return (functions.rows + 1) * functions.columns + dmd_frequency_count(functions.columns - 1);
}

static sums sums_at(double* values, dmd_matrix functions) {
  const size_t steps = functions.columns - 1;
  double* energies = values + functions.rows * functions.columns;
  return (sums){
      dmd_matrix_view(values, functions.rows, functions.columns), dmd_matrix_view(energies + 1, steps, 1),
      dmd_matrix_view(energies + 1 + steps, dmd_frequency_count(steps), 1), dmd_matrix_view(energies, 1, 1)};
}

static void add_energies(dmd_scope* scope, const sums* self, dmd_matrix rows, double factor) {
  for (size_t j = 0; j < rows.columns; j++) {
    self->by_step.data[j] += factor * pow(dmd_norm(dmd_columns(rows, j, 1)), 2);
  }
  dmd_add_periodograms(scope, self->by_frequency.data, factor, rows);
}

static void add_tile(dmd_scope* scope, size_t tile, dmd_matrix block, double* values, const void* arguments) {
  (void)tile;
  const dmd_matrix functions = *(const dmd_matrix*)arguments;
  const sums self = sums_at(values, functions);
  const dmd_matrix snapshots = dmd_columns(block, 1, block.columns - 1);
  dmd_add(dmd_columns(block, 0, 1), 1, dmd_remove_mean(scope, snapshots));
  const dmd_matrix shapes = dmd_product(scope, block, 'N', functions, 'T');
  dmd_gemm(1, shapes, 'T', block, 'N', 1, self.products);
  add_energies(scope, &self, snapshots, 1);
  const dmd_matrix left = dmd_zeros(scope, block.rows, 1);
  dmd_add_squares(left.data, 1, snapshots);
  dmd_add_squares(left.data, -1, dmd_columns(shapes, 1, shapes.columns - 1));
  *self.by_row.data += pow(dmd_norm(left), 2);
}

// Whether no run of them, of any length, is above 1 by more than chance. `alike` neighbours scatter as one.
static bool is_flat(dmd_scope* scope, dmd_matrix values, double deviation, double alike) {
  double* totals = DMD_NEW(scope, double, values.rows + 1);
  for (size_t i = 0; i < values.rows; i++) {
    totals[i + 1] = totals[i] + values.data[i] - 1;
  }
  bool flat = true;
  for (size_t length = 1; length < values.rows; length *= 2) {
    const double most = MOST_DEVIATIONS * deviation * sqrt((double)length * fmin((double)length, alike));
    for (size_t i = 0; i + length <= values.rows; i++) {
      flat = flat && totals[i + length] - totals[i] < most;
    }
  }
  return flat;
}

// Orthonormal rows over the columns of A: the mean's, the signal's, and random ones.
static dmd_matrix with_probes(dmd_scope* scope, dmd_matrix signal) {
  const dmd_matrix functions = dmd_zeros(scope, 1 + signal.rows + PROBES, 1 + signal.columns);
  DMD_AT(functions, 0, 0) = 1;
  dmd_assign(dmd_block(functions, 1, signal.rows, 1, signal.columns), signal);
  dmd_assign(dmd_block(functions, 1 + signal.rows, PROBES, 1, signal.columns),
             dmd_centered(scope, dmd_random_signs(scope, PROBES, signal.columns)));
  dmd_orthonormalize_rows(scope, functions);
  return shared(scope, functions);
}

typedef struct pass {
  dmd_matrix functions;
  sums sums;
  dmd_matrix factor;      // Q^T A, for orthonormal columns Q with the span of B
  dmd_matrix coordinates; // its columns for the snapshots
  double rest;            // the energy that they lack
  double free_steps;      // the number of directions that share it
} pass;

static pass make_pass(dmd_scope* scope, const dmd_sketch* sketch, dmd_matrix signal) {
  pass self = {.functions = with_probes(scope, signal)};
  self.sums = sums_at(dmd_sketch_sum(scope, sketch, size_of_sums(self.functions), add_tile, &self.functions),
                      self.functions);
  self.factor = self.sums.products;
  const dmd_matrix root = dmd_root(scope, dmd_product(scope, self.factor, 'N', self.functions, 'T'));
  dmd_solve_upper(root, 'T', self.factor);
  self.coordinates = dmd_columns(self.factor, 1, signal.columns);
  add_energies(scope, &self.sums, self.coordinates, -1);
  for (size_t j = 0; j < signal.columns; j++) {
    self.rest += self.sums.by_step.data[j];
  }
  self.free_steps = (double)(signal.columns - self.functions.rows);
  return self;
}

static dmd_matrix outside_functions(dmd_scope* scope, const pass* self, dmd_matrix rows) {
  const dmd_matrix outside = dmd_copy(scope, rows);
  dmd_remove_span(scope, outside, dmd_columns(self->functions, 1, rows.columns));
  return outside;
}

// White noise would fill every step and frequency alike, but for the functions' share of them. And the shape
// of a probe would be nearly orthogonal to the rest, which it is not if a stronger direction hides there.
static bool rest_is_white(dmd_scope* scope, const pass* self) {
  const size_t steps = self->coordinates.columns;
  const double level = self->rest / self->free_steps;
  // That of an entry of the rest's Gram matrix, over the level.
  const double deviation = sqrt(*self->sums.by_row.data) / self->rest;
  dmd_scale(self->sums.by_step, 1 / level);
  dmd_scale(self->sums.by_frequency, 1 / level);
  const dmd_matrix functions = dmd_block(self->functions, 1, self->functions.rows - 1, 1, steps);
  add_energies(scope, &self->sums, dmd_transpose(scope, dmd_span_with_constant(scope, functions, steps)), 1);
  const double entries = PROBES * self->free_steps;
  const double probed = dmd_norm(
      outside_functions(scope, self, dmd_rows(self->coordinates, self->coordinates.rows - PROBES, PROBES)));
  return pow(probed / deviation, 2) / level < entries + MOST_DEVIATIONS * sqrt(2 * entries) &&
         is_flat(scope, self->sums.by_step, sqrt(2) * deviation, 1) &&
         is_flat(scope, self->sums.by_frequency, deviation,
                 2 * (double)self->sums.by_frequency.rows / (double)steps);
}

// A pass shrinks a function's error by the energy of the noise over its own.
static bool has_converged(dmd_scope* scope, const pass* self, dmd_matrix signal) {
  const double level = self->rest / self->free_steps;
  const double statistical_error = sqrt(*self->sums.by_row.data / self->rest);
  const dmd_matrix changes = outside_functions(scope, self, signal);
  bool converged = true;
  for (size_t i = 0; i < signal.rows; i++) {
    const double error = dmd_norm(dmd_rows(changes, i, 1)) * level / pow(dmd_norm(dmd_rows(signal, i, 1)), 2);
    converged = converged && error < CONVERGED * statistical_error;
  }
  return converged;
}

dmd_low_rank dmd_low_rank_factor(dmd_scope* scope, const dmd_sketch* sketch, size_t rank) {
  dmd_matrix signal = shared(scope, rough_functions(scope, sketch, sketch->store.snapshots));
  const size_t directions = signal.rows;
  if (directions < rank) {
    return (dmd_low_rank){.directions = directions};
  }
  for (size_t round = 0; round < MOST_PASSES; round++) {
    const pass self = make_pass(scope, sketch, signal);
    if (dmd_ranks_any(scope, !(self.rest > 0 && isnormal(*self.sums.by_row.data)))) {
      break;
    }
    const dmd_axes axes = dmd_principal_rows(scope, self.coordinates);
    signal = shared(scope, dmd_rows(axes.rows, 0, dmd_min(directions, axes.rows.rows)));
    if (!dmd_ranks_any(scope, !has_converged(scope, &self, signal))) {
      return dmd_ranks_any(scope, !rest_is_white(scope, &self))
                 ? (dmd_low_rank){0}
                 : (dmd_low_rank){directions, self.factor, self.rest};
    }
  }
  return (dmd_low_rank){0};
}
