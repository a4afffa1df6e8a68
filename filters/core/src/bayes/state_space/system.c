// A block's basis makes its noise white and its states uncorrelated, with the observed ones first. It depends
// on the series only through inner products, so neither the mesh nor the units change the priors.
#include "bayes/state_space/system.h"

#include "bayes/state_space/groups.h"
#include "bayes/state_space/modal.h"
#include "model/expansion.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <math.h>

typedef struct builder {
  dmd_scope* scope;
  const dmd_series* series;
  const dmd_channels* channels;
  const dmd_start* start;
  dmd_matrix noise_factor; // U of the start's noise U^T U
  dmd_matrix shapes;       // the start's, whitened
  dmd_matrix to_blocks;    // from the start's states to those of all the blocks
  const double* gaps;
} builder;

static const double* list_gaps(dmd_scope* scope, const dmd_timeline* timeline) {
  double* gaps = DMD_NEW(scope, double, timeline->run_starts[timeline->run_count]);
  for (size_t run = 0; run < timeline->run_count; run++) {
    for (size_t j = timeline->run_starts[run] + 1; j < timeline->run_starts[run + 1]; j++) {
      const double gap = (timeline->times[j] - timeline->times[j - 1]) / timeline->time_step;
      gaps[j] = timeline->on_grid ? fmax(round(gap), 1) : gap;
    }
  }
  return gaps;
}

static dmd_matrix modal_dynamics(const builder* self, const dmd_group* group) {
  const dmd_matrix dynamics = dmd_zeros(self->scope, group->state_count, group->state_count);
  for (size_t i = 0, row = 0; i < group->mode_count; row += 1 + self->start->paired[group->modes[i++]]) {
    const double complex logarithm = self->start->logarithms[group->modes[i]];
    // A decay that is over within a step has no rate to start from.
    const double complex value = self->series->timeline.on_grid
                                     ? cexp(logarithm)
                                     : CMPLX(fmax(creal(logarithm), -3), cimag(logarithm));
    DMD_AT(dynamics, row, row) = creal(value);
    if (self->start->paired[group->modes[i]]) {
      DMD_AT(dynamics, row + 1, row + 1) = creal(value);
      DMD_AT(dynamics, row + 1, row) = cimag(value);
      DMD_AT(dynamics, row, row + 1) = -cimag(value);
    }
  }
  return dynamics;
}

// Sets the block's states and A. Returns the matrix that takes the whitened channels to its observations.
static dmd_matrix choose_basis(const builder* self, const dmd_group* group, dmd_mode_block* block) {
  dmd_scope* scope = self->scope;
  const size_t k = group->state_count;
  const size_t p = group->directions.columns;
  const dmd_matrix noise = dmd_gram(scope, group->projection, 'N');
  const dmd_matrix projection = dmd_copy(scope, group->projection);
  dmd_cholesky_damped(scope, noise);
  dmd_solve_upper(noise, 'T', projection);
  // Rows of zeros make the decomposition list the hidden states too.
  const dmd_matrix seen = dmd_zeros(scope, k, k);
  dmd_gemm(1, projection, 'N', group->shapes, 'N', 0, dmd_rows(seen, 0, p));
  const dmd_svd svd = dmd_singular_decomposition(scope, seen);
  const dmd_matrix observe = dmd_product(scope, dmd_block(svd.u, 0, p, 0, p), 'T', projection, 'N');
  double typical = 1;
  for (size_t i = 0; i < p; i++) {
    svd.values[i] = fmax(svd.values[i], 1e-3);
    typical *= pow(svd.values[i], 1 / (double)p);
  }
  const dmd_matrix to_unit = dmd_identity(scope, k);
  dmd_solve_upper(group->spread, 'T', to_unit);
  const dmd_matrix basis = dmd_product(scope, svd.vt, 'N', to_unit, 'N');
  for (size_t i = 0; i < k; i++) {
    // LAPACK's signs would make the draws differ between two meshes of one field.
    double first_value = 0;
    for (size_t j = 0; j < k; j++) {
      first_value += DMD_AT(basis, i, j) * DMD_AT(self->start->states, group->states[j], 0);
    }
    const double size = i < p ? svd.values[i] : typical;
    block->sizes[i] = hypot(size, 1);
    dmd_scale(dmd_rows(basis, i, 1), copysign(size, first_value));
    if (i < p) {
      dmd_scale(dmd_rows(observe, i, 1), copysign(1, first_value));
    }
    for (size_t j = 0; j < k; j++) {
      DMD_AT(self->to_blocks, block->first_state + i, group->states[j]) = DMD_AT(basis, i, j);
    }
  }
  dmd_block_list_splits(block,
                        dmd_product(scope, dmd_product(scope, basis, 'N', modal_dynamics(self, group), 'N'),
                                    'N', dmd_least_squares(scope, basis, dmd_identity(scope, k), 0), 'N'));
  return observe;
}

static void build_block(const builder* self, const dmd_group* group, dmd_mode_block* block) {
  dmd_scope* scope = self->scope;
  const dmd_series* series = self->series;
  const size_t k = group->state_count;
  const size_t p = group->directions.columns;
  const size_t m = series->coordinates.columns;

  block->track = (dmd_track){k, dmd_zeros(scope, p, m), self->gaps, !series->timeline.on_grid,
                             dmd_zeros(scope, k, series->timeline.run_count)};
  const dmd_matrix observe = choose_basis(self, group, block);
  block->shared = group->shared;
  // Nearly flat. In a shared channel it keeps a weak mode from leaving to fit what the others left over.
  block->deviation = group->shared ? 0.01 : 2;
  for (size_t i = 0; i < group->mode_count; i++) {
    block->deviation = fmin(fmax(block->deviation, 5 * self->start->errors[group->modes[i]]), 2);
  }
  block->crowded = group->crowded;
  block->has_offset = true;
  block->leak_score = INFINITY;

  const dmd_matrix from_channels = dmd_transpose(scope, observe);
  dmd_solve_upper(self->noise_factor, 'N', from_channels);
  const dmd_matrix map =
      dmd_product(scope, from_channels, 'T', dmd_rows(self->channels->map, 0, from_channels.rows), 'N');
  block->projected = dmd_product(scope, map, 'N', dmd_rows(series->coordinates, 0, map.columns), 'N');
  // In the start's states, until every block has its own.
  block->overlaps = dmd_product(scope, observe, 'N', self->shapes, 'N');

  const dmd_matrix directions =
      dmd_product(scope, group->directions, 'N',
                  dmd_least_squares(scope, dmd_product(scope, observe, 'N', group->directions, 'N'),
                                    dmd_identity(scope, p), 0),
                  'N');
  const dmd_matrix snapshots = dmd_product(scope, self->noise_factor, 'T', directions, 'N');
  for (size_t i = 0; i < snapshots.rows; i++) {
    dmd_scale(dmd_rows(snapshots, i, 1), self->channels->deviations[i]);
  }
  block->energy = dmd_gram(scope, snapshots, 'T');

  const double after_start = fmax((double)(p * m) - (double)(k * series->timeline.run_count), 2);
  block->freedom = fmax(after_start - (double)(p * (dmd_max(self->shapes.rows, self->shapes.columns) - k)),
                        after_start / 4);
  block->determinant_share = block->freedom / after_start;
}

void dmd_observe_block(dmd_mode_block* block, const dmd_sources* sources) {
  dmd_assign(block->track.observed, block->projected);
  dmd_gemm(-1, block->overlaps, 'N', sources->states, 'N', 1, block->track.observed);
}

static dmd_system assemble(builder* self, const dmd_group* groups, size_t count) {
  dmd_scope* scope = self->scope;
  const dmd_start* start = self->start;
  const size_t total = start->states.rows;
  self->to_blocks = dmd_zeros(scope, total, total);
  dmd_system system = {.blocks = DMD_NEW(scope, dmd_mode_block, count), .block_count = count, .delays = 1};
  for (size_t b = 0, state = 0; b < count; state += groups[b++].state_count) {
    system.blocks[b].first_state = state;
    build_block(self, &groups[b], &system.blocks[b]);
    if (groups[b].shared || groups[b].directions.columns < groups[b].state_count) {
      system.delays = dmd_max(start->delays, 2);
    }
  }
  system.sources = (dmd_sources){dmd_product(scope, self->to_blocks, 'N', start->states, 'N'),
                                 dmd_zeros(scope, total, start->states.columns)};
  const dmd_matrix from_blocks = dmd_least_squares(scope, self->to_blocks, dmd_identity(scope, total), 0);
  for (size_t b = 0; b < count; b++) {
    dmd_mode_block* block = &system.blocks[b];
    block->overlaps = dmd_product(scope, block->overlaps, 'N', from_blocks, 'N');
    dmd_scale(block->shared ? dmd_columns(block->overlaps, block->first_state, block->track.states)
                            : block->overlaps,
              0);
    dmd_observe_block(block, &system.sources);
    const dmd_matrix means = dmd_time_mean(scope, block->track.observed);
    dmd_assign(dmd_matrix_view(block->means, means.rows, 1), means);
  }
  dmd_fit_blocks(scope, &system);
  return system;
}

// Moves each of the group's eigenvalues to the nearest of its block.
static void follow_block(dmd_scope* scope, const dmd_group* group, const dmd_mode_block* block,
                         double complex* fitted) {
  const size_t k = group->state_count;
  double complex values[DMD_MAX_STATES];
  dmd_eigenvalues(scope, dmd_block_dynamics(scope, block), values);
  for (size_t i = 0; i < group->mode_count; i++) {
    const double complex before = fitted[group->modes[i]];
    double complex nearest = INFINITY;
    for (size_t j = 0; j < k; j++) {
      const double complex value = block->track.continuous ? cexp(values[j]) : values[j];
      nearest = cabs(value - before) < cabs(nearest - before) ? value : nearest;
    }
    fitted[group->modes[i]] = nearest;
  }
}

dmd_system dmd_build_system(dmd_scope* scope, const dmd_series* series, const dmd_channels* channels,
                            const dmd_start* start) {
  builder self = {scope,
                  series,
                  channels,
                  start,
                  dmd_copy(scope, start->noise),
                  dmd_copy(scope, start->shapes),
                  .gaps = list_gaps(scope, &series->timeline)};
  dmd_cholesky_damped(scope, self.noise_factor);
  dmd_solve_upper(self.noise_factor, 'T', self.shapes);
  double complex* fitted = DMD_NEW(scope, double complex, start->count);
  for (size_t i = 0; i < start->count; i++) {
    fitted[i] = cexp(start->logarithms[i]);
  }
  size_t count = 0;
  const dmd_group* groups = dmd_group_modes(scope, start, self.shapes, fitted, &count);
  const dmd_system system = assemble(&self, groups, count);
  for (size_t b = 0; b < count; b++) {
    follow_block(scope, &groups[b], &system.blocks[b], fitted);
  }
  groups = dmd_group_modes(scope, start, self.shapes, fitted, &count);
  return count < system.block_count ? assemble(&self, groups, count) : system;
}
